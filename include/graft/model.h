/** Model files: loading them as graphs, and saving them. Needs graft::graft. See docs/formats.md. */
#ifndef GRAFT_MODEL_H
#define GRAFT_MODEL_H

#include "graft/cancel.h"
#include "graft/toolbox.h"
#include "graft/verify.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct graft_load_options {
    size_t struct_size;
    const graft_allocator *allocator;
    const char *format; /**< One of graft_format_name's. NULL: found from the contents. */
    /** Accept missing producers and cycles, for looking at or converting a broken model. The verifier
     *  reports them, and passes that need them refuse. A TensorFlow function that is only a signature, as
     *  a graph optimizer gets it, is also accepted, and is left alone. */
    bool allow_incomplete;
    /** More TensorFlow ops: an OpList, binary or text. They hide built-in ops of the same name. */
    graft_string op_list;
    /** Asked first for the serialized OpDef of each TensorFlow op; empty if it has none. The bytes are
     *  read before the next call. Borrowed with `user` until the graph is destroyed. */
    graft_string (*find_op)(void *user, graft_string name);
    void *user;
    /** Picks a SavedModel's meta graph: all of its tags, comma-separated, in any order. NULL: the one tagged
     *  "serve" alone, else the first with that tag, else the first. The others are saved unchanged. */
    const char *tags;
    graft_cancel cancel; /**< Asked while loading. The graph then has it, as from graft_graph_set_cancel. */
    /** Read external data and checkpoints into memory when they are needed, instead of mapping them. With
     *  graft_load_file, no later change to a file can then harm the program. */
    bool never_map;
} graft_load_options;
#define GRAFT_LOAD_OPTIONS_INIT                                                                              \
    { sizeof(graft_load_options) }

/** The formats by index from 0, such as "graphdef"; NULL past the last. */
GRAFT_API const char *graft_format_name(size_t index);

/* Three ways in. Each takes binary or text, and `options` may be NULL. *out_graph is NULL after a failure.
 * A path may be a SavedModel's folder. */

/** Reads the file into memory that the graph owns. */
GRAFT_API graft_status graft_load_file(const char *path, const graft_load_options *options,
                                       graft_graph **out_graph, graft_error *err);
/** Maps the file, which is faster. Its contents must not change until the graph is destroyed; saving over
 *  it is safe, since that replaces the file. */
GRAFT_API graft_status graft_map_file(const char *path, const graft_load_options *options,
                                      graft_graph **out_graph, graft_error *err);
/** Borrows the bytes until the graph is destroyed. */
GRAFT_API graft_status graft_load_buffer(graft_string bytes, const graft_load_options *options,
                                         graft_graph **out_graph, graft_error *err);

/** An empty graph of `options->format`, to build on and save. */
GRAFT_API graft_status graft_model_create(const graft_load_options *options, graft_graph **out_graph,
                                          graft_error *err);

/** NULL if the graph has no file format. */
GRAFT_API const char *graft_graph_format(const graft_graph *graph);

/** A tensor, or a node that is run for its effect. */
typedef struct graft_model_name {
    graft_string key; /**< What a signature calls it, which the parts of a sparse tensor share. */
    graft_string name;
} graft_model_name;

/** One way to run the model, as its file states it. */
typedef struct graft_model_entry {
    const char *role;  /**< "signature", "init", "train", "save" or "restore". */
    graft_string name; /**< Of the signature or the collection; empty for the saver. */
    const graft_model_name *inputs, *outputs;
    size_t input_count, output_count;
} graft_model_entry;

/** What a MetaGraph or a SavedModel holds besides the graph. */
typedef struct graft_model_outline {
    const graft_string *tags; /**< Of each meta graph, comma-separated. */
    size_t meta_graph_count;
    size_t loaded; /**< Which of them the graph is. */
    const graft_model_entry *entries;
    size_t entry_count;
} graft_model_outline;

/** All zeros for other formats. Borrowed until the graph is destroyed. */
GRAFT_API graft_model_outline graft_model_outline_of(const graft_graph *graph);

/** Makes a MetaGraph or a SavedModel a bare GraphDef, and leaves other graphs alone. The names that the file
 *  or the caller declared are forgotten. It fails only when out of memory. */
GRAFT_API graft_status graft_model_unwrap(graft_graph *graph);

/** graft_graph_find_faults, then what else the format's runtime refuses in a node, and then the faults of the
 *  file around the graph. */
GRAFT_API graft_status graft_model_find_faults(const graft_graph *graph, graft_fault_sink sink,
                                               graft_error *err);

/** graft_graph_diff, and also what the models held besides their graphs when they were loaded: signatures,
 *  collections, variables, assets and so on. It reads external data itself unless `read_external` is set. The
 *  files of a model that came from a buffer are not compared. */
GRAFT_API graft_status graft_model_diff(const graft_graph *first, const graft_graph *second,
                                        const graft_diff_options *options, bool *out_same, graft_error *err);

/** Saves in the graph's own format, as text if the name ends in ".pbtxt"; another format's extension is
 *  refused. The file is replaced whole or not at all. What no pass has touched keeps its bytes. ONNX external
 *  data comes along, and a SavedModel is written as a folder with its variables and assets: the files that
 *  the model was loaded with must still be there. */
GRAFT_API graft_status graft_save_file(const graft_graph *graph, const char *path, graft_error *err);

typedef enum graft_encoding { GRAFT_BINARY = 0, GRAFT_TEXT } graft_encoding;

/** Writes the model's one message, without any files that go with it. */
GRAFT_API graft_status graft_save(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                                  graft_error *err);
/** The same, but it writes nothing and fails if the model needs any such file. */
GRAFT_API graft_status graft_save_stream(const graft_graph *graph, graft_encoding encoding, graft_sink sink,
                                         graft_error *err);

/* The other files of a job, such as an op list or a report. */

/** Reads a whole file or pipe into `storage`. More than `max_size` bytes are GRAFT_ERR_LIMIT. */
GRAFT_API graft_status graft_read_file(const char *path, size_t max_size, graft_arena *storage,
                                       graft_string *out_bytes, graft_error *err);
/** Replaces a file as graft_save_file does: whole or not at all, and keeping its permissions. */
GRAFT_API graft_status graft_write_file(const char *path, graft_string bytes,
                                        const graft_allocator *allocator, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
