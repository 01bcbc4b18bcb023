/* What is known of one value: its type, its shape and, if it is small, its elements. */
#ifndef GRAFT_ANALYSIS_OPS_FACT_H
#define GRAFT_ANALYSIS_OPS_FACT_H

#include "analysis/sizes/expr.h"
#include "graft/attr.h"

/* A tensor of more axes has no known rank. NumPy and ONNX Runtime stop sooner. */
enum { GRAFT_MAX_RANK = 64 };

typedef enum graft_form {
    GRAFT_NO_ELEMENTS,
    GRAFT_BYTES,     /* As a model file has them: dense, little-endian and not aligned. */
    GRAFT_EXPRS,     /* Some of which are no numbers, and may be unknown. */
    GRAFT_STORED,    /* Those of a constant node, which have not been read. */
    GRAFT_CONTAINER, /* It is a sequence, a list, an optional or a variable, and holds other values. */
    GRAFT_ABSENT     /* It stands for an input that is left out. */
} graft_form;

typedef struct graft_fact graft_fact;

typedef struct graft_contents {
    graft_expr length;
    const graft_fact *any;          /* What holds for every item; NULL if there can be none. */
    const graft_fact *const *items; /* Each of them, or NULL. Only where the length is a number. */
} graft_contents;

/* Never changed once it has been handed on. A port's sizes are all known, if only as symbols; elsewhere a
 * size may be GRAFT_UNKNOWN. */
struct graft_fact {
    graft_type type;
    int16_t rank; /* -1 if it is unknown. */
    uint8_t form;
    bool is_kept; /* It, and all that it points to, lasts as long as the analysis. */
    const graft_expr *dims;
    union {
        const char *bytes;
        const graft_expr *exprs;
        uint32_t stored_in;
        const graft_contents *contents;
    };
};

extern const graft_fact graft_unknown_fact, graft_absent_fact;

/* Sizes, axes or indices. */
typedef struct graft_list {
    int32_t count; /* Or one of the two below. */
    const graft_expr *items;
} graft_list;

enum { GRAFT_LIST_UNKNOWN = -1, GRAFT_LIST_ABSENT = -2 };

static inline graft_list graft_dims_of(const graft_fact *x) {
    return (graft_list){x->rank, x->dims};
}

/* From the end if the index is negative. Unknown if there is no such item. */
static inline graft_expr graft_item(graft_list list, int64_t index) {
    index += index < 0 ? list.count : 0;
    return index >= 0 && index < list.count ? list.items[index] : GRAFT_UNKNOWN;
}

static inline graft_expr graft_dim(const graft_fact *x, int64_t axis) {
    return graft_item(graft_dims_of(x), axis);
}

/* As Python's list[start:end]. */
graft_list graft_sublist(graft_list list, int64_t start, int64_t end);
graft_expr graft_product(graft_exprs *pool, graft_list list);
/* The number of elements; -1 if it is no number. */
int64_t graft_count_of(const graft_exprs *pool, const graft_fact *x);

/* The sizes that are numbers, with -1 for the rest. False when out of memory. */
bool graft_numbers_of(const graft_exprs *pool, const graft_fact *x, graft_arena *storage, graft_shape *shape);

/* The bytes of an element; 0 if the type's elements are never carried. */
static inline size_t graft_width_of(graft_type type) {
    return graft_type_bits(type) / 8;
}

bool graft_facts_equal(const graft_exprs *pool, const graft_fact *a, const graft_fact *b);

#endif
