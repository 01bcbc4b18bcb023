/* NodeDefs into a draft. This is the hot path of loading. */
#include "formats/tensorflow/graphdef/load.h"
#include "formats/tensorflow/graphdef/op_table.h"

/* Longer runs of attributes hold weights, which are not likely to repeat. */
enum { LONGEST_HASHED = 1024, MOST_CACHED = 4096, READ_AHEAD = 2048 };

/* The fields before the device and attributes. */
typedef struct head {
    graft_string name, op;
    bool waits;      /* A control input has been seen. */
    bool misordered; /* A data input came after one. */
} head;

graft_status graft_tf_check(graft_tf_loader *loader, const ProtobufCMessageDescriptor *type,
                            graft_string bytes, unsigned depth, graft_error *err) {
    GRAFT_TRY(graft_message_check(type, bytes, loader->depth + depth, loader->irregular, err));
    return *loader->irregular ? graft_start_again(loader->irregular, err) : GRAFT_OK;
}

bool graft_tf_begin_region(graft_tf_loader *loader, uint32_t region, size_t size, graft_arena *scratch) {
    uint32_t slots = 4;
    while (slots < MOST_CACHED && slots < size / 32)
        slots *= 2;
    loader->seen_mask = slots - 1;
    loader->single_kinds = (graft_tuples){0};
    loader->kind_of_single = (graft_u32_vec){0};
    return graft_draft_init(&loader->draft, loader->tf->graph, region, scratch) &&
           GRAFT_ZEROED(scratch, loader->seen, slots);
}

GRAFT_INLINE bool add_input(graft_draft *draft, graft_string text, head *h) {
    uint32_t port = 0;
    if (text.size && text.data[0] == '^') {
        h->waits = true;
        return graft_draft_add_named_input(draft, graft_string_from(text, 1), GRAFT_CONTROL_BIT);
    }
    h->misordered |= h->waits;
    if (draft->region == GRAFT_MAIN) {
        graft_split_index(text, &text, &port);
    } else {
        const char *colon = text.size ? memchr(text.data, ':', text.size) : NULL;
        port = colon ? (uint32_t)(text.data + text.size - colon) : 0;
        text.size -= port;
    }
    return graft_draft_add_named_input(draft, text, port);
}

/* Takes the next field if it has this number and a length of one or two bytes in its shortest form. */
GRAFT_INLINE bool take_short(graft_cursor *cursor, uint32_t number, graft_string *bytes) {
    const unsigned char *at = (const unsigned char *)cursor->at;
    size_t left = (size_t)(cursor->end - cursor->at), header = 2;
    if (left < 3 || at[0] != GRAFT_BYTES_TAG(number))
        return false;
    size_t size = at[1];
    if (size >= 0x80) {
        if (!at[2] || at[2] >= 0x80)
            return false;
        size += (at[header++] - 1u) << 7;
    }
    if (size > left - header)
        return false;
    *bytes = (graft_string){cursor->at + header, size};
    cursor->at += header + size;
    return true;
}

/* As far as the fields are as protobuf writes them. */
GRAFT_INLINE bool read_orderly_head(graft_draft *draft, graft_cursor *cursor, head *h) {
    if (take_short(cursor, TF_NODE_NAME, &h->name) && take_short(cursor, TF_NODE_OP, &h->op))
        for (graft_string input; take_short(cursor, TF_NODE_INPUT, &input);)
            if (!add_input(draft, input, h))
                return false;
    return true;
}

static bool read_scattered_head(graft_draft *draft, graft_string tail, head *h) {
    graft_cursor cursor = graft_cursor_over(tail);
    for (graft_field field; graft_next_field(&cursor, &field);) {
        if (field.tag == GRAFT_BYTES_TAG(TF_NODE_NAME))
            h->name = field.bytes;
        else if (field.tag == GRAFT_BYTES_TAG(TF_NODE_OP))
            h->op = field.bytes;
        else if (field.tag == GRAFT_BYTES_TAG(TF_NODE_INPUT) && !add_input(draft, field.bytes, h))
            return false;
    }
    return true;
}

