/* Engine nodes: a back end's own op in place of a portable call. */
#include "passes/partition/engine.h"
#include "analysis/calls.h"
#include "base/arguments.h"
#include "graft/rewrite.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/notation/lexer.h"
#include "passes/partition/engine_weights.h"
#include "passes/utils/dead_code.h"
#include "passes/utils/write_shapes.h"
#include "segment/support/engine_limits.h"

static graft_status read_name(graft_lexer *lexer, const char *what, const char **text) {
    graft_string name;
    graft_error *err = lexer->err;
    GRAFT_TRY(graft_lexer_name(lexer, what, &name));
    GRAFT_NEED(graft_string_keep(lexer->arena, &name));
    *text = name.data;
    return GRAFT_OK;
}

static graft_status read_port_types(graft_lexer *lexer, graft_engine *engine) {
    graft_attr types = {0};
    GRAFT_TRY(graft_lexer_advance(lexer));
    GRAFT_TRY(graft_lexer_expect(lexer, "="));
    GRAFT_TRY(graft_lexer_value(lexer, &types));
    engine->port_types = types.as.types;
    engine->port_type_count = types.count;
    return types.kind == GRAFT_ATTR_TYPE ? GRAFT_OK : graft_lexer_expected(lexer, "types before this");
}

static graft_status read_role(graft_lexer *lexer, graft_engine *engine) {
    /* By bit. */
    static const char *const flags[] = {"needs_ports",   "needs_ranks",          "pure",
                                        "takes_weights", "takes_shared_weights", "outside_functions"};
    for (size_t i = 0; i < GRAFT_COUNT(flags); i++) {
        if (graft_lexer_at(lexer, flags[i])) {
            engine->flags |= 1u << i;
            return graft_lexer_advance(lexer);
        }
    }
    if (graft_lexer_at(lexer, "port_types"))
        return read_port_types(lexer, engine);
    const struct {
        const char *name, **attr;
    } roles[] = {{"function", &engine->function_attr},
                 {"input_types", &engine->input_types_attr},
                 {"output_types", &engine->output_types_attr},
                 {"input_shapes", &engine->input_shapes_attr},
                 {"output_shapes", &engine->output_shapes_attr},
                 {"compiled", &engine->compiled_attr},
                 {"is_compiled", &engine->is_compiled_attr},
                 {"excluded_devices", &engine->excluded_devices},
                 {"argument_prefix", &engine->argument_prefix},
                 {"name", &engine->name_attr},
                 {"backend", &engine->backend_attr}};
    for (size_t i = 0; i < GRAFT_COUNT(roles); i++) {
        if (!graft_lexer_at(lexer, roles[i].name))
            continue;
        GRAFT_TRY(graft_lexer_advance(lexer));
        GRAFT_TRY(graft_lexer_expect(lexer, "="));
        return read_name(lexer, "an attribute's name", roles[i].attr);
    }
    return graft_lexer_expected(lexer, "a role, such as function or input_types");
}

/* Op(role = attribute, ...) {attribute = value, ...} */
static graft_status read_preset(graft_lexer *lexer, graft_engine *engine) {
    bool more;
    GRAFT_TRY(read_name(lexer, "an op", &engine->op));
    GRAFT_TRY(graft_lexer_expect(lexer, "("));
    GRAFT_TRY(graft_lexer_list(lexer, ")", 0, &more));
    while (more) {
        GRAFT_TRY(read_role(lexer, engine));
        GRAFT_TRY(graft_lexer_list(lexer, ")", 1, &more));
    }
    return graft_lexer_attrs(lexer, &engine->attrs, &engine->attr_count);
}

graft_status graft_engine_preset(const graft_graph *graph, const char *name, graft_arena *storage,
                                 graft_engine *out_engine, graft_error *err) {
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(storage);
    GRAFT_REQUIRE(out_engine);
    graft_string text = graft_graph_preset(graph, graft_str(name));
    if (!text.size)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "this model's format has no engine preset \"%.*s\"",
                          GRAFT_FMT(graft_str(name)));
    graft_lexer lexer;
    graft_engine engine = GRAFT_ENGINE_INIT;
    GRAFT_TRY(graft_lexer_start(&lexer, text, storage, err));
    GRAFT_TRY(read_preset(&lexer, &engine));
    *out_engine = engine;
    return GRAFT_OK;
}

