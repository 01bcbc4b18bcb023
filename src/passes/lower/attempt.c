/* Trying rules at one node: a search, depth first, for a replacement that a back end takes in full. Each
 * rewrite is a transaction, which is undone if some node that it made is neither taken nor rewritten in turn.
 */
#include "passes/lower/lowerer.h"

/* These bound the search at one node, so that lowering is linear and rules that undo each other end. */
enum { LONGEST_CHAIN = 24, MOST_REWRITES = 256 };

/* One rewrite of a chain, in which each replaces a node that the one before has made. */
typedef struct step {
    const struct step *earlier;
    const graft_rule_set *set;
    const graft_rule *rule;
    uint32_t root, op, depth;
} step;

/* What undoing a rewrite has to restore, besides the graph. */
typedef struct trial {
    graft_transaction transaction;
    graft_site site;
    uint32_t untidy_count;
    bool unsorted;
    uint32_t output_count;
    const graft_fact **facts; /* Of the root's outputs. NULL for one that has not been inferred yet. */
    graft_reader *readers;    /* One of each. */
} trial;

void graft_use_rule_set(graft_lowerer *l, graft_rule_set *set) {
    if (l->current == set)
        return;
    if (l->current)
        l->current->op_symbols = l->rewriter.op_symbols;
    l->current = set;
    l->rewriter.rules = set->rules;
    l->rewriter.op_symbols = set->op_symbols;
    graft_rewriter_drop_inferences(&l->rewriter);
}

/* The first back end that takes the node, as a bit; 0 if none does. */
static graft_status backend_of(graft_lowerer *l, uint32_t id, uint32_t *backend, graft_error *err) {
    GRAFT_TRY(graft_ask_backends(&l->support, id, backend, err));
    *backend = graft_first_backend(*backend);
    return GRAFT_OK;
}

graft_status graft_note_lowering_edits(graft_lowerer *l, graft_error *err) {
    graft_rewriter_drop_inferences(&l->rewriter);
    return graft_shapes_accept_edits(&l->shapes, l->rewriter.region, err);
}

/* l->fault says what is wrong. That is an error in a back end's rule; the dialect's just does not apply here.
 */
static graft_status refuse_rule(graft_lowerer *l, const step *s, const char *what, graft_error *err) {
    if (!s->set->owner)
        return GRAFT_OK;
    return graft_fail(err, GRAFT_ERR_INVALID, "rule %.*s of back end \"%s\" %s: %s", GRAFT_FMT(s->rule->name),
                      s->set->owner, what, l->fault.message);
}

static bool contradicts(graft_lowerer *l, const graft_fact *old, const graft_fact *fact) {
    const graft_exprs *pool = &l->shapes.pool;
    if (!old)
        return false;
    if (old->type && fact->type && old->type != fact->type)
        return graft_fail(&l->fault, GRAFT_ERR_INVALID, "its result is %s instead of %s",
                          graft_type_name(fact->type), graft_type_name(old->type));
    if (old->rank >= 0 && fact->rank >= 0 && old->rank != fact->rank)
        return graft_fail(&l->fault, GRAFT_ERR_INVALID, "its result has rank %d instead of %d", fact->rank,
                          old->rank);
    for (int32_t axis = 0; axis < GRAFT_MIN(old->rank, fact->rank); axis++) {
        int64_t was, is;
        if (graft_as_number(pool, old->dims[axis], &was) && graft_as_number(pool, fact->dims[axis], &is) &&
            was != is)
            return graft_fail(&l->fault, GRAFT_ERR_INVALID,
                              "axis %d of its result has size %lld instead of %lld", (int)axis, (long long)is,
                              (long long)was);
    }
    return false;
}

static const graft_fact **facts_of(graft_lowerer *l, uint32_t id) {
    return &l->shapes.facts.items[graft_node_at(l->graph, id)->first_port];
}

