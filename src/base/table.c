#include "base/table.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t graft_hash(graft_string bytes, uint64_t seed) {
    return (uint32_t)XXH3_64bits(bytes.data, bytes.size) ^ (uint32_t)(seed * 0x9E3779B97F4A7C15u >> 32);
}

bool graft_table_reserve(graft_arena *arena, graft_table *table, size_t extra) {
    size_t needed = table->count + extra;
    if (needed + needed / 2 < table->capacity)
        return true;
    size_t capacity = GRAFT_MAX(2 * needed + 8, 2 * (size_t)table->capacity);
    graft_table grown = {.capacity = (uint32_t)capacity};
    if (capacity > UINT32_MAX || !GRAFT_ZEROED(arena, grown.slots, capacity))
        return false;
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            graft_table_insert(&grown, table->slots[i].hash, table->slots[i].value);
    *table = grown;
    return true;
}

static uint32_t find_symbol(const graft_symbols *symbols, graft_string text, uint32_t hash) {
    graft_probe probe = graft_table_probe(&symbols->table, hash);
    uint32_t symbol;
    do
        symbol = graft_probe_next(&probe);
    while (symbol && !graft_string_equal(graft_symbol_text(symbols, symbol), text));
    return symbol;
}

uint32_t graft_symbol_find(const graft_symbols *symbols, graft_string text) {
    return text.size ? find_symbol(symbols, text, graft_hash(text, 0)) : 0;
}

bool graft_symbol_intern(graft_arena *arena, graft_symbols *symbols, graft_string text, uint32_t *symbol) {
    *symbol = graft_symbol_find(symbols, text);
    if (*symbol || !text.size)
        return true;
    if (!graft_table_reserve(arena, &symbols->table, 1) || !graft_string_keep(arena, &text) ||
        !GRAFT_PUSH(arena, &symbols->strings, text))
        return false;
    *symbol = symbols->strings.count;
    graft_table_insert(&symbols->table, graft_hash(text, 0), *symbol);
    return true;
}

static uint32_t hash_tuple(graft_tuple tuple) {
    return graft_hash_number(((uint64_t)tuple.a << 32 | tuple.b) + tuple.c * 0xD6E8FEB86659FD93u);
}

uint32_t graft_tuple_find(const graft_tuples *tuples, graft_tuple tuple) {
    graft_probe probe = graft_table_probe(&tuples->table, hash_tuple(tuple));
    uint32_t id;
    do
        id = graft_probe_next(&probe);
    while (id && memcmp(&tuples->list.items[id - 1], &tuple, sizeof tuple) != 0);
    return id;
}

uint32_t graft_tuple_intern(graft_arena *arena, graft_tuples *tuples, graft_tuple tuple) {
    uint32_t id = graft_tuple_find(tuples, tuple);
    if (id || !graft_table_reserve(arena, &tuples->table, 1) || !GRAFT_PUSH(arena, &tuples->list, tuple))
        return id;
    graft_table_insert(&tuples->table, hash_tuple(tuple), tuples->list.count);
    return tuples->list.count;
}
