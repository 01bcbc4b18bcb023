#include "why.h"

/* A node by its label, or by a tensor that it gives. The region's arguments stand for an input. */
static graft_node_id find_in_region(const graft_graph *graph, graft_region_id region, graft_string name) {
    graft_node_id node = graft_find_node(graph, region, name);
    graft_port port;
    if (node.raw || graft_find_port(graph, region, name, &port, NULL) != GRAFT_OK)
        return node;
    return port.node.raw == graft_region_captures(graph, region).raw ? node : port.node;
}

/* The tensor that a signature knows by this key; else the name itself. */
static graft_string tensor_of_key(const graft_graph *graph, graft_string key) {
    graft_model_outline outline = graft_model_outline_of(graph);
    for (size_t i = 0; i < outline.entry_count; i++) {
        const graft_model_entry *entry = &outline.entries[i];
        for (size_t at = 0; at < entry->input_count + entry->output_count; at++) {
            graft_model_name name =
                at < entry->input_count ? entry->inputs[at] : entry->outputs[at - entry->input_count];
            if (graft_string_equal(name.key, key))
                return name.name;
        }
    }
    return key;
}

/* The first of this name: the main graph's, or else a function's. */
static graft_status find_named(front_job *job, graft_string name, graft_node_id *found) {
    const graft_graph *graph = job->graphs[0];
    EACH_REGION (region, graph)
        if ((*found = find_in_region(graph, region, name)).raw)
            return GRAFT_OK;
    if ((*found = find_in_region(graph, graft_main_region(), tensor_of_key(graph, name))).raw)
        return GRAFT_OK;
    graft_nearest nearest = graft_nearest_to(name);
    EACH_REGION (region, graph) {
        graft_node_id arguments = graft_region_arguments(graph, region);
        EACH_NODE (node, graph, region) {
            if (graft_string_equal(graft_node_label(graph, *found = node), name))
                return GRAFT_OK;
            graft_nearest_offer(&nearest, graft_node_label(graph, node));
            for (uint32_t index = 0; index < graft_node_output_count(graph, node); index++)
                graft_nearest_offer(&nearest, graft_port_name(graph, graft_output_of(node, index)));
        }
        for (uint32_t index = 0; index < graft_node_output_count(graph, arguments); index++)
            graft_nearest_offer(&nearest, graft_port_name(graph, graft_output_of(arguments, index)));
    }
    return graft_fail(&job->error, GRAFT_ERR_NOT_FOUND,
                      "--why: no node is named \"%s\", and no tensor; did you mean \"%.*s\"?", name.data,
                      GRAFT_FMT(nearest.best));
}

static bool has_edge(const graft_graph *graph, graft_node_id from, graft_node_id to) {
    bool found = false;
    for (size_t slot = 0; slot < graft_node_input_count(graph, to); slot++)
        found |= graft_node_input(graph, to, slot).node.raw == from.raw;
    for (size_t slot = 0; slot < graft_node_control_count(graph, to); slot++)
        found |= graft_node_control(graph, to, slot).node.raw == from.raw;
    return found;
}

static graft_status classify_hops(front_job *job, const graft_plan *plan, front_why *why) {
    const graft_why *answer = &why->answer;
    const graft_node_id *path = answer->path;
    uint32_t last = 0;
    for (size_t at = 0; at < answer->path_length; at++)
        last = path[at].raw > last ? path[at].raw : last;
    const char **segment_of = (const char **)front_allocate(job, (size_t)last + 1, sizeof *segment_of);
    FRONT_NEED(job, segment_of);
    const graft_segment *segment;
    for (size_t i = 0; (segment = graft_plan_segment(plan, i)); i++)
        for (size_t at = 0; at < segment->node_count; at++)
            if (segment->nodes[at].raw <= last)
                segment_of[segment->nodes[at].raw] = segment->name;
    front_hop *hops = why->hops = front_allocate(job, answer->path_length + 1, sizeof *hops);
    FRONT_NEED(job, hops);
    for (size_t at = 1; at < answer->path_length; at++) {
        const char *own = segment_of[path[at].raw];
        hops[at] = has_edge(job->graphs[0], path[at - 1], path[at]) ? (front_hop){"edge"}
                   : own && own == segment_of[path[at - 1].raw]     ? (front_hop){"segment", own}
                                                                    : (front_hop){"order"};
    }
    return GRAFT_OK;
}

