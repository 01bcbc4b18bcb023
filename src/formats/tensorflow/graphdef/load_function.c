/* The library's functions, as regions. A body names a tensor `input`, `input:0` or `node:output:index`. */
#include "base/keys.h"
#include "formats/protobuf/map.h"
#include "formats/tensorflow/graphdef/load.h"
#include "graph/edit.h"

/* Merging two GraphDefs repeats the functions that they share, perhaps with maps in another order. */
static graft_status check_repeat(graft_tf_loader *loader, const graft_region *earlier, graft_string bytes,
                                 graft_error *err) {
    const ProtobufCMessageDescriptor *type = &graft_tf__function_def__descriptor;
    GRAFT_TRY(graft_tf_check(loader, type, earlier->source, 2, err));
    GRAFT_TRY(graft_tf_check(loader, type, bytes, 2, err));
    if (graft_message_fingerprint(type, earlier->source) == graft_message_fingerprint(type, bytes))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_INVALID, "duplicate name: two different functions are named \"%.*s\"",
                      GRAFT_FMT(earlier->name));
}

static graft_status add_function(graft_tf_loader *loader, graft_string bytes, graft_error *err) {
    graft_graph *graph = loader->tf->graph;
    graft_cursor cursor = graft_cursor_over(bytes);
    graft_field field, signature = {0};
    /* Nodes are checked as they are read. */
    while (graft_next_field_inline(&cursor, &field)) {
        if (field.tag == GRAFT_BYTES_TAG(TF_FUNCTION_NODE))
            continue;
        GRAFT_TRY(
            graft_tf_check(loader, &graft_tf__function_def__descriptor, graft_field_record(&field), 2, err));
        if (field.tag == GRAFT_BYTES_TAG(TF_FUNCTION_SIGNATURE) && signature.tag)
            return graft_start_again(loader->irregular, err);
        signature = field.tag == GRAFT_BYTES_TAG(TF_FUNCTION_SIGNATURE) ? field : signature;
    }
    if (cursor.at != cursor.end)
        return graft_tf_check(loader, &graft_tf__function_def__descriptor, bytes, 2, err);
    graft_region fields = {graft_last_bytes(signature.bytes, TF_OP_NAME), bytes,
                           .kind = GRAFT_REGION_FUNCTION, .state = GRAFT_REGION_LIVE};
    uint32_t earlier = graft_find_function(graph, fields.name).raw;
    if (earlier)
        return check_repeat(loader, graft_region_at(graph, earlier), bytes, err);
    GRAFT_TRY(graft_tf_add_op(loader->tf, signature.bytes, err));
    GRAFT_NEED(graft_new_region(graph, fields));
    return GRAFT_OK;
}

graft_status graft_tf_read_signatures(graft_tf_loader *loader, graft_error *err) {
    graft_tf *tf = loader->tf;
    if (loader->has_signatures)
        return GRAFT_OK;
    loader->has_signatures = true;
    if (!tf->library.data)
        tf->library = graft_last_bytes(tf->message, TF_GRAPH_LIBRARY);
    graft_cursor cursor = graft_cursor_over(tf->library);
    graft_status status = GRAFT_OK;
    size_t index = 0;
    for (graft_field field; status == GRAFT_OK && graft_next_field(&cursor, &field);) {
        GRAFT_NEED(field.tag == GRAFT_BYTES_TAG(TF_LIBRARY_FUNCTION) ||
                   GRAFT_PUSH(&tf->graph->arena, &tf->library_fields, graft_field_record(&field)));
        if (field.tag != GRAFT_BYTES_TAG(TF_LIBRARY_FUNCTION))
            status = graft_tf_check(loader, &graft_tf__function_def_library__descriptor,
                                    graft_field_record(&field), 1, err);
        else if (index++, (status = add_function(loader, field.bytes, err)) != GRAFT_OK)
            graft_error_prepend(err, "function[%zu]", index - 1);
    }
    if (status == GRAFT_OK && cursor.at != cursor.end)
        status = graft_tf_check(loader, &graft_tf__function_def_library__descriptor, tf->library, 1, err);
    if (status != GRAFT_OK)
        graft_error_prepend(err, "library");
    return status;
}

typedef struct body {
    graft_tf_loader *loader;
    graft_graph *graph;
    graft_arena *scratch;
    const GraftTf__OpDef *signature;
    /* The outputs of unknown ops have no known order, so they are numbered as they come up. */
    graft_symbols spellings;
    graft_tuples unknown_ports; /* Position and spelling. */
    graft_u32_vec unknown_index;
    uint32_t *ports_so_far; /* By position. */
    graft_tuples lists;     /* Position and output, for outputs that are lists. */
    GRAFT_VEC(graft_tf_run) runs;
    bool is_generic; /* It cannot be shown as plain edges. */
} body;

