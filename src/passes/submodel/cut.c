#include "passes/submodel/cut.h"

#include "graph/dialect_flags.h"
#include "passes/utils/plumbing.h"

graft_status graft_name_end(graft_graph *graph, graft_port port, graft_arena *scratch, graft_error *err) {
    if (!graft_describes_values(graph) || port.index == GRAFT_WHOLE_NODE || graft_port_name(graph, port).size)
        return GRAFT_OK;
    uint32_t counter = 0;
    graft_string name = graft_port_label(graph, port, scratch);
    if (name.data && graft_lookup_port(graph, GRAFT_MAIN, name).node.raw)
        name = graft_fresh_name(graph, GRAFT_MAIN, name, &counter, scratch);
    GRAFT_NEED(name.data);
    return graft_port_rename(graph, port, name, err);
}

graft_status graft_describe_cut(const graft_shapes *shapes, graft_port port, graft_arena *storage,
                                graft_untyped *untyped, graft_cut *cut, graft_error *err) {
    const graft_graph *graph = shapes->graph;
    const graft_node *node = graft_node_at(graph, port.node.raw);
    *cut = (graft_cut){port,
                       graft_name_of(node),
                       *graft_info_of(graph, port),
                       graft_port_record_of(graph, port)->type & ~(graft_type)GRAFT_TYPE_REF,
                       graft_fact_of(shapes, port),
                       node->traits & GRAFT_TRAIT_IMPLICIT && !graft_is_rim(node)};
    cut->type = cut->type ? cut->type : cut->fact->type;
    /* Only a file has to state types, and it said all there is to say of its own inputs. */
    bool lacks_type =
        graph->codec && !graft_is_rim(node) && (!cut->type || graft_is_undescribed_container(graph, port));
    if (!lacks_type)
        return GRAFT_OK;
    graft_string name = graft_port_label(graph, port, storage);
    uint32_t number;
    GRAFT_NEED(name.data && graft_symbol_intern(storage, &untyped->names, name, &number) &&
               (number <= untyped->types.count || GRAFT_PUSH(storage, &untyped->types, cut->type)));
    cut->type = GRAFT_TYPE_FLOAT32;
    return GRAFT_OK;
}

/* How many of the names fit in a message, which has each twice and gets the model's path put before it. */
static uint32_t count_shown(const graft_untyped *untyped) {
    enum { ROOM = 560, WORDS_PER_NAME = 14, WORDS_PER_CONTAINER = 40 };
    uint32_t shown = 0;
    for (size_t used = 0; shown < untyped->types.count; shown++) {
        used += 2 * untyped->names.strings.items[shown].size +
                (untyped->types.items[shown] ? WORDS_PER_CONTAINER : WORDS_PER_NAME);
        if (shown && used > ROOM)
            break;
    }
    return shown;
}

graft_status graft_check_untyped(const graft_untyped *untyped, void (*more)(void *user, graft_string tensor),
                                 void *user, graft_error *err) {
    const graft_string *names = untyped->names.strings.items;
    uint32_t count = untyped->types.count, shown = count_shown(untyped), hints = 0;
    if (!count)
        return GRAFT_OK;
    for (uint32_t i = shown; more && i < count; i++)
        more(user, names[i]);
    graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the model is cut at");
    for (uint32_t i = 0; i < shown; i++)
        graft_error_append(err, "%s \"%.*s\"", i ? "," : "", GRAFT_FMT(names[i]));
    if (shown < count)
        graft_error_append(err, " and %u more", count - shown);
    graft_error_append(err, ", whose type is not known");
    for (uint32_t i = 0; i < shown; i++)
        if (!untyped->types.items[i])
            graft_error_append(err, "%s%.*s=float32", hints++ ? "," : "; give it as in --types ",
                               GRAFT_FMT(names[i]));
    if (hints)
        graft_error_append(err, " (`types` in the options)");
    for (uint32_t i = 0; i < shown; i++)
        if (untyped->types.items[i])
            graft_error_append(err, "; state in the model what this %s holds: \"%.*s\"",
                               graft_type_name(untyped->types.items[i]), GRAFT_FMT(names[i]));
    return GRAFT_ERR_UNSUPPORTED;
}

static graft_status add_placeholder(graft_graph *graph, const graft_shapes *shapes, const graft_cut *cut,
                                    graft_string name, graft_arena *scratch, graft_port *input,
                                    graft_error *err) {
    GRAFT_NEED(name.data);
    graft_node_request request = {GRAFT_ROLE_INPUT};
    GRAFT_NEED(graft_numbers_of(&shapes->pool, cut->fact, scratch, &request.shape));
    *input = (graft_port){0};
    return graft_add_plumbing(graph, GRAFT_MAIN, request,
                              (graft_node_spec){.name = name, .output_count = 1, .output_types = &cut->type},
                              scratch, &input->node.raw, err);
}

/* A placeholder has only an output 0. For later ones, a node of the old name hands placeholders on, so that
 * either can be fed. Its other outputs are the old node's if that stays, and otherwise only fill the places.
 */
