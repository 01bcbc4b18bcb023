/** Inlining, sub-models and comparing, in one header. */
#ifndef GRAFT_TOOLBOX_H
#define GRAFT_TOOLBOX_H

#include "graft/diff.h"
#include "graft/inline.h"
#include "graft/submodel.h"

#endif
