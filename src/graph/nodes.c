/* Adding, changing and removing nodes and their ports. */
#include "base/arguments.h"
#include "graph/dialect_flags.h"
#include "graph/edit.h"
#include "graph/types.h"

/* Traits that graft or a loader set, which the dialect's answer does not replace. */
#define LASTING_TRAITS                                                                                       \
    (GRAFT_TRAIT_HELD | GRAFT_TRAIT_IMPLICIT | GRAFT_TRAIT_ABSENT | GRAFT_TRAIT_HAS_BODY | GRAFT_TRAIT_MARKED)

#define MARKED_TRAITS (GRAFT_TRAIT_CALL | GRAFT_TRAIT_STATEFUL)

uint32_t graft_new_node(graft_graph *graph, uint32_t region, uint32_t position, graft_node fields) {
    uint32_t id = graph->nodes.count;
    bool added = GRAFT_PUSH(&graph->arena, &graph->nodes, fields) &&
                 graft_write_place(graph, region,
                                   position ? position : graft_region_at(graph, region)->order.count, id) &&
                 graft_index_node(graph, id);
    return added ? id : 0;
}

bool graft_resize_ports(graft_graph *graph, uint32_t id, uint32_t count) {
    uint32_t old_count = graft_node_at(graph, id)->port_count;
    if (count == old_count)
        return true;
    graft_node *node = graft_write_node(graph, id, GRAFT_EDITED_PORTS);
    size_t room = node ? graft_run_room(old_count, node->state & GRAFT_SPARE_PORTS, count) : 0;
    if (!node || !GRAFT_RESERVE(&graph->arena, &graph->ports, room))
        return false;
    if (room) {
        graft_port_record *ports = memset(graph->ports.items + graph->ports.count, 0, room * sizeof *ports);
        memcpy(ports, graph->ports.items + node->first_port, old_count * sizeof *ports);
        node->first_port = graph->ports.count;
        graph->ports.count += (uint32_t)room;
        node->state = (node->state & ~(uint32_t)GRAFT_SPARE_PORTS) | (old_count ? GRAFT_SPARE_PORTS : 0);
    }
    node->port_count = count;
    for (uint32_t index = count; index < old_count; index++)
        if (!graft_write_port(graph, graft_port_at(id, index), GRAFT_TYPE_UNKNOWN, 0))
            return false;
    return true;
}

static bool set_type(graft_graph *graph, graft_port port, graft_type type) {
    return graft_write_port(graph, port, type, graft_port_record_of(graph, port)->info);
}

bool graft_inherit_port(graft_graph *graph, graft_port port, graft_port model) {
    if (!set_type(graph, port, graft_port_record_of(graph, model)->type))
        return false;
    graft_port_info info = *graft_info_of(graph, graft_follow_captures(graph, model));
    return !info.port.node.raw || graft_label_port(graph, port, info.name, info.source);
}

bool graft_set_extra(graft_graph *graph, uint32_t id, graft_node_extra extra) {
    graft_node *node = graft_write_node(graph, id, GRAFT_EDITED_FIELDS);
    if (!node || !GRAFT_PUSH(&graph->arena, &graph->extras, extra))
        return false;
    node->extra = graph->extras.count - 1;
    node->traits =
        (node->traits & ~(uint32_t)GRAFT_TRAIT_HAS_BODY) | (extra.body_count ? GRAFT_TRAIT_HAS_BODY : 0);
    return true;
}

static graft_status set_outputs(graft_graph *graph, uint32_t id, size_t count, bool exact,
                                const graft_type *types, graft_error *err) {
    uint32_t old_count = graft_node_at(graph, id)->port_count;
    if (count > GRAFT_MAX_OUTPUTS)
        return graft_fail(err, GRAFT_ERR_LIMIT, "%zu outputs are more than the limit of %d", count,
                          GRAFT_MAX_OUTPUTS);
    for (uint32_t index = (uint32_t)count; exact && index < old_count; index++)
        if (graft_port_record_of(graph, graft_port_at(id, index))->first_reader)
            return graft_fail(err, GRAFT_ERR_INVALID, "output %u is read, but it would have only %zu", index,
                              count);
    GRAFT_NEED((!exact && count <= old_count) || graft_resize_ports(graph, id, (uint32_t)count));
    for (uint32_t index = 0; types && index < count; index++) {
        GRAFT_TRY(graft_check_type(types[index], err));
        GRAFT_NEED(!types[index] || set_type(graph, graft_port_at(id, index), types[index]));
    }
    return GRAFT_OK;
}

