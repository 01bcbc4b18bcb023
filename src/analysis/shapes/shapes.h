/* The shape analysis, as passes and the planner use it, and the state that its files share.
 *
 * It is abstract interpretation: each node's rule maps the facts of its inputs to those of its outputs, in
 * topological order. Loops are run until their facts stop changing, and a function is run for each call. */
#ifndef GRAFT_ANALYSIS_SHAPES_SHAPES_H
#define GRAFT_ANALYSIS_SHAPES_SHAPES_H

#include "analysis/shapes/format.h"
#include "graph/journal.h"

/* graft_shapes.marks */
enum {
    GRAFT_SHAPE_STALE = 1 << 0,    /* It is on the list of nodes to infer again. */
    GRAFT_SHAPE_ASSUMED = 1 << 1,  /* A bound rests on its running. */
    GRAFT_SHAPE_CONFLICT = 1 << 2, /* It cannot run, or calls a node that cannot. */
    GRAFT_SHAPE_NO_RULE = 1 << 3,
    GRAFT_SHAPE_FED = 1 << 4,     /* Callers may feed one of its outputs. */
    GRAFT_SHAPE_STATED = 1 << 5,  /* graft_port_set_shape gave one of its outputs a shape. */
    GRAFT_SHAPE_UNFIT = 1 << 6,   /* The model may run, but the runtime's own inference would fail on it. */
    GRAFT_SHAPE_UNROLLED = 1 << 7 /* A loop whose outputs rest on single turns, which leave no facts. */
};

typedef struct graft_shape_conflict {
    uint32_t marked, node; /* The first is the outermost call around the second, or the same. */
    const char *text;
} graft_shape_conflict;

typedef struct graft_input_symbol {
    graft_expr size;
    graft_port input; /* Where it first stands. */
    uint32_t axis;
} graft_input_symbol;

typedef struct graft_region_shapes {
    graft_u32_vec order; /* Empty until it is needed, and after an edit. */
    uint32_t turns;      /* How often a loop runs it, as far as costs can tell; 0 if that is not known. */
    uint32_t run_by;     /* The node that last ran it. */
    uint32_t call_site;  /* Of the calls that its ports' facts hold for, if there is only one. */
    bool is_inferred, is_running, has_many_calls;
    bool is_open, has_run_alone; /* Of a function that is also run with arguments that are not known. */
    graft_u32_vec callers;
    graft_facts last_arguments, last_results; /* A call with the same arguments need not be followed. */
    uint64_t last_version;
} graft_region_shapes;

/* Where a region is being run. */
typedef struct graft_shape_scope {
    const graft_call_frame *calls;
    uint32_t call_site; /* A number for `calls`, which tells apart the symbols of different calls. */
    uint32_t depth;
    bool in_function;
    bool is_unconditional;
    bool is_trial;    /* A loop around it has not settled, so its facts may be too narrow to keep. */
    bool is_one_turn; /* A trial that the runtime's own inference does not make. */
} graft_shape_scope;

/* Bodies and calls within each other. */
enum { GRAFT_MAX_SHAPE_DEPTH = 2 * GRAFT_MAX_NESTING + 2 };

typedef GRAFT_VEC(const graft_fact *) graft_fact_table;

struct graft_shapes {
    graft_arena arena;
    const graft_graph *graph;
    /* Set by a pass whose edits keep what each remaining port computes. Bounds then outlast the nodes that
     * they were learnt from, and an edit in a function does not reach its callers. */
    bool trusts_edits;

    /* The rest is worked out, and starts again from zeros. */
    bool is_complete;
    graft_journal_place seen;
    uint32_t seen_nodes; /* The ids from here on were given out after the last update. */
    graft_exprs pool;
    graft_fact_table facts;  /* By port. */
    graft_fact_table joined; /* For the ports of functions: what holds for all calls so far. */
    GRAFT_VEC(uint8_t) marks;
    GRAFT_VEC(graft_region_shapes) regions;
    GRAFT_VEC(const graft_shape_rule *) rules; /* By op. */
    GRAFT_VEC(graft_shape_conflict) conflicts;
    graft_u32_vec written; /* The ports that the running functions have set. */
    graft_tuples call_sites;
    graft_shape_scope scope;
    bool has_new_open_functions;
    /* What it takes to see that some node with GRAFT_SHAPE_UNFIT is so. */
    graft_unfitness unfitness;
    bool is_misjudged; /* See graft_note_misjudged. */
    size_t steps;
    uint64_t steps_left;    /* Calls within calls multiply, so following them is given up in the end. */
    uint64_t specific_uses; /* Counts the nodes whose facts depend on which call they are in. */
    graft_status status;    /* The first failure, which `error` describes. */
    graft_error *error;
    /* variables.c */
    graft_tuples reshaped; /* A variable's key, and an axis whose size assignments may change. */
    bool has_new_reshapes;
    /* inputs.c */
    GRAFT_VEC(graft_expr) named_sizes; /* By symbol in the pool's `names`. */
    GRAFT_VEC(graft_input_symbol) input_symbols;
    graft_tuples stated_ports;
    GRAFT_VEC(const graft_size_statement *) statements; /* By index in `stated_ports`. */
    enum { GRAFT_READING_OTHER, GRAFT_READING_NAMES, GRAFT_READING_INPUT } reading;
    bool file_is_stale;     /* The shapes that it states are for other inputs than those that it has now. */
    uint32_t checked_nodes; /* Those below have been searched for a sign of that. */
    graft_arena *scratches[GRAFT_MAX_SHAPE_DEPTH];
};

