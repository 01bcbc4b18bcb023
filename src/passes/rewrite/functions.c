/* The functions of values that rules can call. docs/rewrite.md lists them. */
#include "analysis/ops/minifloat.h"
#include "analysis/ops/ops.h"
#include "passes/rewrite/steps.h"

static graft_list list_of(graft_eval *e, const graft_match *match, const graft_attr *value) {
    graft_list list;
    bool is_integer = graft_holds_sizes(value) || value->kind == GRAFT_ATTR_BOOL || !value->count;
    graft_expr *items = graft_new_list(e, is_integer ? (int64_t)value->count : -1, &list);
    for (int32_t i = 0; i < list.count; i++)
        items[i] = graft_size_at(match, value, (size_t)i);
    return list;
}

static graft_status give(graft_match *match, graft_list list, bool is_list, graft_attr *value) {
    graft_error *err = match->err;
    GRAFT_NEED(!match->rewriter->shapes->pool.out_of_memory);
    return list.count < 0 ? GRAFT_OK : graft_make_sizes(match, list, is_list, value);
}

static graft_status give_number(graft_match *match, int64_t number, graft_attr *value) {
    return give(match, (graft_list){1, &(graft_expr){graft_number(&match->rewriter->shapes->pool, number)}},
                false, value);
}

static double real_at(const graft_attr *value, size_t index) {
    index = value->is_list ? index : 0;
    return value->kind == GRAFT_ATTR_FLOAT ? value->as.floats[index] : (double)value->as.ints[index];
}

/* Item by item, where a single value stands for each. The variant is the operation. */
static graft_status arithmetic(graft_match *match, const graft_attr *arguments, int variant,
                               graft_attr *value) {
    graft_error *err = match->err;
    graft_eval e = graft_rule_eval(match);
    const graft_attr *a = &arguments[0], *b = &arguments[1];
    size_t count = a->is_list ? a->count : b->count;
    if (a->is_list && b->is_list && a->count != b->count)
        return GRAFT_OK;
    if (a->kind == GRAFT_ATTR_FLOAT || b->kind == GRAFT_ATTR_FLOAT) {
        float *reals;
        GRAFT_NEED(GRAFT_ALLOC(&match->scratch, reals, count));
        for (size_t i = 0; i < count; i++) {
            graft_scalar result;
            if (a->kind > GRAFT_ATTR_FLOAT || b->kind > GRAFT_ATTR_FLOAT || variant >= GRAFT_OP_EQUAL ||
                !graft_compute(&e, variant == GRAFT_OP_FLOOR_DIV ? GRAFT_OP_DIV : (graft_operation)variant,
                               GRAFT_TYPE_FLOAT64, (graft_scalar){.real = real_at(a, i)},
                               (graft_scalar){.real = real_at(b, i)}, &result))
                return GRAFT_OK;
            reals[i] = (float)result.real;
        }
        *value = (graft_attr){.kind = GRAFT_ATTR_FLOAT, a->is_list || b->is_list, count, .as.floats = reals};
        return GRAFT_OK;
    }
    graft_list left = list_of(&e, match, a), right = list_of(&e, match, b), result;
    graft_expr *items = graft_new_list(&e, (int64_t)count, &result);
    for (int32_t i = 0; i < result.count; i++)
        items[i] =
            graft_compute_expr(&e, (graft_operation)variant, GRAFT_TYPE_INT64,
                               graft_item(left, a->is_list ? i : 0), graft_item(right, b->is_list ? i : 0));
    return give(match, result, a->is_list || b->is_list, value);
}

static graft_status length(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    return arguments->is_list ? give_number(match, (int64_t)arguments->count, value) : GRAFT_OK;
}

/* The smallest or the largest item. The variant is the operation. */
static graft_status extreme(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    graft_eval e = graft_rule_eval(match);
    graft_list list = list_of(&e, match, arguments);
    graft_expr best = graft_number(e.pool, variant == GRAFT_OP_MIN ? INT64_MAX : INT64_MIN);
    for (int32_t i = 0; i < list.count; i++)
        best = i ? graft_compute_expr(&e, (graft_operation)variant, GRAFT_TYPE_INT64, best, list.items[i])
                 : list.items[0];
    return list.count < 0 ? GRAFT_OK : give(match, (graft_list){1, &best}, false, value);
}

/* False unless it is one integer, of a size that a list can have. */
static bool is_count(const graft_attr *value, int64_t *count) {
    return value->kind == GRAFT_ATTR_INT && !value->is_list &&
           (*count = *value->as.ints) >= -GRAFT_MAX_RULE_ITEMS && *count <= GRAFT_MAX_RULE_ITEMS;
}

static graft_status range(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list list;
    int64_t first, end;
    if (!is_count(&arguments[0], &first) || !is_count(&arguments[1], &end))
        return GRAFT_OK;
    graft_expr *items = graft_new_list(&e, GRAFT_MAX(end - first, 0), &list);
    for (int32_t i = 0; i < list.count; i++)
        items[i] = graft_number(e.pool, first + i);
    return give(match, list, true, value);
}