static bool add_kind(graft_tf_loader *loader, graft_draft_kind kind, uint32_t *id) {
    graft_draft *draft = &loader->draft;
    if (kind.port_count == 1 && kind.device < 1u << 23) {
        uint32_t single =
            graft_tuple_intern(draft->scratch, &loader->single_kinds,
                               (graft_tuple){kind.op, kind.traits, kind.device << 9 | kind.types[0]});
        if (single && single <= loader->kind_of_single.count) {
            *id = loader->kind_of_single.items[single - 1];
            return true;
        }
        if (!single || !GRAFT_PUSH(draft->scratch, &loader->kind_of_single, draft->kinds.count))
            return false;
    }
    *id = draft->kinds.count;
    return (kind.types = graft_arena_copy(draft->scratch, kind.types, kind.port_count, sizeof *kind.types)) &&
           GRAFT_PUSH(draft->scratch, &draft->kinds, kind);
}

static graft_status describe_kind(graft_tf_loader *loader, graft_string op, graft_string device,
                                  graft_string tail, graft_arena *scratch, uint32_t *id, graft_error *err) {
    graft_graph *graph = loader->tf->graph;
    graft_node record = {.source = tail.data, .source_size = (uint32_t)tail.size};
    if (!op.size)
        return graft_fail(err, GRAFT_ERR_INVALID, "it has no op");
    uint32_t known_ops = graph->ops.strings.count;
    GRAFT_NEED(graft_symbol_intern(&graph->arena, &graph->ops, op, &record.op) &&
               graft_symbol_intern(&graph->arena, &graph->devices, device, &record.device));
    /* The library usually comes last in the file, and is sought early only if an op may be one of its
     * functions. */
    if (record.op > known_ops && !graft_tf_is_builtin_op(op))
        GRAFT_TRY(graft_tf_read_signatures(loader, err));
    graft_node_facts facts;
    GRAFT_TRY(graft_tf_describe(loader->tf, &record, scratch, &facts, err));
    GRAFT_TRY(graft_draft_spend_ports(&loader->draft, facts.output_count, err));
    loader->has_unknown_ops |= (facts.traits & GRAFT_TRAIT_UNKNOWN) != 0;
    graft_draft_kind kind = {record.op,
                             record.device,
                             facts.traits | (facts.knows_output_count ? 0 : GRAFT_TRAIT_OPEN_OUTPUTS),
                             loader->draft.region == GRAFT_MAIN ? 0 : GRAFT_TF_FROM_FUNCTION,
                             (uint32_t)facts.output_count,
                             facts.output_types};
    GRAFT_NEED(add_kind(loader, kind, id));
    return GRAFT_OK;
}

/* For a tail that has not been seen. Sets *scattered if it holds names or inputs too, and reads those. */
static graft_status read_tail(graft_tf_loader *loader, graft_string tail, head *h, bool *scattered,
                              uint32_t *kind, graft_error *err) {
    GRAFT_TRY(graft_tf_check(loader, &graft_tf__node_def__descriptor, tail,
                             loader->draft.region == GRAFT_MAIN ? 1 : 3, err));
    graft_cursor cursor = graft_cursor_over(tail);
    graft_string device = {0};
    for (graft_field field; graft_next_field_inline(&cursor, &field);) {
        *scattered |= field.tag >> 3 <= TF_NODE_INPUT;
        device = field.tag == GRAFT_BYTES_TAG(TF_NODE_DEVICE) ? field.bytes : device;
    }
    GRAFT_NEED(!*scattered || read_scattered_head(&loader->draft, tail, h));
    graft_arena scratch;
    graft_arena_init(&scratch, loader->draft.scratch->allocator);
    graft_status status = describe_kind(loader, h->op, device, tail, &scratch, kind, err);
    graft_arena_release(&scratch);
    return status;
}

static graft_status blame(const graft_tf_loader *loader, head h, graft_status status, graft_error *err) {
    if (h.name.size)
        graft_error_prepend(err, "node \"%.*s\" (%.*s)", GRAFT_FMT(h.name), GRAFT_FMT(h.op));
    else
        graft_error_prepend(err, "node[%u]", loader->draft.nodes.count - GRAFT_AT_FIRST);
    return graft_blame_region(loader->tf->graph, loader->draft.region, status, err);
}

/* The raw data of a constant's tensor, which nothing here looks into. Empty at the end if there is none. */
static graft_string weights_in(graft_string tail) {
    graft_string tensor =
        graft_last_bytes(graft_tf_map_value(tail, TF_NODE_ATTR, GRAFT_S("value")), TF_VALUE_TENSOR);
    graft_string content = graft_last_bytes(tensor, TF_TENSOR_CONTENT);
    return content.size ? content : graft_string_from(tail, tail.size);
}

