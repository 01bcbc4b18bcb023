/* What rules can ask of the elements of constants. */
#include "analysis/constants.h"
#include "passes/rewrite/steps.h"

#include <float.h>

enum { MOST_ELEMENTS = 4096 };

/* Its type is unknown and its rank -1 unless the port gives a constant that the dialect can read. */
static graft_status read_constant(graft_match *match, graft_port port, graft_tensor *tensor) {
    const graft_graph *graph = match->graph;
    uint32_t node = graft_constant_behind(match->graph, port);
    graft_status status = node && graph->dialect.constant
                              ? graph->dialect.constant(graph->dialect_state, graph, graft_node_id_of(node),
                                                        &match->scratch, tensor, match->err)
                              : GRAFT_ERR_UNSUPPORTED;
    if (status != GRAFT_ERR_UNSUPPORTED)
        return status;
    *tensor = (graft_tensor){.shape = {-1}};
    return GRAFT_OK;
}

/* False if the element is not a number that an attribute can hold exactly. */
static bool read_element(const graft_tensor *tensor, size_t index, int64_t *integer, float *real) {
    graft_number_kind kind = graft_kind_of_type(tensor->type);
    size_t stored = kind ? tensor->data.size / graft_width_of(tensor->type) : 0;
    graft_scalar element =
        stored ? graft_load_scalar(tensor->type, tensor->data.data, GRAFT_MIN(index, stored - 1))
               : (graft_scalar){0};
    if (kind != GRAFT_FLOAT) {
        *integer = element.integer;
        return graft_is_integer_type(tensor->type);
    }
    *real = (float)element.real;
    return tensor->type != GRAFT_TYPE_FLOAT64 || *real == element.real;
}

static bool is_splat(const graft_tensor *tensor) {
    size_t width = graft_width_of(tensor->type), size = tensor->data.size;
    return size <= width || !memcmp(tensor->data.data, tensor->data.data + width, size - width);
}

graft_status graft_evaluate_values(graft_match *match, graft_port port, graft_term_kind kind,
                                   graft_attr *value) {
    graft_error *err = match->err;
    graft_tensor tensor;
    GRAFT_TRY(read_constant(match, port, &tensor));
    int64_t count = graft_shape_elements(tensor.shape), *integers;
    float *reals;
    if (kind == GRAFT_TERM_SPLAT && count > 0 && is_splat(&tensor))
        count = 1;
    if (count < 0 || count > MOST_ELEMENTS || (kind != GRAFT_TERM_VALUES && count != 1) ||
        !graft_width_of(tensor.type))
        return GRAFT_OK;
    if (tensor.location.size) {
        const graft_fact *fact;
        GRAFT_TRY(graft_rewriter_fact(match->rewriter, port, &fact, err));
        graft_eval e = graft_rule_eval(match);
        fact = graft_with_elements(&e, fact);
        GRAFT_NEED(!e.pool->out_of_memory);
        if (!fact || fact->form != GRAFT_BYTES)
            return GRAFT_OK;
        tensor.data =
            (graft_string){fact->bytes, (size_t)graft_count_of(e.pool, fact) * graft_width_of(fact->type)};
        if (kind == GRAFT_TERM_SPLAT && !is_splat(&tensor))
            return GRAFT_OK;
    }
    GRAFT_NEED(GRAFT_ALLOC(&match->scratch, integers, (size_t)count) &&
               GRAFT_ALLOC(&match->scratch, reals, (size_t)count));
    for (size_t i = 0; i < (size_t)count; i++)
        if (!read_element(&tensor, i, &integers[i], &reals[i]))
            return GRAFT_OK;
    *value = graft_is_integer_type(tensor.type)
                 ? graft_attr_list_of(NULL, GRAFT_ATTR_INT, integers, (size_t)count)
                 : graft_attr_list_of(NULL, GRAFT_ATTR_FLOAT, reals, (size_t)count);
    value->is_list = kind == GRAFT_TERM_VALUES;
    return GRAFT_OK;
}

graft_status graft_has_known_elements(graft_match *match, graft_port port, bool *known) {
    const graft_fact *fact;
    GRAFT_TRY(graft_rewriter_fact(match->rewriter, port, &fact, match->err));
    *known = fact->form == GRAFT_BYTES || fact->form == GRAFT_STORED;
    return GRAFT_OK;
}

graft_status graft_evaluate_limits(graft_match *match, graft_port port, graft_attr *value) {
    graft_error *err = match->err;
    const graft_fact *fact;
    GRAFT_TRY(graft_rewriter_fact(match->rewriter, port, &fact, err));
    graft_eval e = graft_rule_eval(match);
    graft_number_kind kind = graft_kind_of_type(fact->type);
    e.max_elements = INT32_MAX;
    fact = kind ? graft_with_elements(&e, fact) : NULL;
    float *limits;
    GRAFT_NEED(!e.pool->out_of_memory && GRAFT_ALLOC(&match->scratch, limits, 2));
    size_t count = fact && fact->form == GRAFT_BYTES ? (size_t)graft_count_of(e.pool, fact) : 0;
    for (size_t i = 0; i < count; i++) {
        graft_scalar element = graft_load_scalar(fact->type, fact->bytes, i);
        double number = kind == GRAFT_FLOAT      ? element.real
                        : kind == GRAFT_UNSIGNED ? (double)(uint64_t)element.integer
                                                 : (double)element.integer;
        if (!(number >= -FLT_MAX && number <= FLT_MAX))
            return GRAFT_OK;
        limits[0] = i ? GRAFT_MIN(limits[0], (float)number) : (float)number;
        limits[1] = i ? GRAFT_MAX(limits[1], (float)number) : (float)number;
    }
    if (count)
        *value = graft_attr_list_of(NULL, GRAFT_ATTR_FLOAT, limits, 2);
    return GRAFT_OK;
}
