/* Constant folding. It first decides, from sizes alone, which values are worth storing, and only then
 * computes those. So the steps between them never become constants, and a refused fold costs nothing. */
#include "graph/edit.h"
#include "passes/simplify/fold.h"
#include "passes/utils/defer.h"

/* A result of this many bytes must not outgrow what it replaces. */
enum { LARGE_RESULT = 100 << 10 };
/* All steps of one fold may take this many bytes, and so many times those of its constants. */
enum { SPARE_WORK = 32 << 20, WORK_FOR_EACH_BYTE = 4 };
/* All folds together may add this many bytes to a model, and take this many beyond what their constants
 * allow. */
enum { MOST_GROWTH = 128 << 20, MOST_SPARE_WORK = 1 << 30 };
/* A fold below this many bytes is never refused for those, so sizes are always folded. */
enum { SMALL_FOLD = 1 << 10 };
/* The nodes that a folded one may have to wait for. */
enum { MAX_ANCHORS = 4 };

typedef struct graft_fold_candidate {
    bool is_constant;          /* Its outputs' elements are known, or can be worked out. */
    bool is_computed;          /* The latter. */
    bool is_refused;           /* Its kernel has given up before. */
    bool is_rounded;           /* Its last bits may differ from the runtime's. */
    bool may_magnify_rounding; /* A step such as Floor has read such bits on the way to it. */
    bool is_external;          /* It follows from data in another file. */
    bool is_stepwise;
    bool feeds_step; /* Such a step reads it, perhaps by way of other constant nodes. */
    bool is_wanted;  /* A node that stays reads it. */
    uint8_t anchor_count;
    uint32_t anchors[MAX_ANCHORS];
    uint64_t bytes; /* Of its outputs. */
    uint64_t share; /* For each edge that reads it, its part of the stored bytes that it follows from. */
    uint64_t stored, work;
} candidate;

graft_status graft_start_folding(graft_folder *f, graft_error *err) {
    GRAFT_NEED(GRAFT_ZEROED(f->scratch, f->candidates, f->graph->nodes.count) &&
               graft_evaluator_init(&f->evaluator, f->shapes, !f->is_exact));
    for (uint32_t i = 0; i < f->refused.count; i++)
        f->candidates[f->refused.items[i]].is_refused = true;
    return GRAFT_OK;
}

static bool has_elements(const graft_fact *fact) {
    return fact->form == GRAFT_BYTES || fact->form == GRAFT_STORED;
}

/* A constant has no inputs to keep it in its branch and loop, and after effects, so it waits for the nodes
 * that did that. False if it cannot. */
static bool add_anchor(const graft_folder *f, candidate *c, uint32_t anchor) {
    for (uint32_t i = 0; i < c->anchor_count; i++)
        if (c->anchors[i] == anchor)
            return true;
    const graft_node *node = graft_node_at(f->graph, anchor);
    if (c->anchor_count == MAX_ANCHORS || node->traits & (GRAFT_TRAIT_SWITCH | GRAFT_TRAIT_CALL) ||
        f->shapes->marks.items[anchor] & GRAFT_SHAPE_FED)
        return false;
    c->anchors[c->anchor_count++] = anchor;
    return true;
}

static bool find_anchors(const graft_folder *f, uint32_t id) {
    const graft_node *node = graft_node_at(f->graph, id);
    candidate *c = &f->candidates[id];
    for (uint32_t slot = 0; f->ties[id].follows_effect && slot < graft_edge_count(node); slot++) {
        uint32_t from = graft_edges_of(f->graph, node)[slot].from;
        const candidate *source = &f->candidates[from];
        if (!source->is_constant && f->ties[from].follows_effect && !add_anchor(f, c, from))
            return false;
        for (uint32_t i = 0; source->is_constant && i < source->anchor_count; i++)
            if (!add_anchor(f, c, source->anchors[i]))
                return false;
    }
    return true;
}

