/* Writing inferred shapes into the model. These go by the facts as they are, without an update. */
#ifndef GRAFT_PASSES_UTILS_WRITE_SHAPES_H
#define GRAFT_PASSES_UTILS_WRITE_SHAPES_H

#include "analysis/shapes/shapes.h"
#include "graph/dialect_flags.h"

/* Whether the format describes values apart from their nodes, and wants that of inputs and outputs. */
static inline bool graft_describes_values(const graft_graph *graph) {
    return graft_shape_format_of(graph) && !graft_names_nodes(graph);
}

/* Writes every port's shape or, with `only_stated`, brings up to date those that the model has, and those of
 * its inputs. */
graft_status graft_write_shapes(graft_graph *graph, graft_shapes *shapes, bool only_stated, graft_error *err);
/* Brings up to date those that the main region has, but for its inputs, and adds the ones that are `wanted`,
 * which goes by the ports' places in the graph. */
graft_status graft_write_main_shapes(graft_graph *graph, graft_shapes *shapes, const bool *wanted,
                                     graft_error *err);
/* Gives a node's outputs the shapes that the analysis has for `like`, which has a port for each. A zero
 * port leaves its output alone. */
graft_status graft_write_shapes_like(graft_graph *graph, graft_shapes *shapes, uint32_t node,
                                     const graft_port *like, graft_arena *scratch, graft_error *err);

#endif
