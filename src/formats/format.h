/* What a file format provides, and what a loaded graph remembers of its file. */
#ifndef GRAFT_FORMATS_FORMAT_H
#define GRAFT_FORMATS_FORMAT_H

#include "formats/protobuf/emitter.h"
#include "formats/protobuf/message.h"
#include "formats/protobuf/text/text.h"
#include "graft/model.h"
#include "graph/graph.h"
#include "os/file_set.h"

/* One save, of one model or of several into a folder. */
typedef struct graft_saving {
    graft_file_set files;
    const char *no_folder;            /* Set if the model can have no other files: words to follow "but ". */
    const struct graft_model *source; /* The last whose files were noted in `source_files`. */
    graft_tuples source_files;        /* Identities of the files that the models' sources need. */
    graft_tuples reused;              /* Identities of the folder's files that the new models need. */
    graft_symbols brought;            /* Paths of the sources' files that the folder has under their names. */
    /* Of the data files that earlier saves named after the model, such as OUT.2.data: see files/retire.h. */
    bool has_earlier_data;
    unsigned last_data_number;
} graft_saving;

typedef struct graft_format {
    const char *name;  /* As options give it. */
    const char *title; /* As messages do. */
    const char *extension;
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
    /* For a message that names files beside it. The first appends the paths of those of the loaded model. The
     * second sees that the folder has all that the model `name` needs, and may set the message to write. */
    graft_status (*list_files)(const graft_graph *graph, graft_arena *arena, graft_names *paths,
                               graft_error *err);
    graft_status (*bring_files)(const graft_graph *graph, graft_saving *saving, const char *name,
                                graft_arena *scratch, graft_string *message, graft_error *err);
    /* For a model that is a folder. */
    graft_status (*save_folder)(const graft_graph *graph, const char *path, graft_error *err);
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
    bool never_maps;        /* The files that go with it. */
    graft_file_facts facts; /* Of the file, when it was loaded. */
    graft_rights rights;    /* The same. A new file that is made from it has no more. */
    graft_arena storage;    /* The file, if it was read or had to be transcoded. */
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

/* ---- files/output_path.c ---- */

graft_status graft_check_output_path(const graft_graph *graph, const char *path, graft_error *err);

/* ---- save.c ---- */

/* In either case of letters. */
static inline bool graft_ends_in(const char *path, const char *extension) {
    size_t size = strlen(path), wanted = strlen(extension);
    return size >= wanted && graft_equal_in_any_case(graft_str(path + size - wanted), graft_str(extension));
}

static inline bool graft_names_text_file(const char *path) {
    graft_string name = graft_str(path);
    return graft_ends_with(name, GRAFT_S(".pbtxt")) || graft_ends_with(name, GRAFT_S(".txtpb")) ||
           graft_ends_with(name, GRAFT_S(".textproto")) || graft_ends_with(name, GRAFT_S(".prototxt"));
}

/* Adds the model's message to a set as the file `name`, as text if the name says so. */
graft_status graft_stage_message(const graft_graph *graph, graft_file_set *files, const char *name,
                                 graft_error *err);

/* Notes the files that the graph's source needs in saving->source_files. */
graft_status graft_note_source(const graft_graph *graph, graft_saving *saving, graft_error *err);

/* Adds a model that is no folder, with the files that it names. Of `file`, it takes `name` and `is_listed`.
 */
graft_status graft_stage_model(const graft_graph *graph, graft_saving *saving, graft_new_file file,
                               graft_encoding encoding, graft_error *err);

graft_status graft_check_format(const graft_graph *graph, graft_error *err);

#endif
