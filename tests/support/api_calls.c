#include "api_calls.h"

#define FLOAT " {T = float32}"

static const char *const models[] = {
    "x = Placeholder() {dtype = float32, shape = (2)}; k = Const() {dtype = float32, value = float32(2)[1, "
    "2]};"
    "b = Neg(a)" FLOAT "; a = Neg(x)" FLOAT "; c = Abs(b)" FLOAT "; r = Relu(c)" FLOAT
    "; i = Identity(r, ^c)" FLOAT ";"
    "d = LeakyRelu(i) {T = float32, alpha = 0.5}; e = Mul(d, k)" FLOAT "; s = Exp(x)" FLOAT
    "; t = Exp(x)" FLOAT ";"
    "function f { inputs(v: float32); n = Sin(v)" FLOAT "; outputs(n) }",
    "inputs(x: float32, p: bool); k = Constant() {value = float32(2)[1, 2]}; a = Neg(x); b = Neg(a); c = "
    "Abs(b);"
    "r = Relu(c); i = Identity(r); d = LeakyRelu(i) {alpha = 0.5}; e = Mul(d, k); s = Exp(x); t = Exp(x);"
    "y = If(p) body then_branch { n = Sin(e); outputs(n) } body else_branch { m = Cos(t); outputs(m) }; "
    "outputs(y);"
    "function f { inputs(v); n = Sin(v); outputs(n) }"};
static const char rules_text[] = "rule twice { a = Neg(x); b = Neg(a) => b = x }";
static const char layout_text[] =
    "slots contiguous\ndummy \"meta/\" = Const {dtype = uint8, value = uint8(4) [0]}\n"
    "convert \"plain/\" = NpuToPlain {T = type(tensor)}\ntwin relu { n = Relu(x) => n = NpuRelu(x) {n.*} }";
static const graft_backend backend = {sizeof backend, "npu", "Neg,Relu,Mul"};

static graft_node_id producer(const api_arguments *a, const char *tensor) {
    return test_port(a->graph, tensor).node;
}

/* What never changes is made once, and kept until the program ends. */
static struct {
    graft_arena storage;
    graft_string files[2];
    graft_rules *rules;
    graft_layout *layout;
} shared;

static void make_shared(void) {
    graft_arena_init(&shared.storage, NULL);
    for (size_t i = 0; i < GRAFT_COUNT(models); i++) {
        graft_graph *graph = test_parse_model(i ? "onnx" : "graphdef", models[i]);
        assert_ok(graft_pipeline_run(graph, "calibrate(ops=Abs)", NULL, &test_error));
        shared.files[i] = test_save(graph, &shared.storage);
        graft_graph_destroy(graph);
    }
    assert_ok(graft_rules_parse(graft_str(rules_text), NULL, &shared.rules, &test_error));
    assert_ok(graft_layout_parse(graft_str(layout_text), NULL, &shared.layout, &test_error));
}

graft_graph *api_set_up(api_arguments *a, const graft_allocator *allocator) {
    if (!shared.rules)
        make_shared();
    *a = (api_arguments){
        a->is_onnx,           allocator,         .rules = shared.rules, .layout = shared.layout,
        .storage = &a->arena, .err = &test_error};
    graft_arena_init(&a->arena, allocator);
    graft_load_options loading = {sizeof loading, allocator};
    assert_ok(graft_load_buffer(shared.files[a->is_onnx], &loading, &a->graph, a->err));
    a->node = producer(a, "d");
    a->earlier = producer(a, "a");
    a->later = producer(a, "e");
    a->sink = producer(a, "s");
    a->call = test_node(a->graph, "graft_segment_0");
    a->port = test_port(a->graph, "b");
    a->constant = test_port(a->graph, "k");
    a->region = graft_main_region();
    a->function = graft_find_function(a->graph, GRAFT_S("f"));
    if (a->is_onnx)
        a->body = graft_node_body(a->graph, producer(a, "y"), 0);
    graft_partition_options options = {sizeof options, &backend, 1, .explain = true};
    assert_ok(graft_plan_create(a->graph, &options, &a->plan, a->err));
    assert_ok(graft_shapes_create(a->graph, &a->shapes, a->err));
    return a->graph;
}