static graft_status add_alias(graft_graph *graph, const graft_shapes *shapes, const graft_cut *cuts,
                              size_t count, graft_arena *scratch, graft_port *inputs, graft_error *err) {
    graft_node_spec spec = {.name = cuts->node_name, .input_count = cuts[count - 1].port.index + 1};
    graft_port *handed_on;
    uint32_t counter = 0, alias;
    GRAFT_NEED(spec.inputs = GRAFT_ZEROED(scratch, handed_on, spec.input_count));
    for (const graft_cut *cut = cuts; cut < cuts + count; cut++) {
        graft_string suffix = graft_string_format(scratch, "input_%u", cut->port.index);
        GRAFT_NEED(suffix.data);
        GRAFT_TRY(
            add_placeholder(graph, shapes, cut,
                            graft_scoped_name(graph, GRAFT_MAIN, cut->node_name, suffix, &counter, scratch),
                            scratch, &handed_on[cut->port.index], err));
    }
    for (uint32_t index = 0; index < spec.input_count; index++)
        if (!handed_on[index].node.raw)
            handed_on[index] = graft_node_exists(graph, cuts->port.node)
                                   ? graft_output_of(cuts->port.node, index)
                                   : handed_on[cuts->port.index];
    GRAFT_TRY(graft_add_plumbing(graph, GRAFT_MAIN, (graft_node_request){GRAFT_ROLE_FORWARD}, spec, scratch,
                                 &alias, err));
    for (size_t i = 0; i < count; i++)
        inputs[i] = graft_port_at(alias, cuts[i].port.index);
    return GRAFT_OK;
}

static bool add_arguments(graft_graph *graph, const graft_cut *cuts, size_t count, graft_port *inputs) {
    uint32_t arguments = graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS),
             first = graft_node_at(graph, arguments)->port_count;
    bool added = graft_resize_ports(graph, arguments, first + (uint32_t)count);
    for (uint32_t i = 0; added && i < count; i++) {
        inputs[i] = graft_port_at(arguments, first + i);
        added = graft_write_port(graph, inputs[i], cuts[i].type, 0) &&
                graft_label_port(graph, inputs[i], cuts[i].info.name, cuts[i].info.source);
    }
    return added;
}

/* A weight has its shape in itself, so it brings no description. */
static graft_status describe_weights(graft_graph *graph, graft_shapes *shapes, const graft_cut *cuts,
                                     size_t count, graft_arena *scratch, graft_error *err) {
    const graft_fact **facts;
    GRAFT_NEED(GRAFT_ALLOC(scratch, facts, count));
    for (size_t i = 0; i < count; i++)
        facts[i] = cuts[i].is_weight && !cuts[i].info.source.size ? cuts[i].fact : NULL;
    return graft_shape_format_of(graph)->write(graph,
                                               graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS),
                                               &shapes->pool, facts, scratch, err);
}

/* What callers have stated of the old arguments goes by their places, so it moves with them, or is dropped.
 */
static bool move_statements(graft_graph *graph, const graft_cut *cuts, size_t count,
                            const graft_port *inputs) {
    uint32_t arguments = graft_node_in_place(graph, GRAFT_MAIN, GRAFT_AT_ARGUMENTS);
    const graft_size_statement *newest = NULL, **link = &newest;
    for (const graft_size_statement *old = graph->sizes; old; old = old->earlier) {
        graft_size_statement *copy = graft_arena_copy(&graph->arena, old, 1, sizeof *old);
        size_t at = 0;
        if (!copy)
            return false;
        while (old->port.node.raw == arguments && at < count && !graft_port_equal(cuts[at].port, old->port))
            at++;
        if (old->port.node.raw == arguments && at == count)
            continue;
        copy->port = old->port.node.raw == arguments ? inputs[at] : old->port;
        copy->earlier = NULL;
        *link = copy;
        link = &copy->earlier;
    }
    return !graph->sizes || graft_write_sizes(graph, newest);
}

static graft_status add_nodes(graft_graph *graph, const graft_shapes *shapes, const graft_cut *cuts,
                              size_t count, graft_arena *scratch, graft_port *inputs, graft_error *err) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cuts[end].port.node.raw == cuts[first].port.node.raw)
            end++;
        if (!cuts[first].node_name.size)
            GRAFT_NEED(add_arguments(graph, cuts + first, end - first, inputs + first));
        else
            GRAFT_TRY(cuts[end - 1].port.index
                          ? add_alias(graph, shapes, cuts + first, end - first, scratch, inputs + first, err)
                          : add_placeholder(graph, shapes, cuts + first, cuts[first].node_name, scratch,
                                            inputs + first, err));
    }
    return GRAFT_OK;
}

graft_status graft_add_inputs(graft_graph *graph, graft_shapes *shapes, const graft_cut *cuts, size_t count,
                              graft_arena *scratch, graft_port *inputs, graft_error *err) {
    if (graft_names_nodes(graph))
        GRAFT_TRY(add_nodes(graph, shapes, cuts, count, scratch, inputs, err));
    else
        GRAFT_NEED(add_arguments(graph, cuts, count, inputs));
    GRAFT_NEED(move_statements(graph, cuts, count, inputs));
    return graft_describes_values(graph) ? describe_weights(graph, shapes, cuts, count, scratch, err)
                                         : GRAFT_OK;
}
