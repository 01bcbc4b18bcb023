/* For the rules of ops that read and assign variables. A variable is first taken to keep the shape that it
 * declares. If an assignment may give it another, that is noted and inference starts again. */
#ifndef GRAFT_ANALYSIS_SHAPES_VARIABLES_H
#define GRAFT_ANALYSIS_SHAPES_VARIABLES_H

#include "analysis/ops/eval.h"

/* The dialect gives each variable a key. This one is for an assignment whose target is not known. */
enum { GRAFT_ANY_VARIABLE = 0 };

/* What assignments leave of the declared shape. */
const graft_fact *graft_variable_shape(graft_eval *e, uint32_t key, const graft_fact *declared);
/* `held` is what the variable has been taken to hold. */
void graft_note_assignment(graft_eval *e, uint32_t key, const graft_fact *held, const graft_fact *value);

#endif
