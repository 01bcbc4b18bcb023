/* The constraints that name nodes: pins and groups. Names are matched in every region, so they still match
 * once their nodes have moved into a function. A node also goes by the source modules that it came from. */
#include "base/glob.h"
#include "base/keys.h"
#include "base/union_find.h"
#include "segment/support/support.h"

typedef struct matcher {
    const graft_graph *graph;
    graft_arena *scratch;
    graft_symbols labels;
    uint32_t *label_of; /* By node id; 0 for what is not a node to users. */
    graft_groups by_label;
    graft_u32_vec found;
    uint32_t implicit; /* The first match that is never placed, such as an initializer. Not in `found`. */
    size_t precedence; /* Of the match: a node's name, then a module's, inner ones first, then a glob (0). */
    graft_symbols scopes;
    graft_u32_vec scope_of, scoped_nodes; /* In pairs, by ascending node. */
} matcher;

static bool is_implicit(const matcher *m, uint32_t id) {
    return graft_node_at(m->graph, id)->traits & GRAFT_TRAIT_IMPLICIT;
}

static bool index_labels(matcher *m) {
    const graft_graph *graph = m->graph;
    if (!GRAFT_ZEROED(m->scratch, m->label_of, graph->nodes.count))
        return false;
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (graft_node_at(graph, id)->region && !graft_is_rim(graft_node_at(graph, id)) &&
            !graft_symbol_intern(m->scratch, &m->labels, graft_node_label(graph, graft_node_id_of(id)),
                                 &m->label_of[id]))
            return false;
    return graft_group_by(m->scratch, m->label_of, graph->nodes.count, m->labels.strings.count + 1,
                          &m->by_label);
}

static graft_status index_scopes(matcher *m, graft_error *err) {
    const graft_graph *graph = m->graph;
    for (uint32_t id = 1; graph->dialect.scopes && id < graph->nodes.count; id++) {
        const graft_string *scopes;
        size_t count = 0;
        uint32_t scope;
        if (m->label_of[id] && !is_implicit(m, id))
            GRAFT_TRY(graph->dialect.scopes(graph->dialect_state, graph, graft_node_id_of(id), m->scratch,
                                            &scopes, &count, err));
        for (size_t i = 0; i < count; i++)
            GRAFT_NEED(graft_symbol_intern(m->scratch, &m->scopes, scopes[i], &scope) &&
                       GRAFT_PUSH(m->scratch, &m->scope_of, scope) &&
                       GRAFT_PUSH(m->scratch, &m->scoped_nodes, id));
    }
    return GRAFT_OK;
}

/* A node may be added more than once. */
static bool add_scoped(matcher *m, const char *pattern) {
    uint32_t exact = graft_symbol_find(&m->scopes, graft_str(pattern));
    bool *matches;
    if (!GRAFT_ZEROED(m->scratch, matches, m->scopes.strings.count + 1))
        return false;
    m->precedence = exact ? strlen(pattern) : 0;
    for (uint32_t scope = 1; scope <= m->scopes.strings.count; scope++)
        matches[scope] =
            exact ? scope == exact : graft_glob_matches(pattern, graft_symbol_text(&m->scopes, scope).data);
    for (uint32_t i = 0; i < m->scope_of.count; i++)
        if (matches[m->scope_of.items[i]] && !GRAFT_PUSH(m->scratch, &m->found, m->scoped_nodes.items[i]))
            return false;
    return true;
}

static bool add_labelled(matcher *m, uint32_t label) {
    for (uint32_t at = m->by_label.first[label]; at < m->by_label.first[label + 1]; at++) {
        uint32_t id = m->by_label.items[at];
        if (is_implicit(m, id))
            m->implicit = m->implicit ? m->implicit : id;
        else if (!GRAFT_PUSH(m->scratch, &m->found, id))
            return false;
    }
    return true;
}