static graft_status set_attrs(graft_graph *graph, graft_node_id node, const graft_attr *attrs, size_t count,
                              graft_error *err) {
    GRAFT_REQUIRE_ITEMS(attrs, count);
    for (size_t i = 0; i < count; i++)
        GRAFT_TRY(graft_check_attr(&attrs[i], err));
    return graft_put_attrs(graph, node, attrs, count, err);
}

static graft_status list_ports(graft_graph *graph, graft_node_id node, graft_region_id function,
                               const graft_engine *engine, bool inputs, const graft_shape *known,
                               graft_arena *scratch, graft_error *err) {
    const char *types_attr = inputs ? engine->input_types_attr : engine->output_types_attr,
               *shapes_attr = inputs ? engine->input_shapes_attr : engine->output_shapes_attr;
    /* The node's own outputs follow its attributes, which may be out of date. */
    graft_node_id reader = inputs ? node : graft_region_results(graph, function);
    size_t count = graft_node_input_count(graph, reader);
    graft_type *types;
    graft_shape *shapes;
    GRAFT_NEED(GRAFT_ALLOC(scratch, types, count) && GRAFT_ALLOC(scratch, shapes, count));
    size_t shape_count = count;
    for (uint32_t i = 0; i < count; i++) {
        /* A call states no shapes, but what gives its results may. */
        graft_port port = graft_node_input(graph, reader, i);
        types[i] = graft_port_type(graph, port);
        if (!inputs && !types[i])
            types[i] = graft_port_type(graph, graft_output_of(node, i));
        shapes[i] = known ? known[i] : (graft_shape){-1};
        if (!known && shapes_attr && port.node.raw)
            GRAFT_TRY(graft_port_shape(graph, port, scratch, &shapes[i], err));
        if (inputs && shapes[i].rank < 0 && engine->flags & GRAFT_ENGINE_NEEDS_RANKS)
            shape_count = 0;
    }
    const graft_attr lists[] = {graft_attr_list_of(types_attr, GRAFT_ATTR_TYPE, types, count),
                                graft_attr_list_of(shapes_attr, GRAFT_ATTR_SHAPE, shapes, shape_count)};
    return set_attrs(graph, node, lists + !types_attr, (size_t)(types_attr != NULL) + (shapes_attr != NULL),
                     err);
}

static graft_status name_arguments(graft_graph *graph, graft_region_id function, const char *prefix,
                                   graft_arena *scratch, graft_error *err) {
    graft_node_id arguments = graft_region_arguments(graph, function);
    for (uint32_t i = 0; i < graft_node_output_count(graph, arguments); i++) {
        graft_string name = graft_string_format(scratch, "%s%u", prefix, i);
        GRAFT_NEED(name.data);
        GRAFT_TRY(graft_port_rename(graph, graft_output_of(arguments, i), name, err));
    }
    return GRAFT_OK;
}

graft_status graft_list_engine_ports(graft_graph *graph, graft_node_id node, graft_region_id function,
                                     const graft_engine *engine, const graft_shape *input_shapes,
                                     const graft_shape *output_shapes, graft_arena *scratch,
                                     graft_error *err) {
    if (engine->argument_prefix)
        GRAFT_TRY(name_arguments(graph, function, engine->argument_prefix, scratch, err));
    GRAFT_TRY(list_ports(graph, node, function, engine, true, input_shapes, scratch, err));
    return list_ports(graph, node, function, engine, false, output_shapes, scratch, err);
}

graft_status graft_engine_is_compiled(const graft_graph *graph, graft_node_id node,
                                      const graft_engine *engine, graft_arena *scratch, bool *compiled,
                                      graft_error *err) {
    graft_attr blob;
    GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, node.raw), graft_str(engine->compiled_attr), scratch,
                             &blob, err));
    *compiled = blob.kind == GRAFT_ATTR_STRING && blob.count && blob.as.strings[0].size;
    return GRAFT_OK;
}