/* Infers a new node's outputs. A replaced one keeps the facts that it had, which its readers' rest on. */
static graft_status infer(graft_lowerer *l, uint32_t id, const step *s, bool *is_sound, graft_error *err) {
    uint32_t count = graft_node_at(l->graph, id)->port_count;
    const graft_fact **old = graft_arena_copy(&l->arena, facts_of(l, id), count, sizeof(const graft_fact *));
    const char *conflict = NULL;
    GRAFT_NEED(old);
    GRAFT_TRY(graft_shapes_infer_alone(&l->shapes, id, s->set->owner ? &conflict : NULL, err));
    if (conflict)
        graft_fail(&l->fault, GRAFT_ERR_INVALID, "its %.*s cannot run: %s",
                   GRAFT_FMT(graft_node_op(l->graph, graft_node_id_of(id))), conflict);
    *is_sound = !conflict;
    for (uint32_t index = 0; index < count; index++) {
        *is_sound =
            *is_sound && !contradicts(l, old[index], graft_fact_of(&l->shapes, graft_port_at(id, index)));
        facts_of(l, id)[index] = old[index] ? old[index] : facts_of(l, id)[index];
    }
    return GRAFT_OK;
}

static graft_status try_rules(graft_lowerer *l, graft_rule_set *set, uint32_t id, const step *earlier,
                              bool *matched, bool *taken, graft_error *err);

/* A chain that comes back to an op by way of others would only go round. One may refine an op directly. */
static bool returns_to_op(const step *s, uint32_t op) {
    while (s && s->op == op)
        s = s->earlier;
    while (s && s->op != op)
        s = s->earlier;
    return s != NULL;
}

static graft_status lower_further(graft_lowerer *l, uint32_t id, const step *s, bool *taken,
                                  graft_error *err) {
    bool matched;
    if (s && s->depth >= LONGEST_CHAIN) {
        graft_fail(&l->fault, GRAFT_ERR_LIMIT, "it still fires after %d rewrites of one node", LONGEST_CHAIN);
        return refuse_rule(l, s, "loops", err);
    }
    if (s && !s->set->owner && returns_to_op(s, graft_node_at(l->graph, id)->op))
        return GRAFT_OK;
    GRAFT_TRY(try_rules(l, &l->own[l->target], id, s, &matched, taken, err));
    return *taken ? GRAFT_OK : try_rules(l, &l->standard, id, s, &matched, taken, err);
}

/* Sets *taken if the node that a step has made, or what it can be turned into, is the target's. */
static graft_status settle(graft_lowerer *l, uint32_t id, const step *s, bool *taken, graft_error *err) {
    bool is_constant = graft_node_at(l->graph, id)->traits & GRAFT_TRAIT_CONSTANT, respelled = false,
         is_sound;
    uint32_t backend;
    *taken = false;
    if (!is_constant)
        GRAFT_TRY(try_rules(l, &l->spellings, id, s, &respelled, taken, err));
    if (respelled)
        return GRAFT_OK;
    graft_status validity = is_constant ? GRAFT_OK : graft_check_op(l->graph, id, &l->fault);
    GRAFT_NEED(validity != GRAFT_ERR_NO_MEMORY);
    if (validity != GRAFT_OK) {
        graft_error_prepend(&l->fault, "%.*s", GRAFT_FMT(graft_node_op(l->graph, graft_node_id_of(id))));
        GRAFT_TRY(refuse_rule(l, s, "breaks the model", err));
    }
    GRAFT_TRY(infer(l, id, s, &is_sound, err));
    if (!is_sound)
        return refuse_rule(l, s, "breaks the model", err);
    *taken = is_constant;
    if (!is_constant)
        GRAFT_TRY(graft_fold_made_node(l, id, taken, err));
    if (*taken)
        return GRAFT_OK;
    GRAFT_TRY(backend_of(l, id, &backend, err));
    *taken = validity == GRAFT_OK && backend == 1u << l->target;
    return *taken || !l->may_chain ? GRAFT_OK : lower_further(l, id, s, taken, err);
}

static bool begin_trial(graft_lowerer *l, uint32_t root, trial *t) {
    *t = (trial){.site = *graft_site_of(&l->rewriter, root),
                 .untidy_count = l->rewriter.untidy.count,
                 .unsorted = l->rewriter.unsorted,
                 .output_count = graft_node_at(l->graph, root)->port_count};
    t->facts = graft_arena_copy(&l->arena, facts_of(l, root), t->output_count, sizeof(const graft_fact *));
    if (!t->facts || !GRAFT_ALLOC(&l->arena, t->readers, t->output_count))
        return false;
    for (uint32_t index = 0; index < t->output_count; index++)
        t->readers[index] = graft_first_reader(l->graph, graft_port_at(root, index));
    t->transaction = graft_begin_job(l->graph);
    return true;
}

