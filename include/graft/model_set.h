/** Several models in one folder, with an index that lists them, saved all or nothing: a split's stages and
 *  its plan, say. Needs graft::graft. See docs/split-and-extract.md. */
#ifndef GRAFT_MODEL_SET_H
#define GRAFT_MODEL_SET_H

#include "graft/model.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Nothing shows in the folder until the commit. After any failure, the set can only be destroyed. */
typedef struct graft_model_set graft_model_set;

/** The folder is made if there is none. `allocator` may be NULL. *out_set is NULL after a failure. */
GRAFT_API graft_status graft_model_set_create(const char *folder, const graft_allocator *allocator,
                                              graft_model_set **out_set, graft_error *err);
/** Removes what was written, unless it was committed. Accepts NULL. */
GRAFT_API void graft_model_set_destroy(graft_model_set *set);

/** Writes the graph as it is now, with its external data. The file's name is `stem` and the format's
 *  extension, with "_part" between them if the file that the graph came from has that name. *out_name is
 *  borrowed until the set is destroyed. A SavedModel, which is a folder, is refused. The commit too asks the
 *  graft_cancel of the last graph added. */
GRAFT_API graft_status graft_model_set_add(graft_model_set *set, const graft_graph *graph, const char *stem,
                                           const char **out_name, graft_error *err);

/** Names a model of the folder that the set takes the place of. The commit removes it and its external
 *  data, but for what a new model, its source, a link in the folder or any other model there still needs. */
GRAFT_API graft_status graft_model_set_retire(graft_model_set *set, const char *name, graft_error *err);

/** Writes the index, with `prefix` before each name that graft_model_set_add gave. It is called twice if a
 *  model replaces a file: the first index stands while the models go from hidden names to their own. */
typedef graft_status (*graft_index_writer)(void *user, const char *prefix, graft_sink sink, graft_error *err);

/** Whenever it is killed, the index in the folder lists the whole old set or the whole new one. */
GRAFT_API graft_status graft_model_set_commit(graft_model_set *set, const char *index_name,
                                              graft_index_writer write_index, void *user, graft_error *err);

#ifdef __cplusplus
}
#endif
#endif
