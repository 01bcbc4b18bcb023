/* The info command. */
#include "../report/shapes.h"

enum { MOST_OPS_SHOWN = 12, MOST_NAMES_SHOWN = 6 };

/* A broken model has no analysis, and is described by what it states. */
static json_t *describe_port(front_job *job, graft_port port) {
    const graft_graph *graph = job->graphs[0];
    graft_inferred known = {graft_port_type(graph, port)};
    if (!front_try_to_infer(job, port, &known) &&
        graft_port_shape(graph, port, &job->storage, &known.shape, NULL) != GRAFT_OK)
        known.shape.rank = -1;
    json_t *entry =
        json_pack("{so ss}", "name", front_json_string(job, graft_port_label(graph, port, &job->storage)),
                  "type", graft_type_name(known.type));
    if (known.shape.rank < 0)
        return entry;
    json_t *dims = json_array();
    for (int64_t i = 0; i < known.shape.rank; i++)
        front_append(job, dims, json_integer(known.shape.dims[i]));
    front_set(job, entry, "shape", dims);
    if (known.sizes)
        front_set(job, entry, "sizes", front_json_sizes(job, known.sizes, known.shape.rank, false));
    return entry;
}

static void add_port(front_job *job, json_t *list, graft_port port) {
    front_append(job, list, describe_port(job, port));
}

/* `seen` holds the names that `all` has. It is NULL if these are not to be added there. */
static json_t *describe_names(front_job *job, const graft_model_name *names, size_t count, json_t *all,
                              json_t *seen) {
    const graft_graph *graph = job->graphs[0];
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        graft_node_id node = graft_find_node(graph, graft_main_region(), names[i].name);
        graft_port port;
        bool is_tensor = (!node.raw || graft_node_output_count(graph, node)) &&
                         graft_find_port(graph, graft_main_region(), names[i].name, &port, NULL) == GRAFT_OK;
        json_t *entry = is_tensor ? describe_port(job, port) : json_object();
        const char *name = front_printable(job, names[i].name);
        front_set(job, entry, "name", front_json_string(job, names[i].name));
        if (seen && !json_object_get(seen, name) && front_set(job, seen, name, json_true()))
            front_append(job, all, json_copy(entry));
        if (names[i].key.size)
            front_set(job, entry, "key", front_json_string(job, names[i].key));
        front_append(job, list, entry);
    }
    return list;
}

/* Adds what a MetaGraph or a SavedModel declares to `all`, and its signatures' tensors to the two lists. */
static void describe_outline(front_job *job, json_t *all, json_t *inputs, json_t *outputs) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[0]);
    if (!outline.meta_graph_count)
        return;
    json_t *tags = json_array(), *signatures = json_array(), *others = json_array();
    json_t *fed = json_object(), *fetched = json_object();
    for (size_t i = 0; i < outline.meta_graph_count; i++)
        front_append(job, tags, front_json_string(job, outline.tags[i]));
    for (size_t i = 0; i < outline.entry_count; i++) {
        const graft_model_entry *entry = &outline.entries[i];
        bool is_signature = !strcmp(entry->role, "signature");
        front_append(job, is_signature ? signatures : others,
                     json_pack("{ss so so so}", "role", entry->role, "name",
                               front_json_string(job, entry->name), "inputs",
                               describe_names(job, entry->inputs, entry->input_count, inputs,
                                              is_signature ? fed : NULL),
                               "outputs",
                               describe_names(job, entry->outputs, entry->output_count, outputs,
                                              is_signature ? fetched : NULL)));
    }
    front_merge(job, all,
                json_pack("{so so so so}", "tags", front_json_string(job, outline.tags[outline.loaded]),
                          "meta_graphs", tags, "signatures", signatures, "declared", others));
    json_decref(fed);
    json_decref(fetched);
}

static bool is_sink(const graft_graph *graph, graft_node_id node) {
    for (uint32_t index = 0; index < graft_node_output_count(graph, node); index++)
        if (graft_first_reader(graph, graft_output_of(node, index)).node.raw)
            return false;
    return !graft_first_waiter(graph, node).node.raw;
}

static void find_interface(front_job *job, json_t *inputs, json_t *outputs) {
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
        for (uint32_t index = 0; index < graft_node_output_count(graph, node); index++)
            add_port(job, outputs, graft_output_of(node, index));
        if (!graft_node_output_count(graph, node))
            front_append(job, outputs,
                         json_pack("{so}", "name", front_json_string(job, graft_node_label(graph, node))));
    }
}

static const char *text_of(front_job *job, const json_t *string) {
    return front_printable(job, (graft_string){json_string_value(string), json_string_length(string)});
}

