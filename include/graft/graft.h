/** All of graft. Only graft/model.h needs more than graft::core. */
#ifndef GRAFT_GRAFT_H
#define GRAFT_GRAFT_H

#include "graft/calibration.h"
#include "graft/cancel.h"
#include "graft/cost.h"
#include "graft/dialect.h"
#include "graft/diff.h"
#include "graft/edit.h"
#include "graft/freeze.h"
#include "graft/inline.h"
#include "graft/layout.h"
#include "graft/model.h"
#include "graft/model_set.h"
#include "graft/notation.h"
#include "graft/partition.h"
#include "graft/passes.h"
#include "graft/rewrite.h"
#include "graft/shapes.h"
#include "graft/simplify.h"
#include "graft/submodel.h"
#include "graft/weights.h"

#endif
