/* The command's allocator. A run is short and most of its memory is touched once, so page faults would take
 * a third of the time. Where it can, this keeps freed memory for the next phase and asks for huge pages. */
#include "cli.h"

#include <stdlib.h>

#if defined(__GLIBC__) && defined(__linux__)
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HEAP_STEP = 64 << 20, SMALLEST_MAPPED = 12 << 20, SMALLEST_WORTH_IT = 256 << 10 };

static void prefer_huge_pages(char *start, const char *end) {
    start -= (uintptr_t)start % (uintptr_t)sysconf(_SC_PAGESIZE);
    madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
}

static char *heap_start, *advised_heap;

static void tune_heap(void) {
    heap_start = advised_heap = sbrk(0);
    mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPED);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
}

static void advise(char *block, size_t size) {
    if (size < SMALLEST_WORTH_IT)
        return;
    char *heap_end = sbrk(0);
    if (heap_end > advised_heap)
        prefer_huge_pages(advised_heap, heap_end);
    advised_heap = heap_end;
    if (size >= SMALLEST_MAPPED)
        prefer_huge_pages(block, block + malloc_usable_size(block));
}

void cli_trim_heap(void) {
    if ((char *)sbrk(0) - heap_start > 2 * HEAP_STEP)
        malloc_trim(0);
}

#else
void cli_trim_heap(void) {}

static void tune_heap(void) {}

static void advise(char *block, size_t size) {
    (void)block, (void)size;
}
#endif

static void *reallocate(void *user, void *block, size_t size) {
    (void)user;
    char *grown = cli_is_stopping() ? NULL : realloc(block, size);
    if (grown)
        advise(grown, size);
    return grown;
}

static void release(void *user, void *block) {
    (void)user;
    free(block);
}

const graft_allocator *cli_allocator(void) {
    static const graft_allocator allocator = {reallocate, release, NULL};
    tune_heap();
    return &allocator;
}

void *cli_allocate(cli_job *job, size_t count, size_t item_size) {
    void *items = graft_arena_alloc(&job->storage, count, item_size);
    if (!items) {
        fputs("graft: out of memory\n", stderr);
        exit(EXIT_BAD_INPUT);
    }
    return memset(items, 0, count * item_size);
}