GRAFT_INLINE bool is_like(const graft_graph *graph, const graft_tf_seen *seen, graft_string op,
                          graft_string tail) {
    const char *known = graph->file.data + seen->tail.offset;
    return seen->tail.size == tail.size && graft_string_equal(graft_span_text(graph, seen->op), op) &&
           !memcmp(known, tail.data, seen->weights_start) &&
           (seen->weights_end == tail.size ||
            !memcmp(known + seen->weights_end, tail.data + seen->weights_end, tail.size - seen->weights_end));
}

/* For a node that is not like the `latest` with its op and size. Its tail may still have been seen. */
static graft_status find_kind(graft_tf_loader *loader, graft_string tail, head *h, graft_tf_seen *latest,
                              bool *scattered, uint32_t *kind, graft_error *err) {
    const graft_graph *graph = loader->draft.graph;
    graft_tf_seen *seen = latest;
    if (tail.size <= LONGEST_HASHED && h->op.size) {
        seen = &loader->seen[(graft_hash(tail, 0) + graft_hash(h->op, 0)) & loader->seen_mask];
        if (is_like(graph, seen, h->op, tail)) {
            *kind = (*latest = *seen).kind;
            return GRAFT_OK;
        }
    }
    GRAFT_TRY(read_tail(loader, tail, h, scattered, kind, err));
    if (!*scattered) {
        graft_string weights = loader->draft.kinds.items[*kind].traits & GRAFT_TRAIT_CONSTANT
                                   ? weights_in(tail)
                                   : graft_string_from(tail, tail.size);
        uint32_t start = (uint32_t)(weights.data - tail.data);
        *latest = *seen = (graft_tf_seen){graft_span_of(graph, h->op), graft_span_of(graph, tail), start,
                                          start + (uint32_t)weights.size, *kind};
    }
    return GRAFT_OK;
}

graft_status graft_tf_read_node(graft_tf_loader *loader, graft_string record, graft_error *err) {
    graft_draft *draft = &loader->draft;
    graft_cursor cursor = graft_cursor_over(record);
    head h = {0};
    /* The processor's own prefetching stops at each page of the file. */
    GRAFT_PREFETCH_LINES(record.data, READ_AHEAD, 5);
    GRAFT_NEED(read_orderly_head(draft, &cursor, &h));
    graft_string tail = {cursor.at, (size_t)(cursor.end - cursor.at)};
    uint64_t sketch = h.op.size ? (uint64_t)tail.size << 32 | h.op.size << 16 |
                                      (uint64_t)(uint8_t)h.op.data[0] << 8 | (uint8_t)h.op.data[h.op.size - 1]
                                : 0;
    graft_tf_seen *latest = &loader->seen[graft_hash_number(sketch) & loader->seen_mask];
    uint32_t kind = latest->kind, mark = (uint32_t)(record.size - tail.size);
    if (!h.op.size || !is_like(draft->graph, latest, h.op, tail)) {
        head whole = h; /* Copies, so that the rest can stay in registers. */
        uint32_t found = 0;
        bool scattered = false;
        graft_status status = find_kind(loader, tail, &whole, latest, &scattered, &found, err);
        if (status != GRAFT_OK)
            return blame(loader, whole, status, err);
        h = whole;
        kind = found;
        mark = scattered ? 0 : mark;
    }
    if (!h.name.size || h.misordered) {
        graft_fail(err, GRAFT_ERR_INVALID,
                   h.misordered ? "a data input comes after a control input" : "it has no name");
        return blame(loader, h, GRAFT_ERR_INVALID, err);
    }
    /* A reference to such a name would be read as one to something else. */
    if (h.name.data[0] == '^' || memchr(h.name.data, ':', h.name.size)) {
        graft_fail(err, GRAFT_ERR_INVALID, "a name cannot start with \"^\" or hold \":\"");
        return blame(loader, h, GRAFT_ERR_INVALID, err);
    }
    loader->tf->has_reserved_names |= graft_tf_reserved_rank(h.name) != 0;
    /* The mark lets the saver put new inputs between the original bytes before and after them. */
    GRAFT_NEED(graft_draft_add_node(draft, h.name, record, mark, kind));
    return graft_check_progress_at(&draft->graph->cancel, "nodes read", draft->nodes.count, 0, err);
}

graft_status graft_tf_end_region(graft_tf_loader *loader, graft_error *err) {
    graft_draft *draft = &loader->draft;
    graft_u32_vec order;
    GRAFT_TRY(graft_draft_commit(draft, err));
    if (!draft->cyclic || loader->options->allow_incomplete)
        return GRAFT_OK;
    return graft_order_region(draft->graph, draft->region, NULL, 0, draft->scratch, &order, err);
}
