/* What a file format tells the shape analysis. A host's dialect has `shape` and `shape_formula` instead. */
#ifndef GRAFT_ANALYSIS_SHAPES_FORMAT_H
#define GRAFT_ANALYSIS_SHAPES_FORMAT_H

#include "analysis/ops/eval.h"

/* What a signature calls an input. */
typedef struct graft_input_key {
    graft_string key, tensor;
    bool is_later_part; /* Of a sparse or composite input, whose tensors share the key. */
} graft_input_key;
typedef GRAFT_VEC(graft_input_key) graft_input_keys;

typedef struct graft_shape_format {
    /* For all nodes of the op; NULL if there is none. Constants, inputs, identities, plain calls and the ops
     * of v1 control flow need no rule, since their traits say what they do. */
    const graft_shape_rule *(*rule_of)(const graft_graph *graph, uint32_t node);
    /* What the file states of a port. NULL: what the dialect's `shape` gives. */
    const graft_fact *(*stated)(graft_eval *e, graft_port port);
    /* Whether the file states anything of a port that could go out of date. */
    bool (*states)(const graft_graph *graph, graft_port port);
    /* States the facts of a node's outputs, as far as the format can. A NULL fact leaves its port alone. */
    graft_status (*write)(graft_graph *graph, uint32_t node, graft_exprs *pool,
                          const graft_fact *const *facts, graft_arena *scratch, graft_error *err);
    /* Reads the first `size` bytes of a tensor that lies in another file. May be NULL. */
    graft_status (*read_external)(const graft_graph *graph, const graft_tensor *tensor, char *bytes,
                                  size_t size, graft_arena *scratch);
    /* Appends the keys of all signatures. False when out of memory. May be NULL. */
    bool (*list_input_keys)(const graft_graph *graph, graft_arena *storage, graft_input_keys *keys);
    /* Its runtimes take denormal numbers for zero on some devices. */
    bool flushes_denormals;
} graft_shape_format;

static inline const graft_shape_format *graft_shape_format_of(const graft_graph *graph) {
    return graph->codec ? graph->codec->shapes : NULL;
}

/* The rule for an op in a table that is sorted by op, or NULL. */
const graft_shape_rule *graft_find_shape_rule(const graft_shape_rule *rules, size_t count, graft_string op);

/* What `rule_of` gives, remembered for each op. */
const graft_shape_rule *graft_shape_rule_of(graft_shapes *shapes, uint32_t id);

/* For `stated`: the size that a file calls by this name, which may be an expression. */
graft_expr graft_stated_size(graft_eval *e, graft_string name);

/* ---- walk.c: for rules that know where the runtime's own inference goes wrong ---- */

typedef enum graft_unfitness { GRAFT_ALL_FIT, GRAFT_UNFIT_BY_SIZES, GRAFT_UNFIT_BY_RANKS } graft_unfitness;

/* The model may run, but the runtime would refuse it if it knew this much of the node's inputs. */
void graft_note_unfit(graft_eval *e, graft_unfitness unfitness);
/* The runtime infers another shape for the node than its kernel gives. It shares memory between tensors that
 * it takes for equal, so a new statement anywhere could make the run fail. */
void graft_note_misjudged(graft_eval *e);

/* ---- regions.c: for the rules of ops that run a region ---- */

/* Facts in the scratch arena. */
typedef struct graft_facts {
    const graft_fact **items;
    uint32_t count;
} graft_facts;

static inline const graft_fact *graft_fact_at(graft_facts facts, size_t index) {
    return index < facts.count && facts.items[index] ? facts.items[index] : &graft_unknown_fact;
}

/* All NULL. Empty when out of memory. */
graft_facts graft_new_facts(graft_eval *e, size_t count);
/* A copy of the node's inputs from this slot on. */
graft_facts graft_inputs_from(graft_eval *e, uint32_t slot);
/* Sets the node's outputs, and gives the first. */
const graft_fact *graft_set_outputs(graft_eval *e, graft_facts facts);

/* The node's body of this name, or the function that this attribute names; 0 if there is none. */
uint32_t graft_region_in(graft_eval *e, const char *name);

/* The results of a body or a function for these arguments. None if it cannot be followed. */
graft_facts graft_run_region(graft_eval *e, uint32_t region, graft_facts arguments);
/* The same for a call that is made whenever its node runs. */
const graft_fact *graft_op_call(graft_eval *e, uint32_t function, graft_facts arguments);
/* `chosen` is an index into `branches`, and may be unknown. */
const graft_fact *graft_op_branch(graft_eval *e, const uint32_t *branches, uint32_t count, graft_expr chosen,
                                  graft_facts arguments);

typedef struct graft_loop {
    uint32_t body;
    graft_facts arguments; /* Of the first turn. On return, what holds before and after any turn. */
    /* The values that one turn hands to the next. */
    uint32_t first_argument, first_result, carried_count;
} graft_loop;

/* The results of any one turn. */
graft_facts graft_run_loop(graft_eval *e, graft_loop *loop);
/* For costs: a loop runs the region this many times, or at most so many. */
void graft_note_turns(graft_eval *e, uint32_t region, graft_expr count);
/* The results of one turn, with symbols of its own. The body's ports are left with the facts of that turn,
 * so graft_run_region has to follow the last one. */
graft_facts graft_run_turn(graft_eval *e, uint32_t body, uint32_t turn, graft_facts arguments);

#endif
