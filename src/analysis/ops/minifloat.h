/* The float types of 16 and 8 bits, which C does not have. */
#ifndef GRAFT_ANALYSIS_OPS_MINIFLOAT_H
#define GRAFT_ANALYSIS_OPS_MINIFLOAT_H

#include "base/port.h"
#include "graft/attr.h"

#include <math.h>
#include <string.h>

typedef struct graft_minifloat {
    uint8_t bits, mantissa_bits, bias;
    uint16_t largest, nan; /* As bits. A type whose NaN is the sign bit alone has no negative zero. */
    bool has_infinity;     /* It comes after `largest`. */
} graft_minifloat;

/* These are inline so that a loop over one type has its format as constants. */

/* NULL for any other type. */
GRAFT_INLINE const graft_minifloat *graft_minifloat_of(graft_type type) {
    static const graft_minifloat float16 = {16, 10, 15, 0x7bff, 0x7e00, true},
                                 bfloat16 = {16, 7, 127, 0x7f7f, 0x7fc0, true},
                                 e4m3fn = {8, 3, 7, 0x7e, 0x7f}, e4m3fnuz = {8, 3, 8, 0x7f, 0x80},
                                 e5m2 = {8, 2, 15, 0x7b, 0x7f, true}, e5m2fnuz = {8, 2, 16, 0x7f, 0x80};
    switch (type) {
    case GRAFT_TYPE_FLOAT16: return &float16;
    case GRAFT_TYPE_BFLOAT16: return &bfloat16;
    case GRAFT_TYPE_FLOAT8_E4M3FN: return &e4m3fn;
    case GRAFT_TYPE_FLOAT8_E4M3FNUZ: return &e4m3fnuz;
    case GRAFT_TYPE_FLOAT8_E5M2: return &e5m2;
    case GRAFT_TYPE_FLOAT8_E5M2FNUZ: return &e5m2fnuz;
    default: return NULL;
    }
}

GRAFT_INLINE double graft_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

GRAFT_INLINE double graft_minifloat_value(const graft_minifloat *format, uint32_t bits) {
    uint64_t sign = bits & 1u << (format->bits - 1), magnitude = bits - sign,
             rebias = (uint64_t)(1023 - format->bias) << 52;
    double value = graft_double_of_bits((magnitude << (52 - format->mantissa_bits)) + rebias);
    if (!(magnitude >> format->mantissa_bits)) /* It has no leading 1, and the exponent of the next one up. */
        value = 2 * (value - graft_double_of_bits(rebias));
    if (magnitude > format->largest || bits == format->nan)
        value = format->has_infinity && magnitude == format->largest + 1u ? INFINITY : NAN;
    return graft_double_of_bits(graft_load_word((const char *)&value) | sign << (64 - format->bits));
}

/* Rounds to the nearest, with ties to even. What is too large becomes infinity or, without one, NaN. */
GRAFT_INLINE uint32_t graft_minifloat_bits(const graft_minifloat *format, double value) {
    const unsigned dropped = 52u - format->mantissa_bits;
    uint64_t whole = graft_load_word((const char *)&value), magnitude = whole & INT64_MAX,
             rebias = (uint64_t)(1023 - format->bias) << 52;
    uint32_t sign_bit = 1u << (format->bits - 1), sign = (uint32_t)(whole >> 63) * sign_bit;
    if (magnitude >> 52 > rebias >>
        52) /* A mantissa that rounds up to the next power of two carries into the exponent. */
        magnitude =
            (magnitude - rebias + ((uint64_t)1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
    else if (magnitude)
        magnitude = (uint64_t)nearbyint(ldexp(fabs(value), format->bias + format->mantissa_bits - 1));
    if (magnitude > format->largest)
        return sign | (format->has_infinity && !isnan(value) ? format->largest + 1u : format->nan);
    return magnitude || format->nan != sign_bit ? sign | (uint32_t)magnitude : 0;
}

#endif
