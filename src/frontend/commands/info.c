/* The info command. */
#include "../shapes.h"

enum { MOST_OPS_SHOWN = 12, MOST_NAMES_SHOWN = 6 };

/* A broken model has no analysis, and is described by what it states. */
static json_t *describe_port(cli_job *job, graft_port port) {
    const graft_graph *graph = job->graphs[0];
    graft_inferred known = {graft_port_type(graph, port)};
    if (!cli_try_to_infer(job, port, &known) &&
        graft_port_shape(graph, port, &job->storage, &known.shape, NULL) != GRAFT_OK)
        known.shape.rank = -1;
    json_t *entry =
        json_pack("{so ss}", "name", cli_json_string(job, graft_port_label(graph, port, &job->storage)),
                  "type", graft_type_name(known.type));
    if (known.shape.rank < 0)
        return entry;
    json_t *dims = json_array();
    for (int64_t i = 0; i < known.shape.rank; i++)
        json_array_append_new(dims, json_integer(known.shape.dims[i]));
    json_object_set_new(entry, "shape", dims);
    if (known.sizes)
        json_object_set_new(entry, "sizes", cli_json_sizes(job, known.sizes, known.shape.rank, false));
    return entry;
}

static void add_port(cli_job *job, json_t *list, graft_port port) {
    json_array_append_new(list, describe_port(job, port));
}

/* `seen` holds the names that `all` has. It is NULL if these are not to be added there. */
static json_t *describe_names(cli_job *job, const graft_model_name *names, size_t count, json_t *all,
                              json_t *seen) {
    const graft_graph *graph = job->graphs[0];
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        graft_node_id node = graft_find_node(graph, graft_main_region(), names[i].name);
        graft_port port;
        bool is_tensor = (!node.raw || graft_node_output_count(graph, node)) &&
                         graft_find_port(graph, graft_main_region(), names[i].name, &port, NULL) == GRAFT_OK;
        json_t *entry = is_tensor ? describe_port(job, port) : json_object();
        const char *name = cli_printable(job, names[i].name);
        json_object_set_new(entry, "name", cli_json_string(job, names[i].name));
        if (seen && !json_object_get(seen, name) && json_object_set_new(seen, name, json_true()) == 0)
            json_array_append_new(all, json_copy(entry));
        if (names[i].key.size)
            json_object_set_new(entry, "key", cli_json_string(job, names[i].key));
        json_array_append_new(list, entry);
    }
    return list;
}

/* Adds what a MetaGraph or a SavedModel declares to `all`, and its signatures' tensors to the two lists. */
static void describe_outline(cli_job *job, json_t *all, json_t *inputs, json_t *outputs) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[0]);
    if (!outline.meta_graph_count)
        return;
    json_t *tags = json_array(), *signatures = json_array(), *others = json_array();
    json_t *fed = json_object(), *fetched = json_object();
    for (size_t i = 0; i < outline.meta_graph_count; i++)
        json_array_append_new(tags, cli_json_string(job, outline.tags[i]));
    for (size_t i = 0; i < outline.entry_count; i++) {
        const graft_model_entry *entry = &outline.entries[i];
        bool is_signature = !strcmp(entry->role, "signature");
        json_array_append_new(is_signature ? signatures : others,
                              json_pack("{ss so so so}", "role", entry->role, "name",
                                        cli_json_string(job, entry->name), "inputs",
                                        describe_names(job, entry->inputs, entry->input_count, inputs,
                                                       is_signature ? fed : NULL),
                                        "outputs",
                                        describe_names(job, entry->outputs, entry->output_count, outputs,
                                                       is_signature ? fetched : NULL)));
    }
    json_object_update_new(all, json_pack("{so so so so}", "tags",
                                          cli_json_string(job, outline.tags[outline.loaded]), "meta_graphs",
                                          tags, "signatures", signatures, "declared", others));
    json_decref(fed);
    json_decref(fetched);
}

