/* The pool, which keeps one record for each distinct expression. */
#include "analysis/sizes/expr.h"

static bool has_operands(unsigned kind) {
    return kind > GRAFT_EXPR_SYMBOL && kind != GRAFT_EXPR_REAL;
}

static graft_string contents_of(const graft_expr_record *record) {
    if (record->kind == GRAFT_EXPR_SUM)
        return (graft_string){(const char *)record->terms, record->term_count * sizeof *record->terms};
    return (graft_string){(const char *)&record->symbol,
                          record->kind == GRAFT_EXPR_SYMBOL ? sizeof record->symbol : sizeof record->number};
}

static void add_part(const graft_exprs *pool, graft_expr_record *whole, graft_expr part) {
    if (part & 1)
        return;
    const graft_expr_record *record = graft_record_of(pool, part);
    whole->origins |= record->origins;
    whole->weight = (uint16_t)(whole->weight + record->weight);
    whole->depth = (uint8_t)GRAFT_MAX(whole->depth, record->depth + 1);
}

/* False if it is too large. */
static bool measure(const graft_exprs *pool, graft_expr_record *record) {
    record->weight = record->term_count ? record->term_count : 1;
    if (has_operands(record->kind)) {
        add_part(pool, record, record->a);
        add_part(pool, record, record->b);
    }
    for (uint32_t i = 0; i < record->term_count; i++)
        for (uint32_t k = 0; k < GRAFT_MAX_DEGREE && record->terms[i].atoms[k]; k++)
            add_part(pool, record, record->terms[i].atoms[k]);
    return record->weight <= GRAFT_MAX_EXPR_WEIGHT && record->depth <= GRAFT_MAX_EXPR_DEPTH;
}

graft_expr graft_expr_intern(graft_exprs *pool, graft_expr_record record) {
    graft_string contents = contents_of(&record);
    uint32_t hash = graft_hash(contents, record.kind);
    graft_probe probe = graft_table_probe(&pool->table, hash);
    for (graft_expr found; (found = graft_probe_next(&probe));)
        if (graft_record_of(pool, found)->kind == record.kind &&
            graft_string_equal(contents_of(graft_record_of(pool, found)), contents))
            return found;
    if (!measure(pool, &record) || pool->records.count >= INT32_MAX - 1 ||
        (record.depth && pool->compound_count == GRAFT_MAX_COMPOUNDS))
        return GRAFT_UNKNOWN;
    record.bounded_at = UINT32_MAX;
    record.bounds = (graft_bounds){INT64_MIN, INT64_MAX};
    if ((record.term_count && !(record.terms = graft_arena_copy(pool->arena, record.terms, record.term_count,
                                                                sizeof *record.terms))) ||
        !graft_table_reserve(pool->arena, &pool->table, 1) ||
        !GRAFT_PUSH(pool->arena, &pool->records, record)) {
        pool->out_of_memory = true;
        return GRAFT_UNKNOWN;
    }
    pool->compound_count += record.depth != 0;
    graft_table_insert(&pool->table, hash, pool->records.count << 1);
    return pool->records.count << 1;
}

graft_expr graft_expr_of_pair(graft_exprs *pool, graft_expr_kind kind, graft_expr a, graft_expr b) {
    return a && b ? graft_expr_intern(pool, (graft_expr_record){(uint8_t)kind, .a = a, .b = b})
                  : GRAFT_UNKNOWN;
}

graft_expr graft_real(graft_exprs *pool, double real) {
    return graft_expr_intern(pool, (graft_expr_record){GRAFT_EXPR_REAL, .real = real});
}

graft_expr graft_symbol(graft_exprs *pool, graft_symbol_key key, unsigned origins) {
    if (key.bounds.low == key.bounds.high)
        return graft_number(pool, key.bounds.low);
    graft_expr_record record = {GRAFT_EXPR_SYMBOL, (uint8_t)origins, .symbol = key};
    return graft_with_bounds(pool, graft_expr_intern(pool, record), key.bounds);
}

graft_expr graft_named_symbol(graft_exprs *pool, graft_string name, graft_bounds bounds) {
    graft_symbol_key key = {.bounds = bounds};
    if (graft_symbol_intern(pool->arena, &pool->names, name, &key.name))
        return graft_symbol(pool, key, 0);
    pool->out_of_memory = true;
    return GRAFT_UNKNOWN;
}

bool graft_depends_on(const graft_exprs *pool, graft_expr e, graft_expr atom) {
    if (e == atom || e & 1 || e < atom)
        return e == atom;
    const graft_expr_record *record = graft_record_of(pool, e);
    for (uint32_t i = 0; i < record->term_count; i++)
        for (uint32_t k = 0; k < GRAFT_MAX_DEGREE; k++)
            if (graft_depends_on(pool, record->terms[i].atoms[k], atom))
                return true;
    return has_operands(record->kind) &&
           (graft_depends_on(pool, record->a, atom) || graft_depends_on(pool, record->b, atom));
}
