/* Writing inferred shapes into the model. */
#ifndef GRAFT_PASSES_SHAPES_INFER_SHAPES_H
#define GRAFT_PASSES_SHAPES_INFER_SHAPES_H

#include "analysis/shapes/shapes.h"

/* Writes every port's shape or, with `only_stated`, brings up to date those that the model has, and those of
 * its inputs. It goes by the facts as they are, without an update. */
graft_status graft_write_shapes(graft_graph *graph, graft_shapes *shapes, bool only_stated, graft_error *err);

#endif
