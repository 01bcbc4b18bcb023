/* Comparing two models: their graphs, and then the messages around them. It recurses over the nesting of
 * messages, which loading has limited. */
#include "formats/compare/compare.h"

#include "base/arguments.h"
#include "formats/protobuf/schema.h"

#include <stdarg.h>
#include <stdio.h>

enum { ENTRY_KEY = 1 };

static bool deliver(void *comparison, const graft_difference *difference) {
    graft_comparison *c = comparison;
    c->same = false;
    c->interfaces_differ |= difference->kind == GRAFT_DIFFERS_IN_INTERFACE;
    c->stopped = c->stopped || !c->options.found || !c->options.found(c->options.user, difference);
    return !c->stopped;
}

void graft_note_difference(graft_comparison *c, graft_difference_kind kind, const char *format, ...) {
    graft_error text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    deliver(c, &(graft_difference){kind, .message = text.message});
}

bool graft_pair_up(graft_arena *arena, graft_pairing *pairing, size_t side, graft_string name,
                   graft_string value) {
    uint32_t symbol;
    if (!graft_symbol_intern(arena, &pairing->names, name, &symbol))
        return false;
    while (pairing->values.count < 2 * (symbol + 1))
        if (!GRAFT_PUSH(arena, &pairing->values, (graft_string){0}))
            return false;
    pairing->values.items[2 * (size_t)symbol + side] = value.data ? value : GRAFT_S("");
    return true;
}

/* The first difference that was found. */
typedef struct search {
    graft_arena *scratch;
    bool found;
    const char *only_in; /* The ordinal of the message that alone has the field. */
    graft_error path;
} search;

/* These say who wrote a model and how, or repeat what its graph says. */
static bool is_a_note(const ProtobufCFieldDescriptor *field) {
    static const char names[][24] = {"doc_string",         "debug_info",       "experimental_debug_info",
                                     "tensorflow_version", "stripped_op_list", "tensorflow_git_version",
                                     "values_def",         "denotation",       "stripped_default_attrs"};
    for (size_t i = 0; i < GRAFT_COUNT(names); i++)
        if (!strcmp(field->name, names[i]))
            return true;
    return false;
}

/* A number as it is stored, without its tag. Joined, those of a repeated field are what packing them gives.
 */
static graft_string payload_of(const graft_field *field) {
    graft_cursor cursor = graft_cursor_over(graft_field_record(field));
    uint64_t tag;
    if ((field->tag & 7) != GRAFT_WIRE_VARINT || !graft_read_varint(&cursor, &tag))
        return field->bytes;
    return (graft_string){cursor.at, (size_t)(cursor.end - cursor.at)};
}

static bool is_zero(graft_string number) {
    bool zero = true;
    for (size_t i = 0; i < number.size; i++)
        zero &= !number.data[i];
    return zero;
}

/* Names each value of the field by its key in a map, or else by its index. All its numbers are one value. */
static bool collect(search *s, const ProtobufCMessageDescriptor *type, const ProtobufCFieldDescriptor *wanted,
                    graft_string message, size_t side, graft_pairing *values) {
    const ProtobufCMessageDescriptor *inner =
        wanted->type == PROTOBUF_C_TYPE_MESSAGE ? wanted->descriptor : NULL;
    bool is_list = graft_schema_is_repeated(wanted),
         is_number = graft_schema_wire_type(wanted) != GRAFT_WIRE_BYTES,
         is_map = inner && graft_ends_with(graft_str(inner->short_name), GRAFT_S("Entry")), allocated = true;
    graft_buffer numbers = {s->scratch};
    graft_cursor cursor = graft_cursor_over(message);
    graft_field field;
    size_t index = 0;
    for (const ProtobufCFieldDescriptor *known;
         allocated && (known = graft_next_known_field(type, &cursor, &field));) {
        if (known != wanted)
            continue;
        graft_string value = payload_of(&field), key = {"", 0};
        if (is_list && is_number) {
            allocated = graft_buffer_append(&numbers, value);
            value = graft_buffer_string(&numbers);
        } else if (is_map && inner->fields->type == PROTOBUF_C_TYPE_BYTES) {
            key =
                graft_string_format(s->scratch, "[\"%.*s\"]", GRAFT_FMT(graft_last_bytes(value, ENTRY_KEY)));
        } else if (is_list) {
            key = graft_string_format(
                s->scratch, "[%llu]",
                (unsigned long long)(is_map ? graft_last_number(value, ENTRY_KEY) : index++));
        } else if (!inner && !(wanted->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) && is_number && is_zero(value)) {
            value.size = 0;
        }
        allocated = allocated && key.data && graft_pair_up(s->scratch, values, side, key, value);
    }
    return allocated;
}

static bool search_message(search *s, const ProtobufCMessageDescriptor *type, const graft_string *messages);

