/* A model and its plan in Graphviz's DOT language. */
#include "../plan.h"
#include "figures.h"
#include "shapes.h"

#include <stdlib.h>

/* Above this many nodes, a segment is one box. Above as many boxes, so is each stretch of the host. A picture
 * with figures is about its segments, so there they become boxes sooner. */
enum { MOST_NODES = 300, MOST_NODES_WITH_FIGURES = 60 };
enum { MOST_LABEL_BYTES = 48, MOST_OPS = 3, MOST_LISTED_TENSORS = 4, MOST_LISTED_BYTES = 28 };
/* Where segments are boxes, more inputs or outputs than this that belong to one box are drawn as one. */
enum { MOST_OWN_PORTS = 3 };

static const char *const colours[][2] = {{"#dbeafe", "#2563eb"}, {"#dcfce7", "#16a34a"},
                                         {"#fef3c7", "#d97706"}, {"#fce7f3", "#db2777"},
                                         {"#ede9fe", "#7c3aed"}, {"#cffafe", "#0891b2"}};

typedef struct arrow {
    uint32_t from, to; /* Boxes: the id of the node that stands for each. */
    graft_port port;   /* Zero for a control edge. */
} arrow;

typedef struct picture {
    front_job *job;
    const graft_graph *graph;
    const graft_plan *plan;
    const graft_figures *figures; /* May be NULL. */
    front_buffer *dot;
    uint32_t id_count;
    uint32_t *segment_of, *box_of; /* By node id. Segments count from 1; a hidden node has no box. */
    uint32_t *box_size;
    uint32_t *own_ports; /* By box, while a rim is drawn: the ports that touch no other box. */
    bool collapses_segments;
} picture;

/* Inside quotes, Graphviz still reads backslashes and entities. A long name keeps its end, which says most.
 */
static void put_end_of(const picture *p, graft_string text, size_t most_bytes) {
    const char *safe = front_printable(p->job, text);
    if (strlen(safe) > most_bytes) {
        for (safe += strlen(safe) - most_bytes; (*safe & 0xC0) == 0x80;)
            safe++;
        front_put(p->dot, "...");
    }
    for (; *safe; safe++) {
        if (*safe == '"' || *safe == '\\')
            front_put_letter(p->dot, '\\');
        front_put_letter(p->dot, *safe);
        if (*safe == '&')
            front_put(p->dot, "amp;");
    }
}

static void put_text(const picture *p, graft_string text) {
    put_end_of(p, text, MOST_LABEL_BYTES);
}

/* Empty if the rank is unknown. */
static const char *shape_of(const picture *p, graft_port port) {
    graft_inferred inferred;
    return front_try_to_infer(p->job, port, &inferred) ? front_shape_text(p->job, &inferred, false) : "";
}

/* Goes on with a label, in a line of its own. */
static void put_shape_line(const picture *p, const char *shape, const char *indent) {
    front_put_format(p->dot, "%s%s", *shape ? "\\n" : "", *shape ? indent : "");
    put_text(p, graft_str(shape));
}

static const graft_segment *segment_at(const picture *p, size_t index) {
    return p->plan ? graft_plan_segment(p->plan, index) : NULL;
}

static bool is_weight(const picture *p, graft_node_id node) {
    return graft_node_traits(p->graph, node) & GRAFT_TRAIT_CONSTANT &&
           !graft_node_control_count(p->graph, node);
}

/* The host's nodes that have the same segment as the last before them become one box. */
static graft_status collapse_host(picture *p, graft_region_id region, uint32_t *after, uint32_t *box_after) {
    const graft_node_id *order;
    size_t count;
    FRONT_TRY(graft_region_order(p->graph, region, GRAFT_REVERSE_POST_ORDER, NULL, 0, &p->job->storage,
                                 &order, &count, &p->job->error));
    box_after[0] = 0;
    for (const graft_node_id *node = order; node < order + count; node++) {
        size_t inputs = graft_node_input_count(p->graph, *node);
        uint32_t last = p->segment_of[node->raw];
        for (size_t slot = 0; slot < inputs + graft_node_control_count(p->graph, *node); slot++) {
            graft_port source = slot < inputs ? graft_node_input(p->graph, *node, slot)
                                              : graft_node_control(p->graph, *node, slot - inputs);
            last = after[source.node.raw] > last ? after[source.node.raw] : last;
        }
        after[node->raw] = last;
        if (p->box_of[node->raw] && !p->segment_of[node->raw])
            p->box_of[node->raw] = box_after[last] = box_after[last] ? box_after[last] : node->raw;
    }
    return GRAFT_OK;
}

