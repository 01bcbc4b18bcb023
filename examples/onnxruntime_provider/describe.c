#include "provider.h"

#include <stdio.h>

/* The attribute that leads from a node back to the runtime's. */
#define POSITION "position"

/* All that planning must know of ONNX's ops: not to cut a float op out of its quantized unit. */
static graft_status describe_node(void *state, const graft_graph *graph, graft_node_id node,
                                  graft_arena *scratch, graft_node_facts *facts, graft_error *err) {
    (void)state, (void)scratch, (void)err;
    graft_string op = graft_node_op(graph, node);
    if (graft_string_equal(op, graft_str("QuantizeLinear")))
        facts->traits = GRAFT_TRAIT_QUANTIZE;
    else if (graft_string_equal(op, graft_str("DequantizeLinear")))
        facts->traits = GRAFT_TRAIT_DEQUANTIZE;
    return GRAFT_OK;
}

static const graft_dialect dialect = {sizeof dialect, .name = "onnxruntime", .describe = describe_node};

OrtStatus *read_value(const OrtApi *ort, const OrtValueInfo *value, graft_string *name, graft_type *type) {
    *name = graft_str(NULL);
    *type = GRAFT_TYPE_UNKNOWN;
    if (!value)
        return NULL;
    const char *text;
    ORT_CHECK(ort->GetValueInfoName(value, &text));
    *name = graft_str(text);

    /* The runtime fails to give a type that it has not inferred. */
    const OrtTypeInfo *info = NULL;
    ort->ReleaseStatus(ort->GetValueInfoTypeInfo(value, &info));
    const OrtTensorTypeAndShapeInfo *shaped = NULL;
    if (info)
        ORT_CHECK(ort->CastTypeInfoToTensorInfo(info, &shaped));
    ONNXTensorElementDataType element = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    if (shaped)
        ORT_CHECK(ort->GetTensorElementType(shaped, &element));
    if (element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        *type = GRAFT_TYPE_FLOAT32;
    return NULL;
}

/* Graph inputs, weights and values of an outer graph become arguments when they are first met. */
static OrtStatus *port_of(description *d, const OrtValueInfo *value, graft_port *port) {
    const OrtApi *ort = d->ort;
    graft_error err;
    graft_string name;
    graft_type type;
    ORT_CHECK(read_value(ort, value, &name, &type));
    *port = (graft_port){{0}};
    /* With no error to fill in, a miss does not search the graph for a name to suggest. */
    if (name.size && graft_find_port(d->graph, graft_main_region(), name, port, NULL) != GRAFT_OK)
        GRAFT_CHECK(graft_region_add_argument(d->graph, graft_main_region(), name, type, port, &err));
    return NULL;
}

static OrtStatus *qualified_op(description *d, const OrtNode *node, graft_string *op) {
    const OrtApi *ort = d->ort;
    const char *domain, *type;
    ORT_CHECK(ort->Node_GetDomain(node, &domain));
    ORT_CHECK(ort->Node_GetOperatorType(node, &type));
    size_t size = strlen(domain) + strlen(type) + sizeof ".";
    char *text;
    ALLOCATE(&d->arena, text, size);
    snprintf(text, size, "%s%s%s", domain, *domain ? "." : "", type);
    *op = graft_str(text);
    return NULL;
}

static OrtStatus *add_node(description *d, size_t index) {
    const OrtApi *ort = d->ort;
    const OrtNode *source = d->nodes[index];
    graft_error err;
    value_list inputs, captured, outputs;
    READ_VALUES(&d->arena, Node, Inputs, source, inputs);
    READ_VALUES(&d->arena, Node, ImplicitInputs, source, captured);
    READ_VALUES(&d->arena, Node, Outputs, source, outputs);

    /* What a node's bodies read must be edges, or a segment could close a cycle through them. */
    graft_port *ports;
    size_t port_count = inputs.count + captured.count;
    ALLOCATE(&d->arena, ports, port_count);
    for (size_t i = 0; i < port_count; i++)
        ORT_CHECK(
            port_of(d, i < inputs.count ? inputs.items[i] : captured.items[i - inputs.count], &ports[i]));

    int64_t position = (int64_t)index;
    graft_attr attr = graft_attr_of(POSITION, GRAFT_ATTR_INT, &position);
    graft_node_spec spec = {sizeof spec,    .inputs = ports, .input_count = port_count,
                            .attrs = &attr, .attr_count = 1, .output_count = outputs.count};
    ORT_CHECK(qualified_op(d, source, &spec.op));
    graft_node_id node;
    GRAFT_CHECK(graft_node_add(d->graph, graft_main_region(), &spec, &node, &err));
    for (uint32_t i = 0; i < outputs.count; i++) {
        graft_string name;
        graft_type type;
        ORT_CHECK(read_value(ort, outputs.items[i], &name, &type));
        GRAFT_CHECK(graft_port_rename(d->graph, graft_output_of(node, i), name, &err));
        GRAFT_CHECK(graft_port_set_type(d->graph, graft_output_of(node, i), type, &err));
    }
    return NULL;
}

OrtStatus *describe(const OrtApi *ort, const OrtGraph *graph, const OrtNode *fused, description *d) {
    *d = (description){ort};
    graft_arena_init(&d->arena, NULL);
    graft_error err;
    graft_graph_options options = {sizeof options, .dialect = &dialect};
    GRAFT_CHECK(graft_graph_create(&options, &d->graph, &err));

    value_list inputs = {0}, outputs;
    if (fused) {
        READ_VALUES(&d->arena, Node, Inputs, fused, inputs);
        READ_VALUES(&d->arena, Node, Outputs, fused, outputs);
    } else {
        READ_VALUES(&d->arena, Graph, Outputs, graph, outputs);
    }
    graft_port port;
    for (size_t i = 0; i < inputs.count; i++)
        ORT_CHECK(port_of(d, inputs.items[i], &port));

    ORT_CHECK(ort->Graph_GetNumNodes(graph, &d->node_count));
    ALLOCATE(&d->arena, d->nodes, d->node_count);
    ORT_CHECK(ort->Graph_GetNodes(graph, d->nodes, d->node_count));
    for (size_t i = 0; i < d->node_count; i++)
        ORT_CHECK(add_node(d, i));

    for (size_t i = 0; i < outputs.count; i++) {
        ORT_CHECK(port_of(d, outputs.items[i], &port));
        GRAFT_CHECK(graft_region_add_result(d->graph, graft_main_region(), port, &err));
    }
    return NULL;
}

void description_release(description *d) {
    graft_graph_destroy(d->graph);
    graft_arena_release(&d->arena);
}

size_t position_of(const description *d, graft_node_id node) {
    graft_arena storage; /* One integer fits inside it, so reading cannot fail. */
    graft_arena_init(&storage, NULL);
    graft_attr attr;
    graft_node_attr(d->graph, node, graft_str(POSITION), &storage, &attr, NULL);
    size_t position = (size_t)attr.as.ints[0];
    graft_arena_release(&storage);
    return position;
}