static graft_status restore_facts(graft_lowerer *l, uint32_t root, const trial *t, graft_error *err) {
    GRAFT_TRY(graft_note_lowering_edits(l, err));
    for (uint32_t i = 0; i < GRAFT_MIN(t->output_count, graft_node_at(l->graph, root)->port_count); i++)
        facts_of(l, root)[i] = t->facts[i];
    return GRAFT_OK;
}

static graft_status undo_trial(graft_lowerer *l, uint32_t root, const trial *t, graft_error *err) {
    graft_rewriter *rewriter = &l->rewriter;
    graft_graph_end(l->graph, t->transaction, GRAFT_ERR_UNSUPPORTED);
    rewriter->sites.count = l->graph->nodes.count;
    rewriter->demand.count = GRAFT_MIN(rewriter->demand.count, l->graph->nodes.count);
    while (rewriter->untidy.count > t->untidy_count)
        rewriter->sites.items[rewriter->untidy.items[--rewriter->untidy.count]].flags &=
            ~(uint32_t)GRAFT_SITE_UNTIDY;
    rewriter->unsorted = t->unsorted;
    *graft_site_of(rewriter, root) = t->site;
    return restore_facts(l, root, t, err);
}

/* For a root that is gone: its readers must get what they got before. */
static bool readers_agree(graft_lowerer *l, const trial *t) {
    for (uint32_t index = 0; index < t->output_count; index++) {
        graft_reader reader = t->readers[index];
        if (reader.node.raw &&
            contradicts(l, t->facts[index],
                        graft_fact_of(&l->shapes, graft_node_input(l->graph, reader.node, reader.slot))))
            return false;
    }
    return true;
}

static graft_status apply_and_settle(graft_lowerer *l, graft_match *match, const step *s, const trial *t,
                                     bool *taken, graft_error *err) {
    uint32_t first = l->graph->nodes.count;
    GRAFT_TRY(graft_apply_replacement(match));
    GRAFT_TRY(restore_facts(l, s->root, t, err));
    *taken = true;
    for (uint32_t id = first, end = l->graph->nodes.count; *taken && id < end; id++)
        if (graft_node_at(l->graph, id)->region)
            GRAFT_TRY(settle(l, id, s, taken, err));
    if (*taken && graft_node_at(l->graph, s->root)->region)
        return settle(l, s->root, s, taken, err);
    if (!*taken || readers_agree(l, t))
        return GRAFT_OK;
    *taken = false;
    return refuse_rule(l, s, "breaks the model", err);
}

/* Applies an accepted match, and undoes it unless all that results is taken. */
static graft_status try_match(graft_lowerer *l, graft_match *match, const step *earlier, bool *taken,
                              graft_error *err) {
    uint32_t root = match->nodes[0];
    step s = {earlier, l->current, match->rule, root, graft_node_at(l->graph, root)->op, 1};
    trial t;
    if (earlier && l->current == &l->spellings) /* It is the same step, only written for this model. */
        s = *earlier;
    s.root = root;
    s.depth = earlier ? earlier->depth + 1 : 1;
    GRAFT_NEED(begin_trial(l, root, &t));
    graft_status status = apply_and_settle(l, match, &s, &t, taken, err);
    if (status != GRAFT_OK || (*taken && (earlier || l->keeps_result)))
        graft_graph_end(l->graph, t.transaction, status);
    else
        status = undo_trial(l, root, &t, err);
    return earlier ? status : graft_blame_node(l->graph, root, status, err);
}

static void note_gone(graft_lowerer *l, const graft_match *match) {
    l->gone_count = 0;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++)
        if (match->plan.gone >> i & 1) {
            l->gone_ops[l->gone_count] = graft_node_at(l->graph, match->nodes[i])->op;
            l->gone[l->gone_count++] = match->nodes[i];
        }
}

/* Notes the nodes that the match replaces. *op is that of the first which would move to the target from the
 * host or a later back end, and 0 if none would, or if one may not. */
