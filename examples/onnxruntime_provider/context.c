/* EPContext nodes: finding a blob through one, and making one for `ep.context_enable`. */
#include "provider.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

static OrtStatus *read_option(const OrtApi *ort, const OrtSessionOptions *options, const char *key,
                              graft_arena *arena, const char **value) {
    int is_set;
    size_t size = 0;
    char *text;
    *value = "";
    ORT_CHECK(ort->HasSessionConfigEntry(options, key, &is_set));
    if (!is_set)
        return NULL;
    ORT_CHECK(ort->GetSessionConfigEntry(options, key, NULL, &size));
    ALLOCATE(arena, text, size);
    *value = text;
    return ort->GetSessionConfigEntry(options, key, text, &size);
}

OrtStatus *read_context_options(const OrtApi *ort, const OrtSessionOptions *options, graft_arena *arena,
                                context_options *out) {
    const char *enable, *embed_mode;
    ORT_CHECK(read_option(ort, options, "ep.context_enable", arena, &enable));
    ORT_CHECK(read_option(ort, options, "ep.context_embed_mode", arena, &embed_mode));
    out->saves = !strcmp(enable, "1");
    out->embeds = !strcmp(embed_mode, "1");
    return read_option(ort, options, "ep.context_file_path", arena, &out->path);
}

/* The length of a path's folder, with its last slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static OrtStatus *file_error(const OrtApi *ort, const char *path) {
    char message[FILENAME_MAX + 100];
    snprintf(message, sizeof message, "%s: %s", path, strerror(errno));
    return ort->CreateStatus(ORT_EP_FAIL, message);
}

/* ---- Reading ---- */

/* The text is terminated, and is empty if the node lacks the attribute. */
static OrtStatus *read_text(const OrtApi *ort, const OrtNode *node, const char *name, graft_arena *arena,
                            graft_string *text) {
    const OrtOpAttr *attr;
    char *bytes;
    *text = graft_str("");
    ORT_CHECK(ort->Node_GetAttributeByName(node, name, &attr));
    if (!attr)
        return NULL;
    /* With no room, it fails and gives the size. */
    ort->ReleaseStatus(ort->ReadOpAttr(attr, ORT_OP_ATTR_STRING, NULL, 0, &text->size));
    ALLOCATE(arena, bytes, text->size + 1);
    bytes[text->size] = 0;
    text->data = bytes;
    return ort->ReadOpAttr(attr, ORT_OP_ATTR_STRING, bytes, text->size, &text->size);
}

OrtStatus *is_own_context(const OrtApi *ort, const OrtNode *node, graft_arena *arena, bool *is_own) {
    const char *domain, *op;
    graft_string source = {0};
    ORT_CHECK(ort->Node_GetDomain(node, &domain));
    ORT_CHECK(ort->Node_GetOperatorType(node, &op));
    if (!strcmp(domain, "com.microsoft") && !strcmp(op, "EPContext"))
        ORT_CHECK(read_text(ort, node, "source", arena, &source));
    *is_own = graft_string_equal(source, graft_str(BLOB_SOURCE));
    return NULL;
}

static bool read_file(const char *path, graft_arena *arena, graft_string *bytes) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    long size = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    char *data = size < 0 || fseek(file, 0, SEEK_SET) ? NULL : graft_arena_alloc(arena, (size_t)size, 1);
    *bytes = (graft_string){data, data ? fread(data, 1, (size_t)size, file) : 0};
    return !fclose(file) && data;
}

OrtStatus *read_context(const OrtApi *ort, const context_options *options, const OrtGraph *graph,
                        const OrtNode *node, graft_arena *arena, graft_string *blob) {
    const OrtOpAttr *attr;
    int64_t is_embedded = 1;
    size_t size;
    ORT_CHECK(read_text(ort, node, "ep_cache_context", arena, blob));
    ORT_CHECK(ort->Node_GetAttributeByName(node, "embed_mode", &attr));
    if (attr)
        ORT_CHECK(ort->ReadOpAttr(attr, ORT_OP_ATTR_INT, &is_embedded, sizeof is_embedded, &size));
    if (is_embedded)
        return NULL;

    const char *name = blob->data, *model;
    char path[FILENAME_MAX];
    ORT_CHECK(ort->Graph_GetModelPath(graph, &model));
    model = *model ? model : options->path;
    REQUIRE(*model, "a model in memory needs ep.context_file_path, to find the blobs beside it");
    REQUIRE(*name != '/' && !strstr(name, "../"),
            "an EPContext node names a file outside the model's folder");
    REQUIRE(snprintf(path, sizeof path, "%.*s%s", folder_length(model), model, name) < (int)sizeof path,
            "the path of a blob is too long");
    return read_file(path, arena, blob) ? NULL : file_error(ort, path);
}

