/* Inference, the evaluator, simplifying and lowering. Mutated files seldom name a new op with fitting
 * attributes, so here the input is a series of choices, from which a model is written by its ops'
 * definitions. FUZZ_SHOW=1 prints that model. */
#include "formats/onnx/onnx.h"
#include "formats/tensorflow/graphdef/op_table.h"
#include "formats/tensorflow/graphdef/shapes/rules.h"
#include "fuzz.h"
#include "graphs.h"

enum { MOST_NODES = 8, MOST_TENSORS = 256, MOST_DEPTH = 2 };

typedef struct writer {
    graft_string choices;
    graft_arena *storage;
    graft_graph *graph;
    bool is_onnx;
    const char *usual_type;
    const char *inputs, *functions; /* Notation, as all text here. */
    GRAFT_VEC(graft_string) shapes;
    const char *visible[MOST_TENSORS]; /* A function sees those from `first_visible` on. */
    size_t first_visible, visible_count, name_count, depth;
} writer;

#define TEXT(...) (graft_string_format(w->storage, __VA_ARGS__).data)
#define ONE_OF(items) ((items)[choose(w, GRAFT_COUNT(items))])

/* 0 once the input is used up. */
static size_t choose(writer *w, size_t count) {
    size_t choice = 0;
    for (size_t reach = 1; reach < count && w->choices.size; reach <<= 8) {
        choice = choice << 8 | (unsigned char)w->choices.data[0];
        w->choices = graft_string_from(w->choices, 1);
    }
    return choice % count;
}

/* ---- Values ---- */

typedef const char *drawer(writer *w);

static const char *list_of(writer *w, size_t count, drawer *item) {
    const char *list = "";
    for (size_t i = 0; i < count; i++)
        list = TEXT("%s%s%s", list, i ? ", " : "", item(w));
    return list;
}

