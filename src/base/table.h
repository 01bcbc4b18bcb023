/* The hash table, and the two common uses of it: interned strings and interned tuples. */
#ifndef GRAFT_BASE_TABLE_H
#define GRAFT_BASE_TABLE_H

#include "base/memory.h"

uint32_t graft_hash(graft_string bytes, uint64_t seed);

static inline uint32_t graft_hash_number(uint64_t number) {
    number = (number ^ number >> 32) * 0x9E3779B97F4A7C15u;
    return (uint32_t)(((number ^ number >> 29) * 0xBF58476D1CE4E5B9u) >> 32);
}

/* Maps hashes to non-zero values. The keys stay with the user, who checks each candidate:
 *
 *     graft_probe probe = graft_table_probe(&table, hash);
 *     for (uint32_t value; (value = graft_probe_next(&probe));) ...
 *
 * All zeros is the empty table. Nothing is ever removed. */
typedef struct graft_slot {
    uint32_t hash, value;
} graft_slot;

typedef struct graft_table {
    graft_slot *slots;
    uint32_t count, capacity;
} graft_table;

typedef struct graft_probe {
    const graft_table *table;
    uint32_t hash, at;
} graft_probe;

bool graft_table_reserve(graft_arena *arena, graft_table *table, size_t extra);

static inline graft_probe graft_table_probe(const graft_table *table, uint32_t hash) {
    return (graft_probe){table, hash, (uint32_t)((uint64_t)hash * table->capacity >> 32)};
}

GRAFT_INLINE void graft_table_prefetch(const graft_table *table, uint32_t hash) {
    GRAFT_PREFETCH_PAST(table->slots, graft_table_probe(table, hash).at * sizeof *table->slots);
}

static inline uint32_t graft_probe_next(graft_probe *probe) {
    const graft_table *table = probe->table;
    while (table->capacity && table->slots[probe->at].value) {
        graft_slot slot = table->slots[probe->at];
        probe->at = probe->at + 1 == table->capacity ? 0 : probe->at + 1;
        if (slot.hash == probe->hash)
            return slot.value;
    }
    return 0;
}

/* Adds `value` where a probe of the table ran out. Room must have been reserved before the probe. */
static inline void graft_table_put(graft_table *table, const graft_probe *probe, uint32_t value) {
    table->slots[probe->at] = (graft_slot){probe->hash, value};
    table->count++;
}

/* Adds `value` to a table that has room. */
static inline void graft_table_insert(graft_table *table, uint32_t hash, uint32_t value) {
    graft_probe probe = graft_table_probe(table, hash);
    while (graft_probe_next(&probe)) {
    }
    graft_table_put(table, &probe, value);
}

/* Numbers distinct strings from 1, in order of arrival; 0 is the empty string. */
typedef struct graft_symbols {
    graft_table table;
    GRAFT_VEC(graft_string) strings;
} graft_symbols;

/* 0 if the string is empty or not there. */
uint32_t graft_symbol_find(const graft_symbols *symbols, graft_string text);
/* Keeps a terminated copy. False when out of memory. */
bool graft_symbol_intern(graft_arena *arena, graft_symbols *symbols, graft_string text, uint32_t *symbol);

static inline graft_string graft_symbol_text(const graft_symbols *symbols, uint32_t symbol) {
    return symbol ? symbols->strings.items[symbol - 1] : (graft_string){"", 0};
}

/* Numbers distinct triples from 1, in order of arrival. */
typedef struct graft_tuple {
    uint32_t a, b, c;
} graft_tuple;

typedef struct graft_tuples {
    graft_table table;
    GRAFT_VEC(graft_tuple) list;
} graft_tuples;

/* 0 if it is not there. */
uint32_t graft_tuple_find(const graft_tuples *tuples, graft_tuple tuple);
/* 0 when out of memory. */
uint32_t graft_tuple_intern(graft_arena *arena, graft_tuples *tuples, graft_tuple tuple);

#endif
