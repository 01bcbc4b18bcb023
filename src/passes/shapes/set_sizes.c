/* What callers state of shapes and sizes: reading their text, and recording it in the graph. */
#include "passes/utils/write_shapes.h"

typedef GRAFT_VEC(graft_string) strings;

typedef struct setter {
    graft_graph *graph;
    graft_shapes shapes; /* As they were before the statements that are being read. */
    graft_arena scratch;
    const graft_size_statement *before; /* The newest statement from an earlier call. */
} setter;

/* Takes the text up to a comma that is outside brackets. */
static graft_string next_item(graft_string *rest) {
    size_t size = 0;
    for (long depth = 0; size < rest->size && (rest->data[size] != ',' || depth); size++)
        depth += (rest->data[size] == '(') - (rest->data[size] == ')');
    graft_string item = graft_string_trim((graft_string){rest->data, size});
    *rest = graft_string_trim(graft_string_from(*rest, GRAFT_MIN(size + 1, rest->size)));
    return item;
}

static size_t separator_at(graft_string text, size_t at) {
    graft_string rest = graft_string_from(text, at);
    bool after_digit = at && text.data[at - 1] >= '0' && text.data[at - 1] <= '9';
    if (graft_starts_with(rest, GRAFT_S("x")) || (after_digit && graft_starts_with(rest, GRAFT_S("X"))))
        return 1;
    return graft_starts_with(rest, GRAFT_S("\xc3\x97")) ? 2 : 0; /* The multiplication sign. */
}

/* Takes the text up to an x. One in the name of a size that the model has does not count. */
static graft_string next_factor(const graft_symbols *names, graft_string *rest) {
    size_t size = 0;
    for (uint32_t i = 0; i < names->strings.count; i++) {
        graft_string name = names->strings.items[i];
        if (graft_starts_with(*rest, name) && (name.size == rest->size || separator_at(*rest, name.size)))
            size = GRAFT_MAX(size, name.size);
    }
    while (size < rest->size && !separator_at(*rest, size))
        size++;
    graft_string item = graft_string_trim((graft_string){rest->data, size});
    size_t skipped = size + separator_at(*rest, size);
    /* An x at the end stays, so that the empty size after it is found. */
    *rest = graft_string_trim(graft_string_from(*rest, size && skipped == rest->size ? size : skipped));
    return item;
}

typedef struct name_check {
    const graft_symbols *known; /* NULL if new names are welcome. */
    graft_string stranger;
} name_check;

static graft_expr any_name(graft_expr_reader *reader, graft_string name) {
    name_check *check = reader->user;
    if (check->known && !graft_symbol_find(check->known, name) && !check->stranger.size)
        check->stranger = name;
    return graft_symbol(reader->pool,
                        (graft_symbol_key){.ordinal = graft_hash(name, 0), .bounds = {0, INT64_MAX}},
                        GRAFT_FROM_DATA);
}

static graft_status refuse_name(const setter *s, graft_string name, graft_error *err) {
    const graft_symbols *names = &s->shapes.pool.names;
    graft_nearest nearest = graft_nearest_to(name);
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "no input has a size named \"%.*s\"", GRAFT_FMT(name));
    for (uint32_t i = 0; i < names->strings.count; i++)
        graft_nearest_offer(&nearest, names->strings.items[i]);
    graft_error_suggest(err, &nearest);
    if (!names->strings.count)
        graft_error_append(err, "; no size has a name, so give the input a whole shape");
    return GRAFT_ERR_NOT_FOUND;
}

static graft_status check_size(setter *s, graft_string text, bool takes_new_names, graft_error *err) {
    graft_exprs *pool = &s->shapes.pool;
    name_check check = {takes_new_names ? NULL : &pool->names};
    graft_expr_reader reader = {pool, text, any_name, &check};
    if (graft_symbol_find(&pool->names, text))
        return GRAFT_OK;
    graft_expr size = graft_read_expr(&reader);
    GRAFT_NEED(!pool->out_of_memory);
    if (!size || graft_string_trim(reader.rest).size || graft_bounds_of(pool, size).high < 0)
        return graft_fail(
            err, GRAFT_ERR_ARGUMENT,
            "\"%.*s\" is not a size; expected a whole number from 0, a name, or an expression such as past+1",
            GRAFT_FMT(text));
    return check.stranger.size ? refuse_name(s, check.stranger, err) : GRAFT_OK;
}

static graft_status record(setter *s, graft_size_statement statement, graft_error *err) {
    statement.earlier = s->graph->sizes;
    const graft_size_statement *kept = graft_arena_copy(&s->graph->arena, &statement, 1, sizeof statement);
    GRAFT_NEED(kept && graft_write_sizes(s->graph, kept));
    return GRAFT_OK;
}