static size_t count_boxes(picture *p) {
    size_t boxes = 0;
    memset(p->box_size, 0, p->id_count * sizeof *p->box_size);
    for (uint32_t id = 1; id < p->id_count; id++)
        boxes += p->box_of[id] && !p->box_size[p->box_of[id]]++;
    return boxes;
}

static graft_status choose_boxes(picture *p, front_detail detail) {
    size_t most = detail == FRONT_DETAIL_SEGMENTS ? 0 : p->figures ? MOST_NODES_WITH_FIGURES : MOST_NODES;
    const graft_segment *segment;
    EACH_REGION (region, p->graph)
        EACH_NODE (node, p->graph, region)
            p->box_of[node.raw] = node.raw;
    if (count_boxes(p) > most)
        for (uint32_t id = 1; id < p->id_count; id++)
            p->box_of[id] = is_weight(p, (graft_node_id){id}) ? 0 : p->box_of[id];
    p->collapses_segments = detail != FRONT_DETAIL_NODES && count_boxes(p) > most;
    for (uint32_t i = 0; (segment = segment_at(p, i)); i++) {
        for (size_t at = 0; at < segment->node_count; at++) {
            p->segment_of[segment->nodes[at].raw] = i + 1;
            if (p->collapses_segments)
                p->box_of[segment->nodes[at].raw] = segment->nodes[0].raw;
        }
    }
    if (!p->collapses_segments || count_boxes(p) <= most || !p->plan)
        return GRAFT_OK;
    uint32_t *after = front_allocate(p->job, p->id_count, sizeof *after),
             *box_after = front_allocate(p->job, graft_plan_segment_count(p->plan) + 1, sizeof *box_after);
    FRONT_NEED(p->job, after && box_after);
    EACH_REGION (region, p->graph)
        FRONT_TRY(collapse_host(p, region, after, box_after));
    count_boxes(p);
    return GRAFT_OK;
}

static void put_node(const picture *p, graft_node_id node) {
    if (p->box_of[node.raw] != node.raw)
        return;
    uint32_t traits = graft_node_traits(p->graph, node);
    front_put_format(p->dot, "  n%u [label=\"", node.raw);
    if (p->box_size[node.raw] > 1) {
        front_put_format(p->dot, "host\\n%u nodes", p->box_size[node.raw]);
    } else {
        put_text(p, graft_node_op(p->graph, node));
        front_put(p->dot, "\\n");
        put_text(p, graft_node_label(p->graph, node));
    }
    front_put_format(p->dot, "\"%s%s];\n", p->segment_of[node.raw] ? ", fillcolor=white" : "",
                     traits & GRAFT_TRAIT_CONSTANT ? ", fontsize=8, fontcolor=\"#6b7280\", height=0.2" : "");
}

static void put_commonest_ops(const picture *p, const graft_segment *segment) {
    front_tally ops = {0};
    for (size_t i = 0; i < segment->node_count; i++)
        if (!is_weight(p, segment->nodes[i]))
            front_tally_add(p->job, &ops, p->graph, segment->nodes[i], NULL);
    front_tally_sort(&ops);
    for (size_t i = 0; i < ops.count && i < MOST_OPS; i++) {
        front_put_format(p->dot, "%s%zu ", i ? ", " : "\\n", ops.rows[i].count);
        put_text(p, ops.rows[i].op);
    }
    front_put(p->dot, ops.count > MOST_OPS ? ", ..." : "");
}

