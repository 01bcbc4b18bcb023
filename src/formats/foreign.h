/* Saying what a file or a folder is when it is no model that graft reads. */
#ifndef GRAFT_FORMATS_FOREIGN_H
#define GRAFT_FORMATS_FOREIGN_H

#include "os/path.h"

#define GRAFT_SAVED_MODEL_BINARY "saved_model.pb"
#define GRAFT_SAVED_MODEL_TEXT "saved_model.pbtxt"

/* Words to follow "it is ", with what to do instead; NULL if the file is nothing known. `path` may be NULL,
 * and `bytes` are empty if it could not be read. */
const char *graft_foreign_kind(const char *path, graft_string bytes);

/* Fails if saving to `path` would replace a checkpoint's index or one of its shards. */
graft_status graft_spare_checkpoint(const char *path, graft_error *err);

/* Turns the path of a folder into that of the SavedModel's message in it, or says what the folder holds. */
graft_status graft_find_saved_model(graft_arena *arena, const char **path, graft_error *err);

#endif