/* ---- Writing ---- */

/* Beside the model, as MODEL_SOURCE_N.bin. Other models may read the files that are there, so it takes the
 * first free name from *number on. */
static OrtStatus *write_blob(const OrtApi *ort, const char *model, graft_string blob, unsigned *number,
                             char path[FILENAME_MAX]) {
    const char *dot = strrchr(model + folder_length(model), '.');
    int stem = dot ? (int)(dot - model) : (int)strlen(model);
    FILE *file;
    do {
        REQUIRE(snprintf(path, FILENAME_MAX, "%.*s_" BLOB_SOURCE "_%u.bin", stem, model, (*number)++) <
                    FILENAME_MAX,
                "the path of a blob is too long");
        file = fopen(path, "wbx");
    } while (!file && errno == EEXIST);
    if (!file)
        return file_error(ort, path);
    bool is_written = fwrite(blob.data, 1, blob.size, file) == blob.size;
    if (!fclose(file) && is_written)
        return NULL;
    OrtStatus *status = file_error(ort, path);
    remove(path);
    return status;
}

static OrtStatus *names_of(const OrtApi *ort, value_list values, graft_arena *arena, const char ***names) {
    ALLOCATE(arena, *names, values.count);
    for (size_t i = 0; i < values.count; i++)
        ORT_CHECK(ort->GetValueInfoName(values.items[i], &(*names)[i]));
    return NULL;
}

enum { ATTR_COUNT = 4 };

static OrtStatus *make_node(const OrtApi *ort, const char *name, const OrtNode *ports, int64_t is_embedded,
                            graft_string context, graft_arena *arena, OrtOpAttr **attrs, OrtNode **out) {
    value_list inputs, outputs;
    const char **input_names, **output_names;
    READ_VALUES(arena, Node, Inputs, ports, inputs);
    READ_VALUES(arena, Node, Outputs, ports, outputs);
    ORT_CHECK(names_of(ort, inputs, arena, &input_names));
    ORT_CHECK(names_of(ort, outputs, arena, &output_names));
    REQUIRE(context.size <= INT_MAX, "a blob is too large to embed");
    ORT_CHECK(ort->CreateOpAttr("ep_cache_context", context.data, (int)context.size, ORT_OP_ATTR_STRING,
                                &attrs[0]));
    ORT_CHECK(ort->CreateOpAttr("embed_mode", &is_embedded, 1, ORT_OP_ATTR_INT, &attrs[1]));
    ORT_CHECK(
        ort->CreateOpAttr("source", BLOB_SOURCE, (int)strlen(BLOB_SOURCE), ORT_OP_ATTR_STRING, &attrs[2]));
    ORT_CHECK(ort->CreateOpAttr("partition_name", name, (int)strlen(name), ORT_OP_ATTR_STRING, &attrs[3]));
    return ort->GetModelEditorApi()->CreateNode("EPContext", "com.microsoft", name, input_names, inputs.count,
                                                output_names, outputs.count, attrs, ATTR_COUNT, out);
}

OrtStatus *write_context(const OrtApi *ort, context_options *options, const OrtGraph *graph,
                         graft_string blob, const OrtNode *ports, const OrtNode *fused, graft_arena *arena,
                         OrtNode **out) {
    const char *name, *model = options->path;
    char path[FILENAME_MAX];
    ORT_CHECK(ort->Node_GetName(fused, &name)); /* The runtime pairs the two nodes by it. */
    if (!*model)                                /* The runtime then saves beside the original. */
        ORT_CHECK(ort->Graph_GetModelPath(graph, &model));
    if (!options->embeds) {
        REQUIRE(*model, "blobs need a folder; set ep.context_file_path, or ep.context_embed_mode to 1");
        ORT_CHECK(write_blob(ort, model, blob, &options->next_file, path));
        blob = graft_str(path + folder_length(path));
    }
    OrtOpAttr *attrs[ATTR_COUNT] = {0};
    OrtStatus *status = make_node(ort, name, ports, options->embeds, blob, arena, attrs, out);
    for (size_t i = 0; i < ATTR_COUNT; i++)
        ort->ReleaseOpAttr(attrs[i]);
    return status;
}
