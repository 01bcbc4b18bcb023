/* A node's attributes: those stored in the file, decoded on demand, under those that edits have set. */
#include "base/arguments.h"
#include "graft/simplify.h"
#include "graph/edit.h"

#include <stdlib.h>

const graft_attr *graft_edited_attr(const graft_graph *graph, const graft_node *node, graft_string name) {
    const graft_node_extra *extra = graft_extra_of(graph, node);
    for (uint32_t i = 0; i < extra->attr_count; i++)
        if (graft_string_equal(extra->attrs[i].name, name))
            return &extra->attrs[i];
    return NULL;
}

graft_status graft_own_attr(const graft_graph *graph, const graft_node *node, graft_string name,
                            graft_arena *storage, graft_attr *attr, graft_error *err) {
    const graft_attr *edited = graft_edited_attr(graph, node, name);
    *attr = edited ? *edited : (graft_attr){.name = name};
    if (edited || !node->source_size)
        return GRAFT_OK;
    return graph->codec->stored_attr(graph->dialect_state, graft_source_of(node), name, storage, attr, err);
}

/* A function may import another version of an op set than the model, so there the node decides. */
static graft_status default_of(const graft_graph *graph, graft_node_id node, graft_string name,
                               graft_arena *storage, graft_attr *attr, graft_error *err) {
    const graft_node *record = graft_node_at(graph, node.raw);
    const graft_attr *defaults = NULL;
    size_t count = 0;
    if (!graph->dialect.default_attrs ||
        (graph->dialect.default_attr && (record->region == GRAFT_MAIN || !graph->dialect.op_version)))
        return graft_default_attr(graph, graft_op_of(graph, record), name, storage, attr, err);
    GRAFT_TRY(GRAFT_CALL_BACK(err, graph->dialect.default_attrs(graph->dialect_state, graph, node, NULL,
                                                                storage, &defaults, &count, err)));
    for (size_t i = 0; i < count; i++)
        if (graft_string_equal(defaults[i].name, name))
            *attr = defaults[i];
    return GRAFT_OK;
}

graft_status graft_node_attr(const graft_graph *graph, graft_node_id node, graft_string name,
                             graft_arena *storage, graft_attr *out_attr, graft_error *err) {
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_attr);
    GRAFT_TRY(graft_check_node(graph, node, err));
    const graft_node *record = graft_node_at(graph, node.raw);
    graft_status status = graft_own_attr(graph, record, name, storage, out_attr, err);
    if (status == GRAFT_OK && !graft_attr_is_set(out_attr))
        status = default_of(graph, node, name, storage, out_attr, err);
    if (status == GRAFT_OK && !graft_attr_is_set(out_attr))
        status = graft_fail(err, GRAFT_ERR_NOT_FOUND, "there is no attribute \"%.*s\"", GRAFT_FMT(name));
    return graft_blame_node(graph, node.raw, status, err);
}

/* An attribute that is not decoded yet. */
typedef struct listed_attr {
    graft_string name, stored;
    uint32_t rank; /* Of those with one name, the highest counts. Edited ones come after those in the file. */
} listed_attr;

typedef struct attr_list {
    graft_arena *storage;
    GRAFT_VEC(listed_attr) attrs;
} attr_list;

static bool list_attr(void *user, graft_string name, graft_string stored) {
    attr_list *list = user;
    listed_attr attr = {name, stored, list->attrs.count};
    return GRAFT_PUSH(list->storage, &list->attrs, attr);
}

static int compare_listed(const void *a, const void *b) {
    const listed_attr *first = a, *second = b;
    int order = graft_string_compare(first->name, second->name);
    return order ? order : (first->rank > second->rank) - (first->rank < second->rank);
}

static int compare_names(const void *a, const void *b) {
    return graft_string_compare(((const graft_attr *)a)->name, ((const graft_attr *)b)->name);
}