void api_tear_down(api_arguments *a) {
    graft_plan_destroy(a->plan);
    graft_shapes_destroy(a->shapes);
    graft_arena_release(&a->arena);
}

static bool discard(void *user, const void *bytes, size_t size) {
    (void)user, (void)bytes, (void)size;
    return true;
}

static const char *option_text(void *user, const char *name) {
    (void)user;
    return !strcmp(name, "pin") || !strcmp(name, "group") ? "a,b" : NULL;
}

static graft_status answer_of(const void *user) {
    return ((const api_arguments *)user)->answer;
}

static graft_status give_range(void *user, const graft_tap *tap, graft_range *range, graft_error *err) {
    (void)tap, (void)err;
    *range = (graft_range){0, 1};
    return answer_of(user);
}

static graft_status take_stage(void *user, const graft_graph *graph, const graft_stage *stage,
                               graft_error *err) {
    (void)stage;
    return answer_of(user) ? answer_of(user) : graft_save(graph, GRAFT_BINARY, (graft_sink){discard}, err);
}

static graft_status make_no_attrs(void *user, const graft_graph *graph, graft_node_id call,
                                  graft_region_id function, graft_arena *storage,
                                  const graft_attr **out_attrs, size_t *out_count, graft_error *err) {
    (void)graph, (void)call, (void)function, (void)storage, (void)out_attrs, (void)out_count, (void)err;
    return answer_of(user);
}

static graft_status move_and_count(graft_graph *graph, graft_pass_context *context, graft_error *err) {
    const api_arguments *a = graft_pass_user(context);
    graft_status status = graft_node_set_device(graph, a->node, GRAFT_S("npu"), err);
    if (status == GRAFT_OK)
        status = graft_pass_count(context, GRAFT_S("moved"), 1, err);
    return status == GRAFT_OK ? a->answer : status;
}

static graft_status agree(void *user, graft_match *match, bool *accepted, graft_error *err) {
    (void)match, (void)accepted, (void)err;
    return answer_of(user);
}

static graft_status plan_two_nodes(void *user, graft_match *match, bool *accepted, graft_error *err) {
    (void)accepted;
    const graft_type type = GRAFT_TYPE_FLOAT32;
    graft_attr attr = graft_attr_of("T", GRAFT_ATTR_TYPE, &type);
    graft_port input = graft_match_port(match, "x");
    graft_node_spec spec = {sizeof spec,      GRAFT_S("Tanh"),
                            .inputs = &input, .input_count = 1,
                            .attrs = &attr,   .attr_count = !((api_arguments *)user)->is_onnx};
    graft_status status = graft_match_add(match, &spec, &input.node, err);
    if (status == GRAFT_OK)
        status = graft_match_replace(match, &spec, err);
    return status == GRAFT_OK ? answer_of(user) : status;
}

static graft_status rewrite_by_callbacks(api_arguments *a, graft_graph *graph, const char *text) {
    const graft_rule_callback callbacks[] = {{"agree", agree, a}, {"plan", plan_two_nodes, a}};
    graft_rules_options options = {sizeof options, a->allocator, callbacks, GRAFT_COUNT(callbacks)};
    graft_rules *rules;
    graft_status status = graft_rules_parse(graft_str(text), &options, &rules, a->err);
    if (status == GRAFT_OK)
        status = graft_rewrite(graph, rules, NULL, a->err);
    graft_rules_destroy(rules);
    return status;
}

static void *sized(const api_arguments *a, void *options) {
    if (a->is_missized)
        memcpy(options, &a->struct_size, sizeof a->struct_size);
    return options;
}

/* Room for any result. The objects are destroyed after the call. */
typedef struct results {
    graft_graph *graph;
    graft_plan *plan;
    graft_shapes *shapes;
    graft_weight_cache *cache;
    graft_rules *rules;
    graft_layout *layout;
    size_t count;
    uint64_t other[32];
} results;