static void put_segment(const picture *p, const graft_segment *segment, size_t index) {
    const char *const *colour = colours[index % (sizeof colours / sizeof colours[0])];
    front_put_format(
        p->dot, p->collapses_segments ? "  n%u [label=\"" : "  subgraph cluster_segment_%u { graph [label=\"",
        segment->nodes[0].raw);
    put_text(p, graft_str(segment->name));
    front_put(p->dot, " (");
    put_text(p, graft_str(segment->backend));
    front_put_format(p->dot, ")\\n%zu node%s, %zu in, %zu out", segment->node_count,
                     front_plural(segment->node_count), front_count_activations(p->job, segment),
                     segment->output_count);
    if (p->collapses_segments)
        put_commonest_ops(p, segment);
    if (p->figures)
        front_put_format(p->dot, "\\n%s, %s of weights",
                         graft_duration_of(p->figures->segments[index]->seconds).text,
                         front_bytes_text(p->job, p->figures->segments[index]->weight_bytes));
    front_put_format(p->dot, "\", style=\"filled,rounded\", fillcolor=\"%s\", color=\"%s\"];\n", colour[0],
                     colour[1]);
    if (p->collapses_segments)
        return;
    for (size_t i = 0; i < segment->node_count; i++)
        put_node(p, segment->nodes[i]);
    front_put(p->dot, "  }\n");
}

static int compare_arrows(const void *left, const void *right) {
    const arrow *a = left, *b = right;
    const uint32_t first[] = {a->from, a->to, a->port.node.raw, a->port.index},
                   second[] = {b->from, b->to, b->port.node.raw, b->port.index};
    for (size_t i = 0; i < sizeof first / sizeof first[0]; i++)
        if (first[i] != second[i])
            return first[i] < second[i] ? -1 : 1;
    return 0;
}

/* A cluster's top row is its constants. What comes from outside must lie above that row, or Graphviz puts
 * each cluster beside the one before, and a chain becomes a staircase. */
static const char *room_above(const picture *p, uint32_t from, uint32_t to) {
    return !p->collapses_segments && p->segment_of[to] && p->segment_of[to] != p->segment_of[from]
               ? " minlen=2"
               : "";
}

static graft_port rim_port(const picture *p, graft_node_id rim, uint32_t index, bool is_results) {
    return is_results ? graft_node_input(p->graph, rim, index) : graft_output_of(rim, index);
}

/* The box that gives an output, or has all the readers of an input; 0 if there is none. */
static uint32_t owner_of(const picture *p, graft_port port, bool is_output) {
    uint32_t box = is_output ? p->box_of[port.node.raw] : 0;
    for (graft_reader reader = graft_first_reader(p->graph, port); !is_output && reader.node.raw;
         reader = graft_next_reader(p->graph, reader)) {
        if (!p->box_of[reader.node.raw] || (box && box != p->box_of[reader.node.raw]))
            return 0;
        box = p->box_of[reader.node.raw];
    }
    return p->collapses_segments && p->segment_of[box] ? box : 0;
}

/* A region's inputs and outputs get boxes of their own, under the id of the rim and their index. */
static void put_rim(const picture *p, graft_region_id region, graft_node_id rim) {
    bool is_results = rim.raw == graft_region_results(p->graph, region).raw;
    size_t count =
        is_results ? graft_node_input_count(p->graph, rim) : graft_node_output_count(p->graph, rim);
    for (uint32_t index = 0; index < count; index++)
        p->own_ports[owner_of(p, rim_port(p, rim, index, is_results), is_results)] = 0;
    for (uint32_t index = 0; index < count; index++)
        p->own_ports[owner_of(p, rim_port(p, rim, index, is_results), is_results)]++;
    for (uint32_t index = 0; index < count; index++) {
        graft_port port = rim_port(p, rim, index, is_results);
        uint32_t owner = owner_of(p, port, is_results), together = owner ? p->own_ports[owner] : 1;
        if (!together) /* An earlier one stands for it. */
            continue;
        /* A body lists what its siblings read as well. */
        if (rim.raw == graft_region_captures(p->graph, region).raw &&
            !graft_first_reader(p->graph, port).node.raw)
            continue;
        front_put_format(p->dot, "  n%u_%u [shape=ellipse, style=filled, fillcolor=white, label=\"", rim.raw,
                         index);
        put_text(p, graft_port_label(p->graph, port, &p->job->storage));
        put_shape_line(p, shape_of(p, port), "");
        if (together > MOST_OWN_PORTS) {
            front_put_format(p->dot, "\\nand %u more", together - 1);
            p->own_ports[owner] = 0;
        }
        front_put(p->dot, "\"];\n");
        uint32_t last = 0;
        if (is_results && (port.node.raw == graft_region_arguments(p->graph, region).raw ||
                           port.node.raw == graft_region_captures(p->graph, region).raw))
            front_put_format(p->dot, "  n%u_%u -> n%u_%u;\n", port.node.raw, port.index, rim.raw, index);
        if (is_results && p->box_of[port.node.raw])
            front_put_format(p->dot, "  n%u -> n%u_%u;\n", p->box_of[port.node.raw], rim.raw, index);
        for (graft_reader reader = graft_first_reader(p->graph, port); !is_results && reader.node.raw;
             reader = graft_next_reader(p->graph, reader))
            if (p->box_of[reader.node.raw] && p->box_of[reader.node.raw] != last)
                front_put_format(p->dot, "  n%u_%u -> n%u [%s];\n", rim.raw, index,
                                 last = p->box_of[reader.node.raw], room_above(p, rim.raw, reader.node.raw));
    }
}

