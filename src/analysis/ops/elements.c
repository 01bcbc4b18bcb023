/* The elements of facts, as numbers and as expressions. */
#include "analysis/ops/eval.h"
#include "analysis/ops/minifloat.h"
#include "analysis/ops/recipe.h"
#include "analysis/shapes/format.h"

graft_number_kind graft_kind_of_type(graft_type type) {
    if (type == GRAFT_TYPE_FLOAT32 || type == GRAFT_TYPE_FLOAT64 || graft_minifloat_of(type))
        return GRAFT_FLOAT;
    if (type >= GRAFT_TYPE_INT8 && type <= GRAFT_TYPE_UINT64)
        return type <= GRAFT_TYPE_INT64 ? GRAFT_SIGNED : GRAFT_UNSIGNED;
    return type == GRAFT_TYPE_BOOL ? GRAFT_TRUTH : GRAFT_NO_NUMBER;
}

#define LOAD(c_type, field)                                                                                  \
    do {                                                                                                     \
        c_type loaded;                                                                                       \
        memcpy(&loaded, bytes + index * sizeof loaded, sizeof loaded);                                       \
        value.field = loaded;                                                                                \
    } while (0)

GRAFT_INLINE graft_scalar load(graft_type type, const char *bytes, size_t index) {
    graft_scalar value = {0};
    switch (type) {
    case GRAFT_TYPE_FLOAT32: LOAD(float, real); break;
    case GRAFT_TYPE_FLOAT64: LOAD(double, real); break;
    case GRAFT_TYPE_INT64:
    case GRAFT_TYPE_UINT64: LOAD(int64_t, integer); break;
    case GRAFT_TYPE_INT32: LOAD(int32_t, integer); break;
    case GRAFT_TYPE_INT16: LOAD(int16_t, integer); break;
    case GRAFT_TYPE_INT8: LOAD(int8_t, integer); break; /* NOLINT(bugprone-signed-char-misuse) */
    case GRAFT_TYPE_FLOAT16:
    case GRAFT_TYPE_BFLOAT16:
        LOAD(uint16_t, integer);
        value.real = graft_minifloat_value(graft_minifloat_of(type), (uint32_t)value.integer);
        break;
    case GRAFT_TYPE_BOOL: value.integer = bytes[index] != 0; break;
    default:
        memcpy(&value.integer, bytes + index * graft_width_of(type), graft_width_of(type));
        if (graft_minifloat_of(type))
            value.real = graft_minifloat_value(graft_minifloat_of(type), (uint32_t)value.integer);
    }
    return value;
}

GRAFT_INLINE void store(graft_type type, char *bytes, size_t index, graft_scalar value) {
    if (type == GRAFT_TYPE_FLOAT32) {
        float single = (float)value.real;
        memcpy(bytes + index * sizeof single, &single, sizeof single);
        return;
    }
    if (graft_minifloat_of(type))
        value.integer = graft_minifloat_bits(graft_minifloat_of(type), (float)value.real);
    else if (type == GRAFT_TYPE_BOOL)
        value.integer = value.integer != 0;
    size_t width = graft_minifloat_of(type) ? graft_minifloat_of(type)->bits / 8u : graft_width_of(type);
    memcpy(bytes + index * width, &value, width);
}

graft_scalar graft_load_scalar(graft_type type, const char *bytes, size_t index) {
    return load(type, bytes, index);
}

void graft_store_scalar(graft_type type, char *bytes, size_t index, graft_scalar value) {
    store(type, bytes, index, value);
}

/* The types of weights each get a loop of their own, in which `known` is a constant. */
#define EACH_ELEMENT_OF(constant, statement)                                                                 \
    case constant:                                                                                           \
        for (size_t i = 0; i < count; i++) {                                                                 \
            const graft_type known = constant;                                                               \
            statement;                                                                                       \
        }                                                                                                    \
        return
#define EACH_WEIGHT(statement)                                                                               \
    switch (type) {                                                                                          \
        EACH_ELEMENT_OF(GRAFT_TYPE_FLOAT32, statement);                                                      \
        EACH_ELEMENT_OF(GRAFT_TYPE_FLOAT16, statement);                                                      \
        EACH_ELEMENT_OF(GRAFT_TYPE_BFLOAT16, statement);                                                     \
    default: break;                                                                                          \
    }

void graft_load_scalars(graft_type type, const char *bytes, size_t count, graft_scalar *values) {
    EACH_WEIGHT(values[i] = load(known, bytes, i))
    for (size_t i = 0; i < count; i++)
        values[i] = graft_load_scalar(type, bytes, i);
}

