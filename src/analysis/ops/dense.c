#include "analysis/ops/dense.h"

/* Elements are widened a block at a time, so that each loop has one type or one operation to know of. */
enum { BLOCK = 128 };
/* A transposing copy works on squares with this side, whose rows all stay in the cache. */
enum { TILE = 32 };

bool graft_map_elements(const graft_eval *e, graft_mapping mapping, const char *a, const char *b, char *out,
                        size_t count) {
    graft_scalar left[BLOCK], right[BLOCK];
    size_t width = graft_width_of(mapping.from);
    for (size_t at = 0; at < count; at += BLOCK) {
        size_t size = GRAFT_MIN(count - at, (size_t)BLOCK);
        graft_load_scalars(mapping.from, a + at * width, size, left);
        if (b)
            graft_load_scalars(mapping.from, b + at * width, size, right);
        if (mapping.operation
                ? !graft_compute_each(e, mapping.operation, mapping.from, left, b ? right : left, size)
                : !graft_convert_each(mapping.from, mapping.to, left, size))
            return false;
        graft_store_scalars(mapping.to, out + at * graft_width_of(mapping.to), size, left);
    }
    return true;
}

int32_t graft_tighten_box(graft_box_axis *axes, int32_t rank) {
    int32_t kept = 0;
    for (int32_t i = 0; i < rank; i++) {
        graft_box_axis axis = axes[i];
        if (axis.count == 1)
            continue;
        if (kept && axes[kept - 1].from == axis.from * axis.count &&
            axes[kept - 1].to == axis.to * axis.count)
            axis.count *= axes[--kept].count;
        axes[kept++] = axis;
    }
    return kept;
}

GRAFT_INLINE void copy_line(char *to, const char *from, int64_t width, graft_box_axis line) {
    for (int64_t i = 0; i < line.count; i++)
        memcpy(to + i * line.to * width, from + i * line.from * width, (size_t)width);
}

static void copy_plane(char *to, const char *from, int64_t width, graft_box_axis rows, graft_box_axis line) {
    int64_t side = line.from > 1 ? TILE : line.count;
    for (int64_t top = 0; top < rows.count; top += TILE) {
        for (int64_t left = 0; left < line.count; left += side) {
            graft_box_axis part = {GRAFT_MIN(side, line.count - left), line.from, line.to};
            for (int64_t row = top; row < GRAFT_MIN(top + TILE, rows.count); row++) {
                char *target = to + (row * rows.to + left * line.to) * width;
                const char *source = from + (row * rows.from + left * line.from) * width;
                if (line.from == 1 && line.to == 1)
                    memcpy(target, source, (size_t)(part.count * width));
                else if (width == 4) /* With a constant width, an element takes one instruction. */
                    copy_line(target, source, 4, part);
                else if (width == 2)
                    copy_line(target, source, 2, part);
                else
                    copy_line(target, source, width, part);
            }
        }
    }
}

void graft_copy_box(char *to, const char *from, size_t width, graft_box_axis *axes, int32_t rank) {
    const graft_box_axis single = {1};
    rank = graft_tighten_box(axes, rank);
    graft_box_axis line = rank ? axes[--rank] : single, rows = single;
    if (rank) { /* The rows go along the axis on which the source is dense, if there is one. */
        int32_t chosen = rank - 1;
        while (chosen && axes[chosen].from != 1)
            chosen--;
        chosen = axes[chosen].from == 1 && line.from > 1 ? chosen : rank - 1;
        rows = axes[chosen];
        axes[chosen] = axes[--rank];
    }
    int64_t planes = 1;
    for (int32_t axis = 0; axis < rank; axis++)
        planes *= axes[axis].count;
    for (int64_t plane = 0; plane < planes; plane++) {
        int64_t source = 0, target = 0, rest = plane;
        for (int32_t axis = rank; axis--; rest /= axes[axis].count) {
            source += rest % axes[axis].count * axes[axis].from;
            target += rest % axes[axis].count * axes[axis].to;
        }
        copy_plane(to + target * (int64_t)width, from + source * (int64_t)width, (int64_t)width, rows, line);
    }
}