static graft_status describe(graft_graph *graph, uint32_t id, graft_arena *scratch, graft_error *err) {
    graft_node_facts facts = {0};
    if (graph->dialect.describe)
        GRAFT_TRY(
            graph->dialect.describe(graph->dialect_state, graph, graft_node_id_of(id), scratch, &facts, err));
    graft_node *node = graft_node_at(graph, id);
    uint32_t traits =
        facts.traits |
        (node->traits & (LASTING_TRAITS | (node->traits & GRAFT_TRAIT_MARKED ? MARKED_TRAITS : 0))) |
        (facts.knows_output_count ? 0 : GRAFT_TRAIT_OPEN_OUTPUTS);
    if (traits != node->traits) {
        GRAFT_NEED(graft_write_node(graph, id, 0));
        node->traits = traits;
    }
    return set_outputs(graph, id, facts.output_count, facts.knows_output_count, facts.output_types, err);
}

graft_status graft_describe_node(graft_graph *graph, uint32_t node, graft_error *err) {
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_status status = describe(graph, node, &scratch, err);
    graft_arena_release(&scratch);
    return graft_blame_node(graph, node, status, err);
}

/* Passes add many nodes in a row with the same simple attributes, as stubs are. Those share one record. */
static bool repeats_last_extra(const graft_graph *graph, const graft_node_spec *spec) {
    const graft_node_extra *last = &graph->extras.items[graph->extras.count - 1];
    if (last->attr_count != spec->attr_count || last->body_count || last->capture_count)
        return false;
    for (size_t i = spec->attr_count; i--;) {
        const graft_attr *known = &last->attrs[i], *attr = &spec->attrs[i];
        if ((attr->kind != GRAFT_ATTR_TYPE && attr->kind != GRAFT_ATTR_STRING) || attr->kind != known->kind ||
            attr->encoded.size || known->encoded.size || !graft_string_equal(attr->name, known->name) ||
            !graft_attr_equal(attr, known))
            return false;
    }
    return true;
}

static graft_status keep_attrs(graft_graph *graph, const graft_node_spec *spec, uint32_t *extra,
                               graft_error *err) {
    if (!spec->attr_count)
        return GRAFT_OK;
    for (size_t i = 0; i < spec->attr_count; i++)
        GRAFT_TRY(graft_check_attr(&spec->attrs[i], err));
    if (repeats_last_extra(graph, spec)) {
        *extra = graph->extras.count - 1;
        return GRAFT_OK;
    }
    graft_attr *attrs = graft_arena_copy(&graph->arena, spec->attrs, spec->attr_count, sizeof *attrs);
    GRAFT_NEED(attrs);
    for (size_t i = 0; i < spec->attr_count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            if (graft_string_equal(attrs[earlier].name, attrs[i].name))
                return graft_fail(err, GRAFT_ERR_INVALID, "attribute \"%.*s\" is given twice",
                                  GRAFT_FMT(attrs[i].name));
        GRAFT_NEED(graft_attr_keep(graph, &attrs[i]));
    }
    *extra = graph->extras.count;
    GRAFT_NEED(GRAFT_PUSH(&graph->arena, &graph->extras,
                          (graft_node_extra){.attrs = attrs, .attr_count = (uint32_t)spec->attr_count}));
    return GRAFT_OK;
}

