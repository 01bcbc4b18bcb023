/* Rule files and layout tables, and what they do to a graph. */
#include "fuzz.h"

void fuzz(graft_string input, graft_arena *storage) {
    graft_rules *rules = NULL;
    graft_layout *layout = NULL;
    if (!SUCCEEDS(graft_rules_parse(input, NULL, &rules, &fuzz_error)) &&
        !SUCCEEDS(graft_layout_parse(input, NULL, &layout, &fuzz_error)))
        return;
    graft_rewrite_options few = {sizeof few, .max_rewrites = 50};
    graft_string reason;
    for (size_t sample = 0; sample < FUZZ_SAMPLES; sample++) {
        graft_graph *graph = fuzz_sample_graph(sample);
        for (graft_node_id node = graft_first_node(graph, graft_main_region()); rules && node.raw;
             node = graft_next_node(graph, node))
            graft_rewrite_explain(graph, rules, 0, node, storage, &reason, &fuzz_error);
        if (rules)
            graft_rewrite(graph, rules, &few, &fuzz_error);
        else
            graft_layout_apply(graph, layout, NULL, &fuzz_error);
        fuzz_reload(graph, GRAFT_BINARY, storage);
        graft_graph_destroy(graph);
    }
    graft_rules_destroy(rules);
    graft_layout_destroy(layout);
}