/* Sets `bytes`, and says whether all outputs' elements are known already. False if one has no fixed size. */
static bool measure(const graft_folder *f, uint32_t id, bool *is_known) {
    const graft_node *node = graft_node_at(f->graph, id);
    *is_known = true;
    for (uint32_t index = 0; index < node->port_count; index++) {
        const graft_fact *fact = graft_fact_of(f->shapes, graft_port_at(id, index));
        int64_t count = graft_count_of(&f->shapes->pool, fact);
        if (count < 0 || count > INT32_MAX || !graft_width_of(fact->type) || fact->form == GRAFT_CONTAINER ||
            graft_is_handle(graft_port_record_of(f->graph, graft_port_at(id, index))->type))
            return false;
        f->candidates[id].bytes += (uint64_t)count * graft_width_of(fact->type);
        *is_known &= has_elements(fact);
    }
    return node->port_count != 0;
}

/* Adds up what comes from its inputs. False if one of them is no constant. */
static bool gather_inputs(const graft_folder *f, uint32_t id) {
    const graft_node *node = graft_node_at(f->graph, id);
    candidate *c = &f->candidates[id];
    bool are_constant = true;
    for (const graft_edge *edge = graft_edges_of(f->graph, node), *end = edge + node->input_count; edge < end;
         edge++) {
        const candidate *source = &f->candidates[edge->from];
        are_constant &= !edge->from || source->is_constant ||
                        has_elements(graft_fact_of(f->shapes, graft_edge_source(edge)));
        c->stored += source->share;
        c->work += source->work;
        c->is_external |= source->is_external;
        c->is_rounded |= source->is_rounded;
        c->may_magnify_rounding |= source->may_magnify_rounding;
    }
    return are_constant;
}

static uint64_t count_readers(const graft_graph *graph, uint32_t id) {
    uint64_t count = 0;
    for (uint32_t index = 0; index < graft_node_at(graph, id)->port_count; index++)
        GRAFT_EACH_READER (edge, graph, graft_port_at(id, index))
            count++;
    return GRAFT_MAX(count, 1u);
}

/* Whether a constant's data is in another file, or will be. What is folded from it then goes into one too. */
static graft_status has_external_data(graft_folder *f, uint32_t constant, bool *is_external,
                                      graft_error *err) {
    graft_eval e = {&f->shapes->pool, f->scratch, f->graph};
    const graft_fact *fact = graft_fact_of(f->shapes, graft_port_at(constant, 0));
    graft_arena scratch;
    graft_arena_init(e.scratch = &scratch, f->graph->arena.allocator);
    const graft_recipe *recipe = graft_recipe_of_fact(&e, fact);
    *is_external = recipe && recipe->is_external;
    graft_arena_release(&scratch);
    GRAFT_NEED(!e.pool->out_of_memory);
    return GRAFT_OK;
}

static graft_status classify(graft_folder *f, uint32_t id, graft_error *err) {
    const uint32_t never = GRAFT_EFFECT_TRAITS | GRAFT_FLOW_TRAITS | GRAFT_TRAIT_RANDOM | GRAFT_TRAIT_INPUT |
                           GRAFT_TRAIT_MARKED | GRAFT_TRAIT_DEQUANTIZE;
    const graft_node *node = graft_node_at(f->graph, id);
    candidate *c = &f->candidates[id];
    bool is_known, is_literal = node->traits & GRAFT_TRAIT_CONSTANT;
    if (graft_is_rim(node) || graft_deep_traits(f->graph, &f->calls, id) & never ||
        graft_is_annotated(node) || f->shapes->marks.items[id] & (GRAFT_SHAPE_FED | GRAFT_SHAPE_STATED) ||
        c->is_refused || (!f->folds && !is_literal && id < f->first_made) || !measure(f, id, &is_known) ||
        (is_literal && !is_known) || !(gather_inputs(f, id) || is_known) || !find_anchors(f, id)) {
        *c = (candidate){.is_refused = c->is_refused};
        return GRAFT_OK;
    }
    graft_kernel_facts kernel = {is_known};
    if (is_known)
        c->work = c->is_rounded = c->may_magnify_rounding = false;
    else if (!(node->traits & (GRAFT_TRAIT_CALL | GRAFT_TRAIT_HAS_BODY)))
        GRAFT_TRY(graft_probe_kernel(&f->evaluator, id, &kernel, err));
    if (is_literal)
        GRAFT_TRY(has_external_data(f, id, &c->is_external, err));
    c->stored = is_literal ? c->bytes : c->stored;
    c->work += is_known ? 0 : c->bytes;
    /* The rules fold only what is as large as the weights that they read. */
    if (!kernel.exists || (id < f->first_made && c->work > SPARE_WORK + WORK_FOR_EACH_BYTE * c->stored)) {
        *c = (candidate){0};
        return GRAFT_OK;
    }
    c->is_constant = true;
    c->is_computed = !is_known;
    c->is_stepwise = kernel.is_stepwise;
    c->may_magnify_rounding |= kernel.is_stepwise && c->is_rounded;
    c->is_rounded = (c->is_rounded && !kernel.is_stepwise) || kernel.rounds;
    c->share = c->stored >= LARGE_RESULT / 64 ? c->stored / count_readers(f->graph, id) + 1 : c->stored;
    return GRAFT_OK;
}