void graft_store_scalars(graft_type type, char *bytes, size_t count, const graft_scalar *values) {
    EACH_WEIGHT(store(known, bytes, i, values[i]))
    for (size_t i = 0; i < count; i++)
        graft_store_scalar(type, bytes, i, values[i]);
}

static const graft_fact *with_form(graft_eval *e, const graft_fact *shape, graft_form form,
                                   const void *items) {
    graft_fact *fact = graft_eval_alloc(e, 1, sizeof *fact);
    if (!fact)
        return &graft_unknown_fact;
    *fact = (graft_fact){shape->type, shape->rank, (uint8_t)form, false, shape->dims, .bytes = items};
    return fact;
}

void graft_repeat_last(graft_string stored, size_t width, char *bytes, size_t count) {
    size_t have = GRAFT_MIN(stored.size / width, count);
    if (have)
        memcpy(bytes, stored.data, have * width);
    for (size_t i = have; have && i < count; i++)
        memcpy(bytes + i * width, stored.data + (have - 1) * width, width);
}

/* Reads external data, and writes out the elements that a short tensor implies. NULL if there are none. */
static const char *dense_bytes(graft_eval *e, const graft_tensor *tensor, size_t count) {
    size_t width = graft_width_of(tensor->type), stored = tensor->data.size / width;
    if (!tensor->location.size && stored >= count)
        return tensor->data.size ? tensor->data.data : "";
    const graft_shape_format *format = graft_shape_format_of(e->graph);
    char *bytes = graft_eval_alloc(e, count, width);
    if (bytes && tensor->location.size) {
        const graft_recipe *recipe =
            tensor->length == count * width ? graft_recipe_of_tensor(e->graph, tensor) : NULL;
        graft_status status = recipe ? recipe->read(e->graph, recipe, bytes, NULL)
                              : format && format->read_external
                                  ? format->read_external(e->graph, tensor, bytes, count * width, e->scratch)
                                  : GRAFT_ERR_UNSUPPORTED;
        e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
        return status == GRAFT_OK ? bytes : NULL;
    }
    if (bytes)
        graft_repeat_last(tensor->data, width, bytes, count);
    return bytes;
}

const graft_fact *graft_fact_of_tensor(graft_eval *e, const graft_tensor *tensor, uint32_t node) {
    graft_new_fact out = graft_new_tensor(e, tensor->type, tensor->shape.rank);
    for (int32_t axis = 0; axis < out.fact->rank; axis++)
        if (tensor->shape.dims[axis] >= 0)
            out.dims[axis] = graft_number(e->pool, tensor->shape.dims[axis]);
    int64_t count = graft_count_of(e->pool, out.fact);
    size_t width = graft_width_of(tensor->type);
    if (count < 0 || !width)
        return out.fact;
    bool is_dense = !tensor->location.size && (uint64_t)count <= tensor->data.size / width;
    bool is_small = count <= e->max_elements;
    if (node && !(is_dense && (is_small || graft_lies_in_file(e->graph, tensor->data.data)))) {
        graft_fact *stored = graft_eval_alloc(e, 1, sizeof *stored);
        if (stored)
            *stored =
                (graft_fact){tensor->type, out.fact->rank, GRAFT_STORED, false, out.dims, .stored_in = node};
        return stored ? stored : out.fact;
    }
    const char *bytes = is_dense || is_small ? dense_bytes(e, tensor, (size_t)count) : NULL;
    return bytes ? with_form(e, out.fact, GRAFT_BYTES, bytes) : out.fact;
}

const graft_fact *graft_with_elements(graft_eval *e, const graft_fact *x) {
    if (x->form != GRAFT_STORED)
        return x->form == GRAFT_BYTES || x->form == GRAFT_EXPRS ? x : NULL;
    const graft_graph *graph = e->graph;
    graft_node_id node = graft_node_id_of(x->stored_in);
    int64_t count = graft_count_of(e->pool, x);
    graft_tensor tensor = {.shape.rank = -1};
    e->has_kernel |= e->only_probes;
    if (x->stored_in & GRAFT_IN_RECIPE) {
        const graft_recipe *recipe = graft_deferred_recipe(e, x);
        char *bytes = graft_eval_alloc(e, (size_t)count, graft_width_of(x->type));
        graft_status status = bytes ? recipe->read(graph, recipe, bytes, NULL) : GRAFT_ERR_NO_MEMORY;
        e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
        return status == GRAFT_OK ? with_form(e, x, GRAFT_BYTES, bytes) : NULL;
    }
    if (count > e->max_elements || e->only_probes || !(graft_node_traits(graph, node) & GRAFT_TRAIT_CONSTANT))
        return NULL;
    graft_status status =
        graph->dialect.constant(graph->dialect_state, graph, node, e->scratch, &tensor, NULL);
    e->pool->out_of_memory |= status == GRAFT_ERR_NO_MEMORY;
    bool fits = status == GRAFT_OK && tensor.type == x->type && graft_shape_elements(tensor.shape) == count;
    const char *bytes = fits ? dense_bytes(e, &tensor, (size_t)count) : NULL;
    return bytes ? with_form(e, x, GRAFT_BYTES, bytes) : NULL;
}

