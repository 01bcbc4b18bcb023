/* The float types of 16 and 8 bits, which C does not have. */
#ifndef GRAFT_ANALYSIS_OPS_MINIFLOAT_H
#define GRAFT_ANALYSIS_OPS_MINIFLOAT_H

#include "graft/attr.h"

typedef struct graft_minifloat {
    uint8_t bits, mantissa_bits, bias;
    uint16_t largest, nan; /* As bits. A type whose NaN is the sign bit alone has no negative zero. */
    bool has_infinity;     /* It comes after `largest`. */
} graft_minifloat;

/* NULL for any other type. */
const graft_minifloat *graft_minifloat_of(graft_type type);
double graft_minifloat_value(const graft_minifloat *format, uint32_t bits);
/* Rounds to the nearest, with ties to even. What is too large becomes infinity or, without one, NaN. */
uint32_t graft_minifloat_bits(const graft_minifloat *format, double value);

#endif
