/* The shapes that a GraphDef states: reading them as facts, and writing facts back. */
#include "formats/tensorflow/graphdef/shapes/rules.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"
#include "graph/edit.h"

/* The DtypeAndShape of the variable that a function's argument names, which holds until the arguments change.
 */
static graft_string handle_data_of(const graft_graph *graph, graft_port port) {
    enum { ARG_HANDLE_DATA = 7 };
    const graft_node *node = graft_node_at(graph, port.node.raw);
    uint32_t index = 0;
    if (node->position != GRAFT_AT_ARGUMENTS || node->region == GRAFT_MAIN ||
        node->state & GRAFT_EDITED_PORTS)
        return (graft_string){0};
    graft_string signature =
        graft_last_bytes(graft_region_at(graph, node->region)->source, TF_FUNCTION_SIGNATURE);
    GRAFT_EACH_BYTES (argument, signature, TF_OP_INPUT)
        if (index++ == port.index)
            return graft_last_bytes(argument, ARG_HANDLE_DATA);
    return (graft_string){0};
}

static const graft_fact *read_variable(graft_eval *e, graft_string handle_data) {
    graft_string shape = graft_last_bytes(handle_data, TF_TENSOR_SHAPE);
    graft_tensor tensor = {.shape.rank = -1};
    e->pool->out_of_memory |= shape.data && !graft_tf_slice_shape(shape, e->scratch, &tensor.shape);
    const graft_fact *value =
        graft_shaped_like(e, graft_fact_of_tensor(e, &tensor, 0),
                          graft_tf_type(graft_last_number(handle_data, TF_TENSOR_TYPE)));
    return graft_container(e, graft_new_tensor(e, GRAFT_TYPE_RESOURCE, 0).fact,
                           (graft_contents){GRAFT_UNKNOWN, value});
}

const graft_fact *graft_tf_stated(graft_eval *e, graft_port port) {
    graft_string handle_data = graft_port_type(e->graph, port) == GRAFT_TYPE_RESOURCE
                                   ? handle_data_of(e->graph, port)
                                   : (graft_string){0};
    if (handle_data.data)
        return read_variable(e, handle_data);
    graft_tensor tensor = {.shape.rank = -1};
    e->pool->out_of_memory |=
        graft_port_shape(e->graph, port, e->scratch, &tensor.shape, NULL) == GRAFT_ERR_NO_MEMORY;
    return graft_fact_of_tensor(e, &tensor, 0);
}

static bool has_attr(const graft_graph *graph, const graft_node *node, graft_string name) {
    const graft_attr *edited = graft_edited_attr(graph, node, name);
    return edited ? graft_attr_is_set(edited)
                  : graft_tf_map_value(graft_source_of(node), TF_NODE_ATTR, name).data != NULL;
}

/* TensorFlow takes the shapes of a functional loop or branch from an attribute of the op. */
static bool lists_own_shapes(const graft_graph *graph, const graft_node *node) {
    const graft_shape_rule *rule =
        node->traits & GRAFT_TRAIT_CALL ? graft_tf_listed_rule(graft_op_of(graph, node)) : NULL;
    return rule &&
           (rule->infer == graft_tf_while || rule->infer == graft_tf_if || rule->infer == graft_tf_case);
}

static bool states(const graft_graph *graph, graft_port port) {
    const graft_node *node = graft_node_at(graph, port.node.raw);
    return !graft_is_rim(node) &&
           (has_attr(graph, node, GRAFT_S("_output_shapes")) || lists_own_shapes(graph, node));
}

static bool shapes_clash(graft_shape a, graft_shape b) {
    for (int64_t axis = 0; a.rank == b.rank && axis < a.rank; axis++)
        if (a.dims[axis] >= 0 && b.dims[axis] >= 0 && a.dims[axis] != b.dims[axis])
            return true;
    return a.rank >= 0 && b.rank >= 0 && a.rank != b.rank;
}

