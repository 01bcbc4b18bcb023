/* The evaluation of one node: what a dialect's rule gets, and how it reads inputs and attributes.
 *
 * Nothing here fails. What cannot be worked out is unknown, and a lack of memory is also noted in the pool. A
 * rule may count on its node running, so of two sizes that the op needs to be equal it may take either. */
#ifndef GRAFT_ANALYSIS_OPS_EVAL_H
#define GRAFT_ANALYSIS_OPS_EVAL_H

#include "analysis/ops/fact.h"
#include "graft/shapes.h"
#include "graph/graph.h"

/* Inference works out the elements of tensors up to this many. */
enum { GRAFT_SMALL_TENSOR = 128 };

typedef struct graft_eval graft_eval;
typedef struct graft_shape_rule graft_shape_rule;

/* The calls that are being followed, innermost first. */
typedef struct graft_call_frame {
    const struct graft_call_frame *outer;
    uint32_t call;
} graft_call_frame;

struct graft_eval {
    graft_exprs *pool;
    graft_arena *scratch; /* For all that the node's evaluation makes. */
    const graft_graph *graph;
    graft_shapes *shapes;
    const graft_shape_rule *rule;
    const graft_call_frame *calls;
    uint32_t node, call_site, symbol_count;
    uint32_t input_count, output_count; /* Captured values are no inputs. */
    const graft_fact *const *inputs;
    const graft_fact **outputs; /* NULL where nothing is known. */
    int64_t max_elements;       /* Of a tensor that a kernel makes or reads through. */
    bool may_round;             /* Kernels may run whose last bits can differ from the runtime's. */
    bool surely_runs;           /* Whenever the model does. */
    bool has_assumed, has_read_call;
    /* For folding. */
    int64_t max_exprs; /* Of a tensor of which some elements are unknown, if that is more than a small one. */
    struct graft_recipes
        *recipes;         /* If it is set, results that follow from other files may be left as these. */
    int nudge;            /* -1 or 1: approximations are off by a few units in that direction. */
    bool only_probes;     /* No kernel runs. */
    bool has_kernel;      /* One has, or would have. */
    bool rounds;          /* Its last bits may differ from the runtime's. */
    bool is_stepwise;     /* The last bit of a float that it reads could change its result by much. */
    bool finds_branch;    /* No body or function runs. */
    uint32_t branch;      /* The one that the node is known to take, with its inputs but the first. */
    const char *conflict; /* Why the node cannot run. */
    /* For the cost analysis, which otherwise counts one operation for each element. */
    bool counts_work;
    bool is_view;      /* It may give its first input under another shape. */
    bool reads_part;   /* It reads no more of an input than it gives. */
    double operations; /* See graft_note_terms. */
};

/* One row of a dialect's table. */
struct graft_shape_rule {
    const char *op;
    /* Gives the first output, and sets any others in `outputs`. */
    const graft_fact *(*infer)(graft_eval *e);
    int variant;      /* For `infer` to read, such as which of the binary operations it is. */
    const char *text; /* Likewise, such as a formula or an attribute's name. */
};

/* ---- eval.c ---- */

static inline const graft_fact *graft_in(const graft_eval *e, int64_t slot) {
    return slot >= 0 && slot < e->input_count ? e->inputs[slot] : &graft_absent_fact;
}

static inline bool graft_is_given(const graft_fact *x) {
    return x->form != GRAFT_ABSENT;
}

/* Does nothing if the node has no such output. */
static inline void graft_set_out(graft_eval *e, int64_t index, const graft_fact *fact) {
    if (index >= 0 && index < e->output_count)
        e->outputs[index] = fact;
}

/* Zeroed room in the scratch arena. NULL when out of memory. */
void *graft_eval_alloc(graft_eval *e, size_t count, size_t item_size);

/* The version of the op set that defines the node's op. */
int64_t graft_eval_version(const graft_eval *e);

/* The node's own attribute, with a reference to the enclosing call's followed. Its kind is NONE if it is
 * absent, and REFERENCE or OPAQUE if it is unknown. Rules give defaults themselves, which is quicker. */
graft_attr graft_eval_attr(graft_eval *e, const char *name);
graft_expr graft_attr_int(graft_eval *e, const char *name, int64_t fallback);
/* Integers, or the sizes of a shape, of which the negative ones are unknown. */
graft_list graft_attr_ints(graft_eval *e, const char *name);
/* `data` is NULL if it is unknown. */
graft_string graft_attr_text(graft_eval *e, const char *name, const char *fallback);
/* The elements of an input or, if that is left out, the attribute that older versions of the op have. */
graft_list graft_operand(graft_eval *e, int64_t slot, const char *name);

/* `count` unknown items to fill in. NULL if the count is negative, or when out of memory. */
graft_expr *graft_new_list(graft_eval *e, int64_t count, graft_list *list);
graft_list graft_list_of(graft_eval *e, graft_expr item);
graft_list graft_append(graft_eval *e, graft_list front, graft_list back);

/* A tensor with no elements, and sizes to fill in. `dims` is NULL if the rank is negative or too large. */
typedef struct graft_new_fact {
    const graft_fact *fact;
    graft_expr *dims;
} graft_new_fact;
graft_new_fact graft_new_tensor(graft_eval *e, graft_type type, int64_t rank);
/* The same with the sizes of `x`. */
graft_new_fact graft_copy_shape(graft_eval *e, const graft_fact *x);
const graft_fact *graft_tensor_of(graft_eval *e, graft_type type, graft_list dims);
/* The shape alone, with another type, which may be unknown. */
const graft_fact *graft_shaped_like(graft_eval *e, const graft_fact *x, graft_type type);
const graft_fact *graft_with_dim(graft_eval *e, const graft_fact *x, int64_t axis, graft_expr size);

