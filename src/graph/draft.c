/* Noting nodes, and finding their inputs by name. */
#include "graph/draft.h"

#include "graph/dialect_flags.h"

/* Names lie all over the file, so nearly every lookup misses, and memory is asked for this many items ahead.
 */
enum { AHEAD = 8 };

bool graft_draft_init(graft_draft *draft, graft_graph *graph, uint32_t region, graft_arena *scratch) {
    *draft = (graft_draft){graph, scratch, region};
    bool allocated = GRAFT_PUSH(scratch, &draft->first_input, 0);
    for (uint32_t position = 0; position < GRAFT_AT_FIRST; position++)
        allocated = allocated && graft_draft_add_node(draft, GRAFT_S(""), GRAFT_S(""), 0, 0);
    return allocated;
}

static graft_string name_at(const graft_draft *draft, uint32_t position) {
    return graft_span_text(draft->graph, draft->nodes.items[position].name);
}

GRAFT_INLINE uint32_t find(const graft_draft *draft, graft_probe *probe, graft_string name) {
    uint32_t position;
    do
        position = graft_probe_next(probe);
    while (position && !graft_string_equal(name_at(draft, position), name));
    return position;
}

uint32_t graft_draft_find(const graft_draft *draft, graft_string name) {
    graft_probe probe = graft_table_probe(&draft->names, graft_name_hash(name, draft->region));
    return find(draft, &probe, name);
}

static graft_arena *table_arena(const graft_draft *draft) {
    return graft_draft_gives_table(draft) ? &draft->graph->arena : draft->scratch;
}

graft_status graft_draft_blame(const graft_draft *draft, uint32_t position, graft_status status,
                               graft_error *err) {
    const graft_draft_kind *kind = &draft->kinds.items[draft->nodes.items[position].kind];
    graft_string name = name_at(draft, position), op = graft_symbol_text(&draft->graph->ops, kind->op);
    graft_error_prepend(err, "node \"%.*s\" (%.*s)", GRAFT_FMT(name), GRAFT_FMT(op));
    return graft_blame_region(draft->graph, draft->region, status, err);
}

graft_status graft_draft_index(graft_draft *draft, graft_error *err) {
    const graft_draft_node *nodes = draft->nodes.items;
    GRAFT_NEED(graft_table_reserve(table_arena(draft), &draft->names, draft->nodes.count));
    for (uint32_t position = GRAFT_AT_FIRST; position < draft->nodes.count; position++) {
        if (position + AHEAD < draft->nodes.count)
            graft_table_prefetch(&draft->names, nodes[position + AHEAD].name_hash);
        if (!nodes[position].name.size)
            continue;
        graft_probe probe = graft_table_probe(&draft->names, nodes[position].name_hash);
        if (!find(draft, &probe, name_at(draft, position))) {
            graft_table_put(&draft->names, &probe, position);
        } else if (graft_names_nodes(draft->graph)) {
            graft_fail(err, GRAFT_ERR_INVALID, "duplicate name: an earlier node has it too");
            return graft_draft_blame(draft, position, GRAFT_ERR_INVALID, err);
        }
    }
    return GRAFT_OK;
}

graft_status graft_draft_report_missing(const graft_draft *draft, uint32_t position, uint32_t slot,
                                        graft_string name, graft_error *err) {
    graft_nearest nearest = graft_nearest_to(name);
    for (uint32_t other = GRAFT_AT_FIRST; other < draft->nodes.count; other++)
        if (other != position)
            graft_nearest_offer(&nearest, name_at(draft, other));
    graft_fail(err, GRAFT_ERR_INVALID, "input %u is missing: no node is named \"%.*s\"", slot,
               GRAFT_FMT(name));
    graft_error_suggest(err, &nearest);
    return graft_draft_blame(draft, position, GRAFT_ERR_INVALID, err);
}

static graft_status resolve_missing(graft_draft *draft, uint32_t input, bool allow_absent, graft_error *err) {
    graft_string name = graft_span_text(draft->graph, draft->input_names.items[input]);
    if (!allow_absent || !name.size) {
        uint32_t reader = GRAFT_AT_FIRST;
        while (draft->first_input.items[reader + 1] <= input)
            reader++;
        return graft_draft_report_missing(draft, reader, input - draft->first_input.items[reader], name, err);
    }
    uint32_t position = draft->nodes.count;
    graft_draft_kind absent = {.traits =
                                   GRAFT_TRAIT_ABSENT | GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_OPEN_OUTPUTS};
    GRAFT_NEED(GRAFT_PUSH(draft->scratch, &draft->kinds, absent) &&
               graft_draft_add_node(draft, name, GRAFT_S(""), 0, draft->kinds.count - 1) &&
               graft_table_reserve(table_arena(draft), &draft->names, 1));
    graft_table_insert(&draft->names, draft->nodes.items[position].name_hash, position);
    draft->inputs.items[input].from = position;
    return GRAFT_OK;
}

static uint32_t likely_position(const graft_draft *draft, uint32_t input) {
    graft_probe probe = graft_table_probe(&draft->names, draft->inputs.items[input].from);
    return graft_probe_next(&probe);
}

graft_status graft_draft_resolve(graft_draft *draft, bool allow_absent, graft_error *err) {
    graft_link *inputs = draft->inputs.items;
    const graft_span *names = draft->input_names.items;
    const char *file = draft->graph->file.data;
    uint32_t count = draft->inputs.count, likely[4 * AHEAD] = {0};
    /* A lookup is three dependent loads (slot, node, name), so three stages run ahead of it. */
    for (uint32_t input = 0; input < count; input++) {
        if (input + 3 * AHEAD < count) {
            graft_table_prefetch(&draft->names, inputs[input + 3 * AHEAD].from);
            uint32_t later = likely[(input + 2 * AHEAD) % (4 * AHEAD)] =
                likely_position(draft, input + 2 * AHEAD);
            GRAFT_PREFETCH(&draft->nodes.items[later]);
            graft_span soon = draft->nodes.items[likely[(input + AHEAD) % (4 * AHEAD)]].name;
            GRAFT_PREFETCH(file + soon.offset);
            GRAFT_PREFETCH(file + soon.offset + soon.size);
            GRAFT_PREFETCH(file + names[input + AHEAD].offset);
            GRAFT_PREFETCH(file + names[input + AHEAD].offset + names[input + AHEAD].size);
        }
        graft_string name = {file + names[input].offset, names[input].size};
        uint32_t guess = likely[input % (4 * AHEAD)];
        inputs[input].from =
            guess && graft_string_equal(name_at(draft, guess), name) ? guess : graft_draft_find(draft, name);
        if (!inputs[input].from)
            GRAFT_TRY(resolve_missing(draft, input, allow_absent, err));
    }
    return GRAFT_OK;
}
