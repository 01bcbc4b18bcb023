/* The command's allocator. */
#include "cli.h"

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

void cli_trim_heap(front_job *job) {
    (void)job;
    process_trim_heap();
}