graft_status graft_node_attrs(const graft_graph *graph, graft_node_id node, graft_arena *storage,
                              const graft_attr **out_attrs, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_attrs);
    GRAFT_REQUIRE(out_count);
    GRAFT_TRY(graft_check_node(graph, node, err));
    const graft_node *record = graft_node_at(graph, node.raw);
    const graft_node_extra *extra = graft_extra_of(graph, record);
    attr_list list = {storage};
    GRAFT_NEED(!record->source_size || graph->codec->list_attrs(graft_source_of(record), list_attr, &list));
    uint32_t stored_count = list.attrs.count;
    for (uint32_t i = 0; i < extra->attr_count; i++)
        GRAFT_NEED(list_attr(&list, extra->attrs[i].name, (graft_string){0}));
    graft_attr *attrs;
    GRAFT_NEED(GRAFT_ALLOC(storage, attrs, list.attrs.count));
    if (list.attrs.count > 1)
        qsort(list.attrs.items, list.attrs.count, sizeof(listed_attr), compare_listed);
    size_t count = 0;
    for (uint32_t i = 0; i < list.attrs.count; i++) {
        const listed_attr *listed = &list.attrs.items[i];
        if (i + 1 < list.attrs.count && graft_string_equal(listed->name, listed[1].name))
            continue;
        graft_status status = GRAFT_OK;
        attrs[count] = (graft_attr){.name = listed->name};
        if (listed->rank >= stored_count)
            attrs[count] = extra->attrs[listed->rank - stored_count];
        else if (listed->stored.data)
            status = graph->codec->decode_attr(listed->stored, storage, &attrs[count], err);
        else
            status = graft_own_attr(graph, record, listed->name, storage, &attrs[count], err);
        GRAFT_TRY(graft_blame_node(graph, node.raw, status, err));
        count += graft_attr_is_set(&attrs[count]);
    }
    *out_attrs = attrs;
    *out_count = count;
    return GRAFT_OK;
}

graft_status graft_node_full_attrs(const graft_graph *graph, graft_node_id node, struct graft_shapes *shapes,
                                   graft_arena *storage, const graft_attr **out_attrs, size_t *out_count,
                                   graft_error *err) {
    GRAFT_TRY(graft_node_attrs(graph, node, storage, out_attrs, out_count, err));
    const graft_attr *own = *out_attrs, *defaults = NULL;
    size_t own_count = *out_count, count = 0;
    if (graph->dialect.default_attrs && !graft_is_rim(graft_node_at(graph, node.raw)))
        GRAFT_TRY(graft_blame_node(
            graph, node.raw,
            GRAFT_CALL_BACK(err, graph->dialect.default_attrs(graph->dialect_state, graph, node, shapes,
                                                              storage, &defaults, &count, err)),
            err));
    graft_attr *all;
    GRAFT_NEED(*out_attrs = GRAFT_ALLOC(storage, all, own_count + count));
    for (size_t i = 0; i < own_count; i++)
        all[i] = own[i];
    for (size_t i = 0; i < count; i++)
        if (!own_count || !bsearch(&defaults[i], own, own_count, sizeof *own, compare_names))
            all[(*out_count)++] = defaults[i];
    qsort(all, *out_count, sizeof *all, compare_names);
    return GRAFT_OK;
}

static bool is_whole_shape(graft_shape shape) {
    return shape.rank <= 0 || shape.dims;
}

static bool is_whole_item(const graft_attr *attr, size_t index) {
    if (attr->kind == GRAFT_ATTR_SHAPE)
        return is_whole_shape(attr->as.shapes[index]);
    if (attr->kind == GRAFT_ATTR_TYPE)
        return graft_check_type(attr->as.types[index], NULL) == GRAFT_OK;
    if (attr->kind != GRAFT_ATTR_TENSOR)
        return true;
    const graft_tensor *tensor = &attr->as.tensors[index];
    return graft_check_type(tensor->type, NULL) == GRAFT_OK && is_whole_shape(tensor->shape) &&
           (tensor->strings || !tensor->string_count);
}

graft_status graft_check_attr(const graft_attr *attr, graft_error *err) {
    GRAFT_REQUIRE(attr);
    bool has_items = graft_attr_item_size(attr->kind) != 0;
    bool valid = has_items ? (attr->is_list || attr->count == 1) && (attr->as.items || !attr->count)
                           : attr->kind == GRAFT_ATTR_OPAQUE ||
                                 (attr->kind == GRAFT_ATTR_NONE && attr->is_list && !attr->count);
    for (size_t i = 0; valid && i < attr->count; i++)
        valid = is_whole_item(attr, i);
    if (!attr->name.size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "an attribute needs a name");
    return valid ? GRAFT_OK
                 : graft_fail(err, GRAFT_ERR_ARGUMENT, "attribute \"%.*s\" has no value that fits its kind",
                              GRAFT_FMT(attr->name));
}

