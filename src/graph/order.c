/* The topological order of a region's nodes. */
#include "base/arguments.h"
#include "base/sort.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/walk.h"

typedef struct region_edges {
    const graft_node *nodes;
    const graft_edge *edges;
    const graft_dependency *extra;
    graft_groups extra_by_position;
    /* By node id, if the region is most of the graph. Marks then go by id too, so few nodes are looked at. */
    graft_first_sources *heads;
} region_edges;

GRAFT_INLINE uint32_t producer_at(const region_edges *region, const graft_node *node, uint32_t slot) {
    uint32_t from = region->edges[node->first_edge + slot].from;
    return graft_is_back_edge(&region->nodes[from], node) ? 0 : from;
}

static void copy_first_producers(const region_edges *region, uint32_t count) {
    for (uint32_t id = 0; id < count; id++) {
        const graft_node *node = &region->nodes[id];
        uint32_t edges = graft_edge_count(node);
        region->heads[id] = (graft_first_sources){
            {edges ? producer_at(region, node, 0) : 0,
             (edges > 1 ? producer_at(region, node, 1) : 0) | (edges > 2 ? GRAFT_HAS_MORE : 0)}};
    }
}

GRAFT_INLINE uint32_t next_producer(const void *subject, graft_walk_step *step) {
    const region_edges *region = subject;
    const graft_node *node = &region->nodes[step->vertex];
    uint32_t from;
    if (region->heads && graft_next_of_first(region->heads, step, &from))
        return from;
    while (step->cursor < graft_edge_count(node))
        if ((from = producer_at(region, node, step->cursor++)))
            return from;
    if (!region->extra)
        return 0;
    const graft_groups *groups = &region->extra_by_position;
    uint32_t at = groups->first[node->position] + step->cursor++ - graft_edge_count(node);
    return at < groups->first[node->position + 1] ? region->extra[groups->items[at]].before.raw : 0;
}

GRAFT_INLINE uint32_t mark_of(const void *subject, uint32_t node) {
    const region_edges *region = subject;
    return region->heads ? node : region->nodes[node].position;
}

static graft_status report_cycle(const graft_graph *graph, const graft_walk *walk, uint32_t closing,
                                 graft_error *err) {
    enum { MOST_LISTED = 12 };
    uint32_t length = 1;
    while (walk->path[walk->depth - length].vertex != closing)
        length++;
    graft_string label = graft_node_label(graph, graft_node_id_of(closing));
    graft_fail(err, GRAFT_ERR_CYCLE, "a cycle of %u node%s that is not a loop: \"%.*s\"", length,
               length == 1 ? "" : "s", GRAFT_FMT(label));
    /* The path runs from readers to producers; the message follows the data. */
    for (uint32_t i = 1; i <= length && i <= MOST_LISTED; i++) {
        label = graft_node_label(graph, graft_node_id_of(walk->path[walk->depth - i].vertex));
        graft_error_append(err, " -> \"%.*s\"", GRAFT_FMT(label));
    }
    if (length > MOST_LISTED)
        graft_error_append(err, " -> ...");
    return graft_blame_region(graph, graft_node_at(graph, closing)->region, GRAFT_ERR_CYCLE, err);
}

bool graft_add_effect_order(const graft_graph *graph, uint32_t region, graft_arena *storage,
                            graft_dependencies *list) {
    if (!graft_orders_effects(graph))
        return true;
    uint32_t last = 0;
    GRAFT_EACH_NODE (node, graph, region) {
        if (!(graft_node_at(graph, node)->traits & GRAFT_EFFECT_TRAITS))
            continue;
        if (last && !GRAFT_PUSH(storage, list, (graft_dependency){{last}, {node}}))
            return false;
        last = node;
    }
    return true;
}

static graft_status group_extra(const graft_graph *graph, uint32_t region, const graft_dependency *extra,
                                size_t count, graft_arena *scratch, region_edges *edges, graft_error *err) {
    graft_dependencies all = {0};
    for (size_t i = 0; i < count; i++) {
        GRAFT_TRY(graft_check_inner_node(graph, extra[i].before, err));
        GRAFT_TRY(graft_check_inner_node(graph, extra[i].after, err));
        if (graft_node_region(graph, extra[i].before).raw != region ||
            graft_node_region(graph, extra[i].after).raw != region)
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "dependency %zu names a node of another region", i);
        GRAFT_NEED(GRAFT_PUSH(scratch, &all, extra[i]));
    }
    GRAFT_NEED(graft_add_effect_order(graph, region, scratch, &all));
    if (!all.count)
        return GRAFT_OK;
    uint32_t *positions;
    GRAFT_NEED(GRAFT_ALLOC(scratch, positions, all.count));
    for (uint32_t i = 0; i < all.count; i++)
        positions[i] = graft_node_at(graph, all.items[i].after.raw)->position;
    edges->extra = all.items;
    GRAFT_NEED(graft_group_by(scratch, positions, all.count, graft_region_at(graph, region)->order.count,
                              &edges->extra_by_position));
    return GRAFT_OK;
}