static graft_status repeat(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list list, item = list_of(&e, match, arguments);
    int64_t count;
    if (arguments->is_list || !is_count(&arguments[1], &count))
        return GRAFT_OK;
    graft_expr *items = graft_new_list(&e, count, &list);
    for (int32_t i = 0; i < list.count; i++)
        items[i] = graft_item(item, 0);
    return give(match, list, true, value);
}

/* Which item of a list an index names, from the end if it is negative; -1 if none. */
static int64_t place_of(const graft_attr *indices, size_t at, int32_t count) {
    int64_t index = indices->kind == GRAFT_ATTR_INT ? indices->as.ints[at] : INT64_MAX;
    return index < -(int64_t)count || index >= count ? -1 : index < 0 ? index + count : index;
}

static graft_status pick(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list all = list_of(&e, match, arguments), picked;
    graft_expr *items = graft_new_list(&e, (int64_t)arguments[1].count, &picked);
    for (int32_t i = 0; i < picked.count; i++) {
        int64_t place = place_of(&arguments[1], (size_t)i, all.count);
        items[i] = place < 0 ? GRAFT_UNKNOWN : all.items[place];
    }
    return give(match, picked, arguments[1].is_list, value);
}

static graft_status put(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list list = list_of(&e, match, arguments), given = list_of(&e, match, &arguments[2]);
    for (size_t i = 0; i < arguments[1].count; i++) {
        int64_t place = place_of(&arguments[1], i, list.count);
        if (place < 0)
            return GRAFT_OK;
        ((graft_expr *)list.items)[place] = graft_item(given, arguments[2].is_list ? (int64_t)i : 0);
    }
    return give(match, list, true, value);
}

/* The items that the second list lacks. */
static graft_status without(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list list = list_of(&e, match, arguments), others = list_of(&e, match, &arguments[1]);
    int32_t kept = 0;
    if (list.count < 0 || others.count < 0 || (int64_t)list.count * others.count > GRAFT_MAX_RULE_ITEMS)
        return GRAFT_OK;
    for (int32_t i = 0; i < list.count; i++) {
        bool is_listed = false;
        for (int32_t k = 0; k < others.count; k++)
            is_listed |= list.items[i] == others.items[k];
        ((graft_expr *)list.items)[kept] = list.items[i];
        kept += !is_listed;
    }
    return give(match, (graft_list){kept, list.items}, true, value);
}

static graft_status broadcast(graft_match *match, const graft_attr *arguments, int variant,
                              graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    const graft_fact *a = graft_tensor_of(&e, 0, list_of(&e, match, arguments)),
                     *b = graft_tensor_of(&e, 0, list_of(&e, match, &arguments[1]));
    return give(match, graft_dims_of(graft_op_broadcast(&e, a, b)), true, value);
}

/* Whether a transposition moves only axes of size 1, and so leaves the elements in their order. */
static graft_status keeps_order(graft_match *match, const graft_attr *arguments, int variant,
                                graft_attr *value) {
    (void)variant;
    graft_eval e = graft_rule_eval(match);
    graft_list dims = list_of(&e, match, arguments);
    int64_t last = -1;
    for (size_t i = 0; i < arguments[1].count; i++) {
        int64_t axis = place_of(&arguments[1], i, dims.count);
        if (axis < 0)
            return GRAFT_OK;
        if (dims.items[axis] != GRAFT_ONE && axis < last)
            return give_number(match, false, value);
        last = dims.items[axis] == GRAFT_ONE ? last : axis;
    }
    return give_number(match, true, value);
}

/* What stands in a target for a size that the input has on that axis already. */
enum { SPELL_OUT, ZERO_COPIES, ONE_BROADCASTS };

/* Numbers that turn the first shape into the second at every size, in a reshape or an expansion. */
static graft_status target(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    graft_eval e = graft_rule_eval(match);
    graft_list from = list_of(&e, match, arguments), to = list_of(&e, match, &arguments[1]);
    graft_expr *sizes = (graft_expr *)to.items;
    int32_t free_count = 0, may_be_empty = 0;
    for (int32_t axis = 0; axis < to.count; axis++) {
        bool is_there = graft_item(from, variant == ONE_BROADCASTS ? axis - to.count : axis) == sizes[axis];
        if (graft_is_number(e.pool, sizes[axis]) && (sizes[axis] != GRAFT_ZERO || variant != ZERO_COPIES)) {
            may_be_empty += sizes[axis] == GRAFT_ZERO;
        } else if (is_there && variant != SPELL_OUT) {
            may_be_empty += !graft_proves_at_least(e.pool, sizes[axis], 1);
            sizes[axis] = variant == ZERO_COPIES ? GRAFT_ZERO : GRAFT_ONE;
        } else {
            free_count++;
            sizes[axis] = graft_number(e.pool, -1);
        }
    }
    /* Beside an empty axis, -1 could be any size. */
    return free_count > (variant != ONE_BROADCASTS && !may_be_empty) ? GRAFT_OK
                                                                     : give(match, to, true, value);
}

