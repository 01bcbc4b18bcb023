#include "segment/boundary.h"

#include "analysis/constants.h"
#include "base/keys.h"
#include "base/sort.h"
#include "graph/dialect_flags.h"

/* The members of a large set lie far apart in memory. */
enum { LOOK_AHEAD = 8 };

bool graft_boundaries_init(graft_boundaries *b, const graft_graph *graph, graft_arena *scratch) {
    *b = (graft_boundaries){graph, scratch, .slots_used = 1};
    return GRAFT_ZEROED(scratch, b->set_of, graph->nodes.count) &&
           GRAFT_ZEROED(scratch, b->copying, graph->nodes.count) &&
           GRAFT_ZEROED(scratch, b->fetched, graph->ports.count) &&
           GRAFT_ZEROED(scratch, b->slot, graph->ports.count);
}

void graft_boundaries_fetch(graft_boundaries *b, const graft_interface *interface) {
    for (uint32_t i = 0; i < interface->fetches.count; i++) {
        graft_port port = interface->fetches.items[i].port;
        const graft_node *node = graft_node_at(b->graph, port.node.raw);
        bool whole = port.index == GRAFT_WHOLE_NODE;
        uint32_t first = whole || graft_names_nodes(b->graph) ? 0 : port.index;
        for (uint32_t index = first; index < (whole ? node->port_count : port.index + 1); index++)
            b->fetched[node->first_port + index] = true;
    }
}

static graft_status decide_copy(graft_boundaries *b, uint32_t constant, uint32_t reader, bool *copy,
                                graft_error *err) {
    *copy = graft_node_at(b->graph, constant)->device == graft_node_at(b->graph, reader)->device;
    if (*copy && b->copying[constant] == GRAFT_MAY_COPY) {
        uint64_t bytes;
        GRAFT_TRY(graft_constant_bytes(b->graph, constant, &bytes, err));
        *copy = bytes <= GRAFT_COPY_LIMIT;
        b->copying[constant] = 0;
    }
    if (*copy)
        b->copying[constant] = GRAFT_COPIED;
    return GRAFT_OK;
}

/* Keys order ports by place and index, and put copies after all inputs. */
#define COPY_KEY ((uint64_t)1 << 63)

static uint64_t key_of(const graft_graph *graph, const graft_node *node, uint32_t index) {
    GRAFT_PREFETCH(
        &graft_region_at(graph, node->region)->order.items[node->position]); /* For sorted_ports. */
    return (uint64_t)node->position << 24 | index;
}

static graft_port *sorted_ports(graft_boundaries *b, uint32_t region, graft_arena *storage) {
    graft_port *ports;
    if (!GRAFT_RESERVE(b->scratch, &b->spare_keys, b->keys.count) ||
        !GRAFT_ALLOC(storage, ports, b->keys.count))
        return NULL;
    graft_sort_keys(b->keys.items, b->keys.count, b->spare_keys.items);
    for (uint32_t i = 0; i < b->keys.count; i++) {
        uint64_t key = b->keys.items[i];
        ports[i] = graft_port_at(graft_node_in_place(b->graph, region, (uint32_t)(key >> 24)),
                                 key & (GRAFT_MAX_OUTPUTS - 1));
    }
    return ports;
}

/* A port's slot is from `slots_used` on if the current set reads it. */
static graft_status note_crossing(graft_boundaries *b, uint32_t id, graft_boundary *boundary,
                                  graft_error *err) {
    const graft_edge *edge = &b->graph->edges.items[id];
    const graft_node *from = graft_node_at(b->graph, edge->from);
    uint32_t port = from->first_port + edge->port;
    GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->crossings, (graft_crossing){id, port}));
    if (b->slot[port] >= b->slots_used)
        return GRAFT_OK;
    b->slot[port] = b->slots_used;
    bool copy = false;
    if (b->copying[edge->from] && from->port_count == 1)
        GRAFT_TRY(decide_copy(b, edge->from, edge->to, &copy, err));
    boundary->copy_count += copy;
    GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->keys, key_of(b->graph, from, edge->port) | (copy ? COPY_KEY : 0)));
    return GRAFT_OK;
}

/* Turns each wait's edge into the input that comes from the same node, and drops it if there is none. */
static void match_waits(graft_boundaries *b, graft_boundary *boundary) {
    for (uint32_t i = 0; i < b->waits.count; i++) {
        graft_port source = graft_edge_source(&b->graph->edges.items[b->waits.items[i].input]);
        const graft_node *from = graft_node_at(b->graph, source.node.raw);
        uint32_t end = graft_is_rim(from) ? source.index + 1 : from->port_count, input = UINT32_MAX;
        for (uint32_t index = source.index; index < end && input >= boundary->input_count; index++)
            input = b->slot[from->first_port + index] - b->slots_used;
        if (input < boundary->input_count)
            b->waits.items[boundary->wait_count++] = (graft_input_wait){b->waits.items[i].member, input};
    }
}