static bool is_worth_storing(const graft_folder *f, uint32_t id) {
    const graft_node *node = graft_node_at(f->graph, id);
    const candidate *c = &f->candidates[id];
    /* Storing what an identity gives would only copy its input. */
    if (!c->is_constant || node->traits & GRAFT_TRAIT_HELD ||
        (node->traits & GRAFT_TRAIT_IDENTITY && c->stored >= c->bytes && !graft_is_result(f->graph, id)) ||
        (c->is_rounded && c->feeds_step) ||
        (node->port_count > 1 && (graft_is_visible(f, node) || node->first_waiter)))
        return false;
    return c->bytes < LARGE_RESULT || c->bytes <= c->stored || id >= f->first_made;
}

/* From the readers back, since what is not stored needs its own inputs instead. */
static void find_wanted(graft_folder *f) {
    for (uint32_t i = f->order.count; i--;) {
        uint32_t id = f->order.items[i];
        const graft_node *node = graft_node_at(f->graph, id);
        candidate *c = &f->candidates[id];
        c->is_wanted |= !c->is_constant || node->first_waiter || graft_is_visible(f, node);
        bool stays = c->is_wanted && !is_worth_storing(f, id);
        for (const graft_edge *edge = graft_edges_of(f->graph, node), *end = edge + node->input_count;
             edge < end; edge++) {
            /* Along a loop's back edge, the source has been settled already. It is no constant. */
            f->candidates[edge->from].is_wanted |= stays && f->candidates[edge->from].is_constant;
            f->candidates[edge->from].feeds_step |= c->is_computed && (c->is_stepwise || c->feeds_step);
        }
        c->is_wanted &= !stays;
    }
}

/* Gives one of several outputs a node of its own, which takes over its name. */
static graft_status add_constant(graft_folder *f, graft_port port, graft_node_spec *spec, graft_error *err) {
    graft_graph *graph = f->graph;
    graft_string stem =
        graft_string_format(f->scratch, "%.*s/folded", GRAFT_FMT(graft_node_label(graph, port.node)));
    const graft_port_info info = *graft_info_of(graph, port);
    uint32_t constant;
    GRAFT_NEED(stem.data &&
               (spec->name = graft_fresh_name(graph, f->region, stem, &f->name_counter, f->scratch)).data);
    GRAFT_TRY(graft_add_node(graph, f->region, 0, spec, 0, &constant, err));
    GRAFT_NEED(
        graft_move_readers(graph, port, graft_port_at(constant, 0)) &&
        (!info.name.size || (graft_label_port(graph, port, (graft_string){0}, (graft_string){0}) &&
                             graft_label_port(graph, graft_port_at(constant, 0), info.name, info.source))));
    return GRAFT_OK;
}