/* The op, device and attributes. */
static graft_status read_spec(graft_graph *graph, const graft_node_spec *spec, graft_node *fields,
                              graft_error *err) {
    GRAFT_REQUIRE_ITEMS(spec->attrs, spec->attr_count);
    GRAFT_REQUIRE_ITEMS(spec->controls, spec->control_count);
    if (!spec->op.size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "node \"%.*s\" needs an op", GRAFT_FMT(spec->name));
    GRAFT_NEED(graft_symbol_intern(&graph->arena, &graph->ops, spec->op, &fields->op) &&
               graft_symbol_intern(&graph->arena, &graph->devices, spec->device, &fields->device));
    return keep_attrs(graph, spec, &fields->extra, err);
}

static graft_status wire_up(graft_graph *graph, graft_node_id node, const graft_node_spec *spec,
                            graft_error *err) {
    GRAFT_TRY(graft_node_set_inputs(graph, node, spec->inputs, spec->input_count, err));
    for (size_t i = 0; i < spec->control_count; i++)
        GRAFT_TRY(graft_node_add_control(graph, node, spec->controls[i], err));
    GRAFT_TRY(set_outputs(graph, node.raw, spec->output_count, false, spec->output_types, err));
    return graft_describe_node(graph, node.raw, err);
}

graft_status graft_add_node(graft_graph *graph, uint32_t region, uint32_t position,
                            const graft_node_spec *spec, uint32_t traits, uint32_t *node, graft_error *err) {
    graft_string name = spec->name;
    /* Planning has checked the names of marked nodes, and a stub's must stay whatever it is. */
    if (!(traits & GRAFT_TRAIT_MARKED))
        GRAFT_TRY(graft_check_node_name(graph, region, name, err));
    GRAFT_NEED(graft_string_keep(&graph->arena, &name));
    graft_node fields = {.name = name.data, .name_size = (uint32_t)name.size, .traits = traits};
    GRAFT_TRY(read_spec(graph, spec, &fields, err));
    GRAFT_NEED(*node = graft_new_node(graph, region, position, fields));
    return wire_up(graph, graft_node_id_of(*node), spec, err);
}

graft_status graft_node_add(graft_graph *graph, graft_region_id region, const graft_node_spec *spec,
                            graft_node_id *out_node, graft_error *err) {
    graft_node_spec whole;
    GRAFT_TRY(graft_check_region(graph, region, err));
    GRAFT_TRY(graft_read_options(&whole, sizeof whole, spec, err));
    uint32_t node = 0;
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = graft_add_node(graph, region.raw, 0, &whole, 0, &node, err);
    if (out_node)
        out_node->raw = status == GRAFT_OK ? node : 0;
    return graft_graph_end(graph, transaction, status);
}

graft_status graft_constant_spec(const graft_graph *graph, uint32_t region, const graft_tensor *value,
                                 graft_arena *scratch, graft_node_spec *spec, graft_error *err) {
    graft_node_request request = {GRAFT_ROLE_CONSTANT, .value = value, .region = {region}};
    if (!graph->dialect.make_node)
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "the graph's dialect cannot make constants");
    spec->output_count = 1;
    spec->output_types = &value->type;
    return GRAFT_CALL_BACK(
        err, graph->dialect.make_node(graph->dialect_state, graph, &request, scratch, spec, err));
}

static graft_status check_constant(const graft_tensor *value, graft_error *err) {
    GRAFT_REQUIRE(value->shape.rank <= 0 || value->shape.dims);
    uint64_t size = graft_dense_bytes(value);
    size_t bits = graft_type_bits(value->type), given = value->data.size;
    if (size == UINT64_MAX)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the constant's shape is unknown or too large");
    /* Fewer will do if there is a whole last element to repeat. */
    if (bits && given && given != size && (given > size || bits % 8 || given % (bits / 8)))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the constant has %zu bytes, but its shape needs %llu",
                          given, (unsigned long long)size);
    return GRAFT_OK;
}

static graft_status add_named_constant(graft_graph *graph, graft_region_id region, graft_string name,
                                       const graft_tensor *value, graft_arena *scratch, graft_port *port,
                                       graft_error *err) {
    bool names_node = graft_names_nodes(graph);
    graft_node_spec spec = {sizeof spec, .name = names_node ? name : (graft_string){0}};
    GRAFT_TRY(graft_constant_spec(graph, region.raw, value, scratch, &spec, err));
    GRAFT_TRY(graft_node_add(graph, region, &spec, &port->node, err));
    return names_node ? GRAFT_OK : graft_port_rename(graph, *port, name, err);
}