static bool is_sink(const graft_graph *graph, graft_node_id node) {
    for (uint32_t index = 0; index < graft_node_output_count(graph, node); index++)
        if (graft_first_reader(graph, graft_output_of(node, index)).node.raw)
            return false;
    return !graft_first_waiter(graph, node).node.raw;
}

static void find_interface(cli_job *job, json_t *inputs, json_t *outputs) {
    const graft_graph *graph = job->graphs[0];
    graft_node_id arguments = graft_region_arguments(graph, graft_main_region()),
                  results = graft_region_results(graph, graft_main_region());
    for (uint32_t index = 0; index < graft_node_output_count(graph, arguments); index++)
        add_port(job, inputs, graft_output_of(arguments, index));
    for (size_t slot = 0; slot < graft_node_input_count(graph, results); slot++)
        add_port(job, outputs, graft_node_input(graph, results, slot));
    EACH_NODE (node, graph, graft_main_region()) {
        if (graft_node_traits(graph, node) & GRAFT_TRAIT_INPUT)
            add_port(job, inputs, graft_output_of(node, 0));
        if (graft_node_input_count(graph, results) || !is_sink(graph, node))
            continue;
        if (graft_node_output_count(graph, node))
            add_port(job, outputs, graft_output_of(node, 0));
        else
            json_array_append_new(
                outputs, json_pack("{so}", "name", cli_json_string(job, graft_node_label(graph, node))));
    }
}

static const char *text_of(cli_job *job, const json_t *string) {
    return cli_printable(job, (graft_string){json_string_value(string), json_string_length(string)});
}

/* Each line starts with `label`. */
static void print_tensors(cli_job *job, const char *label, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list) && i < MOST_NAMES_SHOWN; i++) {
        json_t *entry = json_array_get(list, i), *key = json_object_get(entry, "key"),
               *shape = json_object_get(entry, "shape");
        const char *type = json_string_value(json_object_get(entry, "type"));
        printf("  %s%s%s%s%s%s%s", label, text_of(job, key), key ? " = " : "",
               text_of(job, json_object_get(entry, "name")), type ? "  " : "", type ? type : "",
               shape ? " (" : "");
        for (size_t dim = 0; dim < json_array_size(shape); dim++) {
            json_int_t size = json_integer_value(json_array_get(shape, dim));
            const json_t *name = json_array_get(json_object_get(entry, "sizes"), dim);
            fputs(dim ? ", " : "", stdout);
            if (size < 0)
                fputs(json_is_string(name) ? text_of(job, name) : "?", stdout);
            else
                printf("%lld", (long long)size);
        }
        puts(shape ? ")" : "");
    }
    if (json_array_size(list) > MOST_NAMES_SHOWN)
        printf("  %sand %zu more\n", label, json_array_size(list) - MOST_NAMES_SHOWN);
}

static void print_outline(cli_job *job, const json_t *all) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[0]);
    for (size_t i = 0; i < outline.meta_graph_count; i++)
        if (outline.tags[i].size || outline.meta_graph_count > 1)
            printf("Tags: %s%s\n", cli_printable(job, outline.tags[i]),
                   i == outline.loaded ? "" : " (not shown)");
    const json_t *signatures = json_object_get(all, "signatures"), *others = json_object_get(all, "declared"),
                 *entry;
    for (size_t i = 0; (entry = json_array_get(signatures, i)); i++) {
        printf("\nSignature %s:\n", text_of(job, json_object_get(entry, "name")));
        print_tensors(job, "in   ", json_object_get(entry, "inputs"));
        print_tensors(job, "out  ", json_object_get(entry, "outputs"));
    }
    for (size_t i = 0; (entry = json_array_get(others, i)); i++)
        printf("%s  %-8s %s  %s\n", i ? "" : "\nAlso declared:\n",
               text_of(job, json_object_get(entry, "role")),
               text_of(job, json_object_get(json_array_get(json_object_get(entry, "outputs"), 0), "name")),
               text_of(job, json_object_get(entry, "name")));
}

