/* Reading a weight's sources as dense bytes. */
#include "analysis/constants.h"
#include "analysis/ops/recipe.h"
#include "analysis/weights/sources.h"
#include "base/arguments.h"
#include "graph/types.h"

/* A few bytes of a file can imply any number of elements. No message could hold more than this. */
#define MOST_IMPLIED_BYTES ((uint64_t)1 << 31)

static graft_status dense_size(const graft_tensor *tensor, uint64_t *size, graft_error *err) {
    if (!graft_type_bits(tensor->type))
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "its type is %s, which has no dense form",
                          graft_type_name(tensor->type));
    if ((*size = graft_dense_bytes(tensor)) == UINT64_MAX)
        return graft_fail(err, GRAFT_ERR_INVALID, "its shape is unknown or too large");
    return GRAFT_OK;
}

static graft_status make_dense(const graft_graph *graph, uint32_t node, graft_tensor *tensor, uint64_t size,
                               graft_arena *storage, graft_error *err) {
    const graft_recipe *recipe = tensor->length == size ? graft_recipe_of_tensor(graph, tensor) : NULL;
    char *bytes;
    if (recipe) {
        GRAFT_NEED(size <= SIZE_MAX / 2 && GRAFT_ALLOC(storage, bytes, (size_t)size));
        tensor->data = (graft_string){bytes, (size_t)size};
        return recipe->read(graph, recipe, bytes, err);
    }
    if (graph->codec && graph->codec->settle_data)
        GRAFT_TRY(graph->codec->settle_data(graph, node, storage, tensor, err));
    if (tensor->location.size)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "its data is in \"%.*s\", which only its host can read",
                          GRAFT_FMT(tensor->location));
    if (tensor->data.size >= size)
        return GRAFT_OK;
    size_t width = GRAFT_MAX(graft_width_of(tensor->type), (size_t)1);
    if (graft_type_bits(tensor->type) % 8 && tensor->data.size)
        return graft_fail(err, GRAFT_ERR_INVALID, "it stores too few of its packed elements");
    if (size > MOST_IMPLIED_BYTES)
        return graft_fail(err, GRAFT_ERR_LIMIT, "it repeats one element to more than 2 GiB");
    GRAFT_NEED(GRAFT_ZEROED(storage, bytes, (size_t)size));
    graft_repeat_last(tensor->data, width, bytes, (size_t)size / width);
    tensor->data.data = bytes;
    return GRAFT_OK;
}

static graft_status read_source(graft_weight_cache *cache, graft_port source, bool with_data,
                                graft_arena *storage, graft_weight *weight, graft_error *err) {
    const graft_graph *graph = cache->graph;
    graft_tensor tensor = {.shape.rank = -1};
    bool is_variable = !(graft_node_traits(graph, source.node) & GRAFT_TRAIT_CONSTANT);
    uint64_t size = 0;
    if (!is_variable)
        GRAFT_TRY(graft_port_constant(graph, source, storage, &tensor, err));
    else if (graph->codec && graph->codec->saved_value)
        GRAFT_TRY(graph->codec->saved_value(graph, source,
                                            (graft_codec_memo){&cache->arena, &cache->variables}, with_data,
                                            storage, &tensor, err));
    else
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "it is a variable, and the model has no checkpoint");
    GRAFT_TRY(dense_size(&tensor, &size, err));
    if (with_data)
        GRAFT_TRY(make_dense(graph, source.node.raw, &tensor, size, storage, err));
    graft_string data = {with_data && size ? tensor.data.data : "", with_data ? (size_t)size : 0};
    *weight = (graft_weight){tensor.type, tensor.shape, data, source, is_variable};
    return GRAFT_OK;
}

static bool are_equal(const graft_weight *a, const graft_weight *b) {
    bool equal = a->type == b->type && a->is_variable == b->is_variable && a->shape.rank == b->shape.rank;
    for (int64_t axis = 0; equal && axis < a->shape.rank; axis++)
        equal = a->shape.dims[axis] == b->shape.dims[axis];
    return equal && graft_string_equal(a->data, b->data);
}

static graft_status find_weight(graft_weight_options options, graft_port port, graft_arena *scratch,
                                graft_arena *storage, graft_weight *weight, graft_error *err) {
    const graft_graph *graph = options.cache->graph;
    graft_port_vec sources = {0};
    graft_status status = GRAFT_OK;
    bool is_found = false;
    GRAFT_TRY(graft_find_sources(options.cache, port, scratch, &sources, err));
    for (uint32_t i = 0; i < sources.count; i++) {
        graft_weight next;
        graft_port source = sources.items[i];
        status = read_source(options.cache, source, !options.without_data || sources.count > 1,
                             is_found ? scratch : storage, &next, err);
        /* A function that nothing calls, and that the file binds to no variable, never runs. */
        if (status == GRAFT_ERR_NOT_FOUND && graft_is_rim(graft_node_at(graph, source.node.raw)))
            continue;
        GRAFT_TRY(status);
        if (!is_found)
            *weight = next;
        else if (!are_equal(weight, &next))
            return graft_fail(err, GRAFT_ERR_NOT_FOUND,
                              "it has no one value: it may be \"%.*s\" or \"%.*s\", which differ",
                              GRAFT_FMT(graft_node_label(graph, weight->source.node)),
                              GRAFT_FMT(graft_node_label(graph, source.node)));
        is_found = true;
    }
    if (is_found && options.without_data)
        weight->data.size = 0;
    return is_found ? GRAFT_OK : status;
}

graft_status graft_port_weight(const graft_graph *graph, graft_port port, const graft_weight_options *options,
                               graft_arena *storage, graft_weight *out_weight, graft_error *err) {
    graft_weight_options known;
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_weight);
    GRAFT_TRY(graft_read_options(&known, sizeof known, options, err));
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    if (port.index >= graft_node_output_count(graph, port.node))
        return GRAFT_FAIL_AT(graph, port.node.raw, GRAFT_ERR_ARGUMENT, "it has no output %u", port.index);
    if (known.cache && known.cache->graph != graph)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the cache was made for another graph");
    graft_weight_cache *borrowed = known.cache ? NULL : graft_borrow_cache(graph), *temporary = NULL;
    if (!known.cache && !borrowed)
        GRAFT_TRY(graft_weight_cache_create(graph, &temporary, err));
    if (!known.cache)
        known.cache = borrowed ? borrowed : temporary;
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = find_weight(known, port, &scratch, storage, out_weight, err);
    graft_return_cache(borrowed);
    graft_weight_cache_destroy(temporary);
    if (err && status != GRAFT_OK && status != GRAFT_ERR_NO_MEMORY) {
        graft_string label = graft_port_label(graph, port, &scratch);
        graft_error_prepend(err, "tensor \"%.*s\"", GRAFT_FMT(label));
        graft_blame_region(graph, graft_node_at(graph, port.node.raw)->region, status, err);
    }
    graft_arena_release(&scratch);
    return status;
}