/* Unless the caller has set the flag. */
static graft_status flag_if_compiled(graft_graph *graph, graft_node_id node, const graft_engine *engine,
                                     graft_arena *scratch, graft_error *err) {
    graft_attr given;
    bool compiled;
    GRAFT_TRY(graft_engine_is_compiled(graph, node, engine, scratch, &compiled, err));
    GRAFT_TRY(graft_own_attr(graph, graft_node_at(graph, node.raw), graft_str(engine->is_compiled_attr),
                             scratch, &given, err));
    int64_t value = compiled;
    graft_attr flag = graft_attr_of(engine->is_compiled_attr, GRAFT_ATTR_BOOL, &value);
    return graft_attr_is_set(&given) ? GRAFT_OK : set_attrs(graph, node, &flag, 1, err);
}

/* The marker stays, and so do the attributes that the call hands on to its function. */
static graft_status remove_call_attrs(graft_graph *graph, graft_node_id call, graft_arena *scratch,
                                      graft_error *err) {
    graft_string prefix = graft_str(graft_private_prefix(graph));
    const graft_attr *attrs;
    size_t count;
    GRAFT_TRY(graft_node_attrs(graph, call, scratch, &attrs, &count, err));
    GRAFT_VEC(graft_attr) gone = {0};
    for (size_t i = 0; i < count; i++)
        if (attrs[i].kind != GRAFT_ATTR_REFERENCE && !graft_starts_with(attrs[i].name, prefix))
            GRAFT_NEED(GRAFT_PUSH(scratch, &gone, (graft_attr){.name = attrs[i].name}));
    return graft_put_attrs(graph, call, gone.items, gone.count, err);
}

static bool lists_shapes(const graft_engine *engine) {
    return engine->input_shapes_attr || engine->output_shapes_attr;
}

graft_status graft_infer_for_engine(graft_shapes *shapes, const graft_engine *engine, graft_error *err) {
    graft_engine known;
    GRAFT_TRY(graft_read_options(&known, sizeof known, engine, err));
    return lists_shapes(&known) || known.make_attrs || graft_describes_values(shapes->graph)
               ? graft_shapes_update(shapes, err)
               : GRAFT_OK;
}

/* No tool can infer past the engine's op, so its outputs' shapes are stated where the format has a place. */
static graft_status describe_ports(graft_graph *graph, graft_node_id call, graft_region_id function,
                                   const graft_engine *engine, graft_engine_facts facts, graft_arena *scratch,
                                   graft_error *err) {
    size_t inputs = graft_node_input_count(graph, call),
           count = inputs + graft_node_output_count(graph, call);
    graft_port *ports;
    graft_shape *shapes;
    GRAFT_NEED(GRAFT_ALLOC(scratch, ports, count) && GRAFT_ALLOC(scratch, shapes, count));
    for (size_t i = 0; i < count; i++) {
        if (i < inputs)
            ports[i] = facts.inputs ? facts.inputs[i] : graft_node_input(graph, call, i);
        else
            ports[i] =
                facts.outputs ? facts.outputs[i - inputs] : graft_output_of(call, (uint32_t)(i - inputs));
        GRAFT_NEED(graft_numbers_of(&facts.shapes->pool, graft_fact_of(facts.shapes, ports[i]), scratch,
                                    &shapes[i]));
    }
    if (graft_describes_values(graph))
        GRAFT_TRY(graft_write_shapes_like(graph, facts.shapes, call.raw, ports + inputs, scratch, err));
    return graft_list_engine_ports(graph, call, function, engine, shapes, shapes + inputs, scratch, err);
}

/* A TensorFlow function names a node's outputs as its op's definition does. */
static graft_status check_nameable(const graft_graph *graph, graft_node_id call, const char *op,
                                   graft_error *err) {
    if (!graph->codec || !graft_calls_need_types(graph) ||
        graft_outermost_region(graph, graft_node_region(graph, call).raw) == GRAFT_MAIN)
        return GRAFT_OK;
    bool is_read = false;
    for (uint32_t index = 0; index < graft_node_output_count(graph, call); index++)
        is_read |= graft_first_reader(graph, graft_output_of(call, index)).node.raw != 0;
    if (!is_read || !(graft_node_traits(graph, call) & GRAFT_TRAIT_UNKNOWN))
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_UNSUPPORTED,
                      "a function cannot name the outputs of \"%s\" without the op's definition; load the "
                      "model with it in op_list, or inline the function first",
                      op);
}

