/* The default allocator of models. */
#include "base/memory.h"
#include "check.h"
#include "os/heap.h"

static void a_block_keeps_its_bytes_through_every_size(void **state) {
    /* From malloc's blocks to mapped ones, within a mapping, past it, and back. */
    static const size_t sizes[] = {1,       1000,    (1 << 20) - 64, 1 << 20, (1 << 20) + 1,
                                   2 << 20, 9 << 20, 3 << 20,        100};
    const graft_allocator *heap = graft_os_heap();
    unsigned char *block = NULL;
    size_t filled = 0;
    (void)state;
    for (size_t i = 0; i < GRAFT_COUNT(sizes); i++) {
        block = graft_reallocate(heap, block, sizes[i]);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % sizeof(double), 0);
        size_t wrong = 0;
        for (size_t at = 0; at < GRAFT_MIN(filled, sizes[i]); at++)
            wrong += block[at] != at % 251;
        assert_int_equal(wrong, 0);
        for (; filled < sizes[i]; filled++)
            block[filled] = (unsigned char)(filled % 251);
        filled = sizes[i];
        if (heap)
            assert_null(graft_reallocate(heap, block, SIZE_MAX - i * (1 << 20)));
    }
    graft_release(heap, block);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_block_keeps_its_bytes_through_every_size)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