/* Spans of the model file are kept as they are, so weights are never copied. */
static bool keep_string(graft_graph *graph, graft_string *string) {
    return !string->size || graft_lies_in_file(graph, string->data) ||
           graft_string_keep(&graph->arena, string);
}

static bool keep_strings(graft_graph *graph, graft_string *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!keep_string(graph, &strings[i]))
            return false;
    return true;
}

static bool keep_shape(graft_graph *graph, graft_shape *shape) {
    return shape->rank <= 0 || (shape->dims = graft_arena_copy(&graph->arena, shape->dims,
                                                               (size_t)shape->rank, sizeof *shape->dims));
}

static bool keep_tensor(graft_graph *graph, graft_tensor *tensor) {
    graft_string *strings =
        graft_arena_copy(&graph->arena, tensor->strings, tensor->string_count, sizeof *strings);
    tensor->strings = strings;
    /* A computed tensor needs a data file only if the model has one already. */
    graph->has_set_locations |= tensor->location.size && !graft_string_is(tensor->location, GRAFT_COMPUTED);
    return strings && keep_strings(graph, strings, tensor->string_count) &&
           keep_shape(graph, &tensor->shape) && keep_string(graph, &tensor->data) &&
           keep_string(graph, &tensor->location);
}

bool graft_attr_keep(graft_graph *graph, graft_attr *attr) {
    size_t item_size = graft_attr_item_size(attr->kind), count = item_size ? attr->count : 0;
    void *items = graft_arena_copy(&graph->arena, attr->as.items, count, item_size);
    attr->as.items = items;
    bool kept = items && keep_string(graph, &attr->name) && keep_string(graph, &attr->encoded);
    if (attr->kind == GRAFT_ATTR_STRING || attr->kind == GRAFT_ATTR_FUNCTION ||
        attr->kind == GRAFT_ATTR_REFERENCE)
        return kept && keep_strings(graph, items, count);
    for (size_t i = 0; kept && i < count && attr->kind == GRAFT_ATTR_SHAPE; i++)
        kept = keep_shape(graph, (graft_shape *)items + i);
    for (size_t i = 0; kept && i < count && attr->kind == GRAFT_ATTR_TENSOR; i++)
        kept = keep_tensor(graph, (graft_tensor *)items + i);
    return kept;
}

static graft_status differs(const graft_graph *graph, uint32_t node, const graft_attr *attr, bool *different,
                            graft_error *err) {
    graft_arena scratch;
    graft_attr old;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_own_attr(graph, graft_node_at(graph, node), attr->name, &scratch, &old, err);
    *different = status == GRAFT_OK && !graft_attr_equal(&old, attr);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_put_attrs(graft_graph *graph, graft_node_id id, const graft_attr *given, size_t count,
                             graft_error *err) {
    GRAFT_TRY(graft_check_inner_node(graph, id, err));
    size_t first = 0;
    for (bool different; first < count; first++) {
        GRAFT_TRY(differs(graph, id.raw, &given[first], &different, err));
        if (different)
            break;
    }
    if (first == count)
        return GRAFT_OK;
    graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, id.raw));
    graft_attr *attrs;
    GRAFT_NEED(GRAFT_ALLOC(&graph->arena, attrs, extra.attr_count + count - first));
    for (const graft_attr *attr = given + first; attr < given + count; attr++) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < extra.attr_count; i++)
            if (!graft_string_equal(extra.attrs[i].name, attr->name))
                attrs[kept++] = extra.attrs[i];
        attrs[kept] = *attr;
        GRAFT_NEED(graft_attr_keep(graph, &attrs[kept]));
        extra.attrs = attrs;
        extra.attr_count = kept + 1;
    }
    GRAFT_NEED(graft_set_extra(graph, id.raw, extra));
    return graft_describe_node(graph, id.raw, err);
}

graft_status graft_node_set_attr(graft_graph *graph, graft_node_id node, const graft_attr *attr,
                                 graft_error *err) {
    GRAFT_TRY(graft_check_attr(attr, err));
    GRAFT_RETURN_RESHAPING(graph, graft_put_attrs(graph, node, attr, 1, err));
}

graft_status graft_node_remove_attr(graft_graph *graph, graft_node_id node, graft_string name,
                                    graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, graft_put_attrs(graph, node, &(graft_attr){.name = name}, 1, err));
}
