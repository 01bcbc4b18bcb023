/* A GraphDebugInfo: a stack trace for each node, under the key "node@function", in tables that share traces,
 * frames and file names. An edited graph gets the traces of the nodes that it still has, under their new
 * keys, and no entry that only other nodes used. */
#include "formats/tensorflow/graphdef/graphdef.h"

enum { INFO_FILE = 1, INFO_TRACE_BY_KEY, INFO_FRAME = 4, INFO_ID_BY_KEY, INFO_TRACE };
enum { TRACE_FRAME = 1, TRACE_FRAME_ID };
enum { FRAME_FILE = 1 };
enum { ID_SIZE = 8 };

/* The entries of a map, whole, by the bytes of their keys. */
typedef struct entries {
    graft_symbols keys;
    GRAFT_VEC(graft_string) list;
} entries;

struct graft_tf_debug_info {
    GRAFT_VEC(graft_string) files;
    entries traces_by_key, ids_by_key, traces, frames;
};

/* An id of 0 may be left out. */
static graft_string id_in(graft_string entry, uint32_t number) {
    graft_string id = graft_last_field(entry, GRAFT_TAG(number, GRAFT_WIRE_FIXED64)).bytes;
    return id.size ? id : (graft_string){"\0\0\0\0\0\0\0", ID_SIZE};
}

static bool read_entries(graft_string message, uint32_t number, graft_arena *arena, entries *map) {
    GRAFT_EACH_BYTES (entry, message, number) {
        uint32_t key;
        if (!GRAFT_RESERVE(arena, &map->list, 1) ||
            !graft_symbol_intern(arena, &map->keys,
                                 number == INFO_FRAME || number == INFO_TRACE
                                     ? id_in(entry, TF_ENTRY_KEY)
                                     : graft_last_bytes(entry, TF_ENTRY_KEY),
                                 &key))
            return false;
        map->list.count = map->keys.strings.count;
        if (key)
            map->list.items[key - 1] = entry;
    }
    return true;
}

/* `data` is NULL if there is none. */
static graft_string find_entry(const entries *map, graft_string key) {
    uint32_t index = graft_symbol_find(&map->keys, key);
    return index ? map->list.items[index - 1] : (graft_string){0};
}

const graft_tf_debug_info *graft_tf_read_debug_info(graft_string message, graft_arena *arena) {
    graft_tf_debug_info *info;
    if (!GRAFT_ZEROED(arena, info, 1))
        return NULL;
    GRAFT_EACH_BYTES (file, message, INFO_FILE)
        if (!GRAFT_PUSH(arena, &info->files, file))
            return NULL;
    bool done = read_entries(message, INFO_TRACE_BY_KEY, arena, &info->traces_by_key) &&
                read_entries(message, INFO_ID_BY_KEY, arena, &info->ids_by_key) &&
                read_entries(message, INFO_TRACE, arena, &info->traces) &&
                read_entries(message, INFO_FRAME, arena, &info->frames);
    return done ? info : NULL;
}

typedef struct writer {
    graft_emitter *emitter;
    const graft_graph *graph;
    const graft_tf_debug_info *info;
    graft_arena *scratch;
    graft_symbols files, trace_ids, frame_ids; /* Those in use. */
} writer;

static uint32_t add_to(writer *w, graft_symbols *set, graft_string item) {
    uint32_t number = 0;
    w->emitter->failed |= !graft_symbol_intern(w->scratch, set, item, &number);
    return number;
}

static void emit_fields_but(writer *w, graft_string message, uint32_t tag) {
    graft_cursor cursor = graft_cursor_over(message);
    for (graft_field field; graft_next_field(&cursor, &field);)
        if (field.tag != tag)
            graft_emit_raw(w->emitter, graft_field_record(&field));
}

/* Files are numbered anew. A frame whose file has no name gets the index -1, as in TensorFlow. */
static void emit_frame(writer *w, uint32_t number, graft_string frame) {
    uint64_t file = graft_last_number(frame, FRAME_FILE);
    graft_open_field open = graft_emit_open(w->emitter, number);
    graft_string name = file < w->info->files.count ? w->info->files.items[file] : GRAFT_S("");
    graft_emit_number(w->emitter, FRAME_FILE, (uint64_t)add_to(w, &w->files, name) - 1);
    emit_fields_but(w, frame, GRAFT_VARINT_TAG(FRAME_FILE));
    graft_emit_close(w->emitter, open);
}

static void emit_trace(writer *w, uint32_t number, graft_string trace) {
    graft_open_field open = graft_emit_open(w->emitter, number);
    GRAFT_EACH_BYTES (frame, trace, TRACE_FRAME)
        emit_frame(w, TRACE_FRAME, frame);
    emit_fields_but(w, trace, GRAFT_BYTES_TAG(TRACE_FRAME));
    graft_emit_close(w->emitter, open);
    graft_cursor cursor = graft_cursor_over(trace);
    for (graft_field ids; graft_next_field(&cursor, &ids);)
        for (size_t at = 0; ids.tag >> 3 == TRACE_FRAME_ID && at + ID_SIZE <= ids.bytes.size; at += ID_SIZE)
            add_to(w, &w->frame_ids, (graft_string){ids.bytes.data + at, ID_SIZE});
}

