/* The nodes of the main region that a meta graph names: in signatures, collections, the saver and assets. */
#include "formats/protobuf/map.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

enum { VARIABLE_NAME = 1, VARIABLE_INITIALIZER, VARIABLE_SNAPSHOT, VARIABLE_INITIAL_VALUE = 6 };
enum { ASSET_TENSOR = 1, ASSET_FILE_NAME, ANY_URL = 1, ANY_VALUE, DEEPEST_SEARCH = 8 };

typedef GRAFT_VEC(graft_string) strings;
typedef GRAFT_VEC(graft_model_name) model_names;

typedef struct reader {
    graft_graph *graph;
    graft_arena *scratch;
    const char *part; /* What is being read, and its key, for faults. */
    graft_string key;
    strings fed, fetched; /* Names that are used one at a time. */
    GRAFT_VEC(graft_model_entry) entries;
    bool failed; /* Out of memory. */
} reader;

/* TensorFlow loads many models with a stale name, so that is a fault to list, not one to refuse. */
static bool exists(reader *r, graft_string name) {
    bool found = graft_tf_named_node(r->graph, GRAFT_MAIN, name) != 0;
    if (!found && name.size)
        r->failed |=
            !graft_note_fault(r->graph, "%s \"%.*s\" names \"%.*s\", which is missing from the graph",
                              r->part, GRAFT_FMT(r->key), GRAFT_FMT(name));
    return found;
}

static void keep(reader *r, strings *list, graft_string name) {
    if (exists(r, name))
        r->failed |= !GRAFT_PUSH(r->scratch, list, name);
}

static void add_name(reader *r, model_names *names, graft_string key, graft_string name) {
    if (exists(r, name))
        r->failed |= !GRAFT_PUSH(&r->graph->arena, names, (graft_model_name){key, name});
}

static void add_tensor_info(reader *r, model_names *names, graft_string key, graft_string info) {
    add_name(r, names, key, graft_last_bytes(info, TF_TENSOR_INFO_NAME));
    for (uint32_t part = 1; part <= TF_SPARSE_PARTS; part++)
        add_name(r, names, key, graft_last_bytes(graft_last_bytes(info, TF_TENSOR_INFO_SPARSE), part));
    GRAFT_EACH_BYTES (component, graft_last_bytes(info, TF_TENSOR_INFO_COMPOSITE), TF_COMPOSITE_PART)
        add_tensor_info(r, names, key, component);
}

static void add_entry(reader *r, const char *role, graft_string name, model_names inputs,
                      model_names outputs) {
    graft_model_entry entry = {role, name, inputs.items, outputs.items, inputs.count, outputs.count};
    r->failed |= !GRAFT_PUSH(&r->graph->arena, &r->entries, entry);
}

/* NULL unless the signature or the collection of this name holds an op that loaders and trainers run. */
static const char *role_of(graft_string key) {
    static const char *const roles[][2] = {
        {"__saved_model_init_op", "init"},
        {"saved_model_main_op", "init"},
        {"legacy_init_op", "init"},
        {"serving_init_op", "init"},
        {"__saved_model_train_op", "train"},
        {"saved_model_train_op", "train"},
        {"train_op", "train"},
    };
    for (size_t i = 0; i < GRAFT_COUNT(roles); i++)
        if (graft_string_is(key, roles[i][0]))
            return roles[i][1];
    return NULL;
}

/* The outline borrows the keys. */
static graft_map map_in(reader *r, graft_string message, uint32_t number) {
    graft_map map;
    r->failed |= !graft_read_map(message, number, &r->graph->arena, &map);
    return map;
}

static void read_signature(reader *r, graft_string signature) {
    model_names sides[2] = {{0}};
    for (uint32_t side = TF_SIGNATURE_INPUTS; side <= TF_SIGNATURE_OUTPUTS; side++) {
        graft_map map = map_in(r, signature, side);
        for (uint32_t key = 0; key < map.values.count; key++)
            add_tensor_info(r, &sides[side - TF_SIGNATURE_INPUTS], graft_symbol_text(&map.keys, key),
                            map.values.items[key]);
    }
    add_entry(r, role_of(r->key) ? role_of(r->key) : "signature", r->key, sides[0], sides[1]);
}