static const char *draw_int(writer *w) {
    static const int64_t numbers[] = {1,  0,  2,  -1,      3,         1,         0,         2,
                                      4,  -2, 5,  -3,      6,         7,         8,         9,
                                      10, 63, 64, 1 << 16, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return TEXT("%lld", (long long)ONE_OF(numbers));
}

static const char *draw_real(writer *w) {
    static const char *const reals[] = {"1.0",  "0.0",  "0.5",   "-1.0",  "2.0", "3.0",  "6.0",
                                        "-0.0", "1e30", "-1e30", "1e-40", "inf", "-inf", "nan"};
    return ONE_OF(reals);
}

static const char *draw_truth(writer *w) {
    return choose(w, 2) ? "true" : "false";
}

static const char *draw_word(writer *w) {
    static const char *const words[] = {"NHWC",  "NCHW",       "NDHWC",      "NCHW_VECT_C",   "SAME",
                                        "VALID", "EXPLICIT",   "SAME_UPPER", "SAME_LOWER",    "constant",
                                        "edge",  "reflect",    "nearest",    "linear",        "none",
                                        "mean",  "not_larger", "ij,jk->ik",  "...ii,i",       "a...,b->...b",
                                        "tanh",  "CRD",        "RGB",        "bidirectional", ""};
    return TEXT("\"%s\"", ONE_OF(words));
}

static const char *draw_type(writer *w) {
    static const char *const types[] = {"float32",  "int64", "int32", "bool",   "float64", "float16",
                                        "bfloat16", "uint8", "int8",  "uint64", "int16",   "string"};
    size_t choice = choose(w, 2 * GRAFT_COUNT(types));
    return choice % 2 || !w->usual_type ? types[choice / 2] : w->usual_type;
}

static const char *draw_size(writer *w) {
    static const char *const sizes[] = {"2", "1", "3",   "4",   "n",          "m",
                                        "?", "0", "n+1", "2*m", "2147483647", "4611686018427387904"};
    return ONE_OF(sizes);
}

static const char *draw_stated_size(writer *w) {
    const char *size = draw_size(w);
    return strpbrk(size, "nm") ? "?" : size;
}

static const char *draw_shape(writer *w) {
    return TEXT("(%s)", list_of(w, choose(w, 5), draw_stated_size));
}

static const char *draw_tensor_of(writer *w, const char *type) {
    static const size_t ranks[] = {1, 0, 1, 2, 3, 4}, sizes[] = {1, 2, 3, 4, 0, 1, 2, 6, 8, 130};
    size_t count = 1;
    const char *shape = "";
    for (size_t rank = ONE_OF(ranks); rank--;) {
        size_t size = ONE_OF(sizes);
        size = count * size > 600 ? 1 : size;
        count *= size;
        shape = TEXT("%s%zu%s", shape, size, rank ? ", " : "");
    }
    graft_type known = graft_type_from_name(graft_str(type));
    if (known == GRAFT_TYPE_STRING)
        return TEXT("string(%s)[%s]", shape, list_of(w, count != 0, draw_word));
    /* As bytes, a number need not fit its type. */
    graft_number_kind kind = graft_kind_of_type(known);
    size_t width = graft_type_bits(known) / 8, drawn = GRAFT_MIN(count, 8);
    char *bytes = graft_arena_alloc(w->storage, count + 1, 4 * width), *end = bytes, stored[8 * 8];
    for (size_t i = 0; i < drawn; i++) {
        graft_scalar value = {kind == GRAFT_FLOAT ? 0 : strtoll(draw_int(w), NULL, 10)};
        if (kind == GRAFT_FLOAT)
            value.real = strtod(draw_real(w), NULL);
        graft_store_scalar(known, stored, i, value);
    }
    for (size_t i = 0; i < count * width; i++, end += 4) {
        unsigned char byte = (unsigned char)stored[i % (drawn * width)];
        memcpy(end, (char[]){'\\', 'x', "0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]}, 4);
    }
    return TEXT("%s(%s)\"%.*s\"", type, shape, (int)(end - bytes), bytes);
}

static const char *draw_tensor(writer *w) {
    return draw_tensor_of(w, draw_type(w));
}

/* ---- Tensors and regions ---- */

static const char *new_name(writer *w) {
    return TEXT("t%zu", w->name_count++);
}

static const char *show(writer *w, const char *tensor) {
    if (w->visible_count < MOST_TENSORS)
        w->visible[w->visible_count++] = tensor;
    return tensor;
}

/* Counted from the newest, so that zeros make a chain. */
static const char *draw_visible(writer *w) {
    return w->visible[w->visible_count - 1 - choose(w, w->visible_count - w->first_visible)];
}

/* A constant that it makes goes into `before`. */
static const char *draw_operand(writer *w, const char *type, const char **before) {
    enum { EARLIER, CONSTANT, INPUT, KINDS };
    size_t kind = choose(w, KINDS);
    if (kind == EARLIER && w->visible_count > w->first_visible)
        return draw_visible(w);
    const char *name = new_name(w);
    if (kind == CONSTANT || w->depth) {
        const char *op = w->is_onnx ? "Constant() {" : TEXT("Const() {dtype = %s, ", type);
        *before = TEXT("%s%s = %svalue = %s}\n", *before, name, op, draw_tensor_of(w, type));
        return name;
    }
    w->inputs = w->is_onnx ? TEXT("%sinputs(%s: %s)\n", w->inputs, name, type)
                           : TEXT("%s%s = Placeholder() {dtype = %s}\n", w->inputs, name, type);
    size_t rank = choose(w, 7);
    if (rank < 6)
        REQUIRE(GRAFT_PUSH(w->storage, &w->shapes,
                           graft_str(TEXT("%s=[%s]", name, list_of(w, rank, draw_size)))));
    return show(w, name);
}

static const char *draw_argument(writer *w) {
    const char *name = show(w, new_name(w));
    return TEXT("%s: %s", name, draw_type(w));
}

static const char *draw_node(writer *w);

static const char *draw_region(writer *w) {
    size_t first = w->first_visible, count = w->visible_count;
    w->first_visible = w->is_onnx ? first : count;
    w->depth++;
    const char *text = TEXT("inputs(%s)\n", list_of(w, choose(w, 5), draw_argument));
    for (size_t nodes = w->depth > MOST_DEPTH ? 0 : choose(w, 4); nodes--;)
        text = TEXT("%s%s", text, draw_node(w));
    size_t results = w->visible_count > w->first_visible ? 1 + choose(w, 4) : 0;
    text = TEXT("{\n%soutputs(%s)\n}", text, list_of(w, results, draw_visible));
    w->depth--;
    w->first_visible = first;
    w->visible_count = count;
    return text;
}

static const char *draw_function(writer *w) {
    const char *name = new_name(w), *region = draw_region(w);
    w->functions = TEXT("%sfunction %s %s\n", w->functions, name, region);
    return TEXT("@%s", name);
}

/* ---- Nodes ---- */

typedef struct node_text {
    const char *before, *inputs, *attrs, *bodies;
} node_text;

static void add_item(writer *w, const char **list, const char *item) {
    *list = TEXT("%s%s%s", *list, **list ? ", " : "", item);
}

static const char *draw_value(writer *w, drawer *item, bool is_list) {
    return is_list ? TEXT("[%s]", list_of(w, 1 + choose(w, 8), item)) : item(w);
}

static const char *draw_onnx_node(writer *w) {
    static drawer *const drawers[] = {draw_real, draw_int, draw_word, draw_tensor};
    static size_t op_count;
    while (graft_graph_known_op(w->graph, op_count).size)
        op_count++;
    graft_string op = graft_graph_known_op(w->graph, choose(w, op_count)),
                 schema = graft_onnx_op_named(w->graph->dialect_state, op).schema;
    node_text n = {"", "", "", ""};
    size_t needed = graft_last_number(schema, ONNX_SCHEMA_MIN_INPUTS), count = needed + choose(w, 7);
    for (size_t slot = 0; slot < count; slot++)
        add_item(w, &n.inputs,
                 slot >= needed && choose(w, 4) == 3 ? "_" : draw_operand(w, draw_type(w), &n.before));
    graft_cursor cursor = graft_cursor_over(schema);
    for (graft_string declared; graft_onnx_next_declaration(&cursor, &declared);) {
        graft_string name = graft_last_bytes(declared, ONNX_ATTR_NAME);
        size_t kind = graft_last_number(declared, ONNX_ATTR_TYPE), item = (kind - 1) % ONNX_KIND_LIST;
        if (kind == ONNX_KIND_GRAPH)
            n.bodies = TEXT("%s body %.*s %s", n.bodies, GRAFT_FMT(name), draw_region(w));
        else if (kind < 2 * ONNX_KIND_LIST && choose(w, 2))
            add_item(w, &n.attrs,
                     TEXT("%.*s = %s", GRAFT_FMT(name), draw_value(w, drawers[item], kind > ONNX_KIND_LIST)));
    }
    const char *outputs = "";
    for (size_t more = choose(w, 4) + 1; more--;)
        add_item(w, &outputs, show(w, new_name(w)));
    return TEXT("%s%s = %.*s(%s) {%s} -> (%s)%s\n", n.before, new_name(w), GRAFT_FMT(op), n.inputs, n.attrs,
                outputs, n.bodies);
}

static const GraftTf__OpDef *draw_tf_op(writer *w) {
    static const char *const by_traits[] = {"Identity", "Switch", "Merge",
                                            "Enter",    "Exit",   "PartitionedCall"};
    static graft_string ops[2048];
    static size_t op_count;
    if (!op_count) {
        for (size_t i = 0; i < GRAFT_COUNT(by_traits); i++)
            ops[op_count++] = graft_str(by_traits[i]);
        for (size_t i = 0; (ops[op_count] = graft_tf_builtin_op_name(i)).size; i++)
            op_count += graft_tf_listed_rule(ops[op_count]) != NULL;
    }
    graft_string bytes;
    void *def;
    REQUIRE(
        graft_tf_builtin_op(ops[choose(w, op_count)], w->storage, &bytes) &&
        SUCCEEDS(graft_message_decode(&graft_tf__op_def__descriptor, bytes, w->storage, &def, &fuzz_error)));
    return def;
}

static const char *terminated(writer *w, ProtobufCBinaryData text) {
    return text.len ? TEXT("%.*s", (int)text.len, (const char *)text.data) : "";
}

/* NULL if it is left out. */
static const char *draw_tf_attr(writer *w, const GraftTf__OpDef__AttrDef *attr) {
    static const struct {
        const char *kind;
        drawer *draw;
    } drawers[] = {{"int", draw_int},       {"float", draw_real},   {"bool", draw_truth},
                   {"string", draw_word},   {"type", draw_type},    {"shape", draw_shape},
                   {"func", draw_function}, {"tensor", draw_tensor}};
    const char *kind = terminated(w, attr->type);
    if (attr->default_value && strcmp(kind, "type") != 0 && !choose(w, 2))
        return NULL;
    for (size_t i = 0; i < GRAFT_COUNT(drawers); i++)
        if (strstr(kind, drawers[i].kind))
            return draw_value(w, drawers[i].draw, strstr(kind, "list"));
    return NULL;
}

static const char *value_named(writer *w, const GraftTf__OpDef *def, const char **values,
                               ProtobufCBinaryData name) {
    for (size_t i = 0; name.len && i < def->n_attr; i++)
        if (!strcmp(terminated(w, def->attr[i]->name), terminated(w, name)))
            return values[i];
    return NULL;
}

static size_t tensor_count(writer *w, const GraftTf__OpDef *def, const char **values,
                           const GraftTf__OpDef__ArgDef *arg) {
    const char *number = value_named(w, def, values, arg->number_attr),
               *types = value_named(w, def, values, arg->type_list_attr);
    size_t count = number ? (size_t)strtoll(number, NULL, 10) : types || !arg->type_list_attr.len;
    for (; types && (types = strchr(types + 1, ','));)
        count++;
    return GRAFT_MIN(count, 10);
}

static const char *draw_tf_node(writer *w) {
    const GraftTf__OpDef *def = draw_tf_op(w);
    const char **values = graft_arena_alloc(w->storage, def->n_attr + 1, sizeof *values), *name = new_name(w);
    node_text n = {"", "", ""};
    for (size_t i = 0; i < def->n_attr; i++)
        if ((values[i] = draw_tf_attr(w, def->attr[i])))
            add_item(w, &n.attrs, TEXT("%s = %s", terminated(w, def->attr[i]->name), values[i]));
    for (size_t i = 0; i < def->n_input_arg; i++) {
        const char *type = value_named(w, def, values, def->input_arg[i]->type_attr);
        for (size_t count = tensor_count(w, def, values, def->input_arg[i]); count--;)
            add_item(w, &n.inputs, draw_operand(w, type ? type : draw_type(w), &n.before));
    }
    for (size_t i = 0, index = 0; i < def->n_output_arg; i++)
        for (size_t count = tensor_count(w, def, values, def->output_arg[i]); count--;)
            show(w, TEXT("%s:%zu", name, index++));
    return TEXT("%s%s = %s(%s) {%s}\n", n.before, name, terminated(w, def->name), n.inputs, n.attrs);
}

static const char *draw_node(writer *w) {
    return w->is_onnx ? draw_onnx_node(w) : draw_tf_node(w);
}

/* ---- The model, and what is done to it ---- */

static bool draw_model(writer *w, const graft_allocator *allocator) {
    static const int opsets[] = {21, 0, 13, 0, 17, 0, 11, 9, 6, 25};
    int opset = ONE_OF(opsets);
    graft_load_options options = {sizeof options, allocator, (w->is_onnx = opset) ? "onnx" : "graphdef"};
    const char *empty = !opset
                            ? "versions { producer: 2000 }"
                            : TEXT("ir_version: 10 graph { name: 'g' } opset_import { version: %d }", opset);
    REQUIRE(SUCCEEDS(graft_load_buffer(graft_str(empty), &options, &w->graph, &fuzz_error)));
    w->usual_type = draw_type(w);
    const char *text = "";
    for (size_t count = 0; count < MOST_NODES && w->choices.size; count++)
        text = TEXT("%s%s", text, draw_node(w));
    if (w->is_onnx && w->visible_count)
        text = TEXT("%soutputs(%s)\n", text, w->visible[w->visible_count - 1]);
    text = TEXT("%s%s", w->functions, text);
    if (getenv("FUZZ_SHOW")) {
        fprintf(stderr, "# %s\n%s%s", empty, w->inputs, text);
        for (size_t i = 0; i < w->shapes.count; i++)
            fprintf(stderr, "# %.*s\n", GRAFT_FMT(w->shapes.items[i]));
    }
    graft_input_sizes sizes = {sizeof sizes, w->shapes.items, w->shapes.count};
    REQUIRE(SUCCEEDS(graft_graph_parse(w->graph, graft_str(w->inputs), &fuzz_error)) &&
            SUCCEEDS(graft_graph_set_sizes(w->graph, &sizes, &fuzz_error)));
    return SUCCEEDS(graft_graph_parse(w->graph, graft_str(text), &fuzz_error)) &&
           SUCCEEDS(graft_graph_verify(w->graph, &fuzz_error));
}

/* A pipeline that meets a failed allocation must change nothing. */
static void run_short_of_memory(writer *w, const char *pipeline, test_allocator *memory, long successes) {
    graft_string before = test_snapshot(w->graph, w->storage);
    memory->successes_left = successes;
    memory->fails_once = true;
    graft_status status = graft_pipeline_run(w->graph, pipeline, NULL, &fuzz_error);
    memory->successes_left = -1;
    REQUIRE(SUCCEEDS(status) || graft_string_equal(test_snapshot(w->graph, w->storage), before));
}

void fuzz(graft_string input, graft_arena *storage) {
    static const char *const pipelines[] = {
        "fold",     "fold(exact), infer-shapes",    "fold, partition(stages=2)", "fold",
        "simplify", "infer-shapes, simplify(exact)"};
    writer w = {input, storage, .inputs = "", .functions = ""};
    const char *pipeline = pipelines[choose(&w, GRAFT_COUNT(pipelines))];
    size_t way = choose(&w, 8), number = choose(&w, 256);
    test_allocator memory;
    test_allocator_init(&memory);
    if (draw_model(&w, &memory.allocator)) {
        fuzz_shapes(w.graph, storage);
        if (way == 1)
            run_short_of_memory(&w, pipeline, &memory, (long)number);
        else
            graft_pipeline_run(w.graph, pipeline, NULL, &fuzz_error);
        if (way == 2)
            fuzz_lower(w.graph, (uint32_t)number);
        fuzz_reload(w.graph, GRAFT_BINARY, storage);
    } else if (getenv("FUZZ_SHOW")) {
        fprintf(stderr, "# refused: %s\n", fuzz_error.message);
    }
    graft_graph_destroy(w.graph);
    REQUIRE(!memory.live_blocks);
}
