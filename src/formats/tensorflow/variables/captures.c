/* Variables as tf.saved_model.load finds them, for where the saver does not tell. A function's last arguments
 * are what it has captured, and the model's object graph says which objects those are. The checkpoint has an
 * object graph too, which names each variable's tensor. The two match by the names on the way from their
 * roots. */
#include "formats/tensorflow/variables/variables.h"

#define CHECKPOINT_OBJECTS "_CHECKPOINTABLE_OBJECT_GRAPH"

enum { GRAPH_OBJECT = 1, GRAPH_FUNCTION, FUNCTION_CAPTURES = 2 };
enum { OBJECT_CHILD = 1, OBJECT_TENSOR, CHILD_ID = 1, CHILD_NAME, TENSOR_ROLE = 1, TENSOR_KEY = 3 };

typedef GRAFT_VEC(graft_string) messages;

typedef struct graft_tf_objects {
    messages own, saved;
    graft_string *twins; /* By own object: the saved one. `data` is NULL if there is none. */
    graft_map functions;
} graft_tf_objects;

static bool list_objects(graft_string object_graph, graft_arena *arena, messages *objects) {
    GRAFT_EACH_BYTES (object, object_graph, GRAPH_OBJECT)
        if (!GRAFT_PUSH(arena, objects, object))
            return false;
    return true;
}

static bool match_children(graft_tf_objects *all, uint32_t parent, graft_arena *arena,
                           graft_u32_vec *matched) {
    graft_symbols names = {0};
    messages named = {0}; /* The saved children, by name from 0. */
    GRAFT_EACH_BYTES (child, all->twins[parent], OBJECT_CHILD) {
        uint64_t id = graft_last_number(child, CHILD_ID);
        uint32_t name;
        if (id < all->saved.count &&
            !(graft_symbol_intern(arena, &names, graft_last_bytes(child, CHILD_NAME), &name) &&
              (name <= named.count || GRAFT_PUSH(arena, &named, all->saved.items[id]))))
            return false;
    }
    GRAFT_EACH_BYTES (child, all->own.items[parent], OBJECT_CHILD) {
        uint64_t id = graft_last_number(child, CHILD_ID);
        uint32_t name = graft_symbol_find(&names, graft_last_bytes(child, CHILD_NAME));
        if (!name || name > named.count || id >= all->own.count || all->twins[id].data)
            continue;
        all->twins[id] = named.items[name - 1];
        if (!GRAFT_PUSH(arena, matched, (uint32_t)id))
            return false;
    }
    return true;
}

static graft_status match_objects(graft_tf_variables *variables, graft_string object_graph,
                                  graft_error *err) {
    graft_arena *arena = variables->arena;
    graft_tf_objects *all;
    graft_tensor saved;
    graft_u32_vec matched = {0};
    GRAFT_TRY(graft_tf_open_checkpoint(variables, err));
    GRAFT_TRY(graft_checkpoint_read(variables->checkpoint, (graft_saved_name){GRAFT_S(CHECKPOINT_OBJECTS)},
                                    true, arena, &saved, err));
    GRAFT_NEED(GRAFT_ZEROED(arena, all, 1) && list_objects(object_graph, arena, &all->own) &&
               (!saved.string_count || list_objects(saved.strings[0], arena, &all->saved)) &&
               GRAFT_ZEROED(arena, all->twins, all->own.count) &&
               graft_read_map(object_graph, GRAPH_FUNCTION, arena, &all->functions));
    if (all->own.count && all->saved.count) {
        all->twins[0] = all->saved.items[0];
        GRAFT_NEED(GRAFT_PUSH(arena, &matched, 0));
    }
    for (uint32_t i = 0; i < matched.count; i++)
        GRAFT_NEED(match_children(all, matched.items[i], arena, &matched));
    variables->objects = all;
    return GRAFT_OK;
}

/* The id of the object that is this many places from the end of a packed list; UINT64_MAX if there is none.
 */
static uint64_t from_end(graft_string list, size_t places) {
    graft_cursor ahead = graft_cursor_over(list), behind = ahead;
    uint64_t id = UINT64_MAX, unused;
    for (size_t read = 0; graft_read_varint(&ahead, &unused);)
        if (++read >= places)
            graft_read_varint(&behind, &id);
    return id;
}

graft_status graft_tf_binding_of_argument(graft_tf_variables *variables, graft_port argument,
                                          graft_tf_binding *binding, graft_error *err) {
    const graft_graph *graph = variables->graph;
    const graft_tf_wrapper *wrapper = graph->model->wrapper;
    const graft_node *arguments = graft_node_at(graph, argument.node.raw);
    graft_string object_graph =
        wrapper ? graft_last_bytes(wrapper->meta_graph, TF_META_OBJECTS) : GRAFT_S("");
    *binding = (graft_tf_binding){0};
    if (!object_graph.size)
        return GRAFT_OK;
    if (!variables->objects)
        GRAFT_TRY(match_objects(variables, object_graph, err));
    const graft_tf_objects *all = variables->objects;
    uint32_t function =
        graft_symbol_find(&all->functions.keys, graft_region_at(graph, arguments->region)->name);
    uint64_t id = function
                      ? from_end(graft_last_bytes(all->functions.values.items[function], FUNCTION_CAPTURES),
                                 arguments->port_count - argument.index)
                      : UINT64_MAX;
    if (id < all->own.count)
        GRAFT_EACH_BYTES (tensor, all->twins[id], OBJECT_TENSOR)
            if (graft_string_is(graft_last_bytes(tensor, TENSOR_ROLE), "VARIABLE_VALUE"))
                binding->saved.key = graft_last_bytes(tensor, TENSOR_KEY);
    return GRAFT_OK;
}

graft_status graft_tf_binding_of_captured(graft_tf_variables *variables, uint32_t variable,
                                          graft_tf_binding *binding, graft_error *err) {
    const graft_graph *graph = variables->graph;
    GRAFT_EACH_READER (edge, graph, graft_port_at(variable, 0)) {
        uint32_t call = graph->edges.items[edge].to, slot = edge - graft_node_at(graph, call)->first_edge;
        graft_calls calls = {0};
        if (!graft_ends_with(graft_node_op(graph, graft_node_id_of(call)), GRAFT_S("PartitionedCall")))
            continue;
        GRAFT_TRY(graft_calls_of(graph, call, variables->arena, &calls, err));
        uint32_t arguments = calls.count && calls.items->region
                                 ? graft_node_in_place(graph, calls.items->region, GRAFT_AT_ARGUMENTS)
                                 : 0;
        if (slot < graft_node_at(graph, arguments)->port_count && !binding->saved.key.size)
            GRAFT_TRY(graft_tf_binding_of_argument(variables, graft_port_at(arguments, slot), binding, err));
    }
    return GRAFT_OK;
}