static graft_status match(matcher *m, const char *what, const char *pattern, graft_error *err) {
    if (!pattern)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "a %s names no nodes", what);
    if (!m->label_of) {
        GRAFT_NEED(index_labels(m));
        GRAFT_TRY(index_scopes(m, err));
    }
    uint32_t exact = graft_symbol_find(&m->labels, graft_str(pattern));
    m->found.count = m->implicit = 0;
    m->precedence = SIZE_MAX;
    GRAFT_NEED(exact ? add_labelled(m, exact) : add_scoped(m, pattern));
    for (uint32_t label = 1; !exact && label <= m->labels.strings.count; label++)
        GRAFT_NEED(!graft_glob_matches(pattern, graft_symbol_text(&m->labels, label).data) ||
                   add_labelled(m, label));
    if (m->found.count)
        return GRAFT_OK;
    graft_nearest nearest = graft_nearest_to(graft_str(pattern));
    for (uint32_t id = 1; id < m->graph->nodes.count; id++)
        if (!is_implicit(m, id))
            graft_nearest_offer(&nearest, graft_symbol_text(&m->labels, m->label_of[id]));
    for (uint32_t scope = 1; scope <= m->scopes.strings.count; scope++)
        graft_nearest_offer(&nearest, graft_symbol_text(&m->scopes, scope));
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "%s \"%s\" matches no node", what, pattern);
    if (m->implicit)
        graft_error_append(err, ", only values that no segment holds, such as \"%.*s\" (%.*s)",
                           GRAFT_FMT(graft_node_label(m->graph, graft_node_id_of(m->implicit))),
                           GRAFT_FMT(graft_node_op(m->graph, graft_node_id_of(m->implicit))));
    graft_error_suggest(err, &nearest);
    return GRAFT_ERR_NOT_FOUND;
}

typedef struct node_pin {
    const graft_pin *pin;
    uint32_t backends; /* One bit, or none for the host. */
    size_t precedence;
} node_pin;

static const char *place_of(const graft_pin *pin) {
    return pin->backend ? pin->backend : "host";
}

static graft_status find_backend(const graft_settings *settings, const graft_pin *pin, uint32_t *bit,
                                 graft_error *err) {
    graft_nearest nearest = graft_nearest_to(graft_str(place_of(pin)));
    *bit = 0;
    for (size_t i = 0; i < settings->options.backend_count; i++) {
        *bit |= (uint32_t)graft_string_is(nearest.wanted, settings->backends[i].name) << i;
        graft_nearest_offer(&nearest, graft_str(settings->backends[i].name));
    }
    if (*bit || graft_string_is(nearest.wanted, "host"))
        return GRAFT_OK;
    graft_nearest_offer(&nearest, GRAFT_S("host"));
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "pin \"%s\": no back end is named \"%s\"", pin->nodes, pin->backend);
    graft_error_suggest(err, &nearest);
    return GRAFT_ERR_NOT_FOUND;
}

static graft_status add_pin(matcher *m, const graft_settings *settings, const graft_support *support,
                            const graft_pin *pin, node_pin *pins, graft_error *err) {
    uint32_t bit, possible = 0;
    GRAFT_TRY(match(m, "pin", pin->nodes, err));
    GRAFT_TRY(find_backend(settings, pin, &bit, err));
    for (uint32_t i = 0; i < m->found.count; i++) {
        uint32_t id = m->found.items[i];
        node_pin *own = &pins[id];
        /* What an earlier partition made, or moved, is where it was meant to go. */
        possible |= support->reason[id] == GRAFT_REASON_ALREADY_DONE ? bit : support->backends[id];
        if (own->pin && own->precedence == m->precedence && own->backends != bit)
            return GRAFT_FAIL_AT(m->graph, id, GRAFT_ERR_ARGUMENT, "\"%s\" pins it to %s, but \"%s\" to %s",
                                 own->pin->nodes, place_of(own->pin), pin->nodes, place_of(pin));
        if (m->precedence >= own->precedence)
            *own = (node_pin){pin, bit, m->precedence};
    }
    if (!bit || possible & bit)
        return GRAFT_OK;
    uint32_t id = m->found.items[0], text = support->text ? support->text[id] : 0;
    return GRAFT_FAIL_AT(
        m->graph, id, GRAFT_ERR_ARGUMENT, "\"%s\" pins it to %s, which cannot take it: %s", pin->nodes,
        pin->backend,
        text ? graft_symbol_text(&support->texts, text).data
             : graft_reason_text(support->reason[id] ? support->reason[id] : GRAFT_REASON_UNSUPPORTED));
}

typedef struct group_key {
    uint32_t key_low, key_high, region;
} group_key;

/* Unites the nodes that have the same key in the same region. */
typedef struct grouper {
    graft_tuples keys;
    graft_u32_vec first_nodes;
} grouper;

static bool join(const matcher *m, grouper *g, uint64_t key, uint32_t id, uint32_t *group) {
    group_key own = {(uint32_t)key, (uint32_t)(key >> 32), graft_node_at(m->graph, id)->region};
    uint32_t number = GRAFT_INTERN_KEY(m->scratch, &g->keys, own);
    if (!number || (number > g->first_nodes.count && !GRAFT_PUSH(m->scratch, &g->first_nodes, id)))
        return false;
    graft_unite(group, g->first_nodes.items[number - 1], id);
    return true;
}

