/* The nodes whose gradient would change inside a call. */
#include "segment/support/support.h"

/* A custom gradient is an annotated identity of several tensors: the results of some computation, and then
 * its arguments. The gradient goes from the one to the other, round the computation. A call is differentiated
 * as a whole, so one that held the computation would send zeros through it, and that gives NaN or an error
 * wherever the custom gradient was needed. */
static bool is_custom_gradient(const graft_node *node) {
    return graft_is_annotated(node) && node->traits & GRAFT_TRAIT_IDENTITY && node->input_count > 1;
}

/* TensorFlow leaves such a reader beside each custom gradient. */
static bool is_idle_identity(const graft_graph *graph, uint32_t id) {
    const graft_node *node = graft_node_at(graph, id);
    return node->traits & GRAFT_TRAIT_IDENTITY && node->port_count == 1 &&
           !graph->ports.items[node->first_port].first_reader;
}

/* `readers` counts, from 1, the edges that may still bring a node a gradient. It is 0 until it is needed. */
static bool close_edge(const graft_graph *graph, uint32_t id, uint32_t *readers, graft_arena *scratch,
                       graft_u32_vec *bypassed) {
    const graft_node *node = graft_node_at(graph, id);
    if (!id || graft_is_rim(node) || node->traits & GRAFT_TRAIT_CONSTANT)
        return true;
    if (!readers[id]) {
        readers[id] = 1;
        for (uint32_t index = 0; index < node->port_count; index++)
            GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
                readers[id] += !is_idle_identity(graph, graph->edges.items[edge].to);
    }
    return --readers[id] != 1 || is_custom_gradient(node) || GRAFT_PUSH(scratch, bypassed, id);
}

bool graft_exclude_bypassed(const graft_graph *graph, graft_arena *scratch, graft_support *support) {
    uint32_t *readers;
    graft_u32_vec bypassed = {0};
    bool done = GRAFT_ZEROED(scratch, readers, graph->nodes.count);
    for (uint32_t id = 1; done && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (!is_custom_gradient(node))
            continue;
        /* Only the results are read again, though not all of them need be. */
        uint32_t results = GRAFT_MIN(node->port_count, node->input_count);
        while (results > 1 && !graft_first_reader(graph, graft_port_at(id, results - 1)).node.raw)
            results--;
        for (uint32_t slot = 0; done && slot < results; slot++)
            done = close_edge(graph, graft_edges_of(graph, node)[slot].from, readers, scratch, &bypassed);
    }
    while (done && bypassed.count) {
        uint32_t id = bypassed.items[--bypassed.count];
        const graft_node *node = graft_node_at(graph, id);
        graft_exclude(support, id, GRAFT_REASON_BYPASSED);
        for (uint32_t index = 0; index < node->port_count; index++)
            GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
                graft_exclude(support, graph->edges.items[edge].to, GRAFT_REASON_BYPASSED);
        for (uint32_t slot = 0; done && slot < node->input_count; slot++)
            done = close_edge(graph, graft_edges_of(graph, node)[slot].from, readers, scratch, &bypassed);
    }
    return done;
}

static bool has_gradient(graft_type type) {
    type &= ~(graft_type)GRAFT_TYPE_REF;
    return (type >= GRAFT_TYPE_FLOAT32 && type <= GRAFT_TYPE_BFLOAT16) || type == GRAFT_TYPE_COMPLEX64 ||
           type == GRAFT_TYPE_COMPLEX128;
}

/* How an input or a variable has reached a node: along floats alone, or then through a cast to integers. */
enum { BY_FLOATS = 1, BY_INTEGERS = 2 };

/* Sizes are often cast to floats and back. No gradient reaches those, so the search starts from the floats
 * that come into the graph. */
bool graft_exclude_rounding(const graft_graph *graph, uint32_t cast, graft_arena *scratch,
                            graft_support *support) {
    uint8_t *reached;
    graft_u32_vec pending = {0};
    bool done = GRAFT_ZEROED(scratch, reached, graph->nodes.count);
    for (uint32_t id = 1; done && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        if (graft_is_rim(node) || node->traits & (GRAFT_TRAIT_INPUT | GRAFT_TRAIT_STATEFUL)) {
            reached[id] = BY_FLOATS;
            done = GRAFT_PUSH(scratch, &pending, id);
        }
    }
    while (done && pending.count) {
        uint32_t id = pending.items[--pending.count];
        const graft_node *node = graft_node_at(graph, id);
        for (uint32_t index = 0; index < node->port_count; index++) {
            bool is_float = has_gradient(graph->ports.items[node->first_port + index].type);
            uint8_t sent = reached[id] & (is_float ? BY_FLOATS : BY_INTEGERS);
            if (node->op == cast && !is_float)
                sent = BY_INTEGERS;
            else if (node->op == cast && reached[id] & BY_INTEGERS)
                graft_exclude(support, id, GRAFT_REASON_ROUNDING);
            GRAFT_EACH_READER (edge, graph, graft_port_at(id, index)) {
                uint32_t reader = graph->edges.items[edge].to;
                if (sent & ~reached[reader])
                    done = done && GRAFT_PUSH(scratch, &pending, reader);
                reached[reader] |= sent;
            }
        }
    }
    return done;
}
