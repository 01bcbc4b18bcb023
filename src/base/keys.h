/* Interning keys that have named fields. A key is a uint32_t or a struct of up to three, which a
 * graft_tuples stores as a tuple:
 *
 *     typedef struct use_key { uint32_t value, time; } use_key;
 *     uint32_t id = GRAFT_INTERN_KEY(arena, &uses, (use_key){value, time});
 *     uint32_t when = GRAFT_KEY_AT(use_key, &uses, id).time;
 */
#ifndef GRAFT_BASE_KEYS_H
#define GRAFT_BASE_KEYS_H

#include "base/table.h"

#include <assert.h>

static inline graft_tuple graft_tuple_of_key(const void *key, size_t size) {
    graft_tuple tuple = {0};
    assert(size <= sizeof tuple);
    memcpy(&tuple, key, size);
    return tuple;
}

/* The key is a variable or a compound literal. */
#define GRAFT_TUPLE_OF(...) graft_tuple_of_key(&(__VA_ARGS__), sizeof(__VA_ARGS__))

/* The key's number, from 1. 0 when out of memory. */
#define GRAFT_INTERN_KEY(arena, tuples, ...) graft_tuple_intern(arena, tuples, GRAFT_TUPLE_OF(__VA_ARGS__))
/* 0 if it is not there. */
#define GRAFT_FIND_KEY(tuples, ...) graft_tuple_find(tuples, GRAFT_TUPLE_OF(__VA_ARGS__))
/* A copy of the key with this number. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a type. */
#define GRAFT_KEY_AT(type, tuples, id)                                                                       \
    (*(type *)memcpy(&(type){0}, &(tuples)->list.items[(id)-1], sizeof(type)))

#endif