static void read_saver(reader *r, graft_string saver) {
    graft_string file_name = graft_last_bytes(saver, TF_SAVER_FILE_NAME);
    model_names inputs = {0};
    r->part = "the saver's";
    r->key = GRAFT_S("filename_tensor_name");
    add_name(r, &inputs, GRAFT_S(""), file_name);
    graft_tf_hold(r->graph, GRAFT_MAIN, file_name);
    for (uint32_t field = TF_SAVER_SAVE; field <= TF_SAVER_RESTORE; field++) {
        model_names outputs = {0};
        r->key = graft_str(field == TF_SAVER_SAVE ? "save_tensor_name" : "restore_op_name");
        add_name(r, &outputs, GRAFT_S(""), graft_last_bytes(saver, field));
        if (outputs.count)
            add_entry(r, field == TF_SAVER_SAVE ? "save" : "restore", GRAFT_S(""), inputs, outputs);
    }
}

/* The loader feeds the asset's path in place of this constant. */
static void read_asset(reader *r, graft_string asset) {
    graft_string name = graft_last_bytes(graft_last_bytes(asset, ASSET_TENSOR), TF_TENSOR_INFO_NAME);
    keep(r, &r->fed, name);
    graft_tf_hold(r->graph, GRAFT_MAIN, name);
    r->failed |= !graft_tf_check_asset(r->graph, graft_last_bytes(asset, ASSET_FILE_NAME), r->scratch);
}

static void read_variable(reader *r, graft_string variable) {
    static const uint32_t fields[] = {VARIABLE_NAME, VARIABLE_INITIALIZER, VARIABLE_SNAPSHOT,
                                      VARIABLE_INITIAL_VALUE};
    for (size_t i = 0; i < GRAFT_COUNT(fields); i++)
        keep(r, &r->fetched, graft_last_bytes(variable, fields[i]));
    graft_tf_hold(r->graph, GRAFT_MAIN, graft_last_bytes(variable, VARIABLE_NAME));
}

static bool is_message(graft_string bytes) {
    graft_cursor cursor = graft_cursor_over(bytes);
    for (graft_field field; graft_next_field(&cursor, &field);) {
    }
    return cursor.at == cursor.end;
}

/* Savers, queue runners, old serving signatures and users' own types: without the schema, any string that
 * names a node may be run, and any that names a tensor may be fed as well. */
static void search_for_names(reader *r, graft_string bytes, unsigned depth) {
    graft_string node_name;
    uint32_t index, node = graft_tf_named_node(r->graph, GRAFT_MAIN, bytes);
    if (node) {
        keep(r, &r->fetched, bytes);
        graft_tf_hold(r->graph, GRAFT_MAIN, bytes);
        if (graft_split_index(bytes, &node_name, &index))
            keep(r, &r->fed, bytes);
    } else if (depth < DEEPEST_SEARCH && is_message(bytes)) {
        graft_cursor cursor = graft_cursor_over(bytes);
        for (graft_field field; graft_next_field(&cursor, &field);)
            if ((field.tag & 7) == GRAFT_WIRE_BYTES)
                search_for_names(r, field.bytes, depth + 1);
    }
}

static bool is_variable(const reader *r, graft_string item) {
    return (graft_ends_with(r->key, GRAFT_S("variables")) || graft_string_is(r->key, "global_step")) &&
           is_message(item) && graft_last_bytes(item, VARIABLE_NAME).size;
}

