/* Reducing a node that chooses between regions to a call of one of them. */
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "passes/inline/inline.h"

/* The body's nodes come to read what it captures directly, and the other bodies go. */
static bool release_body(graft_graph *graph, uint32_t owner, uint32_t body) {
    const graft_node_extra extra = *graft_extra_of(graph, graft_node_at(graph, owner));
    uint32_t captures = graft_node_in_place(graph, body, GRAFT_AT_CAPTURES),
             first = graft_own_input_count(graph, graft_node_at(graph, owner));
    bool done = true;
    for (uint32_t index = 0; done && index < graft_node_at(graph, captures)->port_count; index++)
        done = graft_move_readers(graph, graft_port_at(captures, index),
                                  graft_node_input(graph, graft_node_id_of(owner), first + index));
    for (uint32_t i = 0; done && i < extra.body_count; i++)
        done = extra.bodies[i] == body || graft_erase_region(graph, extra.bodies[i]);
    return done && graft_set_extra(graph, owner, (graft_node_extra){0});
}

bool graft_open_branch(graft_graph *graph, uint32_t node, graft_taken_branch taken) {
    const graft_node record = *graft_node_at(graph, node);
    graft_port condition = graft_node_input(graph, graft_node_id_of(node), 0);
    uint32_t count = graft_own_input_count(graph, &record) - 1;
    bool is_body = graft_region_at(graph, taken.region)->owner,
         done = !is_body || release_body(graph, node, taken.region);
    for (uint32_t slot = 0; done && slot < count; slot++)
        done = graft_connect(graph, node, slot, graft_node_input(graph, graft_node_id_of(node), slot + 1));
    /* Where all nodes run in any case, the condition's effects need no reader. */
    return done && graft_resize_inputs(graph, node, count, record.control_count) &&
           (!taken.awaits_condition || !graft_runs_on_demand(graph) ||
            graft_wait_for(graph, node, graft_control_after(graph, condition)));
}
