/* The library's hand-written gradients. A GradientDef gives one to a function, and a RegisteredGradient to
 * the nodes that name it in an attribute. Nothing calls these functions, but they stay while their owners do.
 */
#include "formats/tensorflow/graphdef/graphdef.h"

enum { GRADIENT_OF = 1, GRADIENT_FUNCTION };
enum { REGISTERED_FUNCTION = 1, REGISTERED_NAME };

static uint32_t function_in(const graft_graph *graph, graft_string entry, uint32_t number) {
    return graft_find_function(graph, graft_last_bytes(entry, number)).raw;
}

void graft_tf_freeze_gradients(const graft_tf *tf) {
    GRAFT_EACH_BYTES (gradient, tf->library, TF_LIBRARY_GRADIENT) {
        for (uint32_t part = GRADIENT_OF; part <= GRADIENT_FUNCTION; part++) {
            uint32_t function = function_in(tf->graph, gradient, part);
            if (function)
                graft_region_at(tf->graph, function)->state |= GRAFT_REGION_FROZEN;
        }
    }
}

bool graft_tf_is_stale_gradient(const graft_graph *graph, const graft_field *field) {
    if (field->tag == GRAFT_BYTES_TAG(TF_LIBRARY_REGISTERED_GRADIENT))
        return !function_in(graph, field->bytes, REGISTERED_FUNCTION);
    return field->tag == GRAFT_BYTES_TAG(TF_LIBRARY_GRADIENT) &&
           !(function_in(graph, field->bytes, GRADIENT_OF) &&
             function_in(graph, field->bytes, GRADIENT_FUNCTION));
}

bool graft_tf_list_gradients(const graft_graph *graph, graft_arena *storage, graft_u32_vec *owners,
                             graft_u32_vec *functions) {
    graft_string library = graft_tf_of(graph)->library;
    GRAFT_EACH_BYTES (entry, library, TF_LIBRARY_GRADIENT)
        if (!GRAFT_PUSH(storage, owners, function_in(graph, entry, GRADIENT_OF)) ||
            !GRAFT_PUSH(storage, functions, function_in(graph, entry, GRADIENT_FUNCTION)))
            return false;
    graft_symbols names = {0};
    graft_u32_vec named = {0};
    GRAFT_EACH_BYTES (entry, library, TF_LIBRARY_REGISTERED_GRADIENT) {
        uint32_t name;
        if (!graft_symbol_intern(storage, &names, graft_last_bytes(entry, REGISTERED_NAME), &name) ||
            (name > named.count &&
             !GRAFT_PUSH(storage, &named, function_in(graph, entry, REGISTERED_FUNCTION))))
            return false;
    }
    for (uint32_t id = 1; named.count && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (!node->region || !graft_is_annotated(node))
            continue;
        graft_string value =
            graft_tf_map_value(graft_source_of(node), TF_NODE_ATTR, GRAFT_S(GRAFT_TF_GRADIENT));
        uint32_t name = graft_symbol_find(&names, graft_last_bytes(value, TF_VALUE_STRING));
        if (name && !(GRAFT_PUSH(storage, owners, node->region) &&
                      GRAFT_PUSH(storage, functions, named.items[name - 1])))
            return false;
    }
    return true;
}