/* Nodes are joined region by region, so a member that meets no other in any region would join nothing. */
static graft_status join_members(matcher *m, grouper *g, uint64_t key, graft_group members, uint32_t *group,
                                 graft_error *err) {
    graft_tuples regions = {0};
    graft_u32_vec first_member = {0}; /* By number in `regions`, less one. */
    bool *meets_another;
    GRAFT_NEED(GRAFT_ZEROED(m->scratch, meets_another, members.count));
    for (uint32_t member = 0; member < members.count; member++) {
        GRAFT_TRY(match(m, "group member", members.nodes[member], err));
        for (const uint32_t *id = m->found.items; id < m->found.items + m->found.count; id++) {
            uint32_t region = GRAFT_INTERN_KEY(m->scratch, &regions, graft_node_at(m->graph, *id)->region);
            GRAFT_NEED(region && join(m, g, key, *id, group) &&
                       (region <= first_member.count || GRAFT_PUSH(m->scratch, &first_member, member)));
            if (first_member.items[region - 1] != member)
                meets_another[member] = meets_another[first_member.items[region - 1]] = true;
        }
    }
    for (size_t member = 0; members.count > 1 && member < members.count; member++)
        if (!meets_another[member])
            return graft_fail(err, GRAFT_ERR_ARGUMENT,
                              "group member \"%s\" is in another function or body than the rest of its group",
                              members.nodes[member]);
    return GRAFT_OK;
}

static graft_status find_groups(matcher *m, const graft_partition_options *options, uint32_t *group,
                                graft_error *err) {
    const graft_graph *graph = m->graph;
    grouper named = {0}, keyed = {0};
    for (size_t i = 0; i < options->group_count; i++)
        GRAFT_TRY(join_members(m, &named, i, options->groups[i], group, err));
    for (uint32_t id = 1; options->group_of && id < graph->nodes.count; id++) {
        const graft_node *node = graft_node_at(graph, id);
        uint64_t key = node->region && !(node->traits & GRAFT_TRAIT_IMPLICIT)
                           ? options->group_of(options->user, graph, graft_node_id_of(id))
                           : 0;
        GRAFT_TRY(graft_after_option(graph, options, err));
        GRAFT_NEED(!key || join(m, &keyed, key, id, group));
    }
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        group[id] = group[group[id]];
    return GRAFT_OK;
}

static graft_status check_group_pins(const graft_graph *graph, const uint32_t *group, const node_pin *pins,
                                     graft_arena *scratch, graft_error *err) {
    uint32_t *pinned;
    GRAFT_NEED(GRAFT_ZEROED(scratch, pinned, graph->nodes.count));
    for (uint32_t id = 1; id < graph->nodes.count; id++) {
        if (!group[id] || !pins[id].pin)
            continue;
        uint32_t other = pinned[group[id]];
        if (other && pins[other].backends != pins[id].backends)
            return GRAFT_FAIL_AT(graph, id, GRAFT_ERR_ARGUMENT,
                                 "it is pinned to %s, but grouped with \"%.*s\", which is pinned to %s",
                                 place_of(pins[id].pin),
                                 GRAFT_FMT(graft_node_label(graph, graft_node_id_of(other))),
                                 place_of(pins[other].pin));
        pinned[group[id]] = id;
    }
    return GRAFT_OK;
}

graft_status graft_apply_pins_and_groups(const graft_graph *graph, const graft_settings *settings,
                                         graft_arena *scratch, graft_support *support, graft_error *err) {
    const graft_partition_options *options = &settings->options;
    matcher m = {graph, scratch};
    node_pin *pins;
    if (options->group_count || options->group_of) {
        GRAFT_NEED(GRAFT_ZEROED(scratch, support->group, graph->nodes.count));
        GRAFT_TRY(find_groups(&m, options, support->group, err));
    }
    if (!options->pin_count)
        return GRAFT_OK;
    GRAFT_NEED(GRAFT_ZEROED(scratch, pins, graph->nodes.count));
    for (size_t i = 0; i < options->pin_count; i++)
        GRAFT_TRY(add_pin(&m, settings, support, &options->pins[i], pins, err));
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        if (pins[id].pin && !(support->backends[id] &= pins[id].backends))
            graft_exclude(support, id, GRAFT_REASON_PINNED);
    return support->group ? check_group_pins(graph, support->group, pins, scratch, err) : GRAFT_OK;
}
