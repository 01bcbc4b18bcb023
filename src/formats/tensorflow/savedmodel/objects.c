/* A TF2 model's object graph: what it says about the library's functions and their nodes. */
#include "analysis/calls.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

enum { OBJECTS_OBJECT = 1, OBJECTS_FUNCTION };
enum {
    OBJECT_FUNCTION = 6,
    OBJECT_BARE_FUNCTION = 8,
    OBJECT_CONSTANT,
    OBJECT_SAVEABLE = 11,
    OBJECT_CAPTURED
};
enum { FUNCTION_NAME = 1, CONSTANT_NODE = 1, CAPTURED_TENSOR = 1, CAPTURED_FUNCTION };
enum { SAVEABLE_SAVE = 2, SAVEABLE_RESTORE };

static void mark(graft_graph *graph, uint32_t function, uint32_t state) {
    if (function)
        graft_region_at(graph, function)->state |= state;
}

static void mark_keys(graft_graph *graph, graft_string message, uint32_t map) {
    GRAFT_EACH_BYTES (entry, message, map)
        mark(graph, graft_find_function(graph, graft_last_bytes(entry, TF_ENTRY_KEY)).raw,
             GRAFT_REGION_ENTRY);
}

static void mark_functions_of(graft_graph *graph, graft_string object, uint32_t state) {
    GRAFT_EACH_BYTES (name, graft_last_bytes(object, OBJECT_FUNCTION), FUNCTION_NAME)
        mark(graph, graft_find_function(graph, name).raw, state);
    mark(graph,
         graft_find_function(graph,
                             graft_last_bytes(graft_last_bytes(object, OBJECT_BARE_FUNCTION), FUNCTION_NAME))
             .raw,
         state);
}

/* A custom gradient, in this function or in one that it runs, reads the tensor. It finds it by the function's
 * name, so neither a copy of the function nor its nodes can take its place. */
static void hold_capture(graft_graph *graph, uint32_t function, graft_string tensor) {
    graft_tf_hold(graph, function, tensor);
    mark(graph, function, GRAFT_REGION_ENTRY);
    graft_rim_of(graph, function, GRAFT_AT_ARGUMENTS)->traits |= GRAFT_ANNOTATED;
}

static void read_object(graft_graph *graph, graft_string object, const graft_string *objects, size_t count) {
    mark_functions_of(graph, object, GRAFT_REGION_ENTRY);
    graft_tf_hold(graph, GRAFT_MAIN,
                  graft_last_bytes(graft_last_bytes(object, OBJECT_CONSTANT), CONSTANT_NODE));
    graft_string captured = graft_last_bytes(object, OBJECT_CAPTURED);
    uint32_t function = graft_find_function(graph, graft_last_bytes(captured, CAPTURED_FUNCTION)).raw;
    if (function)
        hold_capture(graph, function, graft_last_bytes(captured, CAPTURED_TENSOR));
    GRAFT_EACH_BYTES (entry, object, OBJECT_SAVEABLE)
        for (uint32_t field = SAVEABLE_SAVE; field <= SAVEABLE_RESTORE; field++) {
            uint64_t index = graft_last_number(graft_last_bytes(entry, TF_ENTRY_VALUE), field);
            if (index < count)
                mark_functions_of(graph, objects[index], GRAFT_REGION_FROZEN);
        }
}

static graft_status freeze_saver(graft_graph *graph, graft_string saver, graft_arena *scratch,
                                 graft_error *err) {
    graft_calls calls = {0};
    for (uint32_t field = TF_SAVER_SAVE; field <= TF_SAVER_RESTORE; field++) {
        uint32_t node = graft_tf_named_node(graph, GRAFT_MAIN, graft_last_bytes(saver, field));
        if (node)
            GRAFT_TRY(graft_calls_of(graph, node, scratch, &calls, err));
    }
    for (uint32_t i = 0; i < calls.count; i++)
        mark(graph, calls.items[i].region, GRAFT_REGION_FROZEN);
    return GRAFT_OK;
}

graft_status graft_tf_mark_objects(graft_graph *graph, graft_string meta_graph, graft_arena *scratch,
                                   graft_error *err) {
    graft_string object_graph = graft_last_bytes(meta_graph, TF_META_OBJECTS);
    GRAFT_VEC(graft_string) objects = {0};
    GRAFT_EACH_BYTES (object, object_graph, OBJECTS_OBJECT)
        GRAFT_NEED(GRAFT_PUSH(scratch, &objects, object));
    for (uint32_t i = 0; i < objects.count; i++)
        read_object(graph, objects.items[i], objects.items, objects.count);
    mark_keys(graph, object_graph, OBJECTS_FUNCTION);
    mark_keys(graph, graft_last_bytes(meta_graph, TF_META_INFO), TF_INFO_FUNCTION_ALIAS);
    return freeze_saver(graph, graft_last_bytes(meta_graph, TF_META_SAVER), scratch, err);
}