static graft_status set_names(graft_graph *graph, graft_node_id call, const graft_engine *engine,
                              const char *backend, graft_arena *scratch, graft_error *err) {
    graft_string names[] = {graft_node_name(graph, call), graft_str(backend)};
    graft_attr marker = {0};
    if (engine->backend_attr && !backend)
        GRAFT_TRY(graft_private_attr(graph, call.raw, "backend", scratch, &marker, err));
    if (marker.kind == GRAFT_ATTR_STRING && marker.count)
        names[1] = marker.as.strings[0];
    const graft_attr attrs[] = {graft_attr_of(engine->name_attr, GRAFT_ATTR_STRING, &names[0]),
                                graft_attr_of(engine->backend_attr, GRAFT_ATTR_STRING, &names[1])};
    return set_attrs(graph, call, attrs + !engine->name_attr,
                     (size_t)(engine->name_attr != NULL) + (engine->backend_attr != NULL), err);
}

static graft_status drop_function(graft_graph *graph, graft_node_id node, graft_region_id function,
                                  const graft_engine *engine, bool *dropped_calls, graft_arena *scratch,
                                  graft_error *err) {
    bool compiled = true;
    if (engine->compiled_attr)
        GRAFT_TRY(graft_engine_is_compiled(graph, node, engine, scratch, &compiled, err));
    if (!compiled)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "the engine keeps no function, so it needs the compiled segment in \"%s\"",
                          engine->compiled_attr);
    GRAFT_EACH_NODE (id, graph, function.raw)
        *dropped_calls |= (graft_node_at(graph, id)->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY)) != 0;
    GRAFT_NEED(graft_erase_region(graph, function.raw) && graft_write_node(graph, node.raw, 0));
    graft_node_at(graph, node.raw)->traits &= ~(uint32_t)GRAFT_TRAIT_CALL;
    return GRAFT_OK;
}

static graft_status compile(graft_graph *graph, graft_node_id call, graft_region_id function,
                            const graft_engine *engine, graft_engine_facts facts, graft_arena *scratch,
                            const graft_attr **attrs, size_t *count, graft_error *err) {
    const graft_earlier_shapes earlier = {facts.shapes, facts.inputs, facts.outputs};
    graph->earlier_shapes = &earlier;
    graph->compiled_function = function.raw;
    graph->compiled_call = call.raw;
    graft_status status = GRAFT_CALL_BACK(
        err, engine->make_attrs(engine->user, graph, call, function, scratch, attrs, count, err));
    graph->compiled_function = graph->compiled_call = 0;
    graph->earlier_shapes = NULL;
    return status;
}