/* As a shape, "3*224*224" would be one axis, which nobody means. */
static bool is_product_of_numbers(graft_string text) {
    return memchr(text.data + 1, '*', text.size - 1) && strspn(text.data, "0123456789* ") == text.size;
}

static bool contradicts(const graft_size_statement *a, const graft_size_statement *b) {
    bool differs = a->rank != b->rank;
    for (uint32_t axis = 0; !differs && axis < a->rank; axis++)
        differs = !graft_string_equal(a->sizes[axis], b->sizes[axis]);
    return differs && graft_port_equal(a->port, b->port);
}

static graft_status state_shape(setter *s, graft_port port, graft_string text, bool keeps_rank,
                                graft_error *err) {
    graft_arena *arena = &s->graph->arena;
    text = graft_string_trim(text);
    if (!text.size)
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "the shape is empty; expected one such as 1x3x224x224, or [] for a scalar");
    GRAFT_NEED(graft_string_keep(arena, &text));
    if (is_product_of_numbers(text))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "separate the sizes by x or by commas, as in 1x3x224x224");
    bool has_brackets = (text.data[0] == '[' && text.data[text.size - 1] == ']') ||
                        (text.data[0] == '(' && text.data[text.size - 1] == ')');
    bool has_commas = has_brackets || memchr(text.data, ',', text.size);
    graft_string rest = has_brackets ? graft_string_trim((graft_string){text.data + 1, text.size - 2}) : text;
    const graft_fact *old = graft_fact_of(&s->shapes, port);
    graft_size_statement statement = {.port = port};
    strings sizes = {0};
    while (rest.size && sizes.count <= GRAFT_MAX_RANK) {
        graft_string size = has_commas ? next_item(&rest) : next_factor(&s->shapes.pool.names, &rest);
        int64_t before, now;
        if (has_commas && size.size == 3 && size.data[0] == '0' && graft_parse_int(size, &now))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "a comma separates sizes, so write 1,024 as 1024");
        if (!size.size || !graft_is_unknown_size(size))
            GRAFT_TRY(check_size(s, size, true, err));
        statement.outdates_file |= graft_as_number(&s->shapes.pool, graft_dim(old, sizes.count), &before) &&
                                   !(graft_parse_int(size, &now) && now == before);
        GRAFT_NEED(GRAFT_PUSH(arena, &sizes, size));
    }
    if (sizes.count > GRAFT_MAX_RANK)
        return graft_fail(err, GRAFT_ERR_LIMIT, "a shape has at most %d axes", GRAFT_MAX_RANK);
    if (keeps_rank && old->rank >= 0 && sizes.count != (uint32_t)old->rank)
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "the input has %d axes, and this shape has %u%s",
                          old->rank, sizes.count,
                          has_commas || sizes.count < (uint32_t)old->rank
                              ? ""
                              : "; if a name has an x in it, separate the sizes by commas");
    statement.sizes = sizes.items;
    statement.rank = sizes.count;
    for (const graft_size_statement *other = s->graph->sizes; other != s->before; other = other->earlier)
        if (contradicts(other, &statement))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "the input is given two shapes");
    return record(s, statement, err);
}

static bool find_input(const setter *s, graft_string name, graft_port *port) {
    return graft_find_port(s->graph, graft_main_region(), name, port, NULL) == GRAFT_OK &&
           (graft_is_model_input(s->graph, port->node.raw) ||
            s->shapes.marks.items[port->node.raw] & GRAFT_SHAPE_FED);
}

static graft_status refuse_input(setter *s, graft_string name, graft_input_keys keys, graft_error *err) {
    const graft_graph *graph = s->graph;
    graft_port port;
    if (graft_find_port(graph, graft_main_region(), name, &port, NULL) == GRAFT_OK)
        return graft_fail(err, GRAFT_ERR_NOT_FOUND, "\"%.*s\" is not an input of the model", GRAFT_FMT(name));
    if (memchr(name.data, '=', name.size))
        return graft_fail(err, GRAFT_ERR_ARGUMENT, "give the shape of each input on its own");
    graft_nearest nearest = graft_nearest_to(name);
    for (uint32_t i = 0; i < keys.count; i++)
        graft_nearest_offer(&nearest, keys.items[i].key);
    for (uint32_t id = 1; id < graph->nodes.count; id++)
        for (uint32_t index = 0;
             graft_is_model_input(graph, id) && index < graft_node_at(graph, id)->port_count; index++)
            graft_nearest_offer(&nearest, graft_port_label(graph, graft_port_at(id, index), &s->scratch));
    graft_fail(err, GRAFT_ERR_NOT_FOUND, "no input is named \"%.*s\"", GRAFT_FMT(name));
    graft_error_suggest(err, &nearest);
    return GRAFT_ERR_NOT_FOUND;
}

