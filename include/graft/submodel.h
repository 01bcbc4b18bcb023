/** Cutting sub-models out, and running a plan in stages. See docs/split-and-extract.md. */
#ifndef GRAFT_SUBMODEL_H
#define GRAFT_SUBMODEL_H

#include "graft/partition.h"
#include "graft/shapes.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The element type of a tensor whose type the model does not tell. */
typedef struct graft_type_hint {
    graft_string tensor;
    graft_type type;
} graft_type_hint;

typedef struct graft_extract_options {
    size_t struct_size;
    const graft_string *inputs; /**< With none, those of the model's own inputs that the outputs need. */
    size_t input_count;
    const graft_string *outputs;
    size_t output_count;
    const graft_type_hint *types;
    size_t type_count;
    /** The error for inputs of unknown type names as many as it has room for. This is told of the rest. */
    void (*more_untyped)(void *user, graft_string tensor);
    void *user;
} graft_extract_options;
#define GRAFT_EXTRACT_OPTIONS_INIT                                                                           \
    { sizeof(graft_extract_options) }

/** Cuts the graph down to what computes the outputs from the inputs, which become its interface. To keep the
 *  whole graph too, call it inside a transaction, save, and roll back. */
GRAFT_API graft_status graft_extract(graft_graph *graph, const graft_extract_options *options,
                                     graft_error *err);

typedef struct graft_stage_tensor {
    graft_string name;
    graft_inferred inferred; /**< Over the sizes of the whole model's inputs. */
} graft_stage_tensor;

/** What calibration found for an input of a segment. */
typedef struct graft_stage_range {
    graft_string name;
    float min, max;
} graft_stage_range;

/** A tensor has one name in all stages, by which it is fed and fetched. */
typedef struct graft_stage {
    size_t index, count;
    const graft_segment *segment; /**< NULL for a host stage. */
    const graft_string *inputs;
    size_t input_count;
    const graft_string *outputs; /**< Tensors, and nodes without any that are run for their effect. */
    size_t output_count;
    const graft_string *optional_inputs; /**< Inputs of the model that have a default. */
    size_t optional_input_count;
    const graft_stage_tensor *tensors; /**< All of the above that are tensors. */
    size_t tensor_count;
    const graft_stage_range *ranges;
    size_t range_count;
} graft_stage;

typedef struct graft_split_options {
    size_t struct_size;
    /** Called for each stage in execution order. During the call the graph holds that stage alone, ready to
     *  be saved. If the model cannot be split, it is not called at all. */
    graft_status (*stage)(void *user, const graft_graph *graph, const graft_stage *stage, graft_error *err);
    /** If set, is told of each segment that cannot run on its own, and so is part of a host stage. */
    void (*kept_on_host)(void *user, const graft_segment *segment);
    void *user;
    const graft_type_hint *types;
    size_t type_count;
    void (*more_untyped)(void *user, graft_string tensor); /**< As in graft_extract_options. */
} graft_split_options;
#define GRAFT_SPLIT_OPTIONS_INIT                                                                             \
    { sizeof(graft_split_options) }

/** Presents a plan that has not been applied as a chain of standalone models; plan with `standalone` set. The
 * graph ends as it was. Fails if it has been changed since it was planned. Segments that an earlier partition
 * left in the main region are stages too; their graft_segment lists no ports. */
GRAFT_API graft_status graft_split(graft_graph *graph, const graft_plan *plan,
                                   const graft_split_options *options, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
