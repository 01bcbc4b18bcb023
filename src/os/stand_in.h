/* A folder takes several steps to change. So that its path never shows a state between them, a replica made
 * of hard links takes its place meanwhile. The folder itself comes back, so it keeps its identity and rights.
 */
#ifndef GRAFT_OS_STAND_IN_H
#define GRAFT_OS_STAND_IN_H

#include "os/path.h"

typedef struct graft_replica_entry {
    const char *original, *replica;
    graft_file_facts made; /* Of the replica. */
} graft_replica_entry;

typedef struct graft_stand_in {
    const char *path;  /* Of the folder: absolute, and without links. */
    const char *aside; /* Where the replica is made, and where the folder is while the replica stands in. */
    GRAFT_VEC(graft_replica_entry) entries;
} graft_stand_in;

/* Swaps the folder for a replica, which lacks the entries that start with `omitted`. Gives GRAFT_ERR_IO, and
 * changes nothing, where that cannot be done: the folder is a mount point, say, or its file system cannot
 * link or swap. */
graft_status graft_stand_in_begin(graft_stand_in *stand_in, graft_arena *arena, const char *omitted);

/* Swaps them back and removes the replica. It needs no memory. */
graft_status graft_stand_in_end(const graft_stand_in *stand_in, graft_error *err);

#endif
