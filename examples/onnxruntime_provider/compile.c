/* Compiling while a session is created. This takes only ops that work element by element, and leaves their
 * weights to the runtime. ../compile.cpp, which works ahead of time, takes more. */
#include "provider.h"

static uint32_t code_of(graft_string op) {
    uint32_t code = 0;
    while (code < ELEMENTWISE_COUNT && !graft_string_equal(op, graft_str(elementwise_ops[code])))
        code++;
    return code;
}

bool can_compile(graft_string op, int version) {
    uint32_t code = code_of(op);
    return code < ELEMENTWISE_COUNT &&
           (code > DIV || version >= 7); /* Earlier ones broadcast by attributes. */
}

static uint32_t slot_read(const description *d, graft_node_id reader, size_t input) {
    graft_node_id arguments = graft_region_arguments(d->graph, graft_main_region());
    graft_port port = graft_node_input(d->graph, reader, input);
    return port.node.raw == arguments.raw
               ? port.index
               : (uint32_t)(graft_node_output_count(d->graph, arguments) + position_of(d, port.node));
}

OrtStatus *compile_segment(const description *d, graft_arena *arena, graft_string *blob) {
    const OrtApi *ort = d->ort;
    const graft_graph *graph = d->graph;
    graft_region_id main = graft_main_region();
    graft_node_id results = graft_region_results(graph, main);
    blob_header header = {BLOB_MAGIC,
                          (uint32_t)graft_node_output_count(graph, graft_region_arguments(graph, main)),
                          (uint32_t)d->node_count, (uint32_t)graft_node_input_count(graph, results)};
    char *next;
    blob->size =
        sizeof header + header.step_count * sizeof(blob_step) + header.output_count * sizeof(uint32_t);
    ALLOCATE(arena, next, blob->size);
    blob->data = memcpy(next, &header, sizeof header);
    next += sizeof header;
    for (graft_node_id node = graft_first_node(graph, main); node.raw; node = graft_next_node(graph, node)) {
        blob_step step = {code_of(graft_node_op(graph, node)), slot_read(d, node, 0),
                          slot_read(d, node, graft_node_input_count(graph, node) - 1)};
        memcpy(next, &step, sizeof step);
        next += sizeof step;
    }
    for (size_t i = 0; i < header.output_count; i++) {
        uint32_t slot = slot_read(d, results, i);
        memcpy(next + i * sizeof slot, &slot, sizeof slot);
    }
    return NULL;
}
