/* Finding the GraphDef in a MetaGraphDef or a SavedModel, and putting it back. */
#include "formats/protobuf/schema.h"
#include "formats/tensorflow/savedmodel/savedmodel.h"

#define SERVE "serve"

/* Checks all of a message but for the contents of the field `inner`, whose own loader does that. */
static graft_status check_around(const ProtobufCMessageDescriptor *type, graft_string bytes, unsigned depth,
                                 graft_string inner, bool *irregular, graft_error *err) {
    graft_cursor cursor = graft_cursor_over(bytes);
    uint32_t seen = 0;
    bool sound = true;
    for (graft_field field; sound && graft_next_field(&cursor, &field);) {
        const ProtobufCFieldDescriptor *known = graft_schema_field(type, field.tag);
        uint32_t bit = known && !graft_schema_is_repeated(known) ? 1u << known->id : 0;
        *irregular |= (seen & bit) != 0;
        seen |= bit;
        sound = field.bytes.data == inner.data ||
                graft_message_check(type, graft_field_record(&field), depth, irregular, NULL) == GRAFT_OK;
    }
    if (sound && cursor.at == cursor.end)
        return *irregular ? graft_start_again(irregular, err) : GRAFT_OK;
    /* Checking the whole gives the path to the damage. */
    graft_status status = graft_message_check(type, bytes, depth, irregular, err);
    graft_error_prepend(err, "the %s is truncated or damaged", type->short_name);
    return status;
}

static graft_status load_meta_graph(graft_graph *graph, graft_string meta_graph, unsigned depth,
                                    const graft_load_options *options, bool *irregular, graft_error *err) {
    graft_string inner = graft_last_bytes(meta_graph, TF_META_GRAPH);
    graft_tf_wrapper *wrapper;
    GRAFT_NEED(graph->model->wrapper = GRAFT_ZEROED(&graph->arena, wrapper, 1));
    wrapper->meta_graph = meta_graph;
    if (graph->model->format == &graft_savedmodel_format)
        GRAFT_TRY(graft_tf_find_folder(graph, err));
    GRAFT_TRY(check_around(&graft_tf__meta_graph_def__descriptor, meta_graph, depth, inner, irregular, err));
    GRAFT_TRY(graft_tf_load(graph, inner.data ? inner : GRAFT_S(""), depth + 1, options, irregular, err));
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_tf_declare_names(graph, meta_graph, &scratch, err);
    if (status == GRAFT_OK)
        status = graft_tf_mark_objects(graph, meta_graph, &scratch, err);
    graft_arena_release(&scratch);
    return status;
}

static bool lists(graft_string list, graft_string tag) {
    for (graft_string each; graft_string_split(&list, ',', &each);)
        if (graft_string_equal(graft_string_trim(each), tag))
            return true;
    return false;
}

static bool lists_all(graft_string list, graft_string tags) {
    for (graft_string tag; graft_string_split(&tags, ',', &tag);)
        if (graft_string_trim(tag).size && !lists(list, graft_string_trim(tag)))
            return false;
    return true;
}

static bool join_tags(graft_arena *arena, graft_string meta_graph, graft_string *tags) {
    graft_buffer joined = {arena};
    GRAFT_EACH_BYTES (tag, graft_last_bytes(meta_graph, TF_META_INFO), TF_INFO_TAG)
        if ((joined.bytes.count && !graft_buffer_append(&joined, GRAFT_S(","))) ||
            !graft_buffer_append(&joined, tag))
            return false;
    *tags = graft_buffer_string(&joined);
    return true;
}

static graft_status choose(graft_graph *graph, const graft_string *meta_graphs, size_t count,
                           const char *given, graft_error *err) {
    graft_model_outline *outline = &graph->model->outline;
    graft_string wanted = graft_str(given ? given : SERVE), *tags;
    enum { ANY, AMONG_OTHERS, EXACT } best = ANY, match;
    GRAFT_NEED(GRAFT_ALLOC(&graph->arena, tags, count));
    *outline = (graft_model_outline){tags, count};
    for (size_t i = 0; i < count; i++) {
        GRAFT_NEED(join_tags(&graph->arena, meta_graphs[i], &tags[i]));
        match = !lists_all(tags[i], wanted) ? ANY : lists_all(wanted, tags[i]) ? EXACT : AMONG_OTHERS;
        outline->loaded = match > best ? i : outline->loaded;
        best = GRAFT_MAX(best, match);
    }
    if (!given || best == EXACT)
        return GRAFT_OK;
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "no meta graph has the tags \"%s\"; the model has", given);
    for (size_t i = 0; i < count; i++)
        graft_error_append(err, "%s \"%.*s\"", i ? "," : "", GRAFT_FMT(tags[i]));
    return GRAFT_ERR_NOT_FOUND;
}

/* Tags are read before their message has been checked, so damage could be why none matches. */
static graft_status load_chosen(graft_graph *graph, const graft_string *meta_graphs, size_t count,
                                const graft_load_options *options, bool *irregular, graft_error *err) {
    const graft_format *format = graph->model->format;
    bool is_nested = format == &graft_savedmodel_format;
    graft_status status = choose(graph, meta_graphs, count, options->tags, err);
    graft_string chosen = status == GRAFT_OK ? meta_graphs[graph->model->outline.loaded] : (graft_string){0};
    if (is_nested || status == GRAFT_ERR_NOT_FOUND)
        GRAFT_TRY(check_around(format->message, graph->file, 0, chosen, irregular, err));
    GRAFT_TRY(status);
    return load_meta_graph(graph, chosen, is_nested, options, irregular, err);
}