/* Between collapsed segments: a line for each of a few tensors, with its shape and bytes, or else their sum.
 */
static void put_handover(const picture *p, const arrow *arrows, size_t tensors) {
    uint64_t sum = 0;
    bool has_sum = true, lists = tensors <= MOST_LISTED_TENSORS;
    front_put(p->dot, "label=\"");
    for (size_t i = 0; i < tensors; i++) {
        graft_inferred tensor;
        int64_t bytes = front_try_to_infer(p->job, arrows[i].port, &tensor) ? front_bytes_of(&tensor) : -1;
        has_sum &= bytes >= 0;
        sum += (uint64_t)bytes;
        if (!lists)
            continue;
        front_put(p->dot, "  ");
        put_end_of(p, graft_port_label(p->graph, arrows[i].port, &p->job->storage), MOST_LISTED_BYTES);
        front_put(p->dot, "  ");
        put_text(p, graft_str(shape_of(p, arrows[i].port)));
        front_put_format(p->dot, "  %s\\l", bytes < 0 ? "" : front_bytes_text(p->job, (uint64_t)bytes));
    }
    if (!lists)
        front_put_format(p->dot, "  %zu tensors  %s", tensors, has_sum ? front_bytes_text(p->job, sum) : "");
    front_put_letter(p->dot, '"');
}

/* One arrow for all the tensors between two boxes. Those that are a segment's ports are named, and a single
 * one has its shape. */
static void put_arrow(const picture *p, const arrow *arrows, size_t tensors) {
    arrow a = *arrows;
    const char *shape = tensors == 1 ? shape_of(p, a.port) : "";
    front_put_format(p->dot, "  n%u -> n%u [", a.from, a.to);
    if (!a.port.node.raw) {
        front_put(p->dot, "style=dashed");
    } else if (p->collapses_segments && p->segment_of[a.from] != p->segment_of[a.to]) {
        put_handover(p, arrows, tensors);
    } else if (tensors > 1) {
        front_put_format(p->dot, "label=\" %zu tensors\"", tensors);
    } else if (p->segment_of[a.from] != p->segment_of[a.to] || a.port.index) {
        front_put(p->dot, "label=\" ");
        put_text(p, graft_port_label(p->graph, a.port, &p->job->storage));
        put_shape_line(p, shape, " ");
        front_put_letter(p->dot, '"');
    } else if (*shape) {
        front_put(p->dot, "label=\" ");
        put_text(p, graft_str(shape));
        front_put_letter(p->dot, '"');
    }
    front_put_format(p->dot, "%s];\n", room_above(p, a.from, a.to));
}

