#include "analysis/values.h"

#include "analysis/constants.h"

graft_status graft_values_of(const graft_graph *graph, uint32_t node, graft_arena *storage,
                             graft_values *values, graft_error *err) {
    GRAFT_TRY(graft_node_attrs(graph, graft_node_id_of(node), storage, &values->attrs, &values->count, err));
    if (graph->codec || !graph->dialect.constant ||
        !(graft_node_at(graph, node)->traits & GRAFT_TRAIT_CONSTANT))
        return GRAFT_OK;
    graft_attr *attrs;
    graft_tensor *tensor;
    GRAFT_NEED(GRAFT_ALLOC(storage, attrs, values->count + 1) && GRAFT_ZEROED(storage, tensor, 1));
    attrs[0] = graft_attr_of("", GRAFT_ATTR_TENSOR, tensor);
    for (size_t i = 0; i < values->count; i++)
        attrs[i + 1] = values->attrs[i];
    *values = (graft_values){attrs, values->count + 1};
    return graph->dialect.constant(graph->dialect_state, graph, graft_node_id_of(node), storage, tensor, err);
}

bool graft_values_equal(graft_values a, graft_values b) {
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = graft_string_equal(a.attrs[i].name, b.attrs[i].name) &&
                graft_attr_equal(&a.attrs[i], &b.attrs[i]);
    return equal;
}

static uint32_t hash_items(const void *items, size_t count, size_t item_size, uint32_t seed) {
    return count ? graft_hash((graft_string){items, count * item_size}, seed) : seed;
}

static uint32_t hash_strings(const graft_string *strings, size_t count, uint32_t seed) {
    for (size_t i = 0; i < count; i++)
        seed = hash_items(strings[i].data, strings[i].size, 1, seed + 1);
    return seed;
}

static uint32_t hash_shape(graft_shape shape, uint32_t seed) {
    return hash_items(shape.dims, (size_t)GRAFT_MAX(shape.rank, 0), sizeof *shape.dims, seed + 1);
}

static uint32_t hash_data(graft_string data, graft_hash_depth depth, uint32_t seed) {
    enum { SAMPLES = 16, SAMPLE_BYTES = 1024, MOST_READ_WHOLE = 4 * SAMPLES * SAMPLE_BYTES };
    if (depth == GRAFT_HASH_WHOLE || data.size <= MOST_READ_WHOLE)
        return hash_strings(&data, 1, seed);
    for (size_t i = 0, step = (data.size - SAMPLE_BYTES) / (SAMPLES - 1); i < SAMPLES; i++)
        seed = hash_strings(&(graft_string){data.data + i * step, SAMPLE_BYTES}, 1, seed);
    return seed;
}

static uint32_t hash_tensor(const graft_tensor *tensor, graft_hash_depth depth, uint32_t seed) {
    seed = hash_shape(tensor->shape, seed + tensor->type + graft_hash_number(tensor->offset));
    seed = hash_strings(&tensor->location, 1, hash_data(tensor->data, depth, seed));
    return hash_strings(tensor->strings, tensor->string_count, seed);
}

static uint32_t hash_attr(const graft_attr *attr, graft_hash_depth depth, uint32_t seed) {
    switch (attr->kind) {
    case GRAFT_ATTR_OPAQUE: return hash_strings(&attr->encoded, 1, seed);
    case GRAFT_ATTR_STRING:
    case GRAFT_ATTR_FUNCTION:
    case GRAFT_ATTR_REFERENCE: return hash_strings(attr->as.strings, attr->count, seed);
    case GRAFT_ATTR_SHAPE:
    case GRAFT_ATTR_TENSOR:
        for (size_t i = 0; i < attr->count; i++)
            seed = attr->kind == GRAFT_ATTR_SHAPE ? hash_shape(attr->as.shapes[i], seed)
                                                  : hash_tensor(&attr->as.tensors[i], depth, seed);
        return seed;
    default: return hash_items(attr->as.items, attr->count, graft_attr_item_size(attr->kind), seed);
    }
}

graft_status graft_hash_values(const graft_graph *graph, uint32_t node, graft_hash_depth depth,
                               graft_arena *scratch, uint32_t *hash, graft_error *err) {
    graft_tensor tensor = {0};
    graft_values values;
    /* Constants are the most common case by far, and their data mostly tells them apart. */
    if (depth == GRAFT_HASH_SAMPLES && graft_node_at(graph, node)->traits & GRAFT_TRAIT_CONSTANT &&
        graph->dialect.constant) {
        bool is_known;
        GRAFT_TRY(graft_try_constant(graph, node, scratch, &tensor, &is_known, err));
        if (is_known) {
            *hash = hash_tensor(&tensor, depth, *hash);
            return GRAFT_OK;
        }
    }
    GRAFT_TRY(graft_values_of(graph, node, scratch, &values, err));
    for (size_t i = 0; i < values.count; i++)
        *hash = hash_attr(&values.attrs[i], depth, *hash + 1);
    return GRAFT_OK;
}
