#include "analysis/ops/minifloat.h"

#include <math.h>

const graft_minifloat *graft_minifloat_of(graft_type type) {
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

double graft_minifloat_value(const graft_minifloat *format, uint32_t bits) {
    uint32_t sign = 1u << (format->bits - 1), magnitude = bits & (sign - 1),
             one = 1u << format->mantissa_bits;
    int exponent = (int)(magnitude >> format->mantissa_bits);
    double value = ldexp((magnitude & (one - 1)) + (exponent ? one : 0),
                         exponent + !exponent - format->bias - format->mantissa_bits);
    if (magnitude > format->largest || bits == format->nan)
        value = format->has_infinity && magnitude == format->largest + 1u ? INFINITY : NAN;
    return bits & sign ? -value : value;
}

uint32_t graft_minifloat_bits(const graft_minifloat *format, double value) {
    uint32_t sign_bit = 1u << (format->bits - 1), sign = signbit(value) ? sign_bit : 0,
             magnitude = UINT32_MAX;
    if (isfinite(value)) {
        int exponent;
        frexp(value, &exponent);
        exponent = value == 0 || exponent - 1 + format->bias < 1 ? 1 : exponent - 1 + format->bias;
        /* A mantissa that rounds up to the next power of two carries into the exponent. */
        double steps = nearbyint(ldexp(fabs(value), format->bias + format->mantissa_bits - exponent));
        magnitude = ((uint32_t)(exponent - 1) << format->mantissa_bits) + (uint32_t)steps;
    }
    if (magnitude > format->largest)
        return sign | (format->has_infinity && !isnan(value) ? format->largest + 1u : format->nan);
    return magnitude || format->nan != sign_bit ? sign | magnitude : 0;
}
