/* Layout tables, and the steps of the layout pass. */
#ifndef GRAFT_PASSES_LAYOUT_LAYOUT_H
#define GRAFT_PASSES_LAYOUT_LAYOUT_H

#include "graft/layout.h"
#include "passes/rewrite/rewriter.h"

typedef enum graft_slots { GRAFT_SLOTS_CONTIGUOUS, GRAFT_SLOTS_INTERLEAVED, GRAFT_SLOTS_NONE } graft_slots;

/* An op of the back end. All zeros is any other op. */
typedef struct graft_twin {
    bool reads_metadata;
    bool follows;     /* Worth it only behind another twin. */
    bool aligned;     /* Its two inputs must be in one layout. */
    uint32_t outputs; /* Those that have metadata. */
    uint32_t gains;   /* How many of them the plain op lacks. */
} graft_twin;

typedef enum graft_helper_kind {
    GRAFT_DUMMY,
    GRAFT_CONVERT,
    GRAFT_ALIGN,
    GRAFT_HELPER_COUNT
} graft_helper_kind;

/* The names that a helper's attributes may use, by slot. */
enum { GRAFT_HELPER_NODE, GRAFT_HELPER_TENSOR };

/* A node that the pass adds. It has no op if the table has none of its kind. */
typedef struct graft_helper {
    graft_string prefix, op;
    graft_attr_templates attrs;
    bool by_attrs; /* It is the same beside like nodes, for tensors of one type. */
} graft_helper;

struct graft_layout {
    graft_arena arena;
    graft_rules merges, twin_rules;
    GRAFT_VEC(graft_twin) twin_of_rule;
    graft_symbols ops;
    GRAFT_VEC(graft_twin) twins; /* By symbol of `ops`. */
    graft_helper helpers[GRAFT_HELPER_COUNT];
    graft_slots slots;
    graft_string device;
    graft_type metadata_type;
};

/* A table as it applies to one graph. */
typedef struct graft_layout_view {
    const graft_graph *graph;
    const graft_layout *table;
    graft_arena *arena;
    /* From the graph's ops to the table's, for as many as there were when last updated. */
    graft_u32_vec symbols;
} graft_layout_view;

bool graft_layout_view_update(graft_layout_view *view);

static inline const graft_twin *graft_twin_of(const graft_layout_view *view, uint32_t node) {
    uint32_t op = graft_node_at(view->graph, node)->op;
    return &view->table->twins
                .items[op < view->symbols.count
                           ? view->symbols.items[op]
                           : graft_symbol_find(&view->table->ops, graft_symbol_text(&view->graph->ops, op))];
}

/* Where tensor `index` of `count` is among a twin's inputs or outputs, and where its metadata is. */
static inline uint32_t graft_data_slot(const graft_layout *table, uint32_t index) {
    return table->slots == GRAFT_SLOTS_INTERLEAVED ? 2 * index : index;
}

static inline uint32_t graft_metadata_slot(const graft_layout *table, uint32_t index, uint32_t count) {
    return table->slots == GRAFT_SLOTS_INTERLEAVED ? 2 * index + 1 : index + count;
}

typedef struct graft_layout_job {
    graft_rewriter rewriter;
    graft_match match;
    graft_layout_view view;
    graft_layout_counts counts;
    uint32_t helper_numbers[GRAFT_HELPER_COUNT];

} graft_layout_job;

/* ---- layout.c ---- */

/* Within the caller's transaction. `context` may be NULL. */
graft_status graft_run_layout(graft_graph *graph, const graft_layout *table,
                              const graft_layout_options *options, bool only_fix, graft_pass_context *context,
                              graft_error *err);
/* Adds a helper beside `node`, for `tensor`. `spec` gives its inputs and outputs. */
graft_status graft_add_helper(graft_layout_job *job, graft_helper_kind kind, uint32_t node, graft_port tensor,
                              graft_node_spec spec, uint32_t *helper, graft_error *err);
/* Gives `to` the name that `from` has. */
graft_status graft_move_port_name(graft_graph *graph, graft_port from, graft_port to, graft_error *err);

/* ---- metadata.c ---- */

/* The output that describes a twin's data output; zero for any other port. */
graft_port graft_metadata_of(const graft_layout_view *view, graft_port data);
/* In the current region. */
graft_status graft_fix_metadata(graft_layout_job *job, graft_error *err);

/* ---- conversion.c ---- */

graft_status graft_add_conversions(graft_layout_job *job, graft_error *err);

#endif
