/* Tensors that are kept as the steps that compute them from other files. Folding makes one in place of a
 * result that follows from external weights, and it is worked out a piece at a time when it is saved or read.
 * On request it does so for large embedded weights too, and such a result is saved inside the model again.
 */
#ifndef GRAFT_ANALYSIS_OPS_RECIPE_H
#define GRAFT_ANALYSIS_OPS_RECIPE_H

#include "analysis/ops/dense.h"
#include "analysis/ops/strides.h"
#include "graft/simplify.h"

enum {
    GRAFT_LEAST_EXTERNAL = 1024, /* A smaller result stays in the model, where shape inference can read it. */
    GRAFT_LEAST_EMBEDDED = 256 << 10, /* Smaller results are computed at once, so that equal ones merge. */
    GRAFT_MAX_RECIPE_RANK = 8,
    GRAFT_MAX_RECIPE_STEPS = 24
};

/* In a STORED fact, `stored_in` with this bit is an index into the evaluation's `recipes`, not a node. */
#define GRAFT_IN_RECIPE 0x80000000u

/* It gives elements in order, and has no shape. Never changed. */
typedef struct graft_recipe {
    enum { GRAFT_RECIPE_FILE, GRAFT_RECIPE_BYTES, GRAFT_RECIPE_MAP, GRAFT_RECIPE_COPY } kind;
    graft_type type;
    int64_t count;
    graft_string source;       /* The file's location, or the bytes. */
    uint64_t offset;           /* In the file; for a copy, of the first element in its operand. */
    graft_operation operation; /* Of a map; 0 for a cast. */
    const struct graft_recipe *operands[2];
    const graft_box_axis *axes; /* Of a copy. */
    int32_t rank;
    uint32_t steps;         /* Itself and all before it, counted once for each use. */
    bool permutes, is_kept; /* A step reads out of order; it is in the graph's own memory. */
    bool is_external;       /* It follows from another file than the model's, and so is saved in one. */
    /* graft_read_recipe. Inference calls it through this, so that only a program that folds links the
     * kernels. */
    graft_status (*read)(const graft_graph *graph, const struct graft_recipe *recipe, char *out,
                         graft_error *err);
} graft_recipe;

typedef struct graft_recipes {
    GRAFT_VEC(const graft_recipe *) list;
    bool may_read_model; /* Embedded weights start recipes too. */
} graft_recipes;

/* For a fact with GRAFT_IN_RECIPE. */
static inline const graft_recipe *graft_deferred_recipe(const graft_eval *e, const graft_fact *x) {
    return e->recipes->list.items[x->stored_in & ~GRAFT_IN_RECIPE];
}

/* ---- recipe.c ---- */

/* The fact of a result that is left as a recipe. NULL if it has to be computed now. `b` may be NULL. */
const graft_fact *graft_defer_map(graft_eval *e, graft_operation operation, const graft_fact *shape,
                                  const graft_fact *a, const graft_fact *b);
const graft_fact *graft_defer_copy(graft_eval *e, const graft_fact *shape, const graft_fact *x,
                                   graft_strides walk);
/* Whether a result of this shape is large enough, and `x` is a recipe or may start one. */
bool graft_may_defer(graft_eval *e, const graft_fact *shape, const graft_fact *x);
/* NULL unless `x` lies in another file or is a recipe. */
const graft_recipe *graft_recipe_of_fact(graft_eval *e, const graft_fact *x);
/* NULL unless the tensor's location is GRAFT_COMPUTED, and the graph has made it. */
const graft_recipe *graft_recipe_of_tensor(const graft_graph *graph, const graft_tensor *tensor);

/* ---- run_recipe.c ---- */

typedef struct graft_data_reader {
    graft_status (*read)(void *user, graft_string location, uint64_t offset, size_t size, char *bytes,
                         graft_error *err);
    void *user;
    const graft_allocator *allocator;
} graft_data_reader;

/* Passes all elements to the sink, with a few times 16 MiB of memory at most. */
graft_status graft_write_recipe(const graft_recipe *recipe, const graft_data_reader *reader, graft_sink sink,
                                graft_error *err);
/* Works out all elements, and has the graph's format read the files. */
graft_status graft_read_recipe(const graft_graph *graph, const graft_recipe *recipe, char *out,
                               graft_error *err);

#endif