#define OUT(member) (a->no_out ? NULL : (void *)&out->member)
#define COUNT (a->no_count ? NULL : &out->count)
#define ITEMS(items) (a->no_items ? NULL : (items))
#define TEXT(text) (a->no_text ? NULL : (text))
#define SINK ((graft_sink){a->no_sink ? NULL : discard})
#define SIZED(type, ...) ((type *)sized(a, &(type){sizeof(type), __VA_ARGS__}))
#define ANSWERS(callback) (callback)
#define CALL_IF(condition, call)                                                                             \
    if ((condition) && !index--)                                                                             \
    return *text = #call, out ? (call) : GRAFT_OK
#define CALL(call)                                                                                           \
    if (!index--)                                                                                            \
    return *text = #call, out ? (call) : GRAFT_OK

/* Without `out` it only finds the text. */
/* NOLINTNEXTLINE(readability-function-size, readability-function-cognitive-complexity): it is a table. */
static graft_status call_at(api_arguments *a, size_t index, results *out, const char **text) {
    graft_error *err = a->err;
    const graft_string name = GRAFT_S("fresh"), first = GRAFT_S("x"), last = GRAFT_S("e");
    const graft_type type = GRAFT_TYPE_FLOAT32;
    const int64_t numbers[] = {1, 2, 3};
    const graft_attr attr = graft_attr_list_of("_numbers", GRAFT_ATTR_INT, numbers, 3);
    const graft_dependency extra = {a->earlier, a->sink};
    const graft_pass pass = {"mine", "", NULL, move_and_count, a};
    const char *format = a->is_onnx ? "onnx" : "graphdef", *const members[] = {"a", "b"};
    const graft_type_hint hint = {last, type};
    const graft_op_rule rule = {sizeof rule, "Neg"};
    const graft_pin pin = {"a"};
    const graft_group group = {members, 2};
    const uint32_t slot = 1;
    const graft_segment *segment = &(graft_segment){.region = a->region, &a->node, 1};

    CALL(graft_graph_create(SIZED(graft_graph_options, a->allocator), OUT(graph), err));
    CALL(graft_graph_create(
        &(graft_graph_options){sizeof(graft_graph_options), a->allocator, SIZED(graft_dialect, "mine")},
        OUT(graph), err));
    CALL(graft_model_create(SIZED(graft_load_options, a->allocator, format), OUT(graph), err));
    CALL(graft_load_buffer((graft_string){TEXT("versions {}"), 11}, SIZED(graft_load_options, a->allocator),
                           OUT(graph), err));
    /* The file is that of the call before them. */
    CALL(graft_save_file(a->graph, TEXT("model.pbtxt"), err));
    CALL(graft_load_file(TEXT("model.pbtxt"), SIZED(graft_load_options, a->allocator), OUT(graph), err));
    CALL(graft_map_file(TEXT("model.pbtxt"), SIZED(graft_load_options, a->allocator), OUT(graph), err));
    CALL(graft_read_file(TEXT("model.pbtxt"), SIZE_MAX, a->storage, OUT(other), err));
    CALL(graft_write_file(TEXT("report"), (graft_string){TEXT("done"), 4}, a->allocator, err));
    CALL(graft_save(a->graph, GRAFT_BINARY, SINK, err));
    CALL(graft_save_stream(a->graph, GRAFT_BINARY, SINK, err));
    CALL(graft_graph_print(a->graph, 0, SINK, err));
    CALL(graft_graph_parse(a->graph, GRAFT_S("function g { inputs(v: float32); outputs(v) }"), err));
    CALL(graft_graph_verify(a->graph, err));
    CALL(graft_graph_find_faults(a->graph, (graft_fault_sink){0}, err));
    CALL(graft_model_find_faults(a->graph, (graft_fault_sink){0}, err));

    CALL(graft_find_port(a->graph, a->region, last, OUT(other), err));
    CALL(graft_node_attr(a->graph, a->node, GRAFT_S("alpha"), a->storage, OUT(other), err));
    CALL(graft_node_attrs(a->graph, a->node, a->storage, OUT(other), COUNT, err));
    CALL(graft_port_shape(a->graph, a->port, a->storage, OUT(other), err));
    CALL(graft_port_constant(a->graph, a->constant, a->storage, OUT(other), err));
    CALL(graft_port_weight(a->graph, a->constant, SIZED(graft_weight_options, false), a->storage, OUT(other),
                           err));
    CALL(graft_weight_cache_create(a->graph, OUT(cache), err));
    CALL(graft_node_full_attrs(a->graph, a->node, a->shapes, a->storage, OUT(other), COUNT, err));
    CALL(graft_segment_nodes(a->graph, segment, a->storage, OUT(other), COUNT, err));
    CALL(graft_region_order(a->graph, a->region, GRAFT_POST_ORDER, ITEMS(&extra), 1, a->storage, OUT(other),
                            COUNT, err));

    CALL(graft_constant_add(a->graph, a->region, name, &(graft_tensor){GRAFT_TYPE_BOOL, .data = {"\1", 1}},
                            OUT(other), err));
    CALL(graft_node_add(
        a->graph, a->region,
        SIZED(graft_node_spec, GRAFT_S("Mine"), name, .inputs = ITEMS(&a->port), .input_count = 1), NULL,
        err));
    CALL(graft_node_add(
        a->graph, a->region,
        SIZED(graft_node_spec, GRAFT_S("Mine"), name, .controls = ITEMS(&a->node), .control_count = 1), NULL,
        err));
    CALL(graft_node_replace(a->graph, a->node,
                            SIZED(graft_node_spec, GRAFT_S("Mine"), .attrs = ITEMS(&attr), .attr_count = 1),
                            err));
    CALL(graft_nodes_remove(a->graph, ITEMS(&a->sink), 1, err));
    CALL(graft_node_rename(a->graph, a->node, name, err));
    CALL(graft_node_set_op(a->graph, a->node, GRAFT_S("Elu"), err));
    CALL(graft_node_set_device(a->graph, a->node, name, err));
    CALL(graft_node_set_attr(a->graph, a->node, ITEMS(&attr), err));
    CALL(graft_node_remove_attr(a->graph, a->node, GRAFT_S("alpha"), err));
    CALL(graft_node_set_input(a->graph, a->node, 0, a->port, err));
    CALL(graft_node_set_inputs(a->graph, a->node, ITEMS(&a->port), 1, err));
    CALL(graft_node_add_control(a->graph, a->node, a->earlier, err));
    CALL(graft_node_remove_control(a->graph, a->node, a->earlier, err));
    CALL(graft_node_replace_uses(a->graph, a->node, a->earlier, err));
    CALL(graft_port_replace_uses(a->graph, a->port, a->constant, err));
    CALL(graft_port_rename(a->graph, a->port, name, err));
    CALL(graft_port_set_type(a->graph, a->port, GRAFT_TYPE_INT8, err));
    CALL(graft_function_add(a->graph, name, OUT(other), err));
    CALL(graft_function_remove(a->graph, a->function, err));
    CALL(graft_body_add(a->graph, a->node, name, OUT(other), err));
    CALL_IF(a->is_onnx, graft_body_capture(a->graph, a->body, a->port, OUT(other), err));
    CALL(graft_region_add_argument(a->graph, a->function, name, type, NULL, err));
    CALL(graft_region_add_result(a->graph, a->region, a->port, err));
    CALL(graft_region_sort(a->graph, a->region, ITEMS(&extra), 1, err));
    CALL(graft_graph_declare(a->graph, SIZED(graft_signature, ITEMS(&first), 1, &last, 1), err));
    CALL(graft_graph_declare(a->graph, SIZED(graft_signature, NULL, 0, ITEMS(&last), 1), err));
    CALL(graft_graph_undeclare(a->graph, err));

    CALL(graft_parse_count(ITEMS("limit"), "3", OUT(other), err));
    CALL(graft_parse_bytes(ITEMS("limit"), "3K", OUT(other), err));
    CALL(graft_separate_quantized(a->graph, err));
    CALL(graft_graph_check_op_name(a->graph, GRAFT_S("Relu"), err));
    CALL(graft_partition_options_parse(ITEMS(option_text), NULL, a->storage, OUT(other), err));
    CALL(graft_plan_create(a->graph, SIZED(graft_partition_options, ITEMS(&backend), 1), OUT(plan), err));
    CALL(
        graft_prepare_and_plan(a->graph, SIZED(graft_partition_options, ITEMS(&backend), 1), OUT(plan), err));
    CALL(graft_partition(
        a->graph, SIZED(graft_partition_options, &backend, 1, .pins = ITEMS(&pin), .pin_count = 1), err));
    CALL(graft_partition(
        a->graph, SIZED(graft_partition_options, &backend, 1, .groups = ITEMS(&group), .group_count = 1),
        err));
    CALL(graft_partition(a->graph,
                         SIZED(graft_partition_options, &backend, 1,
                               .groups = &(graft_group){ITEMS(members), 2}, .group_count = 1),
                         err));
#define WITH(backend, ...)                                                                                   \
    &(graft_partition_options){sizeof(graft_partition_options), backend, 1, 0, __VA_ARGS__}
#define RULED(...)                                                                                           \
    &(graft_backend) {                                                                                       \
        sizeof backend, "npu", .rules = __VA_ARGS__, .rule_count = 1                                         \
    }
    CALL(graft_partition(
        a->graph, WITH(SIZED(graft_backend, "npu", .rules = ITEMS(&rule), .rule_count = 1), GRAFT_CONNECTED),
        err));
    CALL(graft_partition(a->graph, WITH(RULED(SIZED(graft_op_rule, "Neg", ITEMS(&type), 1)), GRAFT_FEWEST),
                         err));
    CALL(graft_partition(
        a->graph, WITH(RULED(SIZED(graft_op_rule, "Neg", NULL, 0, ITEMS(&attr), 1)), GRAFT_FEWEST), err));
    CALL(graft_partition(
        a->graph,
        WITH(RULED(SIZED(graft_op_rule, "Mul", .constant_inputs = ITEMS(&slot), .constant_input_count = 1)),
             GRAFT_FEWEST),
        err));
    CALL(graft_partition(
        a->graph,
        WITH((&(graft_backend){sizeof backend, "npu", .selector = SIZED(graft_selector, NULL)}),
             GRAFT_SELECTOR),
        err));
    CALL(graft_plan_why(a->plan, a->earlier, a->later, a->storage, OUT(other), err));
    CALL(graft_plan_suggest(a->plan, SIZED(graft_partition_options, &backend, 1), a->storage, OUT(other),
                            COUNT, err));
    CALL(graft_plan_suggest_timed(a->plan, SIZED(graft_partition_options, &backend, 1), a->storage,
                                  OUT(other), OUT(other), COUNT, err));
    CALL_IF(!a->is_onnx, graft_plan_figures(a->plan, SIZED(graft_partition_options, &backend, 1), a->storage,
                                            OUT(other), err));
    CALL_IF(!a->is_onnx, graft_partition(a->graph,
                                         &(graft_partition_options){
                                             sizeof(graft_partition_options),
                                             &(graft_backend){sizeof backend, "npu", "Neg,Relu,Mul",
                                                              .cost = SIZED(graft_cost, 1e12, 1e12, 1e12)},
                                             1, .cost_model = graft_cost_model(),
                                             .times = &(graft_node_time){"r", 1}, .time_count = 1},
                                         err));
    CALL(graft_plan_apply(a->plan, a->graph, err));
    CALL(graft_plan_apply_segment(a->plan, a->graph, 1, err));
    CALL(graft_plan_apply_without_undo(a->plan, a->graph, err));
    CALL_IF(!a->is_onnx, graft_engine_preset(a->graph, "engine", a->storage, OUT(other), err));
    CALL(graft_call_to_engine(a->graph, a->call,
                              SIZED(graft_engine, "Engine", "fallback", "ins", "outs",
                                    .make_attrs = ANSWERS(make_no_attrs), .user = a),
                              ITEMS(&attr), 1, err));

    CALL(graft_pipeline_check(TEXT("sort"), SIZED(graft_pipeline_options, ITEMS(&pass), 1), err));
    CALL(graft_pipeline_run(a->graph, TEXT(ANSWERS("mine")),
                            SIZED(graft_pipeline_options, ITEMS(&pass), 1, true, {discard}), err));
    CALL(graft_pipeline_run(
        a->graph, "repeat(cse, remove-identity), dedupe-control, dedupe-ports, prune, sort", NULL, err));
    CALL(graft_pipeline_run(
        a->graph, "finish-calibration(min=0, max=1), partition(ops=Mul, max-segments=2, max-size=2)", NULL,
        err));
    CALL(graft_rules_parse(graft_str(rules_text), SIZED(graft_rules_options, a->allocator), OUT(rules), err));
    CALL(graft_rewrite(a->graph, a->rules, SIZED(graft_rewrite_options, 0), err));
    CALL(rewrite_by_callbacks(a, a->graph, ANSWERS("rule r { n = Relu(x) where @agree => n = x }")));
    CALL(rewrite_by_callbacks(a, a->graph, ANSWERS("rule r { n = Relu(x) => @plan }")));
    CALL(graft_rewrite_explain(a->graph, a->rules, 0, a->node, a->storage, OUT(other), err));
    CALL(graft_layout_parse(graft_str(layout_text), SIZED(graft_rules_options, a->allocator), OUT(layout),
                            err));
    CALL_IF(!a->is_onnx, graft_layout_apply(a->graph, a->layout, SIZED(graft_layout_options, false), err));
    CALL(graft_layout_fix_metadata(a->graph, a->layout, SIZED(graft_layout_options, false), err));
    CALL(graft_layout_verify(a->graph, a->layout, err));

    CALL(graft_inline(a->graph, SIZED(graft_inline_options, true), NULL, err));
    CALL_IF(!a->is_onnx,
            graft_freeze(a->graph, SIZED(graft_freeze_options, .outputs = ITEMS(&last), 1), NULL, err));
    CALL(graft_extract(a->graph, SIZED(graft_extract_options, NULL, 0, ITEMS(&last), 1), err));
    CALL(graft_extract(a->graph, SIZED(graft_extract_options, &GRAFT_S("i"), 1, &last, 1, ITEMS(&hint), 1),
                       err));
    CALL(graft_split(a->graph, a->plan, SIZED(graft_split_options, ITEMS(ANSWERS(take_stage)), .user = a),
                     err));
    CALL(graft_graph_diff(a->graph, ITEMS(a->graph), SIZED(graft_diff_options, NULL), OUT(other), err));
    CALL(graft_model_diff(a->graph, ITEMS(a->graph), SIZED(graft_diff_options, NULL), OUT(other), err));
    CALL(graft_shapes_create(a->graph, OUT(shapes), err));
    CALL(graft_shapes_of(ITEMS(a->shapes), a->port, a->storage, OUT(other), err));
    CALL(graft_shapes_check(ITEMS(a->shapes), err));
    CALL(graft_shapes_losses(ITEMS(a->shapes), a->storage, OUT(other), COUNT, err));
    CALL(graft_shapes_input_sizes(ITEMS(a->shapes), (graft_port){0}, a->storage, OUT(other), COUNT, err));
    CALL(graft_port_set_shape(a->graph, a->port, (graft_string){TEXT("[2]"), 3}, err));
    CALL(graft_graph_set_sizes(a->graph, SIZED(graft_input_sizes, ITEMS(&GRAFT_S("x=n")), 1, GRAFT_S("n=2")),
                               err));
    CALL(graft_infer_shapes(a->graph, err));
    CALL(graft_calibrate(a->graph, SIZED(graft_partition_options, ITEMS(&backend), 1), NULL, err));
    CALL(graft_calibration_taps(a->graph, a->storage, OUT(other), COUNT, err));
    CALL(graft_finish_calibration(a->graph, SIZED(graft_calibration_options, ITEMS(ANSWERS(give_range)), a),
                                  err));
    *text = NULL;
    return GRAFT_ERR_NOT_FOUND;
}

const char *api_call_text(bool is_onnx, size_t index) {
    const char *text;
    call_at(&(api_arguments){is_onnx}, index, NULL, &text);
    return text;
}

graft_status api_call(api_arguments *a, size_t index) {
    results out = {0};
    const char *text;
    graft_status status = call_at(a, index, &out, &text);
    graft_graph_destroy(out.graph);
    graft_plan_destroy(out.plan);
    graft_shapes_destroy(out.shapes);
    graft_weight_cache_destroy(out.cache);
    graft_rules_destroy(out.rules);
    graft_layout_destroy(out.layout);
    return status;
}