/* Each signature that has the key may have a tensor of its own for it. */
static graft_status state_keyed(setter *s, graft_string name, graft_string shape, graft_error *err) {
    const graft_shape_format *format = graft_shape_format_of(s->graph);
    graft_input_keys keys = {0};
    bool is_found = false;
    GRAFT_NEED(!format || !format->list_input_keys || format->list_input_keys(s->graph, &s->scratch, &keys));
    for (uint32_t i = 0; i < keys.count; i++)
        if (keys.items[i].is_later_part && graft_string_equal(keys.items[i].key, name))
            return graft_fail(err, GRAFT_ERR_ARGUMENT,
                              "the input is made of several tensors; name one, such as \"%.*s\"",
                              GRAFT_FMT(keys.items[i].tensor));
    for (uint32_t i = 0; i < keys.count; i++) {
        graft_port port;
        if (!graft_string_equal(keys.items[i].key, name) || !find_input(s, keys.items[i].tensor, &port))
            continue;
        is_found = true;
        GRAFT_TRY(state_shape(s, port, shape, true, err));
    }
    return is_found ? GRAFT_OK : refuse_input(s, name, keys, err);
}

/* Names may hold an equals sign, but values do not. */
static graft_status split_setting(graft_string text, const char *example, graft_string *name,
                                  graft_string *value, graft_error *err) {
    size_t at = text.size;
    while (at && text.data[at - 1] != '=')
        at--;
    *name = graft_string_trim((graft_string){text.data, at ? at - 1 : 0});
    *value = graft_string_trim(graft_string_from(text, at));
    return name->size
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_ARGUMENT, "expected a name and a value, such as %s", example);
}

static graft_status state_input(setter *s, graft_string text, graft_error *err) {
    graft_string name, shape;
    graft_port port;
    GRAFT_TRY(split_setting(text, "image=1x3x224x224", &name, &shape, err));
    return find_input(s, name, &port) ? state_shape(s, port, shape, true, err)
                                      : state_keyed(s, name, shape, err);
}

static bool read_range(graft_string text, graft_size_statement *statement, bool *is_range) {
    size_t at = 0;
    while (at < text.size && !graft_starts_with(graft_string_from(text, at), GRAFT_S("..")))
        at++;
    if (!(*is_range = at < text.size))
        return true;
    graft_string low = graft_string_trim((graft_string){text.data, at}),
                 high = graft_string_trim(graft_string_from(text, at + 2));
    statement->high = INT64_MAX;
    return (!low.size || graft_parse_int(low, &statement->low)) &&
           (!high.size || graft_parse_int(high, &statement->high)) && statement->low >= 0 &&
           statement->low <= statement->high;
}

/* `before` is the newest statement that is not of this text. */
static graft_status state_dim(setter *s, graft_string text, const graft_size_statement *before,
                              graft_error *err) {
    graft_size_statement statement = {0};
    graft_string value;
    bool is_range;
    GRAFT_NEED(graft_string_keep(&s->graph->arena, &text));
    GRAFT_TRY(split_setting(text, "batch=1", &statement.name, &value, err));
    if (!graft_symbol_find(&s->shapes.pool.names, statement.name))
        return memchr(statement.name.data, '=', statement.name.size)
                   ? graft_fail(err, GRAFT_ERR_ARGUMENT,
                                "separate the sizes by commas, as in batch=1,width=8")
                   : refuse_name(s, statement.name, err);
    if (!read_range(value, &statement, &is_range))
        return graft_fail(err, GRAFT_ERR_ARGUMENT,
                          "expected a range of whole numbers from 0, the smaller first, such as 1..2048");
    if (!is_range)
        GRAFT_TRY(check_size(s, statement.value = value, false, err));
    for (const graft_size_statement *other = s->graph->sizes; other != before; other = other->earlier)
        if (graft_string_equal(other->name, statement.name) && !other->value.size == is_range &&
            (!graft_string_equal(other->value, statement.value) || other->low != statement.low ||
             other->high != statement.high))
            return graft_fail(err, GRAFT_ERR_ARGUMENT, "\"%.*s\" is given twice", GRAFT_FMT(statement.name));
    return record(s, statement, err);
}

