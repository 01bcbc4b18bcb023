/* Allocation: the caller's allocator, arenas and growing arrays. */
#ifndef GRAFT_BASE_MEMORY_H
#define GRAFT_BASE_MEMORY_H

#include "base/port.h"
#include "graft/base.h"

#define GRAFT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define GRAFT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GRAFT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* For an address that may lie past the end of the object. */
#define GRAFT_PREFETCH_PAST(start, offset)                                                                   \
    GRAFT_PREFETCH((const void *)((uintptr_t)(start) + (offset))) /* NOLINT(performance-no-int-to-ptr) */

#define GRAFT_PREFETCH_LINES(start, offset, count)                                                           \
    GRAFT_UNROLL for (size_t line_ = 0; line_ < (count); line_++)                                            \
        GRAFT_PREFETCH_PAST(start, (offset) + 64 * line_)

void *graft_reallocate(const graft_allocator *allocator, void *block, size_t size);
/* Accepts NULL. */
void graft_release(const graft_allocator *allocator, void *block);

/* A zeroed struct whose first field is the arena that holds all the rest of it. NULL when out of memory. */
void *graft_new_owner(const graft_allocator *allocator, size_t size);
/* Accepts NULL. */
void graft_destroy_owner(void *owner);

/* Has `release` called just before the arena's memory is freed. False when out of memory. */
bool graft_arena_on_release(graft_arena *arena, void (*release)(void *user), void *user);

void *graft_arena_zeroed(graft_arena *arena, size_t count, size_t item_size);
void *graft_arena_copy(graft_arena *arena, const void *items, size_t count, size_t item_size);
/* Replaces `block`, which holds `old_size` bytes, by a larger one. Large blocks grow in place. */
void *graft_arena_grow(graft_arena *arena, void *block, size_t old_size, size_t size);

/* Point `pointer` at `count` new items of its own type. */
#define GRAFT_ALLOC(arena, pointer, count) ((pointer) = graft_arena_alloc(arena, count, sizeof *(pointer)))
#define GRAFT_ZEROED(arena, pointer, count) ((pointer) = graft_arena_zeroed(arena, count, sizeof *(pointer)))

/* A growing array in an arena; all zeros is the empty one. Growing moves the items. */
#define GRAFT_VEC(type)                                                                                      \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        uint32_t count, capacity;                                                                            \
    }

typedef GRAFT_VEC(uint32_t) graft_u32_vec;

/* `items_address` is the address of the vector's pointer. */
bool graft_vec_grow(graft_arena *arena, void *items_address, uint32_t *capacity, size_t needed,
                    size_t item_size);

/* Makes room for `extra` more items. False when out of memory. */
#define GRAFT_RESERVE(arena, vec, extra)                                                                     \
    ((size_t)(vec)->count + (extra) <= (vec)->capacity ||                                                    \
     graft_vec_grow(arena, &(vec)->items, &(vec)->capacity, (size_t)(vec)->count + (extra),                  \
                    sizeof *(vec)->items))

#define GRAFT_PUSH(arena, vec, ...)                                                                          \
    (GRAFT_RESERVE(arena, vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))

#endif