graft_status graft_constant_add(graft_graph *graph, graft_region_id region, graft_string name,
                                const graft_tensor *value, graft_port *out_port, graft_error *err) {
    GRAFT_TRY(graft_check_region(graph, region, err));
    GRAFT_REQUIRE(value);
    GRAFT_REQUIRE(out_port);
    *out_port = (graft_port){0};
    GRAFT_TRY(check_constant(value, err));
    graft_port port = {0};
    graft_arena scratch;
    graft_arena_init(&scratch, graph->arena.allocator);
    graft_transaction transaction = graft_begin_job(graph);
    graft_status status = add_named_constant(graph, region, name, value, &scratch, &port, err);
    graft_arena_release(&scratch);
    *out_port = status == GRAFT_OK ? port : (graft_port){0};
    return graft_graph_end(graph, transaction, status);
}

uint32_t graft_copy_node(graft_graph *graph, uint32_t original, uint32_t region, uint32_t position,
                         graft_string name) {
    const graft_node old = *graft_node_at(graph, original);
    graft_node fields = {.traits = old.traits & ~(uint32_t)GRAFT_TRAIT_HELD,
                         .op = old.op,
                         .device = old.device,
                         .extra = old.extra,
                         .name = name.data,
                         .name_size = (uint32_t)name.size,
                         .source = old.source,
                         .source_size = old.source_size,
                         .source_mark = old.source_mark};
    fields.state = (old.state & ~(uint32_t)(GRAFT_SPARE_EDGES | GRAFT_SPARE_PORTS)) | GRAFT_EDITED_INPUTS |
                   (graft_string_equal(name, graft_name_of(&old)) ? 0 : GRAFT_EDITED_FIELDS);
    uint32_t id = graft_new_node(graph, region, position, fields);
    if (!id || !graft_resize_ports(graph, id, old.port_count))
        return 0;
    for (uint32_t index = 0; index < old.port_count; index++)
        if (!set_type(graph, graft_port_at(id, index), graph->ports.items[old.first_port + index].type))
            return 0;
    const graft_node_extra *extra = graft_extra_of(graph, &old);
    if (extra->body_count &&
        !graft_set_extra(graph, id,
                         (graft_node_extra){.attrs = extra->attrs, .attr_count = extra->attr_count}))
        return 0;
    return id;
}

static bool erase_bodies(graft_graph *graph, uint32_t node) {
    const graft_node_extra *extra = graft_extra_of(graph, graft_node_at(graph, node));
    for (uint32_t i = 0; i < extra->body_count; i++)
        if (!graft_erase_region(graph, extra->bodies[i]))
            return false;
    return true;
}

bool graft_erase_node(graft_graph *graph, uint32_t id) {
    if (!graft_resize_inputs(graph, id, 0, 0) || !erase_bodies(graph, id))
        return false;
    graft_node *node = graft_write_node(graph, id, 0);
    if (!node)
        return false;
    node->source_mark = node->region;
    return graft_write_place(graph, node->region, node->position, 0);
}

static graft_status replace_node(graft_graph *graph, graft_node_id id, const graft_node_spec *given,
                                 graft_error *err) {
    graft_node_spec spec;
    graft_node fields = {0};
    GRAFT_TRY(graft_check_inner_node(graph, id, err));
    GRAFT_TRY(graft_read_options(&spec, sizeof spec, given, err));
    GRAFT_TRY(read_spec(graph, &spec, &fields, err));
    GRAFT_NEED(graft_resize_inputs(graph, id.raw, 0, 0) && erase_bodies(graph, id.raw));
    graft_node *node = graft_write_node(graph, id.raw, GRAFT_EDITED_FIELDS | GRAFT_EDITED_INPUTS);
    GRAFT_NEED(node);
    node->op = fields.op;
    node->device = fields.device;
    node->extra = fields.extra;
    node->traits &= GRAFT_TRAIT_HELD;
    node->source = NULL;
    node->source_size = node->source_mark = 0;
    if (spec.name.size)
        GRAFT_TRY(graft_node_rename(graph, id, spec.name, err));
    return wire_up(graph, id, &spec, err);
}