static graft_status load_meta_file(graft_graph *graph, const graft_load_options *options, bool *irregular,
                                   graft_error *err) {
    return load_chosen(graph, &graph->file, 1, options, irregular, err);
}

static graft_status load_saved_model(graft_graph *graph, const graft_load_options *options, bool *irregular,
                                     graft_error *err) {
    /* A new model: version 1, and one meta graph that has only its tag. */
    if (!graph->file.size && !graph->model->path)
        graph->file = GRAFT_S("\x08\x01\x12\x09\x0A\x07\x22\x05" SERVE);
    if (graft_last_bytes(graph->file, TF_GRAPH_NODE).data)
        return graft_fail(err, GRAFT_ERR_INVALID,
                          "it is not a SavedModel, but may be a GraphDef or a MetaGraph");
    GRAFT_VEC(graft_string) meta_graphs = {0};
    GRAFT_EACH_BYTES (each, graph->file, TF_MODEL_META_GRAPH)
        GRAFT_NEED(GRAFT_PUSH(&graph->arena, &meta_graphs, each));
    if (!meta_graphs.count) {
        GRAFT_TRY(
            check_around(graph->model->format->message, graph->file, 0, (graft_string){0}, irregular, err));
        return graft_fail(err, GRAFT_ERR_INVALID, "the SavedModel is empty: it holds no meta graph");
    }
    return load_chosen(graph, meta_graphs.items, meta_graphs.count, options, irregular, err);
}

static graft_status emit_graph(graft_emitter *emitter, const graft_graph *graph, graft_error *err) {
    graft_open_field open = graft_emit_open(emitter, TF_META_GRAPH);
    GRAFT_TRY(graft_tf_emit(emitter, graph, err));
    graft_emit_close(emitter, open);
    return GRAFT_OK;
}

/* `shapes` is NULL if no sizes have been set, which leaves the signatures true as they are. */
static graft_status emit_edited(graft_emitter *emitter, const graft_graph *graph, graft_string meta_graph,
                                graft_shapes *shapes, graft_error *err) {
    graft_cursor cursor = graft_cursor_over(meta_graph);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(TF_META_GRAPH))
            GRAFT_TRY(emit_graph(emitter, graph, err));
        else if (field.tag == GRAFT_BYTES_TAG(TF_META_COLLECTION))
            graft_tf_emit_collection(emitter, graph, field.bytes);
        else if (field.tag == GRAFT_BYTES_TAG(TF_META_SIGNATURE) && shapes)
            GRAFT_TRY(graft_tf_emit_signature(emitter, shapes, field.bytes, err));
        else
            graft_emit_raw(emitter, graft_field_record(&field));
    }
    return graft_last_bytes(meta_graph, TF_META_GRAPH).data ? GRAFT_OK : emit_graph(emitter, graph, err);
}

static graft_status emit_meta_graph(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_graph *graph = subject;
    graft_string meta_graph = ((const graft_tf_wrapper *)graph->model->wrapper)->meta_graph;
    if (!graft_tf_is_edited(graph) && !graph->sizes) {
        graft_emit_raw(emitter, meta_graph);
        return GRAFT_OK;
    }
    graft_shapes *shapes = NULL;
    if (graph->sizes || graft_is_reshaped(graph))
        GRAFT_TRY(graft_shapes_create(graph, &shapes, err));
    graft_status status = emit_edited(emitter, graph, meta_graph, shapes, err);
    graft_shapes_destroy(shapes);
    return status;
}

static graft_status emit_saved_model(graft_emitter *emitter, const void *subject, graft_error *err) {
    const graft_graph *graph = subject;
    const graft_tf_wrapper *wrapper = graph->model->wrapper;
    graft_cursor cursor = graft_cursor_over(graph->file);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.bytes.data != wrapper->meta_graph.data) {
            graft_emit_raw(emitter, graft_field_record(&field));
            continue;
        }
        graft_open_field open = graft_emit_open(emitter, TF_MODEL_META_GRAPH);
        GRAFT_TRY(emit_meta_graph(emitter, graph, err));
        graft_emit_close(emitter, open);
    }
    return GRAFT_OK;
}

static const graft_any_type any_types[] = {
    {"tensorflow.AssetFileDef", &graft_tf__asset_file_def__descriptor},
    {"tensorflow.GraphDef", &graft_tf__graph_def__descriptor},
};

const graft_format graft_metagraph_format = {
    .name = "metagraph",
    .title = "MetaGraphDef",
    .extension = ".meta",
    .message = &graft_tf__meta_graph_def__descriptor,
    .dialect = &graft_tf_dialect,
    .recognises = graft_tf_is_meta_graph,
    .load = load_meta_file,
    .emit = emit_meta_graph,
    .any_types = any_types,
    .any_type_count = GRAFT_COUNT(any_types),
    .bare = &graft_graphdef_format,
};

const graft_format graft_savedmodel_format = {
    .name = "savedmodel",
    .title = "SavedModel",
    .extension = ".pb",
    .message = &graft_tf__saved_model__descriptor,
    .dialect = &graft_tf_dialect,
    .recognises = graft_tf_is_saved_model,
    .load = load_saved_model,
    .emit = emit_saved_model,
    .save_folder = graft_tf_save_folder,
    .any_types = any_types,
    .any_type_count = GRAFT_COUNT(any_types),
    .bare = &graft_graphdef_format,
};