/* An output of an unknown op, which only its readers name. */
typedef struct unknown_port {
    uint32_t position;
    uint32_t spelling; /* A symbol. */
} unknown_port;

static graft_status number_unknown_port(body *b, uint32_t position, graft_string spelling, uint32_t *port,
                                        graft_error *err) {
    unknown_port key = {position};
    GRAFT_NEED((b->ports_so_far || GRAFT_ZEROED(b->scratch, b->ports_so_far, b->loader->draft.nodes.count)) &&
               graft_symbol_intern(b->scratch, &b->spellings, spelling, &key.spelling));
    uint32_t id = GRAFT_INTERN_KEY(b->scratch, &b->unknown_ports, key);
    GRAFT_NEED(id && (id <= b->unknown_index.count ||
                      GRAFT_PUSH(b->scratch, &b->unknown_index, b->ports_so_far[position]++)));
    *port = b->unknown_index.items[id - 1];
    return GRAFT_OK;
}

/* A call may have thousands of results, so their types are not decoded for each reader. */
static graft_status find_run(body *b, graft_tuple list, const graft_node *node,
                             const GraftTf__OpDef__ArgDef *arg, graft_tf_run *run, graft_error *err) {
    uint32_t id = graft_tuple_intern(b->scratch, &b->lists, list);
    GRAFT_NEED(id);
    if (id > b->runs.count) {
        GRAFT_TRY(graft_tf_run_of(b->loader->tf, node, arg, b->scratch, run, err));
        GRAFT_NEED(GRAFT_PUSH(b->scratch, &b->runs, *run));
    }
    *run = b->runs.items[id - 1];
    return GRAFT_OK;
}

/* `suffix` is ":output:index", or ":output" for all of that output's tensors. */
static graft_status find_port(body *b, uint32_t position, graft_string suffix, uint32_t *port,
                              graft_error *err) {
    const graft_draft *draft = &b->loader->draft;
    const graft_draft_node *noted = &draft->nodes.items[position];
    graft_node node = {.op = draft->kinds.items[noted->kind].op,
                       .source = b->graph->file.data + noted->source.offset,
                       .source_size = noted->source.size};
    const GraftTf__OpDef *def = graft_tf_def_of(b->loader->tf, &node);
    graft_string output = graft_string_from(suffix, suffix.size != 0);
    uint32_t index = 0;
    bool whole = !graft_split_index(output, &output, &index);
    b->is_generic |= whole && !def;
    if (!def)
        return number_unknown_port(b, position, suffix, port, err);
    *port = 0;
    for (size_t i = 0; i < def->n_output_arg; i++) {
        const GraftTf__OpDef__ArgDef *arg = def->output_arg[i];
        graft_tf_run run = {true, 1};
        if (arg->number_attr.len || arg->type_list_attr.len)
            GRAFT_TRY(find_run(b, (graft_tuple){position, (uint32_t)i}, &node, arg, &run, err));
        bool found = graft_string_equal(graft_pb_string(arg->name), output);
        b->is_generic |= !run.known || (found && whole && run.count != 1);
        *port += found ? index : (uint32_t)run.count;
        if (b->is_generic || (found && index < run.count))
            return GRAFT_OK;
    }
    graft_string name = graft_span_text(b->graph, noted->name), op = graft_op_of(b->graph, &node);
    return graft_fail(err, GRAFT_ERR_INVALID, "\"%.*s%.*s\" is out of range: %.*s has no such output",
                      GRAFT_FMT(name), GRAFT_FMT(suffix), GRAFT_FMT(op));
}

/* `link->value` starts as graft_tf_read_node leaves it. `from` stays 0 if nothing has that name. */
static graft_status resolve(body *b, graft_string name, graft_link *link, graft_error *err) {
    const graft_draft *draft = &b->loader->draft;
    graft_string suffix = {name.data + name.size, link->value & ~GRAFT_CONTROL_BIT};
    graft_port argument = !suffix.size || (suffix.size == 2 && suffix.data[1] == '0')
                              ? graft_lookup_port(b->graph, draft->region, name)
                              : (graft_port){0};
    if (argument.node.raw) {
        *link = (graft_link){GRAFT_AT_ARGUMENTS, argument.index | (link->value & GRAFT_CONTROL_BIT)};
        return GRAFT_OK;
    }
    link->from = graft_draft_find(draft, name);
    if (!link->from || link->value & GRAFT_CONTROL_BIT)
        return GRAFT_OK;
    return find_port(b, link->from, suffix, &link->value, err);
}

