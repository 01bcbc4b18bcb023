/* Giving the blob of each new engine a file of its own, which is named after the model. */
#include "formats/onnx/save/data_files.h"

static bool holds_string(const graft_attr *attr) {
    return attr && attr->kind == GRAFT_ATTR_STRING && attr->count && attr->as.strings->size;
}

/* Whether the model has a file that may yet be copied under this name. */
static bool is_spoken_for(const graft_onnx_file_job *j, graft_string name) {
    const graft_onnx_data_list *list = &((const graft_onnx *)j->graph->dialect_state)->external;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].whole && graft_ends_with(list->items[i].location, name))
            return true;
    return false;
}

/* A provider's name is any text, so only its first letters and digits go into a file's. */
static void spell_source(const graft_attr *source, char *text, size_t size) {
    graft_string name = holds_string(source) ? *source->as.strings : GRAFT_S("");
    size_t count = 0;
    for (size_t i = 0; i < name.size && count + 1 < size; i++) {
        char c = name.data[i];
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
            text[count++] = c;
    }
    text[count] = 0;
}

/* OUT_SOURCE.bin, as ONNX Runtime's providers name theirs, and then OUT_SOURCE_1.bin and so on. */
static graft_status write_context(graft_onnx_file_job *j, uint32_t id, graft_string blob, graft_error *err) {
    char source[48];
    spell_source(graft_edited_attr(j->graph, graft_node_at(j->graph, id), GRAFT_S("source")), source,
                 sizeof source);
    const char *dot = strrchr(j->name, '.');
    int stem = (int)(dot ? (size_t)(dot - j->name) : strlen(j->name));
    GRAFT_NEED(j->context_files || GRAFT_ZEROED(j->scratch, j->context_files, j->graph->nodes.count));
    graft_string *name = &j->context_files[id];
    for (bool done = false; !done;) {
        unsigned number = j->next_context++;
        *name = number ? graft_string_format(j->scratch, "%.*s_%s_%u.bin", stem, j->name, source, number)
                       : graft_string_format(j->scratch, "%.*s_%s.bin", stem, j->name, source);
        GRAFT_NEED(name->data);
        graft_new_file file = {name->data, graft_write_string, &blob, j->graph->model->rights};
        if (!is_spoken_for(j, *name))
            GRAFT_TRY(graft_onnx_try_name(j, file, blob.size, false, &done, err));
    }
    return GRAFT_OK;
}

graft_status graft_onnx_write_blobs(graft_onnx_file_job *j, graft_error *err) {
    const graft_graph *graph = j->graph;
    if (j->saving->no_folder || !graft_symbol_find(&graph->ops, GRAFT_S("com.microsoft.EPContext")))
        return GRAFT_OK;
    GRAFT_EACH_REGION (region, graph)
        GRAFT_EACH_NODE (id, graph, region) {
            const graft_node *node = graft_node_at(graph, id);
            const graft_attr *wish = graft_edited_attr(graph, node, GRAFT_S(GRAFT_ONNX_OWN_FILE)),
                             *blob = graft_edited_attr(graph, node, GRAFT_S("ep_cache_context")),
                             *mode = graft_edited_attr(graph, node, GRAFT_S("embed_mode"));
            if (wish && mode && mode->kind == GRAFT_ATTR_INT && mode->count && *mode->as.ints &&
                holds_string(blob))
                GRAFT_TRY(write_context(j, id, *blob->as.strings, err));
        }
    return GRAFT_OK;
}
