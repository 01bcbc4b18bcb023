/* What two TensorFlow models can differ in besides their nodes. A bare GraphDef is a model with nothing
 * around its graph. */
#include "formats/compare/compare.h"

#include "formats/tensorflow/savedmodel/savedmodel.h"

enum { LIBRARY_REGISTERED_GRADIENT = 3, FUNCTION_RESOURCE_IDS = 8 };

static const graft_tf_wrapper *wrapper_of(const graft_graph *graph) {
    return graph->model->format->bare ? graph->model->wrapper : NULL;
}

/* Entries of a map, or of a list that is one in all but name. `whole` keeps each entry's key in its value. */
static bool pair_entries(graft_comparison *c, const graft_string *messages, uint32_t number, bool whole,
                         graft_pairing *pairing) {
    *pairing = (graft_pairing){0};
    for (size_t side = 0; side < 2; side++)
        GRAFT_EACH_BYTES (entry, messages[side], number)
            if (!graft_pair_up(c->scratch, pairing, side, graft_last_bytes(entry, TF_ENTRY_KEY),
                               whole ? entry : graft_last_bytes(entry, TF_ENTRY_VALUE)))
                return false;
    return true;
}

static graft_status compare_pairs(graft_comparison *c, const char *what, const graft_pairing *pairing,
                                  const ProtobufCMessageDescriptor *type, graft_error *err) {
    for (uint32_t symbol = 0; 2 * symbol < pairing->values.count; symbol++)
        GRAFT_TRY(graft_compare_messages(c, what, graft_symbol_text(&pairing->names, symbol), type,
                                         &pairing->values.items[2 * (size_t)symbol], err));
    return GRAFT_OK;
}

/* A function's attributes say how it is inlined, compiled or swapped for another. */
static graft_status compare_library(graft_comparison *c, graft_error *err) {
    static const uint32_t fields[] = {TF_FUNCTION_ATTR, TF_FUNCTION_ARG_ATTR, FUNCTION_RESOURCE_IDS};
    const graft_string libraries[] = {graft_tf_of(c->graphs[0])->library, graft_tf_of(c->graphs[1])->library};
    graft_pairing gradients;
    GRAFT_EACH_REGION (id, c->graphs[0]) {
        const graft_region *first = graft_region_at(c->graphs[0], id);
        uint32_t other = id == GRAFT_MAIN ? 0 : graft_find_function(c->graphs[1], first->name).raw;
        const graft_string functions[] = {first->source, graft_region_at(c->graphs[1], other)->source};
        for (size_t i = 0; other && i < GRAFT_COUNT(fields); i++)
            GRAFT_TRY(graft_compare_field(c, "function", first->name, &graft_tf__function_def__descriptor,
                                          fields[i], functions, err));
    }
    GRAFT_NEED(pair_entries(c, libraries, TF_LIBRARY_GRADIENT, true, &gradients));
    GRAFT_TRY(compare_pairs(c, "the gradient of", &gradients, &graft_tf__gradient_def__descriptor, err));
    GRAFT_NEED(pair_entries(c, libraries, LIBRARY_REGISTERED_GRADIENT, true, &gradients));
    return compare_pairs(c, "registered gradient", &gradients, &graft_tf__registered_gradient__descriptor,
                         err);
}

/* Who produced a graph is a note, but who may consume it is not. */
static graft_status compare_consumers(graft_comparison *c, graft_error *err) {
    enum { MIN_CONSUMER = 2, BAD_CONSUMERS };
    const graft_string versions[] = {graft_last_bytes(graft_tf_of(c->graphs[0])->message, TF_GRAPH_VERSIONS),
                                     graft_last_bytes(graft_tf_of(c->graphs[1])->message, TF_GRAPH_VERSIONS)};
    for (uint32_t number = MIN_CONSUMER; number <= BAD_CONSUMERS; number++)
        GRAFT_TRY(graft_compare_field(c, "the graph's versions", GRAFT_S(""),
                                      &graft_tf__version_def__descriptor, number, versions, err));
    return GRAFT_OK;
}

/* A context of v1 control flow is a serialized message with a map in it, so equal ones differ in their bytes.
 */
static graft_status compare_contexts(graft_comparison *c, graft_string key, const graft_string *collections,
                                     bool *done, graft_error *err) {
    const ProtobufCMessageDescriptor *type = graft_tf_context_type(key);
    GRAFT_VEC(graft_string) items[2] = {0};
    bool irregular = !type;
    for (size_t side = 0; !irregular && side < 2; side++) {
        GRAFT_EACH_BYTES (item, graft_last_bytes(collections[side], TF_COLLECTION_BYTES),
                          TF_COLLECTION_ITEM) {
            if (graft_message_check(type, item, 0, &irregular, NULL) != GRAFT_OK)
                irregular = true;
            GRAFT_NEED(GRAFT_PUSH(c->scratch, &items[side], item));
        }
    }
    *done = !irregular && items[0].count && items[0].count == items[1].count;
    for (uint32_t i = 0; *done && i < items[0].count; i++)
        GRAFT_TRY(graft_compare_messages(c, "collection", key, type,
                                         (graft_string[]){items[0].items[i], items[1].items[i]}, err));
    return GRAFT_OK;
}

