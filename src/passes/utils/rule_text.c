#include "passes/utils/rule_text.h"

#include "base/file.h"
#include "graft/rewrite.h"
#include "graph/graph.h"

enum { LARGEST_FILE = 16 << 20 };

static graft_status read_file(graft_rule_text *from, graft_arena *storage, graft_error *err) {
    graft_status status = graft_read_option_file(from->name, LARGEST_FILE, storage, &from->text, err);
    if (status == GRAFT_OK && !from->text.size)
        status = graft_fail(err, GRAFT_ERR_INVALID, "it is empty");
    if (status != GRAFT_OK)
        graft_error_prepend(err, "%s", from->name);
    return status;
}

/* Ends the message with the presets to choose from. */
static graft_status list_presets(const graft_graph *graph, graft_status status, graft_error *err) {
    if (graph->dialect.preset_names)
        graft_error_append(err, "; the presets for this model are %s", graph->dialect.preset_names);
    return status;
}

static graft_status read_preset(const graft_graph *graph, const char *name, graft_rule_text *from,
                                graft_error *err) {
    *from = (graft_rule_text){graft_graph_preset(graph, graft_str(name)), name, true};
    if (from->text.size)
        return GRAFT_OK;
    return list_presets(
        graph, graft_fail(err, GRAFT_ERR_NOT_FOUND, "this kind of model has no preset \"%s\"", name), err);
}

graft_status graft_find_rule_text(const graft_graph *graph, graft_pass_context *context,
                                  const char *file_option, const char *fallback, graft_rule_text *from,
                                  graft_error *err) {
    const char *path = graft_pass_option(context, file_option), *text = graft_pass_option(context, "text"),
               *preset = graft_pass_option(context, "preset");
    int given = !!path + !!text + !!preset;
    *from = (graft_rule_text){graft_str(text), path ? path : "text"};
    if (given > 1 || (!given && !fallback))
        return list_presets(graph,
                            graft_fail(err, GRAFT_ERR_ARGUMENT,
                                       "give one of %s=FILE, text=\"...\" and preset=NAME", file_option),
                            err);
    if (path)
        return read_file(from, graft_pass_scratch(context), err);
    return text ? GRAFT_OK : read_preset(graph, preset ? preset : fallback, from, err);
}
