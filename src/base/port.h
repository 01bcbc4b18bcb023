/* What compilers spell differently. */
#ifndef GRAFT_BASE_PORT_H
#define GRAFT_BASE_PORT_H

#include <stdbool.h>
#include <stdint.h>

/* True if the result does not fit, and *result is then meaningless. */
static inline bool graft_add_overflows(int64_t a, int64_t b, int64_t *result) {
    return __builtin_add_overflow(a, b, result);
}

static inline bool graft_mul_overflows(int64_t a, int64_t b, int64_t *result) {
    return __builtin_mul_overflow(a, b, result);
}

#endif