static graft_status compare_meta_graph(graft_comparison *c, const graft_string *meta_graphs,
                                       graft_error *err) {
    static const uint32_t fields[] = {TF_META_INFO, TF_META_SAVER, TF_META_ASSET, TF_META_OBJECTS};
    graft_pairing pairing;
    GRAFT_NEED(pair_entries(c, meta_graphs, TF_META_SIGNATURE, false, &pairing));
    GRAFT_TRY(compare_pairs(c, "signature", &pairing, &graft_tf__signature_def__descriptor, err));
    GRAFT_NEED(pair_entries(c, meta_graphs, TF_META_COLLECTION, false, &pairing));
    for (uint32_t symbol = 0; 2 * symbol < pairing.values.count; symbol++) {
        const graft_string key = graft_symbol_text(&pairing.names, symbol),
                           *pair = &pairing.values.items[2 * (size_t)symbol];
        bool done;
        GRAFT_TRY(compare_contexts(c, key, pair, &done, err));
        if (!done)
            GRAFT_TRY(graft_compare_messages(c, "collection", key, &graft_tf__collection_def__descriptor,
                                             pair, err));
    }
    for (size_t i = 0; i < GRAFT_COUNT(fields); i++)
        GRAFT_TRY(graft_compare_field(c, "the meta graph", GRAFT_S(""), &graft_tf__meta_graph_def__descriptor,
                                      fields[i], meta_graphs, err));
    return GRAFT_OK;
}

/* Those that are not loaded are compared as they are stored, so the order of their nodes counts. */
static graft_status compare_other_meta_graphs(graft_comparison *c, graft_error *err) {
    graft_pairing others = {0};
    for (size_t side = 0; side < 2; side++) {
        const graft_graph *graph = c->graphs[side];
        const graft_model_outline *outline = &graph->model->outline;
        size_t index = 0;
        if (graph->model->format != &graft_savedmodel_format)
            continue;
        GRAFT_EACH_BYTES (meta_graph, graph->file, TF_MODEL_META_GRAPH) {
            GRAFT_NEED(index == outline->loaded ||
                       graft_pair_up(c->scratch, &others, side, outline->tags[index], meta_graph));
            index++;
        }
    }
    return compare_pairs(c, "meta graph", &others, &graft_tf__meta_graph_def__descriptor, err);
}

/* The checkpoint of "model.meta" is "model.index" and "model.data-*". They are paired as "*.index" and so on.
 */
static graft_status pair_checkpoint(graft_comparison *c, size_t side, graft_pairing *files, bool *found,
                                    graft_error *err) {
    const char *path = c->graphs[side]->model->path;
    graft_string folder = graft_folder_of(path), prefix = graft_str(path + folder.size);
    graft_names names = {0};
    if (!graft_ends_with(prefix, GRAFT_S(".meta")))
        return GRAFT_OK;
    prefix.size -= strlen(".meta");
    const char *home = graft_string_format(c->scratch, "%.*s.", GRAFT_FMT(folder)).data;
    GRAFT_NEED(home);
    GRAFT_TRY(graft_list_folder(c->scratch, home, &names, err));
    for (uint32_t i = 0; i < names.count; i++) {
        graft_string name = graft_str(names.items[i]);
        if (!graft_starts_with(name, prefix))
            continue;
        graft_string ending = graft_string_from(name, prefix.size);
        if (!graft_string_is(ending, ".index") && !graft_starts_with(ending, GRAFT_S(".data-")))
            continue;
        graft_string key = graft_string_format(c->scratch, "*%s", ending.data),
                     file = graft_string_format(c->scratch, "%.*s%s", GRAFT_FMT(folder), name.data);
        GRAFT_NEED(key.data && file.data && graft_pair_up(c->scratch, files, side, key, file));
        *found = true;
    }
    return GRAFT_OK;
}

static graft_status compare_files(graft_comparison *c, graft_error *err) {
    static const char parts[][20] = {"variables", "assets", "assets.extra", "keras_metadata.pb",
                                     "tfhub_module.pb"};
    graft_pairing files = {0}, checkpoints = {0};
    bool has_checkpoint[2] = {false, false};
    if (!c->graphs[0]->model->path || !c->graphs[1]->model->path)
        return GRAFT_OK;
    for (size_t side = 0; side < 2; side++) {
        const graft_tf_wrapper *wrapper = wrapper_of(c->graphs[side]);
        for (size_t i = 0; wrapper && wrapper->folder && i < GRAFT_COUNT(parts); i++)
            GRAFT_TRY(graft_pair_files(c, &files, side, wrapper->folder, parts[i], err));
        if (c->graphs[side]->model->format == &graft_metagraph_format)
            GRAFT_TRY(pair_checkpoint(c, side, &checkpoints, &has_checkpoint[side], err));
    }
    GRAFT_TRY(graft_compare_files(c, &files, err));
    /* A MetaGraph that was saved under another name still uses the checkpoint that it left behind. */
    return has_checkpoint[0] && has_checkpoint[1] ? graft_compare_files(c, &checkpoints, err) : GRAFT_OK;
}

graft_status graft_tf_compare(graft_comparison *c, graft_error *err) {
    graft_string meta_graphs[2] = {0};
    for (size_t side = 0; side < 2; side++)
        if (wrapper_of(c->graphs[side]))
            meta_graphs[side] = wrapper_of(c->graphs[side])->meta_graph;
    GRAFT_TRY(compare_library(c, err));
    GRAFT_TRY(compare_consumers(c, err));
    GRAFT_TRY(compare_meta_graph(c, meta_graphs, err));
    GRAFT_TRY(compare_other_meta_graphs(c, err));
    return compare_files(c, err);
}