/* A size that depends on data. It is at most `limit`, which may be unknown. */
graft_expr graft_new_size(graft_eval *e, graft_expr limit);
/* Of two sizes that must be equal, the one that says more. Notes a conflict if they cannot be. */
graft_expr graft_same_size(graft_eval *e, graft_expr a, graft_expr b);
/* The same for whole shapes, with the type of `a`. */
const graft_fact *graft_same_shape(graft_eval *e, const graft_fact *a, const graft_fact *b);
/* States that the node fails unless `size` is at least `low`. */
void graft_require_at_least(graft_eval *e, graft_expr size, int64_t low);
/* Notes why the node cannot run. Its outputs are then unknown, as is what this returns. */
const graft_fact *graft_conflict(graft_eval *e, const char *format, ...) GRAFT_PRINTF(2);
/* "[batch,3]", for that message. */
const char *graft_list_text(graft_eval *e, graft_list list);

/* A size for costs: the number, or else its upper bound, or else 1. */
double graft_likely_size(graft_exprs *pool, graft_expr size);
/* For costs: each element of `x` takes part in as many products and sums as these sizes multiply to. */
void graft_note_terms(graft_eval *e, const graft_fact *x, graft_list sizes);

/* Counts an axis from the front. False if it, or the rank, is unknown; out of range is a conflict. */
bool graft_axis_in(graft_eval *e, graft_expr axis, int32_t rank, int32_t *index);
/* A bit for each axis of the list. */
bool graft_axes_in(graft_eval *e, graft_list axes, int32_t rank, uint64_t *mask);

/* ---- elements.c ---- */

typedef enum graft_number_kind {
    GRAFT_NO_NUMBER,
    GRAFT_TRUTH,
    GRAFT_SIGNED,
    GRAFT_UNSIGNED,
    GRAFT_FLOAT
} graft_number_kind;
/* GRAFT_NO_NUMBER for the types that kernels move but do not compute with. */
graft_number_kind graft_kind_of_type(graft_type type);

/* Which field counts goes by the kind. An unsigned number has the bits of `integer`. */
typedef union graft_scalar {
    int64_t integer;
    double real;
} graft_scalar;

graft_scalar graft_load_scalar(graft_type type, const char *bytes, size_t index);
/* Wraps integers, and rounds floats to the nearest. */
void graft_store_scalar(graft_type type, char *bytes, size_t index, graft_scalar value);

/* The same for several in a row. */
void graft_load_scalars(graft_type type, const char *bytes, size_t count, graft_scalar *values);
void graft_store_scalars(graft_type type, char *bytes, size_t count, const graft_scalar *values);

/* The fact of a constant. Elements that it cannot borrow as they are stay STORED in `node`, unless that is 0.
 */
const graft_fact *graft_fact_of_tensor(graft_eval *e, const graft_tensor *tensor, uint32_t node);
/* Writes out the `count` elements that a short tensor implies, into bytes that are zeros. */
void graft_repeat_last(graft_string stored, size_t width, char *bytes, size_t count);
/* `x` with BYTES or EXPRS, read now if they are STORED and few enough. NULL if it has none. */
const graft_fact *graft_with_elements(graft_eval *e, const graft_fact *x);
/* Unknown if there is none to be had. `x` has BYTES or EXPRS. */
graft_expr graft_element(graft_eval *e, const graft_fact *x, size_t index);
/* All elements, in order. Only the count is known if they are not. */
graft_list graft_elements(graft_eval *e, const graft_fact *x);
/* The element of a tensor that has just one. */
graft_expr graft_only_element(graft_eval *e, const graft_fact *x);
/* A tensor of this shape and type that holds these items, as far as the type can. */
const graft_fact *graft_holding(graft_eval *e, const graft_fact *shape, const graft_expr *items);
const graft_fact *graft_scalar_holding(graft_eval *e, graft_type type, graft_expr item);
const graft_fact *graft_vector_holding(graft_eval *e, graft_type type, graft_list items);

/* The elements of a result, while a kernel writes them. */
typedef struct graft_result {
    const graft_fact *shape;
    char *bytes; /* graft_expr if `symbolic`. */
    size_t count, width;
    bool symbolic;
} graft_result;

/* Whether to run a kernel that moves elements: the result is small, and some of `sources` have elements.
 * Those are then all replaced by facts of the result's form. */
bool graft_begin_result(graft_eval *e, const graft_fact *shape, const graft_fact **sources,
                        size_t source_count, graft_result *result);
/* The same for a kernel that computes them in the form that it chooses. */
bool graft_allocate_result(graft_eval *e, const graft_fact *shape, bool symbolic, graft_result *result);
const graft_fact *graft_end_result(graft_eval *e, const graft_result *result);

/* ---- join.c ---- */

/* What holds for a value that is `a` or `b`. Either may be NULL, for no value at all. */
const graft_fact *graft_join(graft_eval *e, const graft_fact *a, const graft_fact *b);
/* Forgets what containers hold in terms of data, which differs from one turn of a loop to the next. */
const graft_fact *graft_across_turns(graft_eval *e, const graft_fact *x);
/* `shell` gives its own type and shape. `items` may be NULL; if not, it decides `any`. */
const graft_fact *graft_container(graft_eval *e, const graft_fact *shell, graft_contents contents);
/* For any other value: an unknown number of unknown items. */
graft_contents graft_contents_of(const graft_fact *x);

#endif
