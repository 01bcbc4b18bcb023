#include "base/memory.h"

#include <stdlib.h>

#if defined(GRAFT_ADDRESS_SANITIZER)
/* Every allocation gets a block of its own, so that the sanitizer sees overruns. */
#define OWN_BLOCK_SIZE 1
#else
#define OWN_BLOCK_SIZE 16384
#endif

/* The largest block, with its own and the allocator's header, just fills a huge page. */
enum { ALIGNMENT = 8, FIRST_BLOCK_SIZE = 2048, LARGEST_BLOCK_SIZE = (2 << 20) - 64 };

/* Doubly linked, so that a block can be reallocated. */
struct graft_arena_block {
    struct graft_arena_block *next, **link;
};

struct graft_arena_hook {
    struct graft_arena_hook *next;
    void (*release)(void *user);
    void *user;
};

void *graft_reallocate(const graft_allocator *allocator, void *block, size_t size) {
    return allocator ? allocator->reallocate(allocator->user, block, size) : realloc(block, size);
}

void graft_release(const graft_allocator *allocator, void *block) {
    if (!allocator)
        free(block);
    else if (block)
        allocator->release(allocator->user, block);
}

void graft_arena_init(graft_arena *arena, const graft_allocator *allocator) {
    arena->allocator = allocator;
    arena->blocks = NULL;
    arena->hooks = NULL;
    arena->next = (char *)arena->local;
    arena->end = arena->next + sizeof arena->local;
    arena->next_block_size = FIRST_BLOCK_SIZE;
}

bool graft_arena_on_release(graft_arena *arena, void (*release)(void *user), void *user) {
    struct graft_arena_hook *hook = graft_arena_alloc(arena, 1, sizeof *hook);
    if (hook) {
        *hook = (struct graft_arena_hook){arena->hooks, release, user};
        arena->hooks = hook;
    }
    return hook != NULL;
}

void graft_arena_release(graft_arena *arena) {
    for (const struct graft_arena_hook *hook = arena->hooks; hook; hook = hook->next)
        hook->release(hook->user);
    for (struct graft_arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        graft_release(arena->allocator, block);
    }
    graft_arena_init(arena, arena->allocator);
}

void *graft_new_owner(const graft_allocator *allocator, size_t size) {
    void *owner = graft_reallocate(allocator, NULL, size);
    if (owner)
        graft_arena_init(memset(owner, 0, size), allocator);
    return owner;
}

void graft_destroy_owner(void *owner) {
    graft_arena *arena = owner;
    if (arena) {
        graft_arena_release(arena);
        graft_release(arena->allocator, owner);
    }
}

static void *resize_block(graft_arena *arena, struct graft_arena_block *old, size_t size) {
    struct graft_arena_block *block = graft_reallocate(arena->allocator, old, sizeof *block + size);
    if (!block)
        return NULL;
    if (!old)
        *block = (struct graft_arena_block){arena->blocks, &arena->blocks};
    *block->link = block;
    if (block->next)
        block->next->link = &block->next;
    return block + 1;
}

void *graft_arena_alloc(graft_arena *arena, size_t count, size_t item_size) {
    uint64_t product;
    if (graft_unsigned_mul_overflows(count, item_size, &product) || product > SIZE_MAX / 2)
        return NULL;
    size_t size = (size_t)product;
    if (size >= OWN_BLOCK_SIZE)
        return resize_block(arena, NULL, size);
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > (size_t)(arena->end - arena->next)) {
        arena->next_block_size = GRAFT_MAX(arena->next_block_size, size);
        char *room = resize_block(arena, NULL, arena->next_block_size);
        if (!room)
            return NULL;
        arena->next = room;
        arena->end = room + arena->next_block_size;
        arena->next_block_size = GRAFT_MIN(2 * arena->next_block_size, (size_t)LARGEST_BLOCK_SIZE);
    }
    void *items = arena->next;
    arena->next += size;
    return items;
}

void *graft_arena_zeroed(graft_arena *arena, size_t count, size_t item_size) {
    void *items = graft_arena_alloc(arena, count, item_size);
    return items ? memset(items, 0, count * item_size) : NULL;
}

void *graft_arena_copy(graft_arena *arena, const void *items, size_t count, size_t item_size) {
    void *copy = graft_arena_alloc(arena, count, item_size);
    return copy && count ? memcpy(copy, items, count * item_size) : copy;
}

void *graft_arena_grow(graft_arena *arena, void *block, size_t old_size, size_t size) {
    if (old_size >= OWN_BLOCK_SIZE)
        return resize_block(arena, (struct graft_arena_block *)block - 1, size);
    void *grown = graft_arena_alloc(arena, size, 1);
    return grown && old_size ? memcpy(grown, block, old_size) : grown;
}

bool graft_vec_grow(graft_arena *arena, void *items_address, uint32_t *capacity, size_t needed,
                    size_t item_size) {
    size_t grown = GRAFT_MAX(needed, GRAFT_MIN(2 * (size_t)*capacity, (size_t)UINT32_MAX));
    grown = GRAFT_MAX(grown, (size_t)4);
    if (grown > UINT32_MAX || grown > SIZE_MAX / 2 / item_size)
        return false;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = graft_arena_grow(arena, items, *capacity * item_size, grown * item_size);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)grown;
    return true;
}
