/* The steps of freezing, which freeze.c takes in turn. */
#ifndef GRAFT_FORMATS_TENSORFLOW_FREEZE_FREEZE_H
#define GRAFT_FORMATS_TENSORFLOW_FREEZE_FREEZE_H

#include "formats/tensorflow/variables/variables.h"
#include "graph/edit.h"

/* A variable that has become a constant. */
typedef struct graft_frozen_variable {
    uint32_t node;
    graft_string name;
    graft_tf_binding binding;
    uint32_t extra;      /* The constant's attributes, which any copy of its node shares. */
    graft_tensor *value; /* Within those. It has only the declared type and shape until it is read. */
} graft_frozen_variable;

typedef struct graft_freezer {
    graft_graph *graph;
    graft_arena *scratch;
    graft_tf_variables variables;
    GRAFT_VEC(graft_frozen_variable) frozen;
    bool *had_handle; /* By the id that a node had before the handles went. */
    uint32_t node_count;
    graft_error dropped_update; /* Of a seed: the refusal, should an output need any seed. */
} graft_freezer;

/* A Keras layer with dropout advances its random seed on each call, even when it is not training and so makes
 * no use of it. That is the one change of state that freezing drops, provided that no output needs a seed. */
static inline bool graft_is_keras_seed(graft_string name) {
    for (graft_string part; graft_string_split(&name, '/', &part);)
        if (graft_starts_with(part, GRAFT_S("seed_generator_state")))
            return true;
    return false;
}

/* ---- handles.c ---- */

/* Makes each variable a constant, and has its value go wherever its handle went. Fills in the last fields. */
graft_status graft_replace_handles(graft_freezer *f, graft_error *err);

/* ---- retype.c ---- */

/* By port: the type of the value that will take a handle's place, or 0. */
typedef const graft_type *graft_held_types;

graft_status graft_make_constant(graft_freezer *f, graft_frozen_variable *variable, graft_error *err);
/* For a node that reads, forwards, passes or returns handles, or the arguments of a function. */
graft_status graft_take_values(graft_freezer *f, uint32_t id, graft_held_types held, graft_error *err);

/* ---- loosen.c ---- */

/* Removes what would keep calls from being inlined cleanly, and no longer has a purpose. */
graft_status graft_loosen_calls(graft_freezer *f, graft_error *err);

#endif