static graft_status resolve_inputs(body *b, graft_error *err) {
    graft_draft *draft = &b->loader->draft;
    for (uint32_t position = GRAFT_AT_FIRST, input = 0; position < draft->nodes.count; position++) {
        for (; input < draft->first_input.items[position + 1]; input++) {
            graft_string name = graft_span_text(b->graph, draft->input_names.items[input]);
            graft_status status = resolve(b, name, &draft->inputs.items[input], err);
            if (status != GRAFT_OK)
                return graft_draft_blame(draft, position, status, err);
            if (!draft->inputs.items[input].from)
                return graft_draft_report_missing(draft, position, input - draft->first_input.items[position],
                                                  name, err);
        }
    }
    return GRAFT_OK;
}

static graft_status resolve_result(body *b, graft_string text, bool control, graft_link *link,
                                   graft_error *err) {
    const char *colon = text.size && !control ? memchr(text.data, ':', text.size) : NULL;
    graft_string name = {text.data, colon ? (size_t)(colon - text.data) : text.size};
    *link = (graft_link){0, control ? GRAFT_CONTROL_BIT : (uint32_t)(text.size - name.size)};
    GRAFT_TRY(resolve(b, name, link, err));
    return link->from ? GRAFT_OK
                      : graft_fail(err, GRAFT_ERR_INVALID, "a result is missing: no node is named \"%.*s\"",
                                   GRAFT_FMT(name));
}

typedef GRAFT_VEC(graft_link) links;

static graft_status resolve_results(body *b, graft_string function, links *results, graft_error *err) {
    graft_symbols outputs = {0};
    graft_map values, controls;
    size_t count = b->signature->n_output_arg;
    for (size_t i = 0; i < count; i++) {
        uint32_t symbol;
        GRAFT_NEED(graft_symbol_intern(b->scratch, &outputs,
                                       graft_pb_string(b->signature->output_arg[i]->name), &symbol));
        b->is_generic |= symbol != i + 1;
    }
    GRAFT_NEED(graft_read_map(function, TF_FUNCTION_RET, b->scratch, &values) &&
               graft_read_map(function, TF_FUNCTION_CONTROL_RET, b->scratch, &controls) &&
               GRAFT_RESERVE(b->scratch, results, count + controls.values.count));
    for (size_t i = 0; i < count && !b->is_generic; i++) {
        graft_string name = outputs.strings.items[i];
        uint32_t key = graft_symbol_find(&values.keys, name);
        if (!key)
            return graft_fail(err, GRAFT_ERR_INVALID, "result \"%.*s\" is missing", GRAFT_FMT(name));
        GRAFT_TRY(resolve_result(b, values.values.items[key], false, &results->items[results->count++], err));
    }
    for (uint32_t key = 0; key < controls.values.count && !b->is_generic; key++)
        if (controls.values.items[key].data)
            GRAFT_TRY(
                resolve_result(b, controls.values.items[key], true, &results->items[results->count++], err));
    return GRAFT_OK;
}

static graft_status add_arguments(body *b, uint32_t region, graft_error *err) {
    uint32_t arguments = graft_node_in_place(b->graph, region, GRAFT_AT_ARGUMENTS);
    GRAFT_NEED(graft_resize_ports(b->graph, arguments, (uint32_t)b->signature->n_input_arg));
    graft_string signature =
        graft_last_bytes(graft_region_at(b->graph, region)->source, TF_FUNCTION_SIGNATURE);
    graft_port port = graft_port_at(arguments, 0);
    GRAFT_EACH_BYTES (input, signature, TF_OP_INPUT) {
        const GraftTf__OpDef__ArgDef *arg = b->signature->input_arg[port.index];
        graft_string name = graft_last_bytes(input, TF_ARG_NAME);
        if (graft_lookup_port(b->graph, region, name).node.raw)
            return graft_fail(err, GRAFT_ERR_INVALID, "duplicate name: two arguments are named \"%.*s\"",
                              GRAFT_FMT(name));
        b->loader->tf->has_reserved_names |= graft_tf_reserved_rank(name) != 0;
        GRAFT_NEED(graft_write_port(b->graph, port,
                                    graft_tf_type((uint64_t)arg->type) | (arg->is_ref ? GRAFT_TYPE_REF : 0),
                                    0) &&
                   graft_label_port(b->graph, port, name, GRAFT_S("")));
        port.index++;
    }
    return GRAFT_OK;
}