/* ---- table.c ---- */

/* For an analysis that is part of another struct. It costs nothing until it is asked. */
void graft_shapes_init(graft_shapes *shapes, const graft_graph *graph, bool trusts_edits);
void graft_shapes_release(graft_shapes *shapes);

/* Brings the facts up to date with the graph. Facts from before stay valid only if nothing was edited. */
graft_status graft_shapes_update(graft_shapes *shapes, graft_error *err);

/* As of the last update; never NULL. */
static inline const graft_fact *graft_fact_of(const graft_shapes *shapes, graft_port port) {
    uint32_t index = port.node.raw ? graft_port_number(shapes->graph, port) : UINT32_MAX;
    return index < shapes->facts.count && shapes->facts.items[index] ? shapes->facts.items[index]
                                                                     : &graft_unknown_fact;
}

/* ---- query.c ---- */

/* What answers a back end while it compiles a function. No inference passes through the engine nodes that
 * have been made so far, so only the facts from before them are whole. */
typedef struct graft_earlier_shapes {
    graft_shapes *shapes;
    const graft_port *inputs, *outputs; /* The ports that the call's were then. NULL: the same. */
} graft_earlier_shapes;

/* The numbers alone, as graft_inferred has them. It updates first. */
graft_status graft_static_shape(graft_shapes *shapes, graft_port port, graft_arena *storage,
                                graft_shape *shape, graft_error *err);
/* graft_shapes_of, for a caller that goes by facts from before its edits. */
graft_status graft_describe_fact(graft_shapes *shapes, const graft_fact *fact, graft_arena *storage,
                                 graft_inferred *out_inferred, graft_error *err);
/* What the sizes of a fact come to at worst; DYNAMIC for a tensor of unknown rank. */
graft_size_kind graft_kind_of_shape(const graft_exprs *pool, const graft_fact *fact);

/* ---- walk.c ---- */

/* Notes a failure, which ends the walk. False if there has been one. */
bool graft_shapes_note_status(graft_shapes *shapes, graft_status status);
/* Lengthens the tables to the graph's size. False when out of memory. */
bool graft_shapes_grow_tables(graft_shapes *shapes);
/* An evaluation of the node in the current scope, with its inputs and room for its outputs. False on failure.
 */
bool graft_begin_eval(graft_shapes *shapes, uint32_t node, graft_eval *e);
/* A copy in the analysis's own memory. */
const graft_fact *graft_keep_fact(graft_shapes *shapes, const graft_fact *fact);
bool graft_infer_node(graft_shapes *shapes, uint32_t node);
/* A NULL argument has the shape that the file states. */
void graft_infer_region(graft_shapes *shapes, uint32_t region, graft_facts arguments);

/* ---- frames.c ---- */

/* Whether it is the merge that a v1 loop comes back to. */
bool graft_heads_loop(const graft_graph *graph, const graft_node *node);
/* Infers the nodes of a region that has such loops. `order` is topological. */
void graft_infer_loops(graft_shapes *shapes, uint32_t region, graft_u32_vec order);

/* ---- variables.c ---- */

/* Infers the main region, again if assignments turn out to change a variable's shape. */
void graft_infer_main(graft_shapes *shapes);

/* ---- regions.c ---- */

/* For a node's bodies and functions that its rule did not run. */
void graft_run_other_regions(graft_eval *e);
/* For the functions that are open, or that nothing calls. */
void graft_run_other_functions(graft_shapes *shapes);

/* ---- inputs.c ---- */

/* Reads the graph's statements, and the names of the inputs' sizes. */
void graft_read_inputs(graft_shapes *shapes);
bool graft_is_model_input(const graft_graph *graph, uint32_t node);
/* Exporters write "?" and the like for any size that they do not know, so two of those are unrelated. */
bool graft_is_unknown_size(graft_string name);
/* What the file or the dialect says of a port; never NULL. */
const graft_fact *graft_stated_fact(graft_eval *e, graft_port port, bool is_input);
/* What graft_port_set_shape said; NULL if nothing. */
const graft_fact *graft_fact_from_caller(graft_eval *e, graft_port port);
/* A symbol for a size of an input that has no name. */
graft_expr graft_unnamed_size(graft_eval *e, graft_port input, int32_t axis);
/* Notes where the symbols stand that reading this input has brought. */
void graft_place_symbols(graft_shapes *shapes, graft_port input, const graft_fact *fact);
/* Whether the shapes that the file states around this node agree with inference. */
bool graft_may_trust_stated(graft_eval *e);

#endif
