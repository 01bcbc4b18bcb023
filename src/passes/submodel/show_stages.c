/* Making the graph each stage in turn, for the callback to see.
 *
 * Removing all other nodes for each stage would take stages times nodes. Instead every node is taken out of
 * the region once; each stage then puts its own back and is undone. At the end all of it is undone. */
#include "base/arguments.h"
#include "base/keys.h"
#include "base/sort.h"
#include "graph/dialect_flags.h"
#include "passes/submodel/splitter.h"

/* Control inputs come last, so dropping some leaves the data edges where they are. */
static bool cut_edges(graft_splitter *s, uint32_t id) {
    graft_graph *graph = s->graph;
    const graft_node *node = graft_node_at(graph, id);
    const uint32_t *stage_of = s->staging.stage_of;
    for (uint32_t edge = node->first_edge; edge < node->first_edge + graft_edge_count(node); edge++)
        if ((!stage_of[id] || stage_of[graph->edges.items[edge].from] != stage_of[id]) &&
            !graft_write_edge(graph, edge, 0, 0))
            return false;
    return !node->control_count || graft_tidy_controls(graph, id);
}

static bool set_live(graft_graph *graph, uint32_t region, bool live) {
    uint32_t state = graft_region_at(graph, region)->state & ~(uint32_t)GRAFT_REGION_LIVE;
    return graft_write_region_state(graph, region, state | (live ? GRAFT_REGION_LIVE : 0));
}

static bool take_apart(graft_splitter *s) {
    graft_graph *graph = s->graph;
    graft_u32_vec empty;
    bool done = graft_reach_init(&s->reach, graph, &s->calls, s->scratch) &&
                graft_write_declared(graph, NULL) &&
                graft_resize_inputs(graph, graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_RESULTS), 0, 0);
    GRAFT_EACH_NODE (node, graph, GRAFT_MAIN)
        done = done && cut_edges(s, node) &&
               graft_write_place(graph, GRAFT_MAIN, graft_node_at(graph, node)->position, 0);
    GRAFT_EACH_REGION (region, graph)
        done = done && (region == GRAFT_MAIN || set_live(graph, region, false));
    return done && graft_resize_ports(graph, graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS), 0) &&
           graft_new_order(graph, GRAFT_MAIN, 0, &empty) && graft_write_order(graph, GRAFT_MAIN, empty);
}

static bool put_back(graft_graph *graph, graft_node_id node) {
    return graft_write_place(graph, GRAFT_MAIN, graft_region_at(graph, GRAFT_MAIN)->order.count, node.raw);
}

static bool put_regions_back(graft_splitter *s, uint32_t number) {
    graft_reach_clear(&s->reach);
    for (uint32_t at = s->calls_by_stage.first[number]; at < s->calls_by_stage.first[number + 1]; at++)
        graft_reach_add(&s->reach, s->calls.calls.items[s->calls_by_stage.items[at]].region);
    graft_reach_close(&s->reach, GRAFT_REACH_NEEDED);
    bool done = true;
    for (uint32_t i = 0; done && i < s->reach.regions.count; i++)
        done = set_live(s->graph, s->reach.regions.items[i], true);
    return done;
}

/* Lets a saver step from one of the stage's regions to the next, however many others there are. */
static bool bridge_regions(graft_splitter *s, graft_arena *scratch) {
    uint32_t count = s->reach.regions.count, last = GRAFT_MAIN;
    uint64_t *ids;
    if (!GRAFT_ALLOC(scratch, ids, 2 * (size_t)count + 1))
        return false;
    for (uint32_t i = 0; i < count; i++)
        ids[i] = s->reach.regions.items[i];
    graft_sort_keys(ids, count, ids + count);
    ids[count] = s->graph->regions.count;
    for (uint32_t i = 0; i <= count; last = (uint32_t)ids[i++])
        graft_region_at(s->graph, last)->dead_after = (uint32_t)ids[i] - last - 1;
    return true;
}

static void remove_bridges(graft_splitter *s) {
    graft_region_at(s->graph, GRAFT_MAIN)->dead_after = 0;
    for (uint32_t i = 0; i < s->reach.regions.count; i++)
        graft_region_at(s->graph, s->reach.regions.items[i])->dead_after = 0;
}

static graft_status assemble(graft_splitter *s, uint32_t number, graft_arena *scratch, graft_error *err) {
    graft_graph *graph = s->graph;
    const graft_split_stage *st = &s->stages[number];
    const graft_boundary *boundary = &st->boundary;
    graft_port *made, *sources;
    GRAFT_NEED(GRAFT_ALLOC(scratch, made, st->cut_count) &&
               GRAFT_ALLOC(scratch, sources, boundary->input_count) && put_regions_back(s, number) &&
               bridge_regions(s, scratch));
    for (uint32_t i = 0, cut = 0; i < boundary->input_count; i++) {
        bool is_cut = cut < st->cut_count && graft_port_equal(st->cuts[cut].port, boundary->inputs[i]);
        sources[i] = is_cut ? graft_port_at(0, cut++) : boundary->inputs[i];
        GRAFT_NEED(is_cut || put_back(graph, sources[i].node));
    }
    for (uint32_t i = 0; i < st->node_count; i++)
        GRAFT_NEED(put_back(graph, st->nodes[i]));
    GRAFT_TRY(graft_add_inputs(graph, &s->shapes, st->cuts, st->cut_count, scratch, made, err));
    for (const graft_crossing *crossing = boundary->crossings;
         crossing < boundary->crossings + boundary->crossing_count; crossing++) {
        graft_port source = sources[crossing->source].node.raw ? sources[crossing->source]
                                                               : made[sources[crossing->source].index];
        GRAFT_NEED(graft_write_edge(graph, crossing->edge, source.node.raw, source.index));
    }
    if (graft_names_nodes(graph))
        return graft_region_sort(graph, graft_main_region(), NULL, 0, err);
    for (uint32_t i = 0; i < st->outputs.list.count; i++)
        GRAFT_NEED(graft_append_input(graph, graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_RESULTS),
                                      GRAFT_KEY_AT(graft_source, &st->outputs, i + 1)));
    return GRAFT_OK;
}

static bool does_anything(const graft_split_stage *st) {
    return st->view.output_count || st->has_effects;
}

graft_status graft_show_stages(graft_splitter *s, graft_error *err) {
    size_t count = 0, index = 0;
    GRAFT_NEED(take_apart(s));
    for (uint32_t number = 1; number <= s->staging.count; number++)
        count += does_anything(&s->stages[number]);
    for (uint32_t number = 1; number <= s->staging.count; number++) {
        graft_stage *view = &s->stages[number].view;
        if (!does_anything(&s->stages[number]))
            continue;
        view->index = index++;
        view->count = count;
        graft_arena scratch;
        graft_arena_init(&scratch, s->scratch->allocator);
        graft_transaction transaction = graft_begin_job(s->graph);
        graft_status status = assemble(s, number, &scratch, err);
        if (status == GRAFT_OK)
            status = GRAFT_CALL_BACK(err, s->options.stage(s->options.user, s->graph, view, err));
        remove_bridges(s);
        graft_graph_end(s->graph, transaction, GRAFT_ERR_CANCELLED);
        graft_arena_release(&scratch);
        GRAFT_TRY(status);
    }
    return GRAFT_OK;
}
