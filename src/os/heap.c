/* Most of a large graph's memory is touched once or twice, so faults on ordinary pages would take a quarter
 * of a job's time. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for mremap. */
#endif

#include "os/heap.h"

#include "base/memory.h"

/* AddressSanitizer watches only malloc's blocks, and ThreadSanitizer loses track of those that mremap moves.
 */
#if defined(__linux__) && !defined(GRAFT_ADDRESS_SANITIZER) && !defined(GRAFT_THREAD_SANITIZER)
#include <stdlib.h>
#include <sys/mman.h>

/* Linux aligns a mapping whose size is a multiple of a huge page. At most half of one is wasted. */
enum { HUGE_PAGE = 2 << 20, SMALLEST_MAPPED = HUGE_PAGE / 2 };

/* It stands before each block, which stays aligned as malloc's are. */
typedef struct header {
    _Alignas(max_align_t) size_t size; /* With the header. From SMALLEST_MAPPED on, that of a mapping. */
} header;

static void release(void *user, void *block) {
    header *start = (header *)block - 1;
    (void)user;
    if (start->size >= SMALLEST_MAPPED)
        munmap(start, start->size);
    else
        free(start);
}

/* `old` is NULL or from malloc. */
static header *move_to_mapping(header *old, size_t size) {
    header *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return start;
    madvise(start, size, MADV_HUGEPAGE); /* Only a hint, which the mapping keeps as it grows. */
    if (old)
        memcpy(start, old, old->size);
    free(old);
    return start;
}

static void *reallocate(void *user, void *block, size_t size) {
    header *old = block ? (header *)block - 1 : NULL, *start;
    bool was_mapped = old && old->size >= SMALLEST_MAPPED;
    (void)user;
    if (size > SIZE_MAX - sizeof *start - HUGE_PAGE)
        return NULL;
    size += sizeof *start;
    if (size < SMALLEST_MAPPED && !was_mapped) {
        start = realloc(old, size);
    } else {
        size = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
        start = was_mapped ? mremap(old, old->size, size, MREMAP_MAYMOVE) : move_to_mapping(old, size);
    }
    if (!start || start == MAP_FAILED)
        return NULL;
    start->size = size;
    return start + 1;
}

const graft_allocator *graft_os_heap(void) {
    static const graft_allocator heap = {reallocate, release, NULL};
    return &heap;
}

#else
const graft_allocator *graft_os_heap(void) {
    return NULL;
}
#endif
