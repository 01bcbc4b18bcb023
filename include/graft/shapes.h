/** Shapes: the type, the rank and the size of each axis of every tensor. See docs/shapes.md.
 *
 *  What is inferred holds for every input on which the model runs. Anything else is unknown. */
#ifndef GRAFT_SHAPES_H
#define GRAFT_SHAPES_H

#include "graft/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The analysis of one graph. It is worked out when it is first asked, and follows the graph's edits at the
 *  cost of what they touch. One thread may use it at a time; several may each have their own. Inside
 *  an engine's make_attrs all of them answer from the graph's own analysis, so only one thread may ask. */
typedef struct graft_shapes graft_shapes;

/** Borrows the graph. */
GRAFT_API graft_status graft_shapes_create(const graft_graph *graph, graft_shapes **out_shapes,
                                           graft_error *err);
/** Accepts NULL. */
GRAFT_API void graft_shapes_destroy(graft_shapes *shapes);

typedef enum graft_size_kind {
    GRAFT_SIZE_STATIC = 0, /**< A number. */
    GRAFT_SIZE_SYMBOLIC,   /**< An expression over the named sizes of the model's inputs. */
    GRAFT_SIZE_UNNAMED,    /**< The same, but also over a size of an input that has no name. */
    GRAFT_SIZE_DYNAMIC     /**< It depends on data, or is not known. */
} graft_size_kind;

/** The size of one axis, or one element of a small integer tensor. */
typedef struct graft_size {
    graft_size_kind kind;
    int64_t min, max; /**< INT64_MAX if there is no upper bound. Equal for a number. */
    /** As Python: "128", "past+sequence" or "min(sequence,128)". A size with no name is "?" and a number, and
     *  an unknown one "?" alone. Any other equal texts mean equal sizes. */
    graft_string text;
} graft_size;

typedef struct graft_inferred {
    graft_type type;
    graft_shape shape;       /**< The numbers alone, with -1 for any other size and for an unknown rank. */
    const graft_size *sizes; /**< One for each axis. */
    /** Those of a small integer or boolean tensor of which any is known, such as a shape; otherwise NULL. */
    const graft_size *elements;
} graft_inferred;

/** In a function or a loop's body, it is what holds for every call and every turn. */
GRAFT_API graft_status graft_shapes_of(graft_shapes *shapes, graft_port port, graft_arena *storage,
                                       graft_inferred *out_inferred, graft_error *err);

/** Fails with GRAFT_ERR_INVALID if a node that the outputs need cannot take the shapes that it gets. Nodes in
 *  branches and loops do not count, since they may never run. */
GRAFT_API graft_status graft_shapes_check(graft_shapes *shapes, graft_error *err);

/** A node whose inputs' shapes follow from those of the model's inputs, while one of its outputs' does not.
 */
typedef struct graft_shape_loss {
    graft_port port;
    graft_string reason;
} graft_shape_loss;

/** Those of the main region, producers first. */
GRAFT_API graft_status graft_shapes_losses(graft_shapes *shapes, graft_arena *storage,
                                           const graft_shape_loss **out_losses, size_t *out_count,
                                           graft_error *err);

/** One size that the model's inputs leave open. */
typedef struct graft_input_size {
    graft_string name; /**< Empty if it has none. */
    graft_port input;  /**< Where it first stands. */
    uint32_t axis;
} graft_input_size;

/** Those that the sizes of a port depend on or, with a zero port, all. */
GRAFT_API graft_status graft_shapes_input_sizes(graft_shapes *shapes, graft_port port, graft_arena *storage,
                                                const graft_input_size **out_sizes, size_t *out_count,
                                                graft_error *err);

/* These edit the graph. A model file takes what its format can say, and the shapes that it states elsewhere
 * are brought up to date. They fail, as graft_shapes_check does, if the model cannot take the new sizes. */

/** States the shape of any port, which inference then trusts: "1x3x224x224", or "[batch, 3, ?, 2*width]". */
GRAFT_API graft_status graft_port_set_shape(graft_graph *graph, graft_port port, graft_string shape,
                                            graft_error *err);

typedef struct graft_input_sizes {
    size_t struct_size;
    const graft_string *shapes; /**< Each as "image=1x3x224x224". */
    size_t shape_count;
    /** Fixes, equates or bounds named sizes, in all inputs: "batch=1,total=past+sequence,sequence=1..2048".
     */
    graft_string dims;
} graft_input_sizes;
#define GRAFT_INPUT_SIZES_INIT                                                                               \
    { sizeof(graft_input_sizes) }

/** Applies the shapes, and then the dims. An unknown input or size is an error that suggests the nearest. */
GRAFT_API graft_status graft_graph_set_sizes(graft_graph *graph, const graft_input_sizes *sizes,
                                             graft_error *err);

/** The pass `infer-shapes`: writes the shape of every tensor into the model. */
GRAFT_API graft_status graft_infer_shapes(graft_graph *graph, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
