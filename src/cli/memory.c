/* The command's allocator. */
#include "frontend/cli.h"

#include <stdlib.h>

static void *reallocate(void *user, void *block, size_t size) {
    (void)user;
    char *grown = realloc(block, size);
    if (grown)
        process_advise_heap(grown, size);
    return grown;
}

static void release(void *user, void *block) {
    (void)user;
    free(block);
}

const graft_allocator *cli_allocator(void) {
    static const graft_allocator allocator = {reallocate, release, NULL};
    process_tune_heap();
    return &allocator;
}

void cli_trim_heap(void) {
    process_trim_heap();
}

void *cli_allocate(cli_job *job, size_t count, size_t item_size) {
    void *items = graft_arena_alloc(&job->storage, count, item_size);
    if (!items) {
        fputs("graft: out of memory\n", stderr);
        exit(EXIT_BAD_INPUT);
    }
    return memset(items, 0, count * item_size);
}
