/* Expressions as text, in both directions. */
#include "analysis/sizes/expr.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static size_t name_length(graft_string text) {
    size_t size = 0;
    for (char c; size < text.size && (c = text.data[size]); size++)
        if (!(c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c & 0x80 ||
              (size && is_digit(c))))
            break;
    return size;
}

bool graft_is_identifier(graft_string text) {
    return text.size && name_length(text) == text.size;
}

typedef struct printer {
    graft_exprs *pool;
    const char *prefix;
    graft_buffer *text;
    bool failed;
} printer;

/* Where an expression stands, which decides whether it needs brackets. */
typedef enum position { WHOLE, IN_SUM, IN_PRODUCT, DIVISOR } position;

static void print(printer *p, graft_expr e, position where);

static void put(printer *p, const char *text) {
    p->failed |= !graft_buffer_append(p->text, graft_str(text));
}

static void put_number(printer *p, int64_t number) {
    char digits[GRAFT_NUMBER_SIZE];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    put(p, digits);
}

static void print_call(printer *p, const char *function, graft_expr a, graft_expr b) {
    put(p, function);
    print(p, a, IN_SUM);
    put(p, ",");
    print(p, b, IN_SUM);
    put(p, ")");
}

static uint32_t weight_of(const graft_exprs *pool, graft_expr e) {
    return !e ? UINT16_MAX : e & 1 ? 1 : graft_record_of(pool, e)->weight;
}

/* A sum that subtracts a minimum is a maximum, and is printed as one where that is no longer. */
static bool print_as_max(printer *p, graft_expr e, const graft_expr_record *sum) {
    graft_exprs *pool = p->pool;
    for (const graft_monomial *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        if (term->factor > 0 || term->atoms[1] || !graft_expr_is(pool, term->atoms[0], GRAFT_EXPR_MIN))
            continue;
        const graft_expr_record min = *graft_record_of(pool, term->atoms[0]);
        graft_expr a =
            graft_add(pool, e, graft_times(pool, graft_sub(pool, min.b, term->atoms[0]), term->factor));
        graft_expr b =
            graft_add(pool, e, graft_times(pool, graft_sub(pool, min.a, term->atoms[0]), term->factor));
        if (weight_of(pool, a) + weight_of(pool, b) <= sum->weight) {
            print_call(p, "max(", a, b);
            return true;
        }
    }
    return false;
}

static void print_term(printer *p, const graft_monomial *term, bool is_first) {
    uint32_t degree = 0;
    while (degree < GRAFT_MAX_DEGREE && term->atoms[degree])
        degree++;
    int64_t size = term->factor < 0 ? -term->factor : term->factor;
    put(p, term->factor < 0 ? "-" : is_first ? "" : "+");
    if (size != 1 || !degree)
        put_number(p, size);
    /* A minus would bind tighter than //, and would reach only the first term of what is printed as a sum. */
    bool minus_binds =
        term->factor < 0 && (is_first || graft_expr_is(p->pool, term->atoms[0], GRAFT_EXPR_NONZERO));
    bool stands_alone = size == 1 && degree == 1 && !minus_binds;
    for (uint32_t k = degree; k--;) {
        put(p, size != 1 || k + 1 < degree ? "*" : "");
        print(p, term->atoms[k], stands_alone ? IN_SUM : IN_PRODUCT);
    }
}

static void print_sum(printer *p, const graft_expr_record *sum) {
    /* Added terms before subtracted ones, older symbols first, and the constant last. */
    uint32_t varying = (uint32_t)sum->term_count - !sum->terms[sum->term_count - 1].atoms[0];
    bool is_first = true;
    for (int subtracted = 0; subtracted < 2; subtracted++)
        for (uint32_t i = 0; i < sum->term_count; i++) {
            const graft_monomial *term = &sum->terms[i < varying ? varying - 1 - i : i];
            if ((term->factor < 0) == subtracted) {
                print_term(p, term, is_first);
                is_first = false;
            }
        }
}