static graft_status walk_region(const graft_graph *graph, uint32_t region, const region_edges *given,
                                graft_arena *storage, graft_arena *scratch, graft_u32_vec *order,
                                graft_error *err) {
    const graft_u32_vec stored = graft_region_at(graph, region)->order;
    region_edges edges = *given;
    if (stored.count > graph->nodes.count / 2 && !edges.extra) {
        GRAFT_NEED(GRAFT_ALLOC(scratch, edges.heads, graph->nodes.count));
        copy_first_producers(&edges, graph->nodes.count);
    }
    graft_walk walk;
    GRAFT_NEED(graft_walk_init(
        &walk, edges.heads ? GRAFT_MAX(graph->nodes.count, stored.count) : stored.count, storage, scratch));
    for (uint32_t position = 1; position < stored.count; position++) {
        if (edges.heads && position + 8 < stored.count)
            GRAFT_PREFETCH(&edges.heads[stored.items[position + 8]]);
        if (position == GRAFT_AT_RESULTS || !stored.items[position])
            continue;
        uint32_t closing = graft_walk_from(&walk, stored.items[position], &edges, next_producer, mark_of);
        if (closing)
            return report_cycle(graph, &walk, closing, err);
    }
    walk.order[walk.count++] = stored.items[GRAFT_AT_RESULTS];
    *order = (graft_u32_vec){walk.order, walk.count, stored.count};
    return GRAFT_OK;
}

graft_status graft_order_region(const graft_graph *graph, uint32_t region, const graft_dependency *extra,
                                size_t extra_count, graft_arena *storage, graft_u32_vec *order,
                                graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, storage->allocator);
    region_edges edges = {graph->nodes.items, graph->edges.items};
    graft_status status = group_extra(graph, region, extra, extra_count, &scratch, &edges, err);
    if (status == GRAFT_OK)
        status = walk_region(graph, region, &edges, storage, &scratch, order, err);
    graft_arena_release(&scratch);
    return status;
}

graft_status graft_quick_order(const graft_graph *graph, uint32_t region, graft_arena *storage,
                               graft_u32_vec *order, graft_error *err) {
    const graft_region *record = graft_region_at(graph, region);
    if (!record->first_sorted || record->state & GRAFT_REGION_EDITED || graft_orders_effects(graph))
        return graft_order_region(graph, region, NULL, 0, storage, order, err);
    const graft_u32_vec stored = record->order;
    *order = (graft_u32_vec){0};
    GRAFT_NEED(GRAFT_RESERVE(storage, order, stored.count));
    for (uint32_t position = GRAFT_AT_ARGUMENTS; position < GRAFT_AT_RESULTS; position++)
        if (stored.items[position])
            order->items[order->count++] = stored.items[position];
    for (uint32_t i = 0; i < stored.count - GRAFT_AT_FIRST; i++)
        order->items[order->count++] = record->first_sorted + i;
    order->items[order->count++] = stored.items[GRAFT_AT_RESULTS];
    return GRAFT_OK;
}

graft_status graft_region_order(const graft_graph *graph, graft_region_id region, graft_order_kind kind,
                                const graft_dependency *extra, size_t extra_count, graft_arena *storage,
                                const graft_node_id **out_nodes, size_t *out_count, graft_error *err) {
    GRAFT_REQUIRE_ITEMS(extra, extra_count);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_nodes);
    GRAFT_REQUIRE(out_count);
    if ((unsigned)kind > GRAFT_POST_ORDER)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "there is no order %d", (int)kind);
    graft_u32_vec order;
    GRAFT_TRY(graft_check_region(graph, region, err));
    GRAFT_TRY(graft_order_region(graph, region.raw, extra, extra_count, storage, &order, err));
    uint32_t rim = graft_region_captures(graph, region).raw ? 2 : 1, count = order.count - rim - 1;
    graft_node_id *nodes = (graft_node_id *)order.items + rim;
    for (uint32_t i = 0; kind == GRAFT_POST_ORDER && i < count / 2; i++) {
        graft_node_id first = nodes[i];
        nodes[i] = nodes[count - 1 - i];
        nodes[count - 1 - i] = first;
    }
    *out_nodes = nodes;
    *out_count = count;
    return GRAFT_OK;
}

static graft_status store_order(graft_graph *graph, uint32_t region, const graft_node_id *nodes, size_t count,
                                graft_error *err) {
    size_t in_place = 0;
    GRAFT_EACH_NODE (node, graph, region) {
        if (node != nodes[in_place].raw)
            break;
        in_place++;
    }
    if (in_place == count)
        return GRAFT_OK;
    graft_u32_vec order;
    GRAFT_NEED(graft_new_order(graph, region, count, &order));
    memcpy(order.items + order.count, nodes, count * sizeof *nodes);
    order.count += (uint32_t)count;
    GRAFT_RETURN_ATOMIC(graph, graft_write_order(graph, region, order) ? GRAFT_OK : graft_no_memory(err));
}

graft_status graft_region_sort(graft_graph *graph, graft_region_id region, const graft_dependency *extra,
                               size_t extra_count, graft_error *err) {
    GRAFT_REQUIRE(graph);
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    const graft_node_id *nodes;
    size_t count;
    graft_status status = graft_region_order(graph, region, GRAFT_REVERSE_POST_ORDER, extra, extra_count,
                                             &scratch, &nodes, &count, err);
    if (status == GRAFT_OK)
        status = store_order(graph, region.raw, nodes, count, err);
    graft_arena_release(&scratch);
    return status;
}