graft_status graft_node_replace(graft_graph *graph, graft_node_id node, const graft_node_spec *spec,
                                graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, replace_node(graph, node, spec, err));
}

static graft_status remove_nodes(graft_graph *graph, const graft_node_id *nodes, size_t count,
                                 graft_error *err) {
    GRAFT_REQUIRE_ITEMS(nodes, count);
    for (size_t i = 0; i < count; i++) {
        GRAFT_TRY(graft_check_inner_node(graph, nodes[i], err));
        GRAFT_NEED(graft_resize_inputs(graph, nodes[i].raw, 0, 0));
    }
    for (size_t i = 0; i < count; i++) {
        if (graft_node_is_used(graph, nodes[i].raw)) {
            graft_fail(err, GRAFT_ERR_ARGUMENT,
                       "it cannot be removed while another node reads or waits for it");
            return graft_blame_node(graph, nodes[i].raw, GRAFT_ERR_ARGUMENT, err);
        }
        GRAFT_NEED(!graft_node_exists(graph, nodes[i]) || graft_erase_node(graph, nodes[i].raw));
    }
    return GRAFT_OK;
}

graft_status graft_nodes_remove(graft_graph *graph, const graft_node_id *nodes, size_t count,
                                graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, remove_nodes(graph, nodes, count, err));
}

static graft_status set_op(graft_graph *graph, graft_node_id id, graft_string op, graft_error *err) {
    GRAFT_TRY(graft_check_inner_node(graph, id, err));
    graft_node fields = {0}, *node = graft_node_at(graph, id.raw);
    GRAFT_TRY(read_spec(graph, &(graft_node_spec){.op = op, .name = graft_name_of(node)}, &fields, err));
    if (fields.op == node->op)
        return GRAFT_OK;
    GRAFT_NEED(graft_write_node(graph, id.raw, GRAFT_EDITED_FIELDS));
    node->op = fields.op;
    return graft_describe_node(graph, id.raw, err);
}

graft_status graft_node_set_op(graft_graph *graph, graft_node_id node, graft_string op, graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, set_op(graph, node, op, err));
}

static graft_status set_device(graft_graph *graph, graft_node_id id, graft_string device, graft_error *err) {
    GRAFT_TRY(graft_check_inner_node(graph, id, err));
    uint32_t symbol;
    GRAFT_NEED(graft_symbol_intern(&graph->arena, &graph->devices, device, &symbol));
    if (symbol != graft_node_at(graph, id.raw)->device) {
        GRAFT_NEED(graft_write_node(graph, id.raw, GRAFT_EDITED_FIELDS));
        graft_node_at(graph, id.raw)->device = symbol;
    }
    return GRAFT_OK;
}

graft_status graft_node_set_device(graft_graph *graph, graft_node_id node, graft_string device,
                                   graft_error *err) {
    GRAFT_RETURN_ATOMIC(graph, set_device(graph, node, device, err));
}

static graft_status set_port_type(graft_graph *graph, graft_port port, graft_type type, graft_error *err) {
    GRAFT_TRY(graft_check_node(graph, port.node, err));
    GRAFT_TRY(graft_admit_source(graph, graft_node_at(graph, port.node.raw)->region, port, err));
    GRAFT_TRY(graft_check_type(type, err));
    GRAFT_NEED(graft_port_record_of(graph, port)->type == type ||
               (set_type(graph, port, type) && graft_write_edited(graph, port.node.raw, 0)));
    return GRAFT_OK;
}

graft_status graft_port_set_type(graft_graph *graph, graft_port port, graft_type type, graft_error *err) {
    GRAFT_RETURN_RESHAPING(graph, set_port_type(graph, port, type, err));
}
