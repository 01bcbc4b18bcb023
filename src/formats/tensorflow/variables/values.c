/* A variable's saved value: for freezing, and for a back end that asks for a weight. */
#include "formats/tensorflow/variables/variables.h"

/* A SavedModel's, or the one that a saver writes with a MetaGraph. *prefix is NULL if it has none. */
static graft_status own_prefix(const struct graft_model *model, graft_arena *arena, const char **prefix,
                               graft_error *err) {
    const graft_tf_wrapper *wrapper = model->wrapper;
    if (wrapper && wrapper->folder) {
        GRAFT_NEED(*prefix = graft_string_format(arena, "%svariables/variables", wrapper->folder).data);
        return graft_locate_checkpoint(*prefix, arena, prefix, err);
    }
    if (!model->path || !graft_ends_in(model->path, ".meta"))
        return GRAFT_OK;
    GRAFT_NEED(graft_locate_checkpoint(model->path, arena, prefix, NULL) != GRAFT_ERR_NO_MEMORY);
    return GRAFT_OK;
}

graft_status graft_tf_open_checkpoint(graft_tf_variables *variables, graft_error *err) {
    graft_checkpoint *checkpoint;
    const char *prefix = NULL;
    if (variables->checkpoint)
        return GRAFT_OK;
    GRAFT_TRY(variables->path ? graft_locate_checkpoint(variables->path, variables->arena, &prefix, err)
                              : own_prefix(variables->graph->model, variables->arena, &prefix, err));
    if (!prefix) {
        graft_fail(err, GRAFT_ERR_NOT_FOUND, "it is a variable, and the model has no checkpoint");
        return GRAFT_ERR_NOT_FOUND;
    }
    GRAFT_TRY(graft_checkpoint_open(prefix, variables->arena, &checkpoint, err));
    checkpoint->never_maps = variables->graph->model->never_maps;
    variables->checkpoint = checkpoint;
    return GRAFT_OK;
}

graft_status graft_tf_declared_value(const graft_graph *graph, uint32_t variable, graft_arena *storage,
                                     graft_tensor *tensor, graft_error *err) {
    const graft_node *node = graft_node_at(graph, variable);
    graft_attr type, shape;
    GRAFT_TRY(graft_own_attr(graph, node, GRAFT_S("dtype"), storage, &type, err));
    GRAFT_TRY(graft_own_attr(graph, node, GRAFT_S("shape"), storage, &shape, err));
    *tensor = (graft_tensor){type.kind == GRAFT_ATTR_TYPE && type.count ? type.as.types[0] : 0, {-1}};
    /* In the first version of the op, a scalar's shape also stood for an unknown one. */
    if (shape.kind == GRAFT_ATTR_SHAPE && shape.count &&
        (shape.as.shapes[0].rank || !graft_string_is(graft_op_of(graph, node), "Variable")))
        tensor->shape = shape.as.shapes[0];
    return GRAFT_OK;
}

static bool fits(const graft_tensor *declared, const graft_tensor *saved) {
    bool same = (!declared->type || declared->type == saved->type) &&
                (declared->shape.rank < 0 || declared->shape.rank == saved->shape.rank);
    for (int64_t axis = 0; same && axis < declared->shape.rank; axis++)
        same = declared->shape.dims[axis] < 0 || declared->shape.dims[axis] == saved->shape.dims[axis];
    return same;
}

static void append_form(graft_error *err, const graft_tensor *tensor) {
    graft_error_append(err, "%s%s", graft_type_name(tensor->type), tensor->shape.rank < 0 ? "" : "[");
    for (int64_t axis = 0; axis < tensor->shape.rank; axis++)
        graft_error_append(err, "%s%lld", axis ? "," : "", (long long)tensor->shape.dims[axis]);
    graft_error_append(err, "%s", tensor->shape.rank < 0 ? "" : "]");
}

graft_status graft_tf_read_bound(graft_tf_variables *variables, graft_tf_binding binding, bool with_data,
                                 graft_arena *storage, graft_tensor *tensor, graft_error *err) {
    const graft_tensor declared = *tensor;
    graft_attr initial = {0};
    /* A caller that names a checkpoint wants its values, whatever the model's init op would do to them. */
    if (variables->path && binding.saved.key.size)
        binding = (graft_tf_binding){binding.saved};
    if (binding.initial)
        GRAFT_TRY(
            graft_own_attr(variables->graph, binding.initial, GRAFT_S("value"), storage, &initial, err));
    if (initial.kind == GRAFT_ATTR_TENSOR && initial.count && fits(&declared, initial.as.tensors) &&
        graft_shape_elements(initial.as.tensors->shape) >= 0) {
        *tensor = initial.as.tensors[0];
        return GRAFT_OK;
    }
    if (binding.is_asset)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND,
                          "it holds the path of an asset, which is known only when the SavedModel is loaded");
    if (binding.setter.size)
        return graft_fail(
            err, GRAFT_ERR_NOT_FOUND, "node \"%.*s\" computes its value whenever the model is loaded%s",
            GRAFT_FMT(binding.setter),
            binding.saved.key.size ? "; to use the saved value instead, name the checkpoint" : "");
    if (!binding.saved.key.size)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "it has no saved value: the model's saver leaves it out");
    GRAFT_TRY(graft_tf_open_checkpoint(variables, err));
    GRAFT_TRY(graft_checkpoint_read(variables->checkpoint, binding.saved, with_data, storage, tensor, err));
    if (fits(&declared, tensor))
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_INVALID, "it is ");
    append_form(err, &declared);
    graft_error_append(err, ", but \"%.*s\" in the checkpoint %s is ", GRAFT_FMT(binding.saved.key),
                       variables->checkpoint->prefix);
    append_form(err, tensor);
    return GRAFT_ERR_INVALID;
}

graft_status graft_tf_saved_value(const graft_graph *graph, graft_port variable, graft_codec_memo memo,
                                  bool with_data, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err) {
    graft_tf_variables *variables = *memo.kept;
    graft_tf_binding binding;
    bool is_argument = graft_is_rim(graft_node_at(graph, variable.node.raw));
    if (!is_argument && !graft_tf_is_variable(graph, variable.node.raw))
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "it is state other than a variable");
    if (!variables) {
        GRAFT_NEED(GRAFT_ALLOC(memo.arena, variables, 1));
        *variables = (graft_tf_variables){graph, memo.arena};
        GRAFT_TRY(graft_tf_open_checkpoint(variables, err));
        GRAFT_TRY(graft_tf_bind_variables(variables, err));
        *memo.kept = variables;
    }
    *tensor = (graft_tensor){.shape.rank = -1};
    if (!is_argument)
        GRAFT_TRY(graft_tf_declared_value(graph, variable.node.raw, memo.arena, tensor, err));
    GRAFT_TRY(is_argument ? graft_tf_binding_of_argument(variables, variable, &binding, err)
                          : graft_tf_binding_of(variables, variable.node.raw, &binding, err));
    return graft_tf_read_bound(variables, binding, with_data, storage, tensor, err);
}