/* Each line starts with `label`. */
static void print_tensors(front_job *job, const char *label, const json_t *list) {
    for (size_t i = 0; i < json_array_size(list) && i < MOST_NAMES_SHOWN; i++) {
        json_t *entry = json_array_get(list, i), *key = json_object_get(entry, "key"),
               *shape = json_object_get(entry, "shape");
        const char *type = json_string_value(json_object_get(entry, "type"));
        front_print(job, "  %s%s%s%s%s%s%s", label, text_of(job, key), key ? " = " : "",
                    text_of(job, json_object_get(entry, "name")), type ? "  " : "", type ? type : "",
                    shape ? " (" : "");
        for (size_t dim = 0; dim < json_array_size(shape); dim++) {
            json_int_t size = json_integer_value(json_array_get(shape, dim));
            const json_t *name = json_array_get(json_object_get(entry, "sizes"), dim);
            front_put(&job->text, dim ? ", " : "");
            if (size < 0)
                front_put(&job->text, json_is_string(name) ? text_of(job, name) : "?");
            else
                front_print(job, "%lld", (long long)size);
        }
        front_put(&job->text, shape ? ")\n" : "\n");
    }
    if (json_array_size(list) > MOST_NAMES_SHOWN)
        front_print(job, "  %sand %zu more\n", label, json_array_size(list) - MOST_NAMES_SHOWN);
}

static void print_outline(front_job *job, const json_t *all) {
    graft_model_outline outline = graft_model_outline_of(job->graphs[0]);
    for (size_t i = 0; i < outline.meta_graph_count; i++)
        if (outline.tags[i].size || outline.meta_graph_count > 1)
            front_print(job, "Tags: %s%s\n", front_printable(job, outline.tags[i]),
                        i == outline.loaded ? "" : " (not shown)");
    const json_t *signatures = json_object_get(all, "signatures"), *others = json_object_get(all, "declared"),
                 *entry;
    for (size_t i = 0; (entry = json_array_get(signatures, i)); i++) {
        front_print(job, "\nSignature %s:\n", text_of(job, json_object_get(entry, "name")));
        print_tensors(job, "in   ", json_object_get(entry, "inputs"));
        print_tensors(job, "out  ", json_object_get(entry, "outputs"));
    }
    for (size_t i = 0; (entry = json_array_get(others, i)); i++)
        front_print(
            job, "%s  %-8s %s  %s\n", i ? "" : "\nAlso declared:\n",
            text_of(job, json_object_get(entry, "role")),
            text_of(job, json_object_get(json_array_get(json_object_get(entry, "outputs"), 0), "name")),
            text_of(job, json_object_get(entry, "name")));
}

/* Not an expression, such as "past + 1". */
static bool is_symbol(const char *size) {
    return *size && !strpbrk(size, "+*/%(");
}

/* A size that has no name is set with its input's whole shape. */
static void print_open_sizes(front_job *job, const json_t *inputs) {
    json_t *names = json_object(), *input, *size;
    const char *list = "", *first = NULL, *unnamed = NULL;
    size_t i, axis;
    json_array_foreach(inputs, i, input) {
        json_array_foreach(json_object_get(input, "sizes"), axis, size) {
            const char *name = text_of(job, size);
            if (json_is_null(size) && !unnamed)
                unnamed = text_of(job, json_object_get(input, "name"));
            if (!is_symbol(name) || json_object_get(names, name) || !front_set(job, names, name, json_true()))
                continue;
            if (json_object_size(names) <= MOST_NAMES_SHOWN)
                list = front_format(job, "%s%s%s", list, first ? ", " : "", name);
            first = first ? first : name;
        }
    }
    if (first)
        front_print(job, "\nOpen sizes: %s%s (fix them as in --dim %s=1)\n", list,
                    json_object_size(names) > MOST_NAMES_SHOWN ? " and more" : "", first);
    if (unnamed)
        front_print(job, "%sA size shown as ? is open and has no name (fix it with --shape %s=SHAPE)\n",
                    first ? "" : "\n", unnamed);
    json_decref(names);
}