static graft_status connect_rim(body *b, uint32_t region, const links *results, graft_error *err) {
    graft_graph *graph = b->graph;
    for (uint32_t i = 0; i < b->unknown_index.count; i++) {
        unknown_port key = GRAFT_KEY_AT(unknown_port, &b->unknown_ports, i + 1);
        graft_port port =
            graft_port_at(graft_node_in_place(graph, region, key.position), b->unknown_index.items[i]);
        graft_string spelling = graft_symbol_text(&b->spellings, key.spelling);
        GRAFT_TRY(graft_admit_source(graph, region, port, err));
        GRAFT_NEED(graft_string_keep(&graph->arena, &spelling) &&
                   graft_label_port(graph, port, GRAFT_S(""), spelling));
    }
    uint32_t node = graft_node_in_place(graph, region, GRAFT_AT_RESULTS),
             count = (uint32_t)b->signature->n_output_arg;
    GRAFT_NEED(graft_resize_inputs(graph, node, count, results->count - count));
    for (uint32_t slot = 0; slot < results->count; slot++)
        GRAFT_NEED(graft_write_edge(graph, graft_node_at(graph, node)->first_edge + slot,
                                    graft_node_in_place(graph, region, results->items[slot].from),
                                    results->items[slot].value));
    return GRAFT_OK;
}

static graft_status keep_opaque(graft_tf_loader *loader, uint32_t id, graft_error *err) {
    graft_region *region = graft_region_at(loader->tf->graph, id);
    region->state |= GRAFT_REGION_FROZEN | GRAFT_REGION_OPAQUE;
    return graft_blame_region(
        loader->tf->graph, id,
        graft_tf_check(loader, &graft_tf__function_def__descriptor, region->source, 2, err), err);
}

/* TensorFlow shows functions to its graph optimizers as signatures alone. */
static bool lacks_body(const body *b, graft_string function) {
    return b->signature->n_output_arg && !graft_last_field(function, GRAFT_BYTES_TAG(TF_FUNCTION_NODE)).tag &&
           !graft_last_field(function, GRAFT_BYTES_TAG(TF_FUNCTION_RET)).tag;
}

static graft_status keep_signature(graft_tf_loader *loader, uint32_t id, graft_error *err) {
    graft_graph *graph = loader->tf->graph;
    graft_error fault;
    graft_blame_region(graph, id, graft_fail(&fault, GRAFT_ERR_INVALID, "its body is missing"), &fault);
    GRAFT_NEED(graft_note_fault(graph, "%s", fault.message));
    return keep_opaque(loader, id, err);
}

graft_status graft_tf_load_function(graft_tf_loader *loader, uint32_t region, graft_arena *scratch,
                                    graft_error *err) {
    graft_graph *graph = loader->tf->graph;
    graft_string bytes = graft_region_at(graph, region)->source;
    body b = {loader, graph, scratch};
    GRAFT_TRY(graft_message_decode(&graft_tf__op_def__descriptor,
                                   graft_last_bytes(bytes, TF_FUNCTION_SIGNATURE), scratch, &b.signature,
                                   err));
    /* The runtime may swap such a function for another implementation, or for a fused op. */
    graft_string api = graft_tf_map_value(bytes, TF_FUNCTION_ATTR, GRAFT_S("api_implements"));
    if (api.data) {
        /* The prefix keeps an empty name from getting the number 0. */
        api = graft_string_format(scratch, "api %.*s", GRAFT_FMT(graft_last_bytes(api, TF_VALUE_STRING)));
        GRAFT_NEED(api.data && graft_symbol_intern(&graph->arena, &loader->apis, api,
                                                   &graft_region_at(graph, region)->implements));
    }
    if (api.data || graft_tf_map_value(bytes, TF_FUNCTION_ATTR, GRAFT_S("_implements")).data)
        graft_region_at(graph, region)->state |= GRAFT_REGION_FROZEN;
    if (loader->options->allow_incomplete && lacks_body(&b, bytes))
        return keep_signature(loader, region, err);
    if (b.signature->n_attr)
        return keep_opaque(loader, region, err);
    GRAFT_TRY(graft_blame_region(graph, region, add_arguments(&b, region, err), err));
    GRAFT_NEED(graft_tf_begin_region(loader, region, bytes.size, scratch));
    GRAFT_EACH_BYTES (node, bytes, TF_FUNCTION_NODE)
        GRAFT_TRY(graft_tf_read_node(loader, node, err));
    links results = {0};
    GRAFT_TRY(graft_draft_index(&loader->draft, err));
    GRAFT_TRY(resolve_inputs(&b, err));
    GRAFT_TRY(graft_blame_region(graph, region, resolve_results(&b, bytes, &results, err), err));
    if (b.is_generic)
        return keep_opaque(loader, region, err);
    GRAFT_TRY(graft_tf_end_region(loader, err));
    return connect_rim(&b, region, &results, err);
}