graft_status front_ask_why(front_job *job, const graft_plan *plan, front_why *why) {
    size_t count;
    const graft_string *names = front_split_list(job, front_value(job, "why"), &count);
    *why = (front_why){count ? names : NULL};
    if (!count)
        return GRAFT_OK;
    FRONT_TRY(find_named(job, names[0], &why->nodes[0]));
    FRONT_TRY(find_named(job, names[1], &why->nodes[1]));
    FRONT_TRY(graft_plan_why(plan, why->nodes[0], why->nodes[1], &job->storage, &why->answer, &job->error));
    return classify_hops(job, plan, why);
}

/* An input is no node, so it goes by the name that it was asked by. */
static graft_string name_of(const front_job *job, const front_why *why, graft_node_id node, size_t side) {
    const graft_graph *graph = job->graphs[0];
    bool is_input = node.raw == graft_region_arguments(graph, graft_node_region(graph, node)).raw;
    return is_input ? why->names[side] : graft_node_label(graph, node);
}

static graft_string obstacle_name(const front_job *job, const front_why *why) {
    return name_of(job, why, why->answer.obstacle, why->answer.obstacle.raw != why->nodes[0].raw);
}

json_t *front_why_as_json(front_job *job, const front_why *why) {
    const graft_why *answer = &why->answer;
    json_t *path = json_array(), *hops = json_array();
    for (size_t at = 0; at < answer->path_length; at++) {
        front_append(job, path, front_json_string(job, graft_node_label(job->graphs[0], answer->path[at])));
        if (at)
            front_append(job, hops, json_string(why->hops[at].kind));
    }
    return json_pack("{s[oo] sb so so? so so}", "nodes",
                     front_json_string(job, name_of(job, why, why->nodes[0], 0)),
                     front_json_string(job, name_of(job, why, why->nodes[1], 1)), "together",
                     answer->together, "reason", front_json_string(job, graft_str(answer->text)), "obstacle",
                     answer->obstacle.raw ? front_json_string(job, obstacle_name(job, why)) : NULL, "path",
                     path, "hops", hops);
}

void front_describe_step(front_job *job, graft_node_id node, size_t skipped, const char *note,
                         front_buffer *text) {
    if (skipped)
        front_put_format(text, "    (%zu more)\n", skipped);
    front_put_format(text, "  %s (%s)%s\n", front_printable(job, graft_node_label(job->graphs[0], node)),
                     front_printable(job, graft_node_op(job->graphs[0], node)), note);
}

static bool is_jump(const front_why *why, size_t at) {
    return at && at < why->answer.path_length && strcmp(why->hops[at].kind, "edge") != 0;
}

void front_describe_why(front_job *job, const front_why *why, front_buffer *text) {
    const graft_why *answer = &why->answer;
    front_put_format(text, "\n%s and %s: ", front_printable(job, name_of(job, why, why->nodes[0], 0)),
                     front_printable(job, name_of(job, why, why->nodes[1], 1)));
    if (answer->obstacle.raw && !answer->path_length)
        front_put_format(text, "%s is left out: ", front_printable(job, obstacle_name(job, why)));
    front_put_format(text, "%s\n", front_printable(job, graft_str(answer->text)));
    for (size_t at = 0, skipped = 0; at < answer->path_length; at++) {
        bool is_obstacle = answer->path[at].raw == answer->obstacle.raw;
        if (!is_obstacle && at >= FRONT_MOST_STEPS && at + 1 < answer->path_length && !is_jump(why, at) &&
            !is_jump(why, at + 1)) {
            skipped++;
            continue;
        }
        if (why->hops[at].segment)
            front_put_format(text, "    (no edge: both are in the same segment, %s)\n",
                             why->hops[at].segment);
        else if (is_jump(why, at))
            front_put(text, "    (no edge: they must run in this order)\n");
        front_describe_step(job, answer->path[at], skipped, is_obstacle ? "  <- cannot join" : "", text);
        skipped = 0;
    }
}
