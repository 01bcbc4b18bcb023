/* Ops have most of their arguments and attributes in common, so their OpDefs are packed together by Re-Pair:
 * each is a run of symbols, and a symbol is a byte or a pair of earlier symbols. One op can be unpacked
 * alone. Names are found by offsets into a struct: a table of pointers would need relocations when the
 * program loads, and a single literal would be longer than C allows. */
#include "formats/tensorflow/graphdef/op_table.h"

#include "base/text.h"
#include "formats/protobuf/wire.h"

enum { FIRST_PAIR = 256 };

#define PAIRS(...)
#define SYMBOLS(...)
static const struct all_names {
#define OP(name, end) char name_##name[sizeof #name];
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
} names = {
#define OP(name, end) #name,
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
};
_Static_assert(sizeof names <= UINT16_MAX, "the offsets need more bits");

static const struct op {
    uint16_t name, end; /* Its symbols start where those of the op before it end. */
} ops[] = {
#define OP(name, end) {offsetof(struct all_names, name_##name), end},
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
};

#define OP(...)
#undef PAIRS
static const uint16_t pairs[] = {
#define PAIRS(...) __VA_ARGS__,
#include "formats/tensorflow/graphdef/op_table.inc"
#undef PAIRS
};

#define PAIRS(...)
#undef SYMBOLS
static const uint16_t symbols[] = {
#define SYMBOLS(...) __VA_ARGS__,
#include "formats/tensorflow/graphdef/op_table.inc"
};
_Static_assert(GRAFT_COUNT(symbols) <= UINT16_MAX, "the ends need more bits");

graft_string graft_tf_builtin_op_name(size_t index) {
    return graft_str(index < GRAFT_COUNT(ops) ? (const char *)&names + ops[index].name : NULL);
}

/* NULL if there is no such op. */
static const struct op *find_op(graft_string name) {
    for (size_t low = 0, high = GRAFT_COUNT(ops); low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = graft_string_compare(name, graft_tf_builtin_op_name(middle));
        if (order == 0)
            return &ops[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

/* It recurses only as deep as the table's pairs nest. */
static bool unpack(size_t symbol, graft_buffer *out) {
    for (; symbol >= FIRST_PAIR; symbol = pairs[2 * (symbol - FIRST_PAIR) + 1])
        if (!unpack(pairs[2 * (symbol - FIRST_PAIR)], out))
            return false;
    return GRAFT_PUSH(out->arena, &out->bytes, (char)symbol);
}

bool graft_tf_is_builtin_op(graft_string name) {
    return find_op(name) != NULL;
}

bool graft_tf_builtin_op(graft_string name, graft_arena *storage, graft_string *def) {
    const struct op *op = find_op(name);
    graft_buffer bytes = {storage};
    char header[GRAFT_NUMBER_SIZE] = {GRAFT_BYTES_TAG(1)};
    bool allocated =
        !op ||
        (graft_buffer_append(
             &bytes, (graft_string){header, (size_t)(graft_put_varint(header + 1, name.size) - header)}) &&
         graft_buffer_append(&bytes, name));
    for (size_t at = !op || op == ops ? 0 : op[-1].end; op && allocated && at < op->end; at++)
        allocated = unpack(symbols[at], &bytes);
    *def = graft_buffer_string(&bytes);
    return allocated;
}