static graft_status store(graft_folder *f, graft_port port, graft_error *err) {
    graft_graph *graph = f->graph;
    candidate *c = &f->candidates[port.node.raw];
    graft_node_id anchors[MAX_ANCHORS];
    graft_tensor tensor;
    const graft_recipe *recipe;
    GRAFT_TRY(graft_evaluate_port(&f->evaluator, port, c->may_magnify_rounding, &tensor, &recipe, err));
    if (!tensor.type) {
        c->is_refused = true;
        GRAFT_NEED(GRAFT_PUSH(f->arena, &f->refused, port.node.raw));
        return GRAFT_OK;
    }
    GRAFT_NEED(!(recipe || c->is_external) || graft_defer_data(graph, recipe, &tensor));
    for (uint32_t i = 0; i < c->anchor_count; i++)
        anchors[i] = graft_node_id_of(c->anchors[i]);
    graft_node_spec spec = {sizeof spec, .device = graft_node_device(graph, port.node), .controls = anchors,
                            .control_count = c->anchor_count};
    GRAFT_TRY(graft_constant_spec(graph, f->region, &tensor, &f->evaluator.storage, &spec, err));
    if (graft_node_output_count(graph, port.node) > 1)
        return add_constant(f, port, &spec, err);
    GRAFT_TRY(graft_node_replace(graph, port.node, &spec, err));
    GRAFT_NEED(graft_evaluator_note_constant(&f->evaluator, port, port.node.raw));
    return GRAFT_OK;
}

static uint64_t excess(uint64_t amount, uint64_t allowed) {
    return amount > allowed ? amount - allowed : 0;
}

static graft_status store_outputs(graft_folder *f, uint32_t id, graft_error *err) {
    const graft_node node = *graft_node_at(f->graph, id);
    const candidate *c = &f->candidates[id];
    uint64_t growth = excess(c->bytes, c->stored + SMALL_FOLD), made_before = f->evaluator.made_bytes,
             allowed_work = WORK_FOR_EACH_BYTE * c->stored + SMALL_FOLD;
    if (id < f->first_made && ((growth && f->growth + growth > MOST_GROWTH) ||
                               (c->work > allowed_work && f->spare_work > MOST_SPARE_WORK)))
        return GRAFT_OK;
    for (graft_port port = graft_port_at(id, 0);
         port.index < node.port_count && !f->candidates[id].is_refused; port.index++)
        if (node.port_count == 1 || graft_port_record_of(f->graph, port)->first_reader)
            GRAFT_TRY(store(f, port, err));
    f->growth += id < f->first_made ? growth : 0;
    f->spare_work += c->work > allowed_work ? excess(f->evaluator.made_bytes - made_before, allowed_work) : 0;
    f->folded += !(node.traits & GRAFT_TRAIT_CONSTANT) && !f->candidates[id].is_refused;
    return GRAFT_OK;
}

graft_status graft_fold_constants(graft_folder *f, graft_error *err) {
    const graft_graph *graph = f->graph;
    graft_node_spec usual = {sizeof usual};
    for (uint32_t i = 0; i < f->order.count; i++)
        GRAFT_TRY(classify(f, f->order.items[i], err));
    find_wanted(f);
    if (!graph->dialect.make_node) /* Nothing can make a constant. */
        return GRAFT_OK;
    /* A constant of another op than the dialect would choose here is stored anew too, if that copies little.
     */
    GRAFT_TRY(graft_constant_spec(graph, f->region, &(graft_tensor){GRAFT_TYPE_FLOAT32},
                                  &f->evaluator.storage, &usual, err));
    uint32_t usual_op = graft_symbol_find(&graph->ops, usual.op);
    for (uint32_t i = 0; i < f->order.count; i++) {
        uint32_t id = f->order.items[i];
        const graft_node *node = graft_node_at(graph, id);
        bool is_settled = node->traits & GRAFT_TRAIT_CONSTANT &&
                          (node->op == usual_op || node->traits & GRAFT_TRAIT_IMPLICIT || !f->folds ||
                           graft_fact_of(f->shapes, graft_port_at(id, 0))->form != GRAFT_BYTES);
        if (f->candidates[id].is_wanted && node->port_count == 1 && !is_settled)
            GRAFT_TRY(store_outputs(f, id, err));
    }
    /* These come last, since the nodes that they add have no facts for an evaluation to read. */
    for (uint32_t i = f->order.count; i--;)
        if (f->candidates[f->order.items[i]].is_wanted &&
            graft_node_at(graph, f->order.items[i])->port_count > 1)
            GRAFT_TRY(store_outputs(f, f->order.items[i], err));
    return GRAFT_OK;
}
