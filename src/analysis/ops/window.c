/* The sizes that sliding windows and resizing give. */
#include "analysis/ops/ops.h"

static graft_expr dilated_size(graft_exprs *pool, graft_window window) {
    return graft_plus(pool, graft_mul(pool, graft_plus(pool, window.size, -1), window.dilation), 1);
}

graft_expr graft_window_count(graft_eval *e, graft_expr size, graft_window window) {
    graft_exprs *pool = e->pool;
    if (!graft_proves_at_least(pool, window.stride, 1))
        return GRAFT_UNKNOWN;
    if (window.rounding == GRAFT_PAD_SAME)
        return graft_ceil_div(pool, size, window.stride);
    /* The numbers are added first, which is far quicker than adding each to an expression. */
    graft_expr margin =
        graft_sub(pool, graft_add(pool, window.before, window.after), dilated_size(pool, window));
    if (window.stride == GRAFT_ONE && window.rounding != GRAFT_ROUND_UP)
        return graft_add(pool, size, graft_plus(pool, margin, 1));
    graft_expr slack = graft_add(pool, size, margin);
    if (window.rounding == GRAFT_ROUND_UP)
        return graft_min(pool, graft_plus(pool, graft_ceil_div(pool, slack, window.stride), 1),
                         graft_ceil_div(pool, graft_add(pool, size, window.before), window.stride));
    return graft_plus(
        pool,
        (window.rounding == GRAFT_ROUND_DOWN ? graft_floor_div : graft_trunc_div)(pool, slack, window.stride),
        1);
}

graft_expr graft_window_extent(graft_eval *e, graft_expr count, graft_window window) {
    graft_exprs *pool = e->pool;
    graft_expr covered = graft_add(pool, graft_mul(pool, graft_plus(pool, count, -1), window.stride),
                                   dilated_size(pool, window));
    return graft_sub(pool, covered, graft_add(pool, window.before, window.after));
}

graft_expr graft_scaled_size(graft_eval *e, graft_expr size, graft_expr scale) {
    graft_expr real = graft_convert_expr(e, GRAFT_TYPE_INT64, GRAFT_TYPE_FLOAT32, size);
    return graft_convert_expr(e, GRAFT_TYPE_FLOAT32, GRAFT_TYPE_INT64,
                              graft_compute_expr(e, GRAFT_OP_MUL, GRAFT_TYPE_FLOAT32, real, scale));
}