typedef struct shape_writer {
    graft_graph *graph;
    uint32_t node;
    graft_exprs *pool;
    const graft_fact *const *facts;
    graft_arena *scratch;
} shape_writer;

static graft_status read_shapes(const shape_writer *w, const char *name, graft_attr *attr, graft_error *err) {
    GRAFT_TRY(
        graft_own_attr(w->graph, graft_node_at(w->graph, w->node), graft_str(name), w->scratch, attr, err));
    attr->count = attr->kind == GRAFT_ATTR_SHAPE ? attr->count : 0;
    return GRAFT_OK;
}

static graft_status replace(const shape_writer *w, const graft_attr *old, graft_attr attr, graft_error *err) {
    return old->count && graft_attr_equal(old, &attr)
               ? GRAFT_OK
               : graft_put_attrs(w->graph, graft_node_id_of(w->node), &attr, 1, err);
}

/* With `corrects`, only the shapes that clash with the facts change. */
static graft_status write_list(const shape_writer *w, const char *name, bool corrects, graft_error *err) {
    const graft_node *node = graft_node_at(w->graph, w->node);
    graft_attr old;
    graft_shape *shapes;
    GRAFT_TRY(read_shapes(w, name, &old, err));
    /* The list must have an item for each output, and only the old one tells how many an unknown op has. */
    bool keeps_count = corrects || node->traits & GRAFT_TRAIT_OPEN_OUTPUTS, says_anything = old.count != 0;
    size_t count = keeps_count ? old.count : node->port_count;
    GRAFT_NEED(GRAFT_ALLOC(w->scratch, shapes, count));
    for (size_t i = 0; i < count; i++) {
        graft_shape found = {-1};
        bool is_new = i < node->port_count && w->facts[i];
        GRAFT_NEED(!is_new || graft_numbers_of(w->pool, w->facts[i], w->scratch, &found));
        is_new &= !corrects || shapes_clash(found, old.as.shapes[i]);
        shapes[i] = is_new || i >= old.count ? found : old.as.shapes[i];
        says_anything |= shapes[i].rank >= 0;
    }
    return says_anything ? replace(w, &old, graft_attr_list_of(name, GRAFT_ATTR_SHAPE, shapes, count), err)
                         : GRAFT_OK;
}

static graft_status write_placeholder(const shape_writer *w, graft_error *err) {
    graft_attr old;
    graft_shape shape;
    GRAFT_TRY(read_shapes(w, "shape", &old, err));
    GRAFT_NEED(graft_numbers_of(w->pool, w->facts[0], w->scratch, &shape));
    return shape.rank < 0 ? GRAFT_OK
                          : replace(w, &old, graft_attr_of("shape", GRAFT_ATTR_SHAPE, &shape), err);
}

static graft_status write_node(graft_graph *graph, uint32_t id, graft_exprs *pool,
                               const graft_fact *const *facts, graft_arena *scratch, graft_error *err) {
    const shape_writer w = {graph, id, pool, facts, scratch};
    const graft_node node = *graft_node_at(graph, id);
    if (graft_is_rim(&node) || !node.port_count || node.traits & (GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_ABSENT))
        return GRAFT_OK;
    if (facts[0] && node.traits & GRAFT_TRAIT_INPUT &&
        graft_starts_with(graft_op_of(graph, &node), GRAFT_S("Placeholder")))
        GRAFT_TRY(write_placeholder(&w, err));
    if (lists_own_shapes(graph, &node))
        GRAFT_TRY(write_list(&w, "output_shapes", true, err));
    return write_list(&w, "_output_shapes", false, err);
}

const graft_shape_format graft_tf_shape_format = {graft_tf_shape_rule,
                                                  .stated = graft_tf_stated,
                                                  .states = states,
                                                  .write = write_node,
                                                  .list_input_keys = graft_tf_list_input_keys,
                                                  .flushes_denormals = true};