static graft_status find_inputs(graft_boundaries *b, const graft_node_id *members, size_t count,
                                graft_arena *storage, graft_boundary *boundary, graft_error *err) {
    const graft_graph *graph = b->graph;
    uint32_t set = b->set_of[members[0].raw];
    b->keys.count = b->crossings.count = b->waits.count = 0;
    for (size_t i = 0; i < count; i++) {
        const graft_node *node = graft_node_at(graph, members[i].raw);
        if (i + 2 * (size_t)LOOK_AHEAD < count) {
            GRAFT_PREFETCH(graft_node_at(graph, members[i + 2 * (size_t)LOOK_AHEAD].raw));
            GRAFT_PREFETCH(graft_edges_of(graph, graft_node_at(graph, members[i + LOOK_AHEAD].raw)));
        }
        for (uint32_t id = node->first_edge; id < node->first_edge + graft_edge_count(node); id++) {
            const graft_edge *edge = &graph->edges.items[id];
            if (b->set_of[edge->from] == set || !edge->from)
                continue;
            if (!(edge->port & GRAFT_CONTROL_BIT))
                GRAFT_TRY(note_crossing(b, id, boundary, err));
            else if (!b->set_of[edge->from])
                GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->waits, (graft_input_wait){members[i].raw, id}));
        }
    }
    GRAFT_NEED((boundary->inputs = sorted_ports(b, graft_node_at(graph, members[0].raw)->region, storage)) &&
               GRAFT_ALLOC(storage, boundary->copies, boundary->copy_count) &&
               GRAFT_ALLOC(storage, boundary->crossings, b->crossings.count));
    boundary->input_count = b->keys.count - boundary->copy_count;
    for (uint32_t i = 0; i < b->keys.count; i++)
        b->slot[graft_port_record_of(graph, boundary->inputs[i]) - graph->ports.items] = b->slots_used + i;
    for (uint32_t i = 0; i < boundary->copy_count; i++)
        boundary->copies[i] = boundary->inputs[boundary->input_count + i].node;
    for (const graft_crossing *crossing = b->crossings.items; boundary->crossing_count < b->crossings.count;
         crossing++)
        boundary->crossings[boundary->crossing_count++] =
            (graft_crossing){crossing->edge, b->slot[crossing->source] - b->slots_used};
    match_waits(b, boundary);
    b->slots_used += b->keys.count;
    GRAFT_NEED(boundary->waits =
                   graft_arena_copy(storage, b->waits.items, boundary->wait_count, sizeof *boundary->waits));
    return GRAFT_OK;
}

static bool leaves_set(const graft_boundaries *b, uint32_t first_edge, uint32_t set) {
    const graft_edge *edges = b->graph->edges.items;
    while (first_edge && b->set_of[edges[first_edge].to] == set)
        first_edge = edges[first_edge].next;
    return first_edge != 0;
}

graft_status graft_boundary_of(graft_boundaries *b, const graft_node_id *members, size_t count,
                               graft_arena *storage, graft_boundary *boundary, graft_error *err) {
    const graft_graph *graph = b->graph;
    *boundary = (graft_boundary){0};
    if (!count)
        return GRAFT_OK;
    GRAFT_TRY(find_inputs(b, members, count, storage, boundary, err));
    uint32_t set = b->set_of[members[0].raw];
    b->keys.count = 0;
    for (size_t i = 0; i < count; i++) {
        const graft_node *node = graft_node_at(graph, members[i].raw);
        boundary->is_waited_for |= leaves_set(b, node->first_waiter, set);
        for (uint32_t index = 0, port = node->first_port; index < node->port_count; index++, port++)
            if (b->fetched[port] || leaves_set(b, graph->ports.items[port].first_reader, set))
                GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->keys, key_of(graph, node, index)));
    }
    /* Where a node is known by its values, a call with no port at all is invalid, even in dead code. */
    const graft_node *last = graft_node_at(graph, members[count - 1].raw);
    if (!b->keys.count && !boundary->input_count && last->port_count && !graft_names_nodes(graph) &&
        !graft_calls_need_types(graph))
        GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->keys, key_of(graph, last, 0)));
    boundary->output_count = b->keys.count;
    GRAFT_NEED(boundary->outputs = sorted_ports(b, graft_node_at(graph, members[0].raw)->region, storage));
    return GRAFT_OK;
}

uint32_t graft_first_output_of(const graft_graph *graph, const graft_boundary *boundary, uint32_t member) {
    uint32_t first = 0;
    for (uint32_t end = boundary->output_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (graft_node_at(graph, boundary->outputs[middle].node.raw)->position <
            graft_node_at(graph, member)->position)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* What an edge will lead to once the sets are calls. */
typedef struct user_key {
    uint32_t set, node; /* One of them is 0. */
} user_key;

static user_key user_of(const graft_boundaries *b, uint32_t edge) {
    uint32_t reader = b->graph->edges.items[edge].to;
    return (user_key){b->set_of[reader], b->set_of[reader] ? 0 : reader};
}

graft_status graft_has_parallel_control(const graft_boundaries *b, const graft_node_id *members, size_t count,
                                        const graft_boundary *boundary, bool *parallel, graft_error *err) {
    graft_tuples control_users = {0};
    *parallel = false;
    for (size_t i = 0; boundary->is_waited_for && i < count; i++) {
        GRAFT_EACH_WAITER (edge, b->graph, members[i].raw) {
            user_key user = user_of(b, edge);
            GRAFT_NEED(user.set == b->set_of[members[i].raw] ||
                       GRAFT_INTERN_KEY(b->scratch, &control_users, user));
        }
    }
    for (uint32_t i = 0; control_users.list.count && i < boundary->output_count; i++) {
        GRAFT_EACH_READER (edge, b->graph, boundary->outputs[i]) {
            user_key user = user_of(b, edge);
            *parallel |= GRAFT_FIND_KEY(&control_users, user) != 0;
        }
    }
    return GRAFT_OK;
}