static void put_arrows(const picture *p, graft_region_id region, arrow *arrows) {
    size_t count = 0;
    EACH_NODE (node, p->graph, region) {
        size_t inputs = graft_node_input_count(p->graph, node);
        for (size_t slot = 0; slot < inputs + graft_node_control_count(p->graph, node); slot++) {
            graft_port source = slot < inputs ? graft_node_input(p->graph, node, slot)
                                              : graft_node_control(p->graph, node, slot - inputs);
            arrow a = {p->box_of[source.node.raw], p->box_of[node.raw],
                       slot < inputs ? source : (graft_port){{0}}};
            if (a.from && a.to && a.from != a.to)
                arrows[count++] = a;
        }
    }
    qsort(arrows, count, sizeof *arrows, compare_arrows);
    for (size_t first = 0, end; first < count; first = end) {
        size_t tensors = 1;
        for (end = first + 1;
             end < count && arrows[end].from == arrows[first].from && arrows[end].to == arrows[first].to &&
             !arrows[end].port.node.raw == !arrows[first].port.node.raw;
             end++)
            if (!graft_port_equal(arrows[end].port, arrows[first + tensors - 1].port))
                arrows[first + tensors++] = arrows[end];
        put_arrow(p, &arrows[first], tensors);
    }
}

static void put_region(const picture *p, graft_region_id region, arrow *arrows) {
    bool is_main = region.raw == graft_main_region().raw;
    if (!is_main) {
        graft_node_id owner = graft_region_owner(p->graph, region);
        front_put_format(p->dot, "  subgraph cluster_region_%u { graph [color=\"#9ca3af\", label=\"",
                         region.raw);
        put_text(p, owner.raw ? graft_node_label(p->graph, owner) : graft_str("function"));
        front_put(p->dot, ": ");
        put_text(p, graft_region_name(p->graph, region));
        front_put(p->dot, "\"];\n");
    }
    EACH_NODE (node, p->graph, region) {
        uint32_t number = p->segment_of[node.raw];
        if (!number)
            put_node(p, node);
        else if (segment_at(p, number - 1)->nodes[0].raw == node.raw)
            put_segment(p, segment_at(p, number - 1), number - 1);
    }
    put_rim(p, region, graft_region_arguments(p->graph, region));
    put_rim(p, region, graft_region_captures(p->graph, region));
    put_rim(p, region, graft_region_results(p->graph, region));
    put_arrows(p, region, arrows);
    if (!is_main)
        front_put(p->dot, "  }\n");
}

static void make_room_for(picture *p, graft_node_id node) {
    p->id_count = node.raw >= p->id_count ? node.raw + 1 : p->id_count;
}

graft_status front_write_dot(front_job *job, const graft_plan *plan, const graft_figures *figures,
                             front_detail detail, front_buffer *dot, size_t *box_count) {
    picture p = {job, job->graphs[0], plan, figures, dot};
    size_t edge_count = 0;
    EACH_REGION (region, p.graph) {
        make_room_for(&p, graft_region_arguments(p.graph, region));
        make_room_for(&p, graft_region_captures(p.graph, region));
        make_room_for(&p, graft_region_results(p.graph, region));
        EACH_NODE (node, p.graph, region) {
            make_room_for(&p, node);
            edge_count += graft_node_input_count(p.graph, node) + graft_node_control_count(p.graph, node);
        }
    }
    p.segment_of = front_allocate(job, p.id_count, sizeof *p.segment_of);
    p.box_of = front_allocate(job, p.id_count, sizeof *p.box_of);
    p.own_ports = front_allocate(job, p.id_count, sizeof *p.own_ports);
    p.box_size = front_allocate(job, p.id_count, sizeof *p.box_size);
    arrow *arrows = front_allocate(job, edge_count, sizeof *arrows);
    FRONT_NEED(job, p.segment_of && p.box_of && p.own_ports && p.box_size && arrows);
    FRONT_TRY(choose_boxes(&p, detail));
    *box_count = count_boxes(&p);
    front_put(dot, "digraph model {\n"
                   "  graph [fontname=Helvetica, fontsize=10, labeljust=r, nodesep=0.25, ranksep=0.25];\n"
                   "  node [fontname=Helvetica, fontsize=10, shape=box, style=\"filled,rounded\", "
                   "fillcolor=\"#e5e7eb\",\n"
                   "        color=\"#6b7280\", height=0.3];\n"
                   "  edge [fontname=Helvetica, fontsize=9, color=\"#4b5563\", arrowsize=0.6];\n");
    EACH_REGION (region, p.graph)
        put_region(&p, region, arrows);
    front_put(dot, "}\n");
    return GRAFT_OK;
}
