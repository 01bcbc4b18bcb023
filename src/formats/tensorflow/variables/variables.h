/* TensorFlow's variables: what a node does with one, and which saved value each has. */
#ifndef GRAFT_FORMATS_TENSORFLOW_VARIABLES_VARIABLES_H
#define GRAFT_FORMATS_TENSORFLOW_VARIABLES_VARIABLES_H

#include "formats/tensorflow/checkpoint/checkpoint.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

/* ---- uses.c ---- */

/* Whether the node is a variable. Its output is then a handle: a ref or a resource. */
bool graft_tf_is_variable(const graft_graph *graph, uint32_t node);

/* What a node does with a handle that is one of its inputs. */
typedef enum graft_tf_use {
    GRAFT_TF_TAKES_VALUE, /* Any op that is given a ref where it expects a value. */
    GRAFT_TF_READS,       /* An op for reading variables. */
    GRAFT_TF_FORWARDS,    /* An identity, or a node of a v1 branch or loop. */
    GRAFT_TF_PASSES,      /* A call, a branch or a loop, which gives it to functions. */
    GRAFT_TF_CHANGES      /* Or may do so. */
} graft_tf_use;

graft_status graft_tf_use_of(const graft_graph *graph, uint32_t id, uint32_t slot, graft_tf_use *use,
                             graft_error *err);

/* For an op that READS: the op that does the same with a value, and the attribute that takes its type. */
typedef struct graft_tf_reader {
    char op[24], value_op[12], type_attr[8];
} graft_tf_reader;

/* NULL for any other op. */
const graft_tf_reader *graft_tf_reader_of(graft_string op);

/* graft_tf_passing_of, and also for a node whose op is a function. */
graft_passing graft_tf_handle_passing(const graft_graph *graph, uint32_t node);

/* The attribute if it is one string, and otherwise empty. */
graft_status graft_tf_string_attr(const graft_graph *graph, uint32_t node, const char *name,
                                  graft_arena *storage, graft_string *text, graft_error *err);

/* ---- bindings.c ---- */

/* What loading the model puts into a variable. */
typedef struct graft_tf_binding {
    graft_saved_name saved;    /* The key is empty if nothing restores it. */
    graft_string setter;       /* If not empty, a node that gives it some other value. */
    const graft_node *initial; /* That value, if it is a constant. This is a copy, which outlasts edits. */
    bool is_asset;             /* That value is the path of a file, which the loader feeds. */
} graft_tf_binding;

typedef struct graft_tf_variables {
    const graft_graph *graph;
    graft_arena *arena;
    const char *path; /* Of the checkpoint, as the caller gave it. NULL: the model's own. */
    bool has_saver;
    graft_symbols names; /* Two for a variable: its node's, and that of the storage which nodes may share. */
    GRAFT_VEC(graft_tf_binding) bindings; /* By name, from 0. */
    graft_checkpoint *checkpoint;         /* NULL until it is needed. */
    struct graft_tf_objects *objects;     /* Likewise. */
} graft_tf_variables;

/* Follows the ops that restore and initialise the model. The first three fields must be set. */
graft_status graft_tf_bind_variables(graft_tf_variables *variables, graft_error *err);
graft_status graft_tf_binding_of(graft_tf_variables *variables, uint32_t variable, graft_tf_binding *binding,
                                 graft_error *err);

/* ---- captures.c ---- */

/* The same for an argument of a function that a TF2 model's objects call. */
graft_status graft_tf_binding_of_argument(graft_tf_variables *variables, graft_port argument,
                                          graft_tf_binding *binding, graft_error *err);
/* The same for a variable that is passed as such an argument. *binding must be empty. */
graft_status graft_tf_binding_of_captured(graft_tf_variables *variables, uint32_t variable,
                                          graft_tf_binding *binding, graft_error *err);

/* ---- values.c ---- */

/* GRAFT_ERR_NOT_FOUND if the model has no checkpoint, and none was given. */
graft_status graft_tf_open_checkpoint(graft_tf_variables *variables, graft_error *err);
/* The type and the shape that a variable's node states. */
graft_status graft_tf_declared_value(const graft_graph *graph, uint32_t variable, graft_arena *storage,
                                     graft_tensor *tensor, graft_error *err);
/* Replaces *tensor, which is what the variable declares, by the saved value. */
graft_status graft_tf_read_bound(graft_tf_variables *variables, graft_tf_binding binding, bool with_data,
                                 graft_arena *storage, graft_tensor *tensor, graft_error *err);

#endif
