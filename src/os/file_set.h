/* The one way to write files. Each is written once, under a hidden name, and a commit gives all of them their
 * names. A failure leaves the folder as it was, and a kill leaves it with the old set or the new one.
 *
 * A new folder appears in one rename. In one that exists, there are three ways to commit:
 *
 *   - Plain. Only the last file may replace one. The others are new, and mean nothing until it names them.
 *   - With an index, such as a split's plan. Listed files may replace others too, so a first index names them
 *     by their hidden names while they take their own.
 *   - At once, for files whose names are fixed, as a SavedModel's are. See stand_in.h.
 *
 * Files are synced only if the commit replaces or removes something. Errors do not repeat the folder. */
#ifndef GRAFT_OS_FILE_SET_H
#define GRAFT_OS_FILE_SET_H

#include "base/cancel.h"
#include "os/read.h"

#define GRAFT_HIDDEN_MARK ".graft-"

typedef struct graft_set_entry {
    enum { GRAFT_ENTRY_FILE, GRAFT_ENTRY_FOLDER, GRAFT_ENTRY_REMOVAL } kind;
    const char *name;    /* In the set's folder. */
    const char *staged;  /* The path of a file until the commit. */
    const char *passing; /* A second path of a listed file, which the first index names. */
    graft_rights rights; /* Of a folder. */
    graft_file_kind old; /* What had the name. */
    bool is_listed;
} graft_set_entry;

typedef struct graft_file_set {
    graft_arena *arena;
    const char *folder;      /* Where the files are written. */
    const char *destination; /* Set if that is a hidden folder, which the commit renames to this. */
    const char *stream;      /* Set instead of both for a pipe or a device, which is written directly. */
    const char *hidden;      /* How the set's hidden names start. */
    const char *inner_stage; /* A private folder, for the files of subfolders. */
    GRAFT_VEC(graft_set_entry) entries;
    graft_symbols names;    /* Of the files and folders. */
    graft_u32_vec entry_of; /* By name, less 1. */
    uint32_t hidden_count;
    bool replaces, is_committed;

    /* The caller's to set, before it adds anything. */
    bool only_adds;      /* A file that is in the way is an error. */
    bool at_once;        /* Removals come first, and all shows as one step. */
    graft_cancel cancel; /* Asked while files are written, and last just before the first one shows. */
} graft_file_set;

/* Starts a set in a folder, which gets `rights` if it is new. Close the set even after a failure. */
graft_status graft_file_set_open(graft_file_set *set, graft_arena *arena, const char *folder,
                                 const graft_rights *rights, graft_error *err);
/* Starts a set in the folder of the file that `path` leads to, and gives that file's name. Only here is a
 * link followed. A link that has an entry's name is itself replaced: what it leads to may be another model's.
 */
graft_status graft_file_set_open_at(graft_file_set *set, graft_arena *arena, const char *path,
                                    const char **name, graft_error *err);
/* Removes whatever was not committed. It needs no memory. */
void graft_file_set_close(graft_file_set *set);

/* The file or folder that was added under this name, or NULL. */
const graft_set_entry *graft_file_set_find(const graft_file_set *set, graft_string name);
/* Tells what a file of this name would replace, and fails if it may not. */
graft_status graft_file_set_vet(const graft_file_set *set, const char *name, graft_file_facts *old,
                                graft_error *err);

typedef struct graft_new_file {
    const char *name; /* Add its subfolders first. */
    graft_file_writer write;
    void *user;
    graft_rights rights; /* Unless it replaces a file, whose rights it keeps. */
    bool is_copy;        /* It has no more than `rights` even then. */
    bool is_listed;      /* The index names it. */
} graft_new_file;

graft_status graft_file_set_write(graft_file_set *set, graft_new_file file, graft_error *err);
/* A folder that is there stays as it is. */
graft_status graft_file_set_add_folder(graft_file_set *set, const char *name, const graft_rights *rights,
                                       graft_error *err);
/* The file goes, if there is one, once the others are in place. */
graft_status graft_file_set_remove(graft_file_set *set, const char *name, graft_error *err);

/* A name that nothing in the folder has, or NULL when out of memory. */
const char *graft_file_set_hidden_name(graft_file_set *set);
/* Whether this is the hidden name of a listed file, of any set. */
bool graft_is_passing_name(const char *name);

/* ---- commit.c ---- */

graft_status graft_file_set_commit(graft_file_set *set, graft_error *err);

/* Writes an index that has `prefix` before the name of each listed file. */
typedef graft_status (*graft_index_maker)(void *user, const char *prefix, graft_sink sink, graft_error *err);
graft_status graft_file_set_commit_with_index(graft_file_set *set, const char *name, graft_index_maker write,
                                              void *user, graft_error *err);

/* A set of one file. */
graft_status graft_file_replace(const char *path, const graft_allocator *allocator, graft_file_writer write,
                                void *user, graft_error *err);

/* ---- copy.c ---- */

/* Adds a copy of the file at `path`. */
graft_status graft_file_set_copy(graft_file_set *set, const char *path, const char *name, graft_error *err);
/* Adds a copy of the file or the tree `name` of the folder `source`, if there is one. Links are followed. */
graft_status graft_file_set_copy_tree(graft_file_set *set, const char *source, const char *name,
                                      graft_error *err);

/* ---- For this folder's own use ---- */

/* Runs the writer into a new file at `path`, which a failure removes. */
graft_status graft_create_file(const graft_file_set *set, const char *path, const graft_new_file *file,
                               graft_error *err);

#endif
