/* Folded constants whose bytes are worked out only when the model is saved. */
#ifndef GRAFT_PASSES_UTILS_DEFER_H
#define GRAFT_PASSES_UTILS_DEFER_H

#include "analysis/shapes/evaluate.h"

/* Makes a tensor refer to the recipe or, without one, to its own data if that is large. False when out of
 * memory. */
bool graft_defer_data(graft_graph *graph, const graft_recipe *recipe, graft_tensor *tensor);

#endif