/* The one element of a tensor that is an attribute, as a float, if that holds it exactly. */
static graft_status element(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    graft_error *err = match->err;
    const graft_tensor *tensor = arguments->as.tensors;
    graft_scalar number;
    if (arguments->kind != GRAFT_ATTR_TENSOR || arguments->is_list || !graft_kind_of_type(tensor->type) ||
        graft_shape_elements(tensor->shape) != 1 || tensor->data.size != graft_width_of(tensor->type) ||
        !graft_convert(tensor->type, GRAFT_TYPE_FLOAT64,
                       graft_load_scalar(tensor->type, tensor->data.data, 0), &number) ||
        (float)number.real != number.real)
        return GRAFT_OK;
    const float *real = graft_arena_copy(&match->scratch, &(float){(float)number.real}, 1, sizeof *real);
    GRAFT_NEED(real);
    *value = graft_attr_of(NULL, GRAFT_ATTR_FLOAT, real);
    return GRAFT_OK;
}

/* The bits of a number's size that a type holds exactly, and those of its exponent. */
static void precision_of(graft_type type, unsigned *digits, unsigned *exponent) {
    const graft_minifloat *narrow = graft_minifloat_of(type);
    graft_number_kind kind = graft_kind_of_type(type);
    *digits = kind == GRAFT_TRUTH          ? 1
              : kind != GRAFT_FLOAT        ? graft_type_bits(type) - (kind == GRAFT_SIGNED)
              : narrow                     ? narrow->mantissa_bits + 1u
              : type == GRAFT_TYPE_FLOAT32 ? 24
                                           : 53;
    *exponent = kind == GRAFT_FLOAT ? graft_type_bits(type) - *digits : 0;
}

/* Whether the first type holds every value of the second. */
static graft_status holds(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value) {
    (void)variant;
    if (arguments[0].kind != GRAFT_ATTR_TYPE || arguments[1].kind != GRAFT_ATTR_TYPE ||
        arguments[0].is_list || arguments[1].is_list)
        return GRAFT_OK;
    graft_type wide = *arguments[0].as.types, narrow = *arguments[1].as.types;
    graft_number_kind wide_kind = graft_kind_of_type(wide), narrow_kind = graft_kind_of_type(narrow);
    unsigned wide_digits, wide_exponent, narrow_digits, narrow_exponent;
    precision_of(wide, &wide_digits, &wide_exponent);
    precision_of(narrow, &narrow_digits, &narrow_exponent);
    bool has_signs = narrow_kind != GRAFT_SIGNED || wide_kind == GRAFT_SIGNED || wide_kind == GRAFT_FLOAT;
    return give_number(match,
                       wide == narrow || (wide_kind && narrow_kind && has_signs &&
                                          wide_digits >= narrow_digits && wide_exponent >= narrow_exponent &&
                                          (wide_kind != GRAFT_FLOAT || graft_type_bits(wide) > 8)),
                       value);
}

static const graft_rule_function functions[] = {
    {"add", 2, arithmetic, GRAFT_OP_ADD},
    {"sub", 2, arithmetic, GRAFT_OP_SUB},
    {"mul", 2, arithmetic, GRAFT_OP_MUL},
    {"div", 2, arithmetic, GRAFT_OP_FLOOR_DIV},
    {"mod", 2, arithmetic, GRAFT_OP_MOD},
    {"min", 2, arithmetic, GRAFT_OP_MIN},
    {"max", 2, arithmetic, GRAFT_OP_MAX},
    {"equal", 2, arithmetic, GRAFT_OP_EQUAL},
    {"len", 1, length},
    {"smallest", 1, extreme, GRAFT_OP_MIN},
    {"largest", 1, extreme, GRAFT_OP_MAX},
    {"range", 2, range},
    {"repeat", 2, repeat},
    {"pick", 2, pick},
    {"put", 3, put},
    {"without", 2, without},
    {"broadcast", 2, broadcast},
    {"keeps_order", 2, keeps_order},
    {"reshaping", 2, target, SPELL_OUT},
    {"reshaping_with_copies", 2, target, ZERO_COPIES},
    {"expanding", 2, target, ONE_BROADCASTS},
    {"element", 1, element},
    {"holds", 2, holds},
};

const graft_rule_function *graft_find_rule_function(graft_string name) {
    for (size_t i = 0; name.size && i < GRAFT_COUNT(functions); i++)
        if (*name.data == *functions[i].name && graft_string_is(name, functions[i].name))
            return &functions[i];
    return NULL;
}