static void emit_entries(writer *w, uint32_t number, const entries *map, const graft_symbols *ids,
                         void (*emit_value)(writer *, uint32_t, graft_string)) {
    for (uint32_t i = 0; i < ids->strings.count; i++) {
        graft_string entry = find_entry(map, ids->strings.items[i]);
        if (!entry.data)
            continue;
        graft_open_field open = graft_emit_open(w->emitter, number);
        emit_fields_but(w, entry, GRAFT_BYTES_TAG(TF_ENTRY_VALUE));
        emit_value(w, TF_ENTRY_VALUE, graft_last_bytes(entry, TF_ENTRY_VALUE));
        graft_emit_close(w->emitter, open);
    }
}

static void emit_key(writer *w, graft_string old_key, graft_string key) {
    graft_string trace = find_entry(&w->info->traces_by_key, old_key),
                 id = find_entry(&w->info->ids_by_key, old_key);
    if (trace.data) {
        graft_open_field open = graft_emit_open(w->emitter, INFO_TRACE_BY_KEY);
        graft_emit_bytes(w->emitter, TF_ENTRY_KEY, key);
        emit_trace(w, TF_ENTRY_VALUE, graft_last_bytes(trace, TF_ENTRY_VALUE));
        graft_emit_close(w->emitter, open);
    }
    if (id.data) {
        graft_open_field open = graft_emit_open(w->emitter, INFO_ID_BY_KEY);
        graft_emit_bytes(w->emitter, TF_ENTRY_KEY, key);
        emit_fields_but(w, id, GRAFT_BYTES_TAG(TF_ENTRY_KEY));
        graft_emit_close(w->emitter, open);
        add_to(w, &w->trace_ids, id_in(id, TF_ENTRY_VALUE));
    }
}

static graft_string key_of(writer *w, graft_string name, uint32_t region) {
    graft_string function = region == GRAFT_MAIN ? GRAFT_S("") : graft_region_at(w->graph, region)->name;
    graft_string key = graft_string_format(w->scratch, "%.*s@%.*s", GRAFT_FMT(name), GRAFT_FMT(function));
    w->emitter->failed |= !key.data;
    return key.data ? key : GRAFT_S("@");
}

/* In the main graph, a key may also be the name alone. */
static void emit_name(writer *w, graft_string old_name, uint32_t old_region, graft_string name,
                      uint32_t region) {
    graft_string old_key = key_of(w, old_name, old_region), key = key_of(w, name, region);
    if (old_region == GRAFT_MAIN && !find_entry(&w->info->traces_by_key, old_key).data &&
        !find_entry(&w->info->ids_by_key, old_key).data)
        emit_key(w, old_name, region == GRAFT_MAIN ? name : key);
    else
        emit_key(w, old_key, key);
}

/* The region that a record was loaded into. Functions are numbered as they lie in the file. */
static uint32_t home_of(const graft_graph *graph, const char *record) {
    uint32_t first = GRAFT_MAIN + 1;
    for (uint32_t end = graft_tf_of(graph)->loaded_regions; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        graft_string source = graft_region_at(graph, middle)->source;
        if (record < source.data)
            end = middle;
        else if (record >= source.data + source.size)
            first = middle + 1;
        else
            return middle;
    }
    return GRAFT_MAIN;
}

static void emit_region(writer *w, uint32_t id) {
    const graft_region *region = graft_region_at(w->graph, id);
    GRAFT_EACH_NODE (each, w->graph, id) {
        const graft_node *node = graft_node_at(w->graph, each);
        if (node->source_size)
            emit_name(w, graft_last_bytes(graft_source_of(node), TF_NODE_NAME),
                      home_of(w->graph, node->source), graft_name_of(node), id);
    }
    if (id == GRAFT_MAIN)
        return;
    GRAFT_EACH_BYTES (argument, graft_last_bytes(region->source, TF_FUNCTION_SIGNATURE), TF_OP_INPUT)
        emit_name(w, graft_last_bytes(argument, TF_ARG_NAME), id, graft_last_bytes(argument, TF_ARG_NAME),
                  id);
    if (region->state & GRAFT_REGION_OPAQUE)
        GRAFT_EACH_BYTES (node, region->source, TF_FUNCTION_NODE)
            emit_name(w, graft_last_bytes(node, TF_NODE_NAME), id, graft_last_bytes(node, TF_NODE_NAME), id);
}

void graft_tf_emit_debug_info(graft_emitter *emitter, const graft_graph *graph,
                              const graft_tf_debug_info *info, graft_arena *scratch) {
    writer w = {emitter, graph, info, scratch};
    GRAFT_EACH_REGION (region, graph)
        emit_region(&w, region);
    emit_entries(&w, INFO_TRACE, &info->traces, &w.trace_ids, emit_trace);
    emit_entries(&w, INFO_FRAME, &info->frames, &w.frame_ids, emit_frame);
    for (uint32_t i = 0; i < w.files.strings.count; i++)
        graft_emit_bytes(emitter, INFO_FILE, w.files.strings.items[i]);
}