static void read_collection(reader *r, graft_string collection) {
    GRAFT_EACH_BYTES (name, graft_last_bytes(collection, TF_COLLECTION_NODES), TF_COLLECTION_ITEM) {
        model_names outputs = {0};
        if (role_of(r->key))
            add_name(r, &outputs, GRAFT_S(""), name);
        else
            keep(r, graft_string_is(r->key, "asset_filepaths") ? &r->fed : &r->fetched, name);
        if (outputs.count)
            add_entry(r, role_of(r->key), r->key, (model_names){0}, outputs);
    }
    GRAFT_EACH_BYTES (item, graft_last_bytes(collection, TF_COLLECTION_BYTES), TF_COLLECTION_ITEM) {
        if (is_variable(r, item))
            read_variable(r, item);
        else if (!graft_tf_hold_context(r->graph, r->key, item))
            search_for_names(r, item, 0);
    }
    GRAFT_EACH_BYTES (any, graft_last_bytes(collection, TF_COLLECTION_ANYS), TF_COLLECTION_ITEM) {
        graft_string url = graft_last_bytes(any, ANY_URL);
        if (graft_ends_with(url, GRAFT_S("/tensorflow.AssetFileDef")))
            read_asset(r, graft_last_bytes(any, ANY_VALUE));
        else if (!graft_ends_with(url, GRAFT_S("/tensorflow.GraphDef"))) /* Its names are its own. */
            search_for_names(r, graft_last_bytes(any, ANY_VALUE), 0);
    }
}

static void read_map(reader *r, graft_string meta_graph, uint32_t number, const char *part,
                     void (*read)(reader *r, graft_string value)) {
    r->part = part;
    graft_map map = map_in(r, meta_graph, number);
    for (uint32_t key = 0; key < map.values.count; key++) {
        r->key = graft_symbol_text(&map.keys, key);
        if (map.values.items[key].data)
            read(r, map.values.items[key]);
    }
}

static const graft_string *names_of(reader *r, const graft_model_name *names, size_t count) {
    graft_string *plain = graft_arena_alloc(r->scratch, count, sizeof *plain);
    for (size_t i = 0; plain && i < count; i++)
        plain[i] = names[i].name;
    return plain;
}

static graft_status declare(reader *r, graft_error *err) {
    /* A saver or a train op does not say what the model is for. Without a signature, every sink counts. */
    bool has_signature = false;
    for (uint32_t i = 0; i < r->entries.count; i++)
        has_signature |= !strcmp(r->entries.items[i].role, "signature") && r->entries.items[i].output_count;
    for (uint32_t i = 0; i < r->entries.count; i++) {
        const graft_model_entry *entry = &r->entries.items[i];
        graft_signature signature = {sizeof signature,    names_of(r, entry->inputs, entry->input_count),
                                     entry->input_count,  names_of(r, entry->outputs, entry->output_count),
                                     entry->output_count, !has_signature};
        GRAFT_NEED(signature.inputs && signature.outputs);
        GRAFT_TRY(graft_graph_declare(r->graph, &signature, err));
    }
    graft_signature rest = {sizeof rest,      r->fed.items,     r->fed.count,
                            r->fetched.items, r->fetched.count, true};
    return rest.input_count + rest.output_count ? graft_graph_declare(r->graph, &rest, err) : GRAFT_OK;
}

graft_status graft_tf_declare_names(graft_graph *graph, graft_string meta_graph, graft_arena *scratch,
                                    graft_error *err) {
    reader r = {graph, scratch};
    read_map(&r, meta_graph, TF_META_SIGNATURE, "signature", read_signature);
    read_map(&r, meta_graph, TF_META_COLLECTION, "collection", read_collection);
    read_saver(&r, graft_last_bytes(meta_graph, TF_META_SAVER));
    r.part = "asset";
    GRAFT_EACH_BYTES (asset, meta_graph, TF_META_ASSET) {
        r.key = graft_last_bytes(asset, ASSET_FILE_NAME);
        read_asset(&r, asset);
    }
    GRAFT_NEED(!r.failed && graft_tf_check_variables(graph, scratch));
    graph->model->outline.entries = r.entries.items;
    graph->model->outline.entry_count = r.entries.count;
    return declare(&r, err);
}
