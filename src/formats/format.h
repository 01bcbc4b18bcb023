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

extern const graft_format graft_graphdef_format, graft_metagraph_format, graft_savedmodel_format,
    graft_onnx_format;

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

/* ---- detect.c ---- */

graft_status graft_format_named(const char *name, const graft_format **format, graft_error *err);
/* *format is NULL unless it is known already. */
graft_status graft_detect_format(graft_string bytes, const graft_format **format, bool *is_text,
                                 graft_error *err);

/* ---- model.c ---- */

/* Keeps a fault of the file for graft_model_find_faults. False when out of memory. */
bool graft_note_fault(graft_graph *graph, const char *format, ...) GRAFT_PRINTF(2);
/* Whether a region from `first` on has changed, gone or come. Those below `loaded_end` were loaded. */
bool graft_regions_are_edited(const graft_graph *graph, uint32_t first, uint32_t loaded_end);

/* ---- save.c ---- */

static inline bool graft_names_text_file(const char *path) {
    return graft_ends_with(graft_str(path), GRAFT_S(".pbtxt"));
}

/* Writes the message of the graph that is its `user`, as text if this name says so. */
graft_file_writer graft_message_writer(const char *path);

/* Replaces the file at `path` by the model's message, as text if the name says so. */
graft_status graft_save_message_file(const graft_graph *graph, const char *path, graft_error *err);

#endif