static void print_info(front_job *job, const json_t *all, graft_graph_counts counts, front_tally ops,
                       bool has_signature) {
    const graft_graph *graph = job->graphs[0];
    const json_t *inputs = json_object_get(all, "inputs"), *outputs = json_object_get(all, "outputs");
    front_print(job, "%s: %s, %zu node%s, %zu function%s", job->operands[0], graft_graph_format(graph),
                counts.nodes, front_plural(counts.nodes), counts.functions, front_plural(counts.functions));
    if (counts.function_nodes)
        front_print(job, " with %zu more node%s", counts.function_nodes, front_plural(counts.function_nodes));
    front_print(job, ", %zu data and %zu control edges\n", counts.data_edges, counts.control_edges);
    json_int_t bytes = json_integer_value(json_object_get(all, "constant_bytes"));
    if (bytes)
        front_print(job, "Weights and other constants: %lld bytes\n", (long long)bytes);
    if (json_object_get(all, "opset"))
        front_print(job, "Opset: %lld\n", (long long)json_integer_value(json_object_get(all, "opset")));
    print_outline(job, all);
    if (!has_signature) {
        front_print(job, "\nInputs (%zu):\n", json_array_size(inputs));
        print_tensors(job, "", inputs);
        front_print(job, "\nOutputs (%zu):\n", json_array_size(outputs));
        print_tensors(job, "", outputs);
    }
    if (!front_value(job, "shapes"))
        print_open_sizes(job, inputs);
    front_print(job, "\nOps (%zu):\n", ops.count);
    for (size_t i = 0; i < ops.count && i < MOST_OPS_SHOWN; i++)
        front_print(job, "  %7zu  %s%s\n", ops.rows[i].count, front_printable(job, ops.rows[i].op),
                    graft_node_traits(graph, ops.rows[i].first) & GRAFT_TRAIT_UNKNOWN ? " (unknown)" : "");
    if (ops.count > MOST_OPS_SHOWN)
        front_print(job, "  and %zu more; --json lists them all\n", ops.count - MOST_OPS_SHOWN);
}

/* The version of the format's own ops, if it has versions. */
static void describe_opset(front_job *job, json_t *all, front_tally ops) {
    for (size_t i = 0; i < ops.count && !json_object_get(all, "opset"); i++) {
        graft_opset opset = graft_node_opset(job->graphs[0], ops.rows[i].first);
        if (opset.version && !opset.domain.size)
            front_set(job, all, "opset", json_integer(opset.version));
    }
}

static graft_status info(front_job *job) {
    if (front_value(job, "nodes") && (front_value(job, "json") || front_value(job, "shapes")))
        return front_misuse(job, "--nodes prints the graph alone, and goes with neither --json nor --shapes");
    FRONT_TRY(front_load(job, 0, true));
    const graft_graph *graph = job->graphs[0];
    if (front_value(job, "nodes"))
        return front_in_model(
            job, graft_graph_print(graph, GRAFT_PRINT_BRIEF, front_buffer_sink(&job->text), &job->error));
    graft_graph_counts counts = graft_graph_count(graph);
    counts.nodes -= counts.function_nodes;
    front_tally ops = front_tally_ops(job, GRAFT_TRAIT_IMPLICIT);
    json_t *inputs = json_array(), *outputs = json_array(), *op_counts = front_json_op_counts(job, &ops);
    json_t *all =
        json_pack("{ss sI sI sI sI sI so so so}", "format", graft_graph_format(graph), "function_nodes",
                  (json_int_t)counts.function_nodes, "nodes", (json_int_t)counts.nodes, "functions",
                  (json_int_t)counts.functions, "data_edges", (json_int_t)counts.data_edges, "control_edges",
                  (json_int_t)counts.control_edges, "inputs", inputs, "outputs", outputs, "ops", op_counts);
    FRONT_NEED(job, all);
    front_set(job, all, "constant_bytes", json_integer(front_count_constants(job).bytes));
    describe_opset(job, all, ops);
    describe_outline(job, all, inputs, outputs);
    bool has_signature = json_array_size(outputs) != 0;
    if (!has_signature) {
        json_array_clear(inputs);
        find_interface(job, inputs, outputs);
    }
    bool lists_shapes = front_value(job, "shapes") != NULL;
    if (front_wants_text(job))
        print_info(job, all, counts, ops, has_signature);
    graft_status status = lists_shapes && front_wants_text(job) ? front_print_shapes(job) : GRAFT_OK;
    if (status == GRAFT_OK && lists_shapes && front_wants_json(job))
        status = front_add_shapes(job, all);
    if (status == GRAFT_OK && front_wants_json(job))
        status = front_report_json(job, json_incref(all));
    json_decref(all);
    return front_in_model(job, status);
}

static const graft_option info_options[] = {
    {"shapes", NULL, "list every tensor's type and shape, and where shapes are lost"},
    {"nodes", NULL, "print the graph instead, a node to a line, in the notation of rewrite rules"},
    {0},
};

const front_command front_info_command = {
    "info",
    "show a model's size, signatures, inputs, outputs and ops",
    "MODEL [--shapes] [--json] | MODEL --nodes",
    "  graft info frozen.pb\n  graft info saved_model_folder --json\n"
    "  graft info model.onnx --shapes --dim batch=1\n",
    1,
    {info_options, front_json_options},
    info,
};
