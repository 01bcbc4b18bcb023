/* TensorFlow's MetaGraphDef and SavedModel: a GraphDef, wrapped in messages that name parts of it. */
#ifndef GRAFT_FORMATS_TENSORFLOW_SAVEDMODEL_SAVEDMODEL_H
#define GRAFT_FORMATS_TENSORFLOW_SAVEDMODEL_SAVEDMODEL_H

#include "analysis/shapes/format.h"
#include "formats/tensorflow/graphdef/graphdef.h"
#include "graft/shapes.h"
#include "saved_model.pb-c.h"

enum { TF_MODEL_VERSION = 1, TF_MODEL_META_GRAPH };
enum {
    TF_META_INFO = 1,
    TF_META_GRAPH,
    TF_META_SAVER,
    TF_META_COLLECTION,
    TF_META_SIGNATURE,
    TF_META_ASSET,
    TF_META_OBJECTS
};
enum { TF_SIGNATURE_INPUTS = 1, TF_SIGNATURE_OUTPUTS };
enum { TF_TENSOR_INFO_NAME = 1, TF_TENSOR_INFO_SHAPE = 3, TF_TENSOR_INFO_SPARSE, TF_TENSOR_INFO_COMPOSITE };
enum { TF_SPARSE_PARTS = 3, TF_COMPOSITE_PART = 2 };
enum { TF_SAVER_FILE_NAME = 1, TF_SAVER_SAVE, TF_SAVER_RESTORE };
enum { TF_INFO_OP_LIST = 2, TF_INFO_TAG = 4, TF_INFO_FUNCTION_ALIAS = 8 };
enum { TF_COLLECTION_NODES = 1, TF_COLLECTION_BYTES, TF_COLLECTION_ANYS = 5, TF_COLLECTION_ITEM = 1 };

/* The model's `wrapper`. */
typedef struct graft_tf_wrapper {
    graft_string meta_graph; /* The one that is loaded, within graph->file. */
    const char *folder;      /* Where a SavedModel's other files are; NULL if it has none. */
} graft_tf_wrapper;

/* Whether saving would give another message than was loaded. */
static inline bool graft_tf_is_edited(const graft_graph *graph) {
    return graft_regions_are_edited(graph, GRAFT_MAIN, graft_tf_of(graph)->loaded_regions);
}

/* The node that "node" or "node:index" names, or 0 if there is no such node or tensor. */
static inline uint32_t graft_tf_named_node(const graft_graph *graph, uint32_t region, graft_string name) {
    uint32_t index = 0;
    bool is_tensor = graft_split_index(name, &name, &index);
    uint32_t id = name.size ? graft_lookup_node(graph, region, name) : 0;
    const graft_node *node = graft_node_at(graph, id);
    return !is_tensor || index < node->port_count || node->traits & GRAFT_TRAIT_UNKNOWN ? id : 0;
}

/* For loading only: it is no edit, and cannot be undone. */
static inline void graft_tf_hold(graft_graph *graph, uint32_t region, graft_string name) {
    uint32_t node = graft_tf_named_node(graph, region, name);
    if (node)
        graft_node_at(graph, node)->traits |= GRAFT_TRAIT_HELD;
}

/* ---- recognise.c ---- */

bool graft_tf_is_meta_graph(graft_string bytes);
bool graft_tf_is_saved_model(graft_string bytes);

/* ---- names.c ---- */

/* Declares or holds each node of the main region that the meta graph names, and lists its entries. */
graft_status graft_tf_declare_names(graft_graph *graph, graft_string meta_graph, graft_arena *scratch,
                                    graft_error *err);

/* ---- signatures.c ---- */

/* The shape format's `list_input_keys`. */
bool graft_tf_list_input_keys(const graft_graph *graph, graft_arena *storage, graft_input_keys *keys);
/* Emits one entry of the signatures, with the shapes that its tensors have now. */
graft_status graft_tf_emit_signature(graft_emitter *emitter, graft_shapes *shapes, graft_string entry,
                                     graft_error *err);

/* ---- objects.c ---- */

/* Marks the functions that callers can run and those that save and restore, and holds what objects name. */
graft_status graft_tf_mark_objects(graft_graph *graph, graft_string meta_graph, graft_arena *scratch,
                                   graft_error *err);

/* ---- contexts.c ---- */

/* The type of a collection's items, if they are v1 conds or loops; else NULL. */
const ProtobufCMessageDescriptor *graft_tf_context_type(graft_string key);
/* Holds the nodes that make up a v1 cond or loop. False if this item of a collection is no such context. */
bool graft_tf_hold_context(graft_graph *graph, graft_string key, graft_string item);
/* Emits one entry of the collections, with its contexts listing only the tensors that are left. */
void graft_tf_emit_collection(graft_emitter *emitter, const graft_graph *graph, graft_string entry);

/* ---- files.c ---- */

/* Notes the folder of the model's file. */
graft_status graft_tf_find_folder(graft_graph *graph, graft_error *err);
graft_status graft_tf_save_folder(const graft_graph *graph, const char *path, graft_error *err);

/* ---- debug_file.c ---- */

/* Adds the `debug` folder of `source`, with the traces of the nodes that the graph has now. `in_place`: the
 * set is in that same folder, and empty so far. */
graft_status graft_tf_stage_debug(const graft_graph *graph, graft_file_set *files, const char *source,
                                  bool in_place, graft_error *err);

/* ---- side_files.c ---- */

/* Each lists what is missing from the model's folder among its faults. False when out of memory. */
bool graft_tf_check_asset(graft_graph *graph, graft_string name, graft_arena *scratch);
bool graft_tf_check_variables(graft_graph *graph, graft_arena *scratch);

#endif