/* False when out of memory. */
static bool search_field(search *s, const ProtobufCMessageDescriptor *type,
                         const ProtobufCFieldDescriptor *field, const graft_string *messages) {
    graft_pairing values = {0};
    if (!collect(s, type, field, messages[0], 0, &values) ||
        !collect(s, type, field, messages[1], 1, &values))
        return false;
    for (uint32_t symbol = 0; !s->found && 2 * symbol < values.values.count; symbol++) {
        const graft_string *pair = &values.values.items[2 * (size_t)symbol];
        /* Elsewhere, a value that is absent is an empty one. */
        if (!pair[0].data != !pair[1].data && (symbol || field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
            s->only_in = graft_ordinal(!pair[0].data);
        if (s->only_in || field->type != PROTOBUF_C_TYPE_MESSAGE)
            s->found = s->only_in || !graft_string_equal(pair[0], pair[1]);
        else if (!search_message(s, field->descriptor, pair))
            return false;
        if (s->found) {
            graft_error below = s->path;
            graft_fail(&s->path, GRAFT_ERR_INVALID, "%s%.*s%s%s", field->name,
                       GRAFT_FMT(graft_symbol_text(&values.names, symbol)), *below.message ? "." : "",
                       below.message);
        }
    }
    return true;
}

static bool search_message(search *s, const ProtobufCMessageDescriptor *type, const graft_string *messages) {
    bool allocated = true, may_differ = !graft_string_equal(messages[0], messages[1]);
    for (unsigned i = 0; allocated && may_differ && !s->found && i < type->n_fields; i++)
        allocated = is_a_note(&type->fields[i]) || search_field(s, type, &type->fields[i], messages);
    return allocated;
}

graft_status graft_compare_field(graft_comparison *c, const char *what, graft_string name,
                                 const ProtobufCMessageDescriptor *type, uint32_t number,
                                 const graft_string *messages, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, c->scratch->allocator);
    search s = {&scratch};
    if (!number && !messages[0].data != !messages[1].data)
        s.only_in = graft_ordinal(!messages[0].data);
    bool allocated =
        s.only_in ||
        (number ? search_field(&s, type, protobuf_c_message_descriptor_get_field(type, number), messages)
                : search_message(&s, type, messages));
    graft_arena_release(&scratch);
    GRAFT_NEED(allocated);
    if (s.found || s.only_in)
        graft_note_difference(c, GRAFT_DIFFERS_IN_MODEL, "%s%s%.*s%s%s%s %s%s", what, name.size ? " \"" : "",
                              GRAFT_FMT(name), name.size ? "\"" : "", s.found ? ": " : "", s.path.message,
                              s.only_in ? "is only in the " : "differs", s.only_in ? s.only_in : "");
    return GRAFT_OK;
}

graft_status graft_compare_messages(graft_comparison *c, const char *what, graft_string name,
                                    const ProtobufCMessageDescriptor *type, const graft_string *messages,
                                    graft_error *err) {
    return graft_compare_field(c, what, name, type, 0, messages, err);
}

static graft_status read_for_caller(void *comparison, const graft_graph *graph, const graft_tensor *tensor,
                                    char *bytes, graft_error *err) {
    const graft_diff_options *options = &((graft_comparison *)comparison)->options;
    return options->read_external(options->user, graph, tensor, bytes, err);
}

static graft_status compare_models(graft_comparison *c, graft_error *err) {
    const struct graft_model *first = c->graphs[0]->model, *second = c->graphs[1]->model;
    bool are_alike = first && second && first->format->dialect == second->format->dialect,
         is_onnx = are_alike && first->format == &graft_onnx_format, same;
    graft_diff_options for_graphs = {sizeof for_graphs, deliver, c,
                                     c->options.read_external ? read_for_caller : NULL};
    if (is_onnx)
        GRAFT_TRY(graft_onnx_prepare_comparison(c, &for_graphs, err));
    if (!c->stopped)
        GRAFT_TRY(graft_graph_diff(c->graphs[0], c->graphs[1], &for_graphs, &same, err));
    if (c->stopped || !are_alike)
        return GRAFT_OK;
    if (first->format->dialect == graft_graphdef_format.dialect)
        return graft_tf_compare(c, err);
    return is_onnx ? graft_onnx_compare(c, err) : GRAFT_OK;
}

graft_status graft_model_diff(const graft_graph *first, const graft_graph *second,
                              const graft_diff_options *options, bool *out_same, graft_error *err) {
    GRAFT_REQUIRE(first);
    GRAFT_REQUIRE(second);
    GRAFT_REQUIRE(out_same);
    graft_arena scratch;
    graft_comparison c = {{first, second}, .scratch = &scratch, .same = true};
    GRAFT_TRY(graft_read_options(&c.options, sizeof c.options, options, err));
    graft_arena_init(&scratch, first->arena.allocator);
    graft_status status = compare_models(&c, err);
    graft_arena_release(&scratch);
    *out_same = status == GRAFT_OK && c.same;
    return status;
}
