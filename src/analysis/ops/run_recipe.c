/* Working out a range of a recipe's elements. It recurses over the recipe's steps and axes, which are few. */
#include "analysis/ops/recipe.h"
#include "analysis/shapes/format.h"
#include "base/arguments.h"

enum {
    PIECE = 1 << 15,        /* Elements that stay in the cache from one step to the next. */
    LARGE_PIECE = 16 << 20, /* Bytes of a transposed result. The more, the longer the runs that are read. */
    SLAB = 1 << 17,         /* Elements of a copy's operand that are held at once. */
    SMALLEST_GAP = 1 << 10  /* Elements that it is quicker to skip than to read. */
};

typedef struct job {
    const graft_data_reader *reader;
    graft_error *err;
} job;

static graft_status run(job j, const graft_recipe *recipe, int64_t first, int64_t count, char *out);

static int64_t width_of(const graft_recipe *recipe) {
    return (int64_t)graft_width_of(recipe->type);
}

static char *allocate(job j, int64_t size) {
    return graft_reallocate(j.reader->allocator, NULL, (size_t)size);
}

/* The first operand is worked out in the result's place if it fits there. */
static graft_status run_map(job j, const graft_recipe *map, int64_t first, int64_t count, char *out) {
    const graft_recipe *a = map->operands[0], *b = map->operands[1];
    const int64_t width = width_of(a);
    bool is_in_place = width == width_of(map);
    const graft_recipe *aside = is_in_place ? b : a;
    int64_t piece = GRAFT_MIN(count, aside && aside->permutes ? LARGE_PIECE / 2 / width : PIECE);
    char *room = aside ? allocate(j, piece * width) : NULL;
    graft_status status = aside && !room ? graft_no_memory(j.err)
                          : is_in_place  ? run(j, a, first, count, out)
                                         : GRAFT_OK;
    for (int64_t at = 0; status == GRAFT_OK && at < count; at += piece) {
        int64_t size = GRAFT_MIN(piece, count - at);
        char *target = out + at * width_of(map);
        status = aside ? run(j, aside, first + at, size, room) : GRAFT_OK;
        if (status == GRAFT_OK)
            graft_map_elements(&(graft_eval){.may_round = true},
                               (graft_mapping){map->operation, a->type, map->type},
                               is_in_place ? target : room, b ? room : NULL, target, (size_t)size);
    }
    graft_release(j.reader->allocator, room);
    return status;
}

typedef struct box {
    graft_box_axis axes[GRAFT_MAX_RECIPE_RANK];
    int64_t offset; /* In the operand. */
    char *out;
} box;

static int64_t magnitude(int64_t step) {
    return step < 0 ? -step : step;
}

/* Copies slabs that are cut along the axis with the longest step. A slab is read in one piece or, if it has
 * wide gaps, a row at a time. `room` holds SLAB elements. */
static graft_status run_box(job j, const graft_recipe *copy, box whole, char *room) {
    const int64_t width = width_of(copy);
    int32_t far = 0;
    for (int32_t axis = 0; axis < copy->rank; axis++) {
        whole.axes[axis].from *= whole.axes[axis].count > 1;
        far = magnitude(whole.axes[axis].from) > magnitude(whole.axes[far].from) ? axis : far;
    }
    int64_t low = 0, length = 1; /* Of one row. */
    for (int32_t axis = 0; axis < copy->rank; axis++) {
        int64_t reach = axis == far ? 0 : whole.axes[axis].from * (whole.axes[axis].count - 1);
        low += GRAFT_MIN(reach, 0);
        length += magnitude(reach);
    }
    const graft_box_axis rows = whole.axes[far];
    bool has_gaps = magnitude(rows.from) >= length + SMALLEST_GAP;
    int64_t pitch = has_gaps ? length : rows.from;
    int64_t most = length > SLAB ? 1 : pitch ? 1 + (SLAB - length) / magnitude(pitch) : rows.count;
    for (int64_t row = 0; row < rows.count; row += most) {
        box slab = whole;
        int64_t count = slab.axes[far].count = GRAFT_MIN(most, rows.count - row),
                back = GRAFT_MIN(pitch * (count - 1), 0);
        slab.offset += row * rows.from;
        slab.out += row * rows.to * width;
        if (length > SLAB) {
            GRAFT_TRY(run_box(j, copy, slab, room));
            continue;
        }
        for (int64_t i = 0; i < (has_gaps ? count : 1); i++)
            GRAFT_TRY(run(j, copy->operands[0], slab.offset + i * rows.from + low + back,
                          has_gaps ? length : length + magnitude(pitch) * (count - 1),
                          room + i * length * width));
        slab.axes[far].from = pitch;
        graft_copy_box(slab.out, room - (low + back) * width, (size_t)width, slab.axes, copy->rank);
    }
    return GRAFT_OK;
}

