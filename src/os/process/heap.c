/* A run is short and most of its memory is touched once, so page faults would take a third of the time. Only
 * glibc's heap can be told so. */
#include "process.h"

#include <stdint.h>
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

void process_tune_heap(void) {
    heap_start = advised_heap = sbrk(0);
    mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPED);
    mallopt(M_TOP_PAD, HEAP_STEP);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
}

void process_advise_heap(void *block, size_t size) {
    if (size < SMALLEST_WORTH_IT)
        return;
    char *heap_end = sbrk(0);
    if (heap_end > advised_heap)
        prefer_huge_pages(advised_heap, heap_end);
    advised_heap = heap_end;
    if (size >= SMALLEST_MAPPED)
        prefer_huge_pages(block, (char *)block + malloc_usable_size(block));
}

void process_trim_heap(void) {
    if ((char *)sbrk(0) - heap_start > 2 * HEAP_STEP)
        malloc_trim(0);
}

#else
void process_trim_heap(void) {}

void process_tune_heap(void) {}

void process_advise_heap(void *block, size_t size) {
    (void)block, (void)size;
}
#endif