graft_expr graft_element(graft_eval *e, const graft_fact *x, size_t index) {
    if (x->form == GRAFT_EXPRS)
        return x->exprs[index];
    graft_number_kind kind = graft_kind_of_type(x->type);
    graft_scalar value = kind ? graft_load_scalar(x->type, x->bytes, index) : (graft_scalar){0};
    if (!kind || (kind == GRAFT_UNSIGNED && value.integer < 0))
        return GRAFT_UNKNOWN;
    return kind == GRAFT_FLOAT ? graft_real(e->pool, value.real) : graft_number(e->pool, value.integer);
}

static int64_t max_exprs(const graft_eval *e) {
    return GRAFT_MAX(e->max_exprs, GRAFT_SMALL_TENSOR);
}

graft_list graft_elements(graft_eval *e, const graft_fact *x) {
    enum { LONGEST_LIST = 1 << 16 };
    graft_list list = {graft_is_given(x) ? GRAFT_LIST_UNKNOWN : GRAFT_LIST_ABSENT};
    int64_t count = graft_count_of(e->pool, x);
    if (count < 0 || count > GRAFT_MAX(max_exprs(e), x->form == GRAFT_BYTES ? LONGEST_LIST : 0))
        return list;
    if (x->form == GRAFT_EXPRS)
        return (graft_list){(int32_t)count, x->exprs};
    graft_expr *items = graft_new_list(e, count, &list);
    x = graft_with_elements(e, x);
    for (int32_t i = 0; x && i < list.count; i++)
        items[i] = graft_element(e, x, (size_t)i);
    return list;
}

graft_expr graft_only_element(graft_eval *e, const graft_fact *x) {
    x = graft_count_of(e->pool, x) == 1 ? graft_with_elements(e, x) : NULL;
    return x ? graft_element(e, x, 0) : GRAFT_UNKNOWN;
}

/* A size is taken not to overflow 32 bits, nor the 24 of a float32, unless a large number is involved. */
static bool fits_type(graft_exprs *pool, graft_expr item, graft_type type) {
    graft_number_kind kind = graft_kind_of_type(type);
    unsigned bits = kind == GRAFT_FLOAT   ? (type == GRAFT_TYPE_FLOAT64   ? 53
                                             : type == GRAFT_TYPE_FLOAT32 ? 24
                                                                          : 0)
                    : kind == GRAFT_TRUTH ? 1
                                          : GRAFT_MIN(graft_type_bits(type) - (kind == GRAFT_SIGNED), 63);
    if (graft_expr_is(pool, item, GRAFT_EXPR_REAL))
        return kind == GRAFT_FLOAT;
    if (graft_expr_is(pool, item, GRAFT_EXPR_RATIO))
        return kind == GRAFT_FLOAT && fits_type(pool, graft_record_of(pool, item)->a, type);
    if (!kind || !bits)
        return false;
    int64_t high = (int64_t)(((uint64_t)1 << bits) - 1),
            low = kind == GRAFT_SIGNED || kind == GRAFT_FLOAT ? -high - 1 : 0;
    if (graft_is_number(pool, item))
        return graft_number_in(pool, item) >= low && graft_number_in(pool, item) <= high;
    if (!low && !graft_proves_at_least(pool, item, 0))
        return false;
    graft_bounds bounds = graft_bounds_of(pool, item);
    if (bounds.low > low - (low == 0) && bounds.high < high + (bits < 63))
        return true;
    const graft_expr_record *record = graft_record_of(pool, item);
    for (uint32_t i = 0; i < record->term_count; i++) {
        int64_t most = high >> (!record->terms[i].atoms[0] ? 2 : bits == 63 ? 31 : 10);
        if (record->terms[i].factor > most || record->terms[i].factor < -most)
            return false;
    }
    return bits >= 24;
}

