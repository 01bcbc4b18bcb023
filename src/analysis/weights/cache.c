#include "analysis/weights/cache.h"

#include "base/arguments.h"
#include "base/port.h"

graft_status graft_weight_cache_create(const graft_graph *graph, graft_weight_cache **out_cache,
                                       graft_error *err) {
    GRAFT_REQUIRE(out_cache);
    *out_cache = NULL;
    GRAFT_REQUIRE(graph);
    GRAFT_NEED(*out_cache = graft_new_owner(graph->arena.allocator, sizeof **out_cache));
    (*out_cache)->graph = graph;
    return GRAFT_OK;
}

void graft_weight_cache_destroy(graft_weight_cache *cache) {
    if (cache)
        graft_destroy_owner(cache->callers);
    graft_destroy_owner(cache);
}

static void destroy_own_cache(void *cache) {
    graft_weight_cache_destroy(cache);
}

static bool make_own_cache(graft_graph *graph) {
    graft_weight_cache *cache;
    if (graft_weight_cache_create(graph, &cache, NULL) == GRAFT_OK &&
        graft_arena_on_release(&graph->arena, destroy_own_cache, cache))
        graph->cache = cache;
    else
        graft_weight_cache_destroy(cache);
    return graph->cache != NULL;
}

graft_weight_cache *graft_borrow_cache(const graft_graph *graph) {
    graft_graph *shared = (graft_graph *)graph;
    if (!graft_try_lock(&shared->cache_lock))
        return NULL;
    if (!shared->cache && !make_own_cache(shared)) {
        graft_unlock(&shared->cache_lock);
        return NULL;
    }
    graft_forget_if_stale(shared->cache);
    return shared->cache;
}

void graft_return_cache(graft_weight_cache *cache) {
    if (cache)
        graft_unlock(&((graft_graph *)cache->graph)->cache_lock);
}

void graft_forget_if_stale(graft_weight_cache *cache) {
    if (cache->version == cache->graph->version)
        return;
    graft_arena_release(&cache->arena);
    cache->version = cache->graph->version;
    cache->links = (graft_tuples){0};
    cache->ends = (graft_port_vec){0};
    cache->variables = NULL;
}

bool graft_follow_chain(graft_weight_cache *cache, graft_link_finder *link_before, uint32_t kind,
                        graft_port *port) {
    const graft_graph *graph = cache->graph;
    graft_port link = *port;
    uint32_t length = 0;
    /* The count ends a cycle, which only an unverified graph can have. */
    for (graft_port before; length < graph->ports.count; *port = before, length++) {
        uint32_t known = graft_tuple_find(&cache->links, (graft_tuple){port->node.raw, port->index, kind});
        if (known)
            *port = cache->ends.items[known - 1];
        if (known || !(before = link_before(graph, *port, kind)).node.raw)
            break;
    }
    for (; length--; link = link_before(graph, link, kind)) {
        uint32_t number = GRAFT_RESERVE(&cache->arena, &cache->ends, 1)
                              ? graft_tuple_intern(&cache->arena, &cache->links,
                                                   (graft_tuple){link.node.raw, link.index, kind})
                              : 0;
        if (!number)
            return false;
        cache->ends.items[number - 1] = *port;
        cache->ends.count = cache->links.list.count;
    }
    return true;
}