/* A range of the result is a few boxes: each time, the largest that starts at its first element. */
static graft_status run_copy(job j, const graft_recipe *copy, int64_t first, int64_t count, char *out) {
    char *room = allocate(j, GRAFT_MIN(copy->operands[0]->count, SLAB) * width_of(copy));
    graft_status status = room ? GRAFT_OK : graft_no_memory(j.err);
    for (int64_t at = first, end = first + count; status == GRAFT_OK && at < end;) {
        box part = {.offset = (int64_t)copy->offset};
        int64_t size = 0;
        part.out = out + (at - first) * width_of(copy);
        for (int32_t i = 0; i < copy->rank; i++) {
            graft_box_axis *axis = &part.axes[i];
            *axis = copy->axes[i];
            int64_t index = at / axis->to % axis->count;
            part.offset += index * axis->from;
            if (size)
                continue;
            int64_t fitting = at % axis->to ? 0 : GRAFT_MIN(axis->count - index, (end - at) / axis->to);
            size = fitting * axis->to;
            axis->count = GRAFT_MAX(fitting, 1);
        }
        status = run_box(j, copy, part, room);
        at += size;
    }
    graft_release(j.reader->allocator, room);
    return status;
}

static graft_status run(job j, const graft_recipe *recipe, int64_t first, int64_t count, char *out) {
    size_t size = (size_t)(count * width_of(recipe));
    switch (recipe->kind) {
    case GRAFT_RECIPE_FILE:
        return j.reader->read(j.reader->user, recipe->source,
                              recipe->offset + (uint64_t)(first * width_of(recipe)), size, out, j.err);
    case GRAFT_RECIPE_BYTES:
        memcpy(out, recipe->source.data + first * width_of(recipe), size);
        return GRAFT_OK;
    case GRAFT_RECIPE_MAP: return run_map(j, recipe, first, count, out);
    default: return run_copy(j, recipe, first, count, out);
    }
}

graft_status graft_write_recipe(const graft_recipe *recipe, const graft_data_reader *reader, graft_sink sink,
                                graft_error *err) {
    job j = {reader, err};
    int64_t piece = GRAFT_MIN(recipe->count, recipe->permutes ? LARGE_PIECE / width_of(recipe) : SLAB);
    char *room = allocate(j, piece * width_of(recipe));
    graft_status status = room ? GRAFT_OK : graft_no_memory(err);
    for (int64_t at = 0; status == GRAFT_OK && at < recipe->count; at += piece) {
        int64_t count = GRAFT_MIN(piece, recipe->count - at);
        status = run(j, recipe, at, count, room);
        if (status == GRAFT_OK && !sink.write(sink.user, room, (size_t)(count * width_of(recipe))))
            status = graft_fail(err, GRAFT_ERR_IO, "cannot write");
    }
    graft_release(reader->allocator, room);
    return status;
}

static graft_status read_by_format(void *user, graft_string location, uint64_t offset, size_t size,
                                   char *bytes, graft_error *err) {
    const graft_graph *graph = user;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_shape_format_of(graph)->read_external(
        graph, &(graft_tensor){.location = location, offset, size}, bytes, size, &scratch);
    graft_arena_release(&scratch);
    GRAFT_NEED(status != GRAFT_ERR_NO_MEMORY);
    return status == GRAFT_OK
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_IO, "data file \"%.*s\": a tensor could not be read",
                            GRAFT_FMT(location));
}

graft_status graft_read_recipe(const graft_graph *graph, const graft_recipe *recipe, char *out,
                               graft_error *err) {
    graft_data_reader reader = {read_by_format, (void *)graph, graph->arena.allocator};
    return run((job){&reader, err}, recipe, 0, recipe->count, out);
}

graft_status graft_tensor_compute(const graft_graph *graph, const graft_tensor *tensor, void *bytes,
                                  graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(tensor);
    GRAFT_REQUIRE(bytes);
    const graft_recipe *recipe = graft_recipe_of_tensor(graph, tensor);
    return recipe ? graft_read_recipe(graph, recipe, bytes, err)
                  : graft_fail(err, GRAFT_ERR_ARGUMENT, "the tensor is not one that this graph computes");
}