static bool is_literal(const graft_exprs *pool, graft_expr item) {
    return graft_is_number(pool, item) || graft_expr_is(pool, item, GRAFT_EXPR_REAL);
}

const graft_fact *graft_holding(graft_eval *e, const graft_fact *shape, const graft_expr *items) {
    graft_exprs *pool = e->pool;
    int64_t count = graft_count_of(pool, shape), known = 0, literals = 0;
    graft_list list;
    graft_expr *kept = graft_kind_of_type(shape->type) ? graft_new_list(e, count, &list) : NULL;
    for (int64_t i = 0; kept && i < count; i++) {
        kept[i] = items[i] && fits_type(pool, items[i], shape->type) ? items[i] : GRAFT_UNKNOWN;
        known += kept[i] != GRAFT_UNKNOWN;
        literals += is_literal(pool, kept[i]);
    }
    if (!kept || literals < count)
        return known && count <= max_exprs(e) ? with_form(e, shape, GRAFT_EXPRS, kept)
                                              : graft_shaped_like(e, shape, shape->type);
    char *bytes = graft_eval_alloc(e, (size_t)count, graft_width_of(shape->type));
    bool is_float = graft_kind_of_type(shape->type) == GRAFT_FLOAT;
    for (int64_t i = 0; bytes && i < count; i++) {
        graft_scalar value;
        if (!graft_as_number(pool, kept[i], &value.integer))
            value.real = graft_record_of(pool, kept[i])->real;
        else if (is_float)
            value.real = (double)value.integer;
        graft_store_scalar(shape->type, bytes, (size_t)i, value);
    }
    return bytes ? with_form(e, shape, GRAFT_BYTES, bytes) : &graft_unknown_fact;
}

const graft_fact *graft_scalar_holding(graft_eval *e, graft_type type, graft_expr item) {
    return graft_holding(e, graft_new_tensor(e, type, 0).fact, &item);
}

const graft_fact *graft_vector_holding(graft_eval *e, graft_type type, graft_list items) {
    graft_expr length = items.count < 0 ? GRAFT_UNKNOWN : graft_number(e->pool, items.count);
    return graft_holding(e, graft_tensor_of(e, type, (graft_list){1, &length}), items.items);
}

bool graft_allocate_result(graft_eval *e, const graft_fact *shape, bool symbolic, graft_result *result) {
    int64_t count = graft_count_of(e->pool, shape);
    *result = (graft_result){shape, NULL, (size_t)count,
                             symbolic ? sizeof(graft_expr) : graft_width_of(shape->type), symbolic};
    e->has_kernel = true;
    return !e->only_probes && count >= 0 && count <= (symbolic ? max_exprs(e) : e->max_elements) &&
           result->width && !e->conflict &&
           (result->bytes = graft_eval_alloc(e, result->count, result->width));
}

bool graft_begin_result(graft_eval *e, const graft_fact *shape, const graft_fact **sources,
                        size_t source_count, graft_result *result) {
    size_t holders = 0, literal = 0;
    for (size_t i = 0; i < source_count; i++)
        holders += sources[i]->form >= GRAFT_BYTES && sources[i]->form <= GRAFT_STORED;
    int64_t count = holders ? graft_count_of(e->pool, shape) : -1;
    if (count < 0 || count > e->max_elements)
        return false;
    /* Unknown elements beside known ones matter only to shapes, and so do not justify reading weights. */
    if (holders < source_count &&
        (count > GRAFT_SMALL_TENSOR || graft_kind_of_type(shape->type) == GRAFT_FLOAT))
        return false;
    for (size_t i = 0; i < source_count; i++) {
        const graft_fact *read = graft_with_elements(e, sources[i]);
        if (sources[i]->type != shape->type || (!read && holders == 1 && source_count == 1))
            return false;
        sources[i] = read ? read : sources[i];
        literal += sources[i]->form == GRAFT_BYTES;
    }
    if (!graft_allocate_result(e, shape, literal < source_count, result))
        return false;
    for (size_t i = 0; result->symbolic && i < source_count; i++) {
        graft_list items = graft_elements(e, sources[i]);
        if (items.count < 0 || (sources[i] = with_form(e, sources[i], GRAFT_EXPRS, items.items))->rank < 0)
            return false;
    }
    return true;
}

const graft_fact *graft_end_result(graft_eval *e, const graft_result *result) {
    return result->symbolic ? graft_holding(e, result->shape, (const graft_expr *)(const void *)result->bytes)
                            : with_form(e, result->shape, GRAFT_BYTES, result->bytes);
}