static graft_status make_engine(graft_graph *graph, graft_node_id call, const graft_engine *given,
                                graft_engine_facts facts, const graft_attr *attrs, size_t attr_count,
                                graft_arena *scratch, graft_error *err) {
    graft_engine engine;
    graft_calls calls = {0};
    GRAFT_TRY(graft_read_options(&engine, sizeof engine, given, err));
    GRAFT_TRY(graft_calls_of(graph, call.raw, scratch, &calls, err));
    if (!engine.op)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "an engine needs an op");
    if (!engine.function_attr && !engine.make_attrs && !attr_count)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "an engine needs an attribute for its function, or make_attrs to compile it");
    if (!(graft_node_traits(graph, call) & GRAFT_TRAIT_MARKED) || calls.count != 1 || !calls.items[0].region)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "it is not a call that graft made");
    GRAFT_REQUIRE_ITEMS(engine.port_types, engine.port_type_count);
    graft_region_id function = {calls.items[0].region};
    GRAFT_TRY(graft_take_weights(graph, call, function, &engine, &facts, scratch, err));
    const char *objection = graft_engine_objection(&engine, graph, call);
    if (objection)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "%s", objection);
    const graft_attr *made = NULL;
    size_t made_count = 0;
    if (engine.make_attrs)
        GRAFT_TRY(compile(graph, call, function, &engine, facts, scratch, &made, &made_count, err));
    GRAFT_TRY(remove_call_attrs(graph, call, scratch, err));
    graft_string name = graft_region_name(graph, function);
    graft_attr fallback = graft_attr_of(engine.function_attr, GRAFT_ATTR_FUNCTION, &name);
    GRAFT_TRY(set_attrs(graph, call, &fallback, engine.function_attr != NULL, err));
    GRAFT_TRY(describe_ports(graph, call, function, &engine, facts, scratch, err));
    GRAFT_TRY(set_names(graph, call, &engine, facts.backend, scratch, err));
    GRAFT_TRY(set_attrs(graph, call, engine.attrs, engine.attr_count, err));
    GRAFT_TRY(set_attrs(graph, call, made, made_count, err));
    GRAFT_TRY(set_attrs(graph, call, attrs, attr_count, err));
    if (engine.is_compiled_attr)
        GRAFT_TRY(flag_if_compiled(graph, call, &engine, scratch, err));
    GRAFT_TRY(graft_node_set_op(graph, call, graft_str(engine.op), err));
    GRAFT_TRY(check_nameable(graph, call, engine.op, err));
    return engine.function_attr
               ? GRAFT_OK
               : drop_function(graph, call, function, &engine, facts.dropped_calls, scratch, err);
}

graft_status graft_make_engine(graft_graph *graph, graft_node_id call, const graft_engine *engine,
                               graft_engine_facts facts, const graft_attr *attrs, size_t attr_count,
                               graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = make_engine(graph, call, engine, facts, attrs, attr_count, &scratch, err);
    graft_arena_release(&scratch);
    return graft_blame_node(graph, call.raw, graft_graph_end(graph, transaction, status), err);
}

graft_status graft_erase_compiled_callees(graft_graph *graph, graft_error *err) {
    graft_arena scratch;
    size_t count = 0;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = graft_erase_unused_functions(graph, true, &scratch, &count, err);
    graft_arena_release(&scratch);
    return status;
}

/* An engine computes what its call did, so one inference serves a series of conversions. */
typedef struct graft_engine_shapes {
    graft_shapes shapes;
    uint64_t version; /* Of the graph, after the last of them. */
} graft_engine_shapes;

static void release_shapes(void *shapes) {
    graft_shapes_release(shapes);
}

static bool keep_shapes(graft_graph *graph) {
    graft_engine_shapes *kept;
    if (!GRAFT_ZEROED(&graph->arena, kept, 1))
        return false;
    graft_shapes_init(&kept->shapes, graph, false);
    if (graft_arena_on_release(&graph->arena, release_shapes, &kept->shapes))
        graph->engine_shapes = kept;
    return graph->engine_shapes != NULL;
}

static graft_status convert_call(graft_graph *graph, graft_node_id call, const graft_engine *engine,
                                 const graft_attr *attrs, size_t attr_count, graft_error *err) {
    GRAFT_NEED(graph->engine_shapes || keep_shapes(graph));
    graft_engine_shapes *kept = graph->engine_shapes;
    bool dropped_calls = false;
    graft_engine_facts facts = {&kept->shapes, .dropped_calls = &dropped_calls};
    if (!kept->shapes.is_complete || kept->version != graph->version) {
        graft_shapes_release(&kept->shapes);
        GRAFT_TRY(graft_infer_for_engine(&kept->shapes, engine, err));
        kept->version = graph->version;
    }
    GRAFT_TRY(graft_make_engine(graph, call, engine, facts, attrs, attr_count, err));
    if (dropped_calls)
        GRAFT_TRY(graft_erase_compiled_callees(graph, err));
    kept->version = graph->version;
    return GRAFT_OK;
}

graft_status graft_call_to_engine(graft_graph *graph, graft_node_id call, const graft_engine *engine,
                                  const graft_attr *attrs, size_t attr_count, graft_error *err) {
    GRAFT_TRY(graft_check_inner_node(graph, call, err));
    GRAFT_RETURN_ATOMIC(graph, convert_call(graph, call, engine, attrs, attr_count, err));
}