static graft_status find_gain(graft_lowerer *l, const graft_match *match, uint32_t *op, graft_error *err) {
    uint32_t target = 1u << l->target, backend;
    *op = 0;
    note_gone(l, match);
    for (uint32_t i = 0; i < l->gone_count; i++)
        if (l->gone[i] < l->site_count && !(l->sites[l->gone[i]].allowed & target))
            return GRAFT_OK;
    for (uint32_t i = 0; !*op && i < l->gone_count; i++) {
        GRAFT_TRY(backend_of(l, l->gone[i], &backend, err));
        *op = !backend || backend > target ? graft_node_at(l->graph, l->gone[i])->op : 0;
    }
    return GRAFT_OK;
}

/* Only the first rule of a chain may fuse, so that an attempt touches no node beyond that rule's pattern. */
static bool is_worth_matching(const graft_lowerer *l, const graft_rule *rule, uint32_t id, bool is_first) {
    const graft_backend *backend = &l->settings.backends[l->target];
    if (graft_starts_with(rule->name, GRAFT_S("listed.")) && !backend->ops && !backend->rule_count)
        return false;
    if (rule->nodes.count > 1)
        return is_first;
    return !is_first || !l->sites[id].backend || l->sites[id].backend > 1u << l->target;
}

static graft_status try_rules(graft_lowerer *l, graft_rule_set *set, uint32_t id, const step *earlier,
                              bool *matched, bool *taken, graft_error *err) {
    bool is_spelling = set == &l->spellings;
    *matched = *taken = false;
    if (!set->rules)
        return GRAFT_OK;
    graft_use_rule_set(l, set);
    const graft_op_use *use = graft_rewriter_op_use(&l->rewriter, id);
    GRAFT_NEED(use);
    for (uint32_t i = 0; i < use->roots.count && !(is_spelling ? *matched : *taken || !l->rewrites_left);
         i++) {
        const graft_rule *rule = &set->rules->list.items[use->roots.items[i]];
        uint32_t op = 0, first_made = l->graph->nodes.count;
        if (!is_worth_matching(l, rule, id, !earlier))
            continue;
        graft_use_rule_set(l, set);
        GRAFT_TRY(graft_match_rule(&l->match, rule, id));
        if (l->match.accepted && !earlier)
            GRAFT_TRY(find_gain(l, &l->match, &op, err));
        if (!l->match.accepted || (!earlier && !op))
            continue;
        *matched = true;
        l->rewrites_left -= !is_spelling;
        GRAFT_TRY(try_match(l, &l->match, earlier, taken, err));
        GRAFT_NEED(earlier || !*taken || !l->keeps_result || graft_count_lowering(l, rule, op, first_made));
    }
    return GRAFT_OK;
}

graft_status graft_attempt_lowering(graft_lowerer *l, uint32_t node, bool *succeeded, graft_error *err) {
    l->rewrites_left = MOST_REWRITES;
    l->may_chain = true;
    graft_status status = lower_further(l, node, NULL, succeeded, err);
    graft_arena_release(&l->match.scratch);
    return status;
}

graft_status graft_apply_if_taken(void *lowerer, graft_match *match) {
    graft_lowerer *l = lowerer;
    graft_error *err = match->err;
    graft_rule_set *set = l->current;
    uint32_t backend, op = graft_node_at(l->graph, match->nodes[0])->op;
    match->accepted = false;
    for (uint32_t i = 0; i < match->rule->nodes.count; i++) {
        uint32_t id = match->nodes[i];
        GRAFT_TRY(backend_of(l, id, &backend, err));
        if (match->plan.gone >> i & 1 &&
            (backend != 1u << l->target || (id < l->site_count && !(l->sites[id].allowed & backend))))
            return GRAFT_OK;
    }
    uint32_t first_made = l->graph->nodes.count;
    note_gone(l, match);
    l->keeps_result = true;
    l->may_chain = false;
    graft_status status = try_match(l, match, NULL, &match->accepted, err);
    graft_arena_release(&l->match.scratch);
    graft_use_rule_set(l, set);
    GRAFT_NEED(status != GRAFT_OK || !match->accepted || !set->owner ||
               graft_count_lowering(l, match->rule, op, first_made));
    return status;
}