static cli_tally tally_ops(cli_job *job) {
    const graft_graph *graph = job->graphs[0];
    cli_tally ops = {0};
    EACH_REGION (region, graph)
        EACH_NODE (node, graph, region)
            if (!(graft_node_traits(graph, node) & GRAFT_TRAIT_IMPLICIT))
                cli_tally_add(job, &ops, graph, node, NULL);
    cli_tally_sort(&ops);
    return ops;
}

static graft_status info(cli_job *job) {
    CLI_TRY(cli_load(job, 0, true));
    const graft_graph *graph = job->graphs[0];
    graft_graph_counts counts = graft_graph_count(graph);
    counts.nodes -= counts.function_nodes;
    cli_tally ops = tally_ops(job);
    json_t *inputs = json_array(), *outputs = json_array(), *op_counts = json_object();
    for (size_t i = 0; i < ops.count; i++)
        json_object_set_new(op_counts, cli_printable(job, ops.rows[i].op),
                            json_integer((json_int_t)ops.rows[i].count));
    json_t *all =
        json_pack("{ss sI sI sI sI sI so so so}", "format", graft_graph_format(graph), "function_nodes",
                  (json_int_t)counts.function_nodes, "nodes", (json_int_t)counts.nodes, "functions",
                  (json_int_t)counts.functions, "data_edges", (json_int_t)counts.data_edges, "control_edges",
                  (json_int_t)counts.control_edges, "inputs", inputs, "outputs", outputs, "ops", op_counts);
    if (!all)
        return cli_print_json(job, all);
    describe_outline(job, all, inputs, outputs);
    bool has_signature = json_array_size(outputs) != 0;
    if (!has_signature) {
        json_array_clear(inputs);
        find_interface(job, inputs, outputs);
    }
    bool lists_shapes = cli_value(job, "shapes") != NULL;
    if (cli_value(job, "json")) {
        graft_status status = lists_shapes ? cli_in_model(job, cli_add_shapes(job, all)) : GRAFT_OK;
        if (status == GRAFT_OK)
            return cli_print_json(job, all);
        json_decref(all);
        return status;
    }
    cli_show_activity(NULL);
    printf("%s: %s, %zu node%s, %zu function%s", job->operands[0], graft_graph_format(graph), counts.nodes,
           cli_plural(counts.nodes), counts.functions, cli_plural(counts.functions));
    if (counts.function_nodes)
        printf(" with %zu more node%s", counts.function_nodes, cli_plural(counts.function_nodes));
    printf(", %zu data and %zu control edges\n", counts.data_edges, counts.control_edges);
    print_outline(job, all);
    if (!has_signature) {
        printf("\nInputs (%zu):\n", json_array_size(inputs));
        print_tensors(job, "", inputs);
        printf("\nOutputs (%zu):\n", json_array_size(outputs));
        print_tensors(job, "", outputs);
    }
    printf("\nOps (%zu):\n", ops.count);
    for (size_t i = 0; i < ops.count && i < MOST_OPS_SHOWN; i++)
        printf("  %7zu  %s%s\n", ops.rows[i].count, cli_printable(job, ops.rows[i].op),
               graft_node_traits(graph, ops.rows[i].first) & GRAFT_TRAIT_UNKNOWN ? " (unknown)" : "");
    if (ops.count > MOST_OPS_SHOWN)
        printf("  and %zu more; --json lists them all\n", ops.count - MOST_OPS_SHOWN);
    json_decref(all);
    return lists_shapes ? cli_in_model(job, cli_print_shapes(job)) : GRAFT_OK;
}

static const cli_option info_options[] = {
    {"shapes", NULL, "list every tensor's type and shape, and where shapes are lost"},
    {0},
};

const cli_command cli_info_command = {
    "info",
    "show a model's size, signatures, inputs, outputs and ops",
    "MODEL [--shapes] [--json]",
    "  graft info frozen.pb\n  graft info saved_model_folder --json\n"
    "  graft info model.onnx --shapes --dim batch=1\n",
    1,
    {info_options, cli_json_options},
    info,
};
