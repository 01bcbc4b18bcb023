/* Which signature of its op a node is meant for.
 *
 * ONNX Runtime changes its own ops from one release to the next, and a model may be of an opset that is newer
 * than the op table. Old nodes keep their meaning, so a signature holds for a node that uses nothing else:
 * no other attribute, input, output or mix of types. Of any other node, nothing is inferred. */
#include "formats/onnx/onnx.h"

/* In a set of slots, this one stands for all further ones. */
enum { LAST_SLOT = 63 };
#define NO_SLOT UINT32_MAX

static bool declares(graft_string signature, graft_string name) {
    graft_cursor cursor = graft_cursor_over(signature);
    bool found = graft_starts_with(name, GRAFT_S("__"));
    for (graft_string declared; !found && graft_onnx_next_declaration(&cursor, &declared);)
        found = graft_string_equal(graft_last_bytes(declared, ONNX_ATTR_NAME), name);
    return found;
}

/* The name of an attribute that the signature lacks; NULL `data` if there is none. */
static graft_string stray_attr(const graft_graph *graph, const graft_node *node, graft_string signature) {
    GRAFT_EACH_BYTES (attr, graft_onnx_node_proto(node), ONNX_NODE_ATTR) {
        graft_string name = graft_last_bytes(attr, ONNX_ATTR_NAME);
        if (!declares(signature, name) && !graft_edited_attr(graph, node, name))
            return name.data ? name : GRAFT_S("");
    }
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->attr_count; i++)
        if (graft_attr_is_set(&extra->attrs[i]) && !declares(signature, extra->attrs[i].name))
            return extra->attrs[i].name;
    return (graft_string){0};
}

/* The slot of an input that the signature lacks or wants in another type; NO_SLOT if there is none. */
static uint32_t stray_input(const graft_graph *graph, const graft_node *node, graft_string signature,
                            const graft_onnx_type *types) {
    const graft_edge *edges = graft_edges_of(graph, node);
    uint32_t count = graft_own_input_count(graph, node), declared = 0;
    GRAFT_EACH_BYTES (inputs, signature, ONNX_SCHEMA_INPUTS) {
        uint64_t slots = graft_last_number(inputs, ONNX_INPUTS_SLOTS),
                 allowed = graft_last_number(inputs, ONNX_INPUTS_TYPES);
        bool is_free = !allowed;
        for (uint32_t slot = 0; slot < count; slot++) {
            if (!(slots >> GRAFT_MIN(slot, (uint32_t)LAST_SLOT) & 1))
                continue;
            declared++;
            if (is_free || !edges[slot].from)
                continue;
            graft_port port = graft_edge_source(&edges[slot]);
            graft_onnx_type type =
                types ? types[graft_port_number(graph, port)] : graft_onnx_port_type(graph, port);
            /* The first known type is the only one that the other slots may have. */
            if (type && !(allowed &= UINT64_C(1) << graft_onnx_code_of(type)))
                return slot;
        }
    }
    return declared == count ? NO_SLOT : declared;
}

static bool fits(const graft_graph *graph, const graft_node *node, graft_string signature,
                 const graft_onnx_type *types) {
    uint64_t most = graft_last_number(signature, ONNX_SCHEMA_SINGLE)
                        ? 1
                        : graft_last_number(signature, ONNX_SCHEMA_MAX_OUTPUTS);
    return (!most || node->port_count <= most) && stray_input(graph, node, signature, types) == NO_SLOT &&
           !stray_attr(graph, node, signature).data;
}

graft_string graft_onnx_signature_of(const graft_graph *graph, const graft_node *node, graft_string schema,
                                     const graft_onnx_type *types) {
    GRAFT_EACH_BYTES (earlier, schema, ONNX_SCHEMA_EARLIER)
        if (fits(graph, node, earlier, types))
            return earlier;
    return fits(graph, node, schema, types) ? schema : (graft_string){0};
}

graft_status graft_onnx_check_signature(const graft_graph *graph, const graft_node *node, graft_string schema,
                                        graft_error *err) {
    graft_string attr = stray_attr(graph, node, schema);
    if (attr.data)
        return graft_fail(err, GRAFT_ERR_INVALID, "its op has no attribute \"%.*s\" in the model's opset",
                          GRAFT_FMT(attr));
    /* Only an op's last entry has its inputs. */
    uint32_t slot =
        graft_last_bytes(schema, ONNX_SCHEMA_INPUTS).size ? stray_input(graph, node, schema, NULL) : NO_SLOT;
    if (slot == NO_SLOT)
        return GRAFT_OK;
    const graft_edge *edge = &graft_edges_of(graph, node)[slot];
    graft_type type =
        edge->from ? graft_onnx_neutral_type(graft_onnx_port_type(graph, graft_edge_source(edge))) : 0;
    return graft_fail(err, GRAFT_ERR_INVALID, "its op takes no %s as input %u beside the others",
                      type ? graft_type_name(type) : "value", slot);
}
