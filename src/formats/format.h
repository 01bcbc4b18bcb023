/* What a file format provides, and what a loaded graph remembers of its file. */
#ifndef GRAFT_FORMATS_FORMAT_H
#define GRAFT_FORMATS_FORMAT_H

#include "formats/emitter.h"
#include "formats/file.h"
#include "formats/message.h"
#include "formats/text/text.h"
#include "graft/model.h"
#include "graph/graph.h"

typedef struct graft_format {
    const char *name;  /* As options give it. */
    const char *title; /* As messages do. */
    const ProtobufCMessageDescriptor *message;
    const graft_dialect *dialect;
    /* Whether the bytes start as this format does. It must be cheap, and take truncated files. */
    bool (*recognises)(graft_string bytes);
    /* Sets the graph's dialect state and codec, and fills it from graph->file, which may be empty. It may
     * stop once it has set *irregular (see graft_message_check), and then gets a new graph and a normalised
     * file. It runs outside any transaction. */
    graft_status (*load)(graft_graph *graph, const graft_load_options *options, bool *irregular,
                         graft_error *err);
    graft_emit_function *emit; /* Its subject is the graph. */
    /* If set, saves to a path in place of graft_save_message_file, for a model of several files. */
    graft_status (*save_files)(const graft_graph *graph, const char *path, graft_error *err);
    const graft_any_type *any_types; /* What its text may spell out inside an Any. */
    size_t any_type_count;
    const struct graft_format *bare; /* If the graph is wrapped in more, the format of the graph alone. */
} graft_format;

/* Sets *irregular and stops a load. The message is never shown, but callers put their places before it. */
static inline graft_status graft_start_again(bool *irregular, graft_error *err) {
    *irregular = true;
    graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the message is irregular");
    return GRAFT_ERR_UNSUPPORTED;
}

/* Each family of formats keeps its own list, which ends with NULL. */
extern const graft_format *const graft_tensorflow_formats[], *const graft_onnx_formats[];

struct graft_model {
    const graft_format *format;
    const char *path; /* As it was given, or the file in that folder; NULL for a buffer. */
    graft_string mapping;
    graft_arena storage; /* The file, if it was read or had to be transcoded. */
    /* What a wrapping format found, in the graph's arena. */
    void *wrapper;
    graft_model_outline outline;
    GRAFT_VEC(graft_string) faults;
};

/* Writes the message of the graph that is its `user`, as text if this name says so. */
graft_file_writer graft_message_writer(const char *path);

/* Replaces the file at `path` by the model's message, as text if the name says so. */
graft_status graft_save_message_file(const graft_graph *graph, const char *path, graft_error *err);

#endif
