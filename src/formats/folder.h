/* Reading folders, and writing several files into one, all or nothing. */
#ifndef GRAFT_FORMATS_FOLDER_H
#define GRAFT_FORMATS_FOLDER_H

#include "formats/file.h"

typedef GRAFT_VEC(const char *) graft_names;

bool graft_is_folder(const char *path);
/* Whether both exist and are one, by whatever links. */
bool graft_is_same_file(const char *a, const char *b);
/* NULL when out of memory. */
const char *graft_join_path(graft_arena *arena, const char *folder, const char *name);
/* In byte order, without "." and "..". */
graft_status graft_list_folder(graft_arena *arena, const char *path, graft_names *names, graft_error *err);

typedef struct graft_folder_item {
    const char *name; /* Relative to the folder. */
    unsigned mode;
    graft_file_writer write; /* NULL for a subfolder, which comes before what is in it. */
    void *user;
} graft_folder_item;

typedef struct graft_folder_update {
    graft_arena *arena;
    unsigned mode;                      /* Of the folder, if it is new. */
    graft_names obsolete;               /* Files that go first, if they are there. */
    GRAFT_VEC(graft_folder_item) items; /* They appear in this order. */
    bool may_replace;                   /* If not, a file that is in an item's way is an error. */
} graft_folder_update;

/* Adds a copy of the file or the tree `name` of the folder `source`, if there is one. Links are followed. */
graft_status graft_folder_add_copy(graft_folder_update *update, const char *source, const char *name,
                                   graft_error *err);

/* Writes every item into a hidden folder, and only then moves them. A new folder appears in one step. In one
 * that exists, other files stay, and a failure puts back all that was there; with `may_replace`, the moves
 * show as one step wherever a stand-in (stand_in.h) can be made. Errors do not repeat the path. */
graft_status graft_folder_write(const graft_folder_update *update, const char *path, graft_error *err);

#endif