static void print(printer *p, graft_expr e, position where) {
    int64_t number;
    if (!e || graft_as_number(p->pool, e, &number)) {
        e ? put_number(p, number) : put(p, "?");
        return;
    }
    const graft_expr_record record = *graft_record_of(p->pool, e);
    graft_string name =
        graft_symbol_text(&p->pool->names, record.kind == GRAFT_EXPR_SYMBOL ? record.symbol.name : 0);
    if (record.kind == GRAFT_EXPR_SUM && print_as_max(p, e, &record))
        return;
    bool is_call = record.kind == GRAFT_EXPR_MIN || record.kind == GRAFT_EXPR_BROADCAST;
    bool brackets = record.kind == GRAFT_EXPR_SYMBOL
                        ? where != WHOLE && name.size && !graft_is_identifier(name)
                        : where >= IN_PRODUCT && !is_call;
    char real[GRAFT_NUMBER_SIZE];
    put(p, brackets ? "(" : "");
    switch (record.kind) {
    case GRAFT_EXPR_SUM: print_sum(p, &record); break;
    case GRAFT_EXPR_SYMBOL:
        p->failed |= !graft_buffer_append(p->text, name.size ? name : graft_str(p->prefix));
        if (!name.size)
            put_number(p, e >> 1);
        break;
    case GRAFT_EXPR_MIN: print_call(p, "min(", record.a, record.b); break;
    case GRAFT_EXPR_BROADCAST: print_call(p, "broadcast(", record.a, record.b); break;
    case GRAFT_EXPR_NONZERO:
        print(p, record.a, IN_SUM);
        put(p, "+");
        print(p, record.b, IN_PRODUCT);
        print_call(p, "*(1-min(", record.a, GRAFT_ONE);
        put(p, ")");
        break;
    case GRAFT_EXPR_REAL:
        p->failed |= !graft_buffer_append(p->text, graft_format_real(real, record.real, false));
        break;
    default:
        print(p, record.a, IN_PRODUCT);
        put(p, record.kind == GRAFT_EXPR_RATIO ? "/" : "//");
        print(p, record.b, DIVISOR);
    }
    put(p, brackets ? ")" : "");
}

bool graft_print_expr(graft_exprs *pool, graft_expr e, const char *prefix, graft_buffer *text) {
    printer p = {pool, prefix, text};
    print(&p, e, WHOLE);
    return !p.failed && !pool->out_of_memory;
}

bool graft_accept(graft_expr_reader *reader, const char *token) {
    graft_string wanted = graft_str(token);
    reader->rest = graft_string_trim(reader->rest);
    if (reader->failed || !graft_starts_with(reader->rest, wanted))
        return false;
    reader->rest = graft_string_from(reader->rest, wanted.size);
    return true;
}

void graft_expect(graft_expr_reader *reader, const char *token) {
    reader->failed = !graft_accept(reader, token);
}

graft_string graft_read_name(graft_expr_reader *reader) {
    reader->rest = graft_string_trim(reader->rest);
    graft_string name = {reader->rest.data, reader->failed ? 0 : name_length(reader->rest)};
    reader->rest = graft_string_from(reader->rest, name.size);
    return name;
}

typedef graft_expr operation(graft_exprs *pool, graft_expr a, graft_expr b);

static graft_expr read_named(graft_expr_reader *reader, graft_string name) {
    /* PyTorch's exporter writes sympy's capitals. */
    operation *function = graft_string_is(name, "min") || graft_string_is(name, "Min")   ? graft_min
                          : graft_string_is(name, "max") || graft_string_is(name, "Max") ? graft_max
                          : graft_string_is(name, "broadcast")                           ? graft_broadcast
                                                                                         : NULL;
    if (!function || !graft_accept(reader, "("))
        return reader->resolve(reader, name);
    graft_expr value = graft_read_expr(reader);
    while (graft_accept(reader, ","))
        value = function(reader->pool, value, graft_read_expr(reader));
    graft_expect(reader, ")");
    return value;
}

static graft_expr read_factor(graft_expr_reader *reader) {
    enum { MAX_NESTING = 32 };
    graft_expr value = GRAFT_UNKNOWN;
    graft_string name;
    if (reader->depth++ == MAX_NESTING) {
        reader->failed = true;
    } else if (graft_accept(reader, "-")) {
        value = graft_sub(reader->pool, GRAFT_ZERO, read_factor(reader));
    } else if (graft_accept(reader, "(")) {
        value = graft_read_expr(reader);
        graft_expect(reader, ")");
    } else if ((name = graft_read_name(reader)).size) {
        value = read_named(reader, name);
    } else {
        int64_t number = 0;
        while (name.size < reader->rest.size && is_digit(name.data[name.size]))
            name.size++;
        reader->failed |= !graft_parse_int(name, &number);
        reader->rest = graft_string_from(reader->rest, reader->failed ? 0 : name.size);
        value = graft_number(reader->pool, number);
    }
    reader->depth--;
    return value;
}

static graft_expr read_product(graft_expr_reader *reader) {
    graft_expr value = read_factor(reader);
    for (operation *next; (next = graft_accept(reader, "*")    ? graft_mul
                                  : graft_accept(reader, "//") ? graft_floor_div
                                  : graft_accept(reader, "%")  ? graft_floor_mod
                                                               : NULL);)
        value = next(reader->pool, value, read_factor(reader));
    return value;
}

graft_expr graft_read_expr(graft_expr_reader *reader) {
    graft_expr value = read_product(reader);
    for (operation *next; (next = graft_accept(reader, "+")   ? graft_add
                                  : graft_accept(reader, "-") ? graft_sub
                                                              : NULL);)
        value = next(reader->pool, value, read_product(reader));
    return reader->failed ? GRAFT_UNKNOWN : value;
}