/* A value that leads back to its own name, or out of its range, shows once all are known. */
static graft_status check_dims(setter *s, const graft_size_statement *before, graft_error *err) {
    graft_eval e = {&s->shapes.pool, &s->scratch, s->graph, &s->shapes};
    for (const graft_size_statement *statement = s->graph->sizes; statement != before;
         statement = statement->earlier) {
        graft_expr size = graft_stated_size(&e, statement->name);
        graft_bounds bounds = graft_bounds_of(e.pool, size);
        GRAFT_NEED(!e.pool->out_of_memory);
        if (!size)
            return graft_fail(err, GRAFT_ERR_ARGUMENT,
                              "the size \"%.*s\" is given in terms of itself, or is too large",
                              GRAFT_FMT(statement->name));
        if (bounds.high < statement->low || (!statement->value.size && bounds.low > statement->high))
            return graft_fail(err, GRAFT_ERR_ARGUMENT,
                              "the size \"%.*s\" comes to %s, which is out of its range",
                              GRAFT_FMT(statement->name), graft_list_text(&e, (graft_list){1, &size}));
    }
    return GRAFT_OK;
}

static graft_status blame(graft_status status, const char *what, graft_string text, graft_error *err) {
    if (status != GRAFT_OK && status != GRAFT_ERR_NO_MEMORY)
        graft_error_prepend(err, "%s \"%.*s\"", what, GRAFT_FMT(text));
    return status;
}

static graft_status state_sizes(setter *s, const graft_input_sizes *sizes, graft_error *err) {
    GRAFT_TRY(graft_shapes_update(&s->shapes, err));
    for (size_t i = 0; i < sizes->shape_count; i++)
        GRAFT_TRY(blame(state_input(s, sizes->shapes[i], err), "shape", sizes->shapes[i], err));
    const graft_size_statement *before = s->graph->sizes;
    graft_string rest = graft_string_trim(sizes->dims);
    if (rest.size)
        GRAFT_TRY(graft_shapes_update(&s->shapes, err));
    while (rest.size) {
        graft_string item = next_item(&rest);
        GRAFT_TRY(item.size ? blame(state_dim(s, item, before, err), "dim", item, err) : GRAFT_OK);
    }
    GRAFT_TRY(graft_shapes_update(&s->shapes, err));
    return check_dims(s, before, err);
}

static graft_status state_port(setter *s, graft_port port, graft_string shape, graft_error *err) {
    graft_shape old;
    GRAFT_TRY(graft_static_shape(&s->shapes, port, &s->scratch, &old, err));
    return blame(state_shape(s, port, shape, false, err), "shape", shape, err);
}

/* With `sizes` or, if that is NULL, the port's shape. */
static graft_status apply(graft_graph *graph, const graft_input_sizes *sizes, graft_port port,
                          graft_string shape, graft_error *err) {
    setter s;
    s.graph = graph;
    s.before = graph->sizes;
    graft_arena_init(&s.scratch, graph->arena.allocator);
    graft_shapes_init(&s.shapes, graph, false);
    graft_status status = sizes ? state_sizes(&s, sizes, err) : state_port(&s, port, shape, err);
    if (status == GRAFT_OK)
        status = graft_shapes_check(&s.shapes, err);
    if (status == GRAFT_OK)
        status = graft_write_shapes(graph, &s.shapes, true, err);
    graft_shapes_release(&s.shapes);
    graft_arena_release(&s.scratch);
    return status;
}

graft_status graft_port_set_shape(graft_graph *graph, graft_port port, graft_string shape, graft_error *err) {
    GRAFT_REQUIRE_AS(shape.data || !shape.size, "shape");
    GRAFT_RETURN_ATOMIC(graph, apply(graph, NULL, port, shape, err));
}

graft_status graft_graph_set_sizes(graft_graph *graph, const graft_input_sizes *sizes, graft_error *err) {
    graft_input_sizes given;
    GRAFT_REQUIRE(graph);
    GRAFT_REQUIRE(sizes);
    GRAFT_TRY(graft_read_options(&given, sizeof given, sizes, err));
    GRAFT_REQUIRE_AS(given.shapes || !given.shape_count, "shapes");
    GRAFT_REQUIRE_AS(given.dims.data || !given.dims.size, "dims");
    for (size_t i = 0; i < given.shape_count; i++)
        GRAFT_REQUIRE_AS(given.shapes[i].data || !given.shapes[i].size, "a shape");
    if (!given.shape_count && !graft_string_trim(given.dims).size)
        return GRAFT_OK;
    GRAFT_RETURN_ATOMIC(graph, apply(graph, &given, (graft_port){0}, (graft_string){0}, err));
}
