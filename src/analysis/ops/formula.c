/* Shape functions as text, for the many ops whose sizes are plain arithmetic on those of their inputs:
 *
 *     [in0[0], in0[1] * scale, values1[:], new]; in2
 *
 * docs/shapes.md gives the language. */
#include "analysis/ops/ops.h"

static bool is_numbered(graft_string name, const char *stem, int64_t *number) {
    return graft_starts_with(name, graft_str(stem)) &&
           graft_parse_int(graft_string_from(name, strlen(stem)), number);
}

static const graft_fact *read_tensor(graft_expr_reader *reader);

/* The sizes of an input, its elements, or an attribute's. */
static graft_list list_named(graft_eval *e, graft_string name) {
    int64_t slot;
    if (is_numbered(name, "in", &slot))
        return graft_is_given(graft_in(e, slot)) ? graft_dims_of(graft_in(e, slot))
                                                 : (graft_list){GRAFT_LIST_ABSENT};
    if (is_numbered(name, "values", &slot))
        return graft_elements(e, graft_in(e, slot));
    if (graft_string_keep(e->scratch, &name))
        return graft_attr_ints(e, name.data);
    e->pool->out_of_memory = true;
    return (graft_list){GRAFT_LIST_UNKNOWN};
}

/* `name` or `name[start:end]`. False, with nothing read, if something else comes. */
static bool read_list(graft_expr_reader *reader, bool needs_colon, graft_list *list) {
    graft_expr_reader start = *reader;
    graft_string name = graft_read_name(reader);
    int64_t from = 0, to = INT32_MAX;
    bool is_known = true, is_cut = name.size && graft_accept(reader, "[");
    if (is_cut && !graft_accept(reader, ":")) {
        is_known = graft_as_number(reader->pool, graft_read_expr(reader), &from);
        name.size = graft_accept(reader, ":") ? name.size : 0;
    }
    if (!name.size || (needs_colon && !is_cut)) {
        *reader = start;
        return false;
    }
    if (is_cut && !graft_accept(reader, "]")) {
        is_known &= graft_as_number(reader->pool, graft_read_expr(reader), &to);
        graft_expect(reader, "]");
    }
    *list = list_named(reader->user, name);
    *list = !is_known ? (graft_list){GRAFT_LIST_UNKNOWN} : is_cut ? graft_sublist(*list, from, to) : *list;
    return true;
}

static graft_expr next_argument(graft_expr_reader *reader) {
    graft_expect(reader, ",");
    return graft_read_expr(reader);
}

static graft_expr read_call(graft_expr_reader *reader, graft_string function) {
    graft_eval *e = reader->user;
    graft_exprs *pool = e->pool;
    graft_list list;
    if (graft_string_is(function, "new"))
        return graft_new_size(e, graft_read_expr(reader));
    if (graft_string_is(function, "if") || graft_string_is(function, "equal")) {
        graft_expr first = graft_read_expr(reader), second = next_argument(reader);
        return function.data[0] == 'e'
                   ? graft_equal(pool, first, second)
                   : graft_choose(pool, graft_less(pool, GRAFT_ZERO, first), second, next_argument(reader));
    }
    reader->failed |= !read_list(reader, false, &list);
    if (reader->failed)
        return GRAFT_UNKNOWN;
    if (graft_string_is(function, "given"))
        return list.count == GRAFT_LIST_ABSENT ? GRAFT_ZERO : GRAFT_ONE;
    if (graft_string_is(function, "default")) {
        graft_expr fallback = next_argument(reader);
        return list.count == GRAFT_LIST_ABSENT ? fallback : graft_item(list, 0);
    }
    if (graft_string_is(function, "product"))
        return graft_product(pool, list);
    reader->failed |= !graft_string_is(function, "len");
    return list.count < 0 ? GRAFT_UNKNOWN : graft_number(pool, list.count);
}

static graft_expr resolve(graft_expr_reader *reader, graft_string name) {
    graft_expr value;
    int64_t index = 0;
    if (graft_accept(reader, "(")) {
        value = read_call(reader, name);
        graft_expect(reader, ")");
        return value;
    }
    if (graft_string_is(name, "new"))
        return GRAFT_UNKNOWN;
    if (graft_accept(reader, "[")) {
        index = graft_as_number(reader->pool, graft_read_expr(reader), &index) ? index : INT32_MAX;
        graft_expect(reader, "]");
    }
    return graft_item(list_named(reader->user, name), index);
}

static const graft_fact *read_sizes(graft_expr_reader *reader) {
    graft_eval *e = reader->user;
    graft_list dims = {0}, more;
    for (bool is_first = true; !reader->failed && !graft_accept(reader, "]"); is_first = false) {
        if (!is_first)
            graft_expect(reader, ",");
        if (!read_list(reader, true, &more))
            more = graft_list_of(e, graft_read_expr(reader));
        dims = graft_append(e, dims, more);
    }
    return graft_tensor_of(e, GRAFT_TYPE_UNKNOWN, dims);
}

static const graft_fact *read_combination(graft_expr_reader *reader, graft_string function) {
    graft_eval *e = reader->user;
    if (graft_string_is(function, "if")) {
        graft_expr holds = graft_less(e->pool, GRAFT_ZERO, graft_read_expr(reader));
        const graft_fact *choices[2];
        for (size_t i = 0; i < 2; i++) {
            graft_expect(reader, ",");
            choices[i] = read_tensor(reader);
        }
        return graft_is_number(e->pool, holds) ? choices[holds == GRAFT_ZERO]
                                               : graft_join(e, choices[0], choices[1]);
    }
    bool multiplies = graft_string_is(function, "matmul"),
         broadcasts = graft_string_is(function, "broadcast");
    reader->failed |= !multiplies && !broadcasts && !graft_string_is(function, "same");
    const graft_fact *result = read_tensor(reader);
    while (graft_accept(reader, ","))
        result = (multiplies   ? graft_op_matmul
                  : broadcasts ? graft_op_broadcast
                               : graft_same_shape)(e, result, read_tensor(reader));
    return result;
}

static const graft_fact *read_tensor(graft_expr_reader *reader) {
    graft_eval *e = reader->user;
    const graft_fact *result = &graft_unknown_fact;
    graft_string name;
    int64_t slot;
    reader->failed |= ++reader->depth > GRAFT_MAX_EXPR_DEPTH;
    if (graft_accept(reader, "[")) {
        result = read_sizes(reader);
    } else if (is_numbered(name = graft_read_name(reader), "in", &slot)) {
        result = graft_shaped_like(e, graft_in(e, slot), GRAFT_TYPE_UNKNOWN);
    } else if (name.size && graft_accept(reader, "(")) {
        result = read_combination(reader, name);
        graft_expect(reader, ")");
    } else {
        reader->failed |= name.size != 0;
        graft_expect(reader, "?");
    }
    reader->depth--;
    return result;
}

const graft_fact *graft_op_formula(graft_eval *e, graft_string formula) {
    graft_expr_reader reader = {e->pool, formula, resolve, e};
    const graft_fact *first = read_tensor(&reader), *last = first;
    for (uint32_t index = 1;
         !reader.failed && (index < e->output_count || graft_string_trim(reader.rest).size); index++) {
        if (graft_string_trim(reader.rest).size) {
            graft_expect(&reader, ";");
            last = read_tensor(&reader);
        }
        graft_set_out(e, index, last);
    }
    return reader.failed ? NULL : first;
}

const graft_fact *graft_rule_formula(graft_eval *e) {
    return graft_op_formula(e, graft_str(e->rule->text));
}
