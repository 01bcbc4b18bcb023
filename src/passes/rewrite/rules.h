/* Rules as data, and their parser. */
#ifndef GRAFT_PASSES_REWRITE_RULES_H
#define GRAFT_PASSES_REWRITE_RULES_H

#include "graft/rewrite.h"
#include "graph/notation/lexer.h"

enum { GRAFT_MAX_RULE_NAMES = 64, GRAFT_MAX_PATTERN_NODES = 32, GRAFT_MAX_RULE_NESTING = 16 };
/* Stops a rule that doubles a list, or a node's inputs, each time that it fires. */
enum { GRAFT_MAX_RULE_ITEMS = 1 << 16 };

typedef enum graft_name_kind {
    GRAFT_NAME_VARIABLE,
    GRAFT_NAME_REST, /* The remaining inputs of a node, or those before the ones that the pattern names. */
    GRAFT_NAME_MATCHED,
    GRAFT_NAME_MADE,
    GRAFT_NAME_IGNORED
} graft_name_kind;

/* A tensor, or a run of them. `slot` is where a match keeps what the name stands for. */
typedef struct graft_rule_operand {
    graft_name_kind kind;
    uint32_t slot, index;
} graft_rule_operand;

typedef GRAFT_VEC(graft_rule_operand) graft_rule_operands;

/* Whether it is one tensor of the pattern. */
static inline bool graft_is_tensor(const graft_rule_operand *operand) {
    return operand->kind == GRAFT_NAME_VARIABLE || operand->kind == GRAFT_NAME_MATCHED;
}

typedef struct graft_rule_binding {
    graft_string name;
    graft_rule_operand operand;
} graft_rule_binding;

typedef enum graft_term_kind {
    GRAFT_TERM_LITERAL,
    GRAFT_TERM_ATTR,      /* Of `subject`, named by `value.name`. */
    GRAFT_TERM_ALL_ATTRS, /* Only among a new node's attributes. */
    GRAFT_TERM_LIST,
    GRAFT_TERM_ITEM, /* Arguments: a list and an index. */
    GRAFT_TERM_SUM,  /* This and the next take one list. */
    GRAFT_TERM_PRODUCT,
    GRAFT_TERM_OR,
    /* Functions of `subject`. */
    GRAFT_TERM_OP,
    GRAFT_TERM_DEVICE,
    GRAFT_TERM_VERSION,
    GRAFT_TERM_TYPE,
    GRAFT_TERM_RANK,
    GRAFT_TERM_DIMS,
    GRAFT_TERM_SIZE,
    GRAFT_TERM_CONSTANT,
    GRAFT_TERM_VALUE,
    GRAFT_TERM_VALUES,
    GRAFT_TERM_READERS,
    GRAFT_TERM_ON,
    GRAFT_TERM_PLACED,
    GRAFT_TERM_SPLAT,
    GRAFT_TERM_ELEMENTS,
    GRAFT_TERM_KNOWN,
    GRAFT_TERM_LIMITS,
    GRAFT_TERM_OUTPUTS,
    GRAFT_TERM_OUTPUT,
    GRAFT_TERM_INFERRED, /* By the clauses that `value.name` names. */
    GRAFT_TERM_CALL      /* Of `function`, on the values of the arguments. */
} graft_term_kind;

typedef struct graft_term graft_term;
typedef GRAFT_VEC(graft_term) graft_terms;

enum { GRAFT_MAX_ARGUMENTS = 3 };

/* A function of values. It is called only if all are known, and leaves `value` alone if the result is not. */
typedef struct graft_rule_function {
    const char *name;
    uint32_t argument_count;
    graft_status (*call)(graft_match *match, const graft_attr *arguments, int variant, graft_attr *value);
    int variant;
} graft_rule_function;

/* NULL if there is none. */
const graft_rule_function *graft_find_rule_function(graft_string name);

struct graft_term {
    graft_term_kind kind;
    graft_rule_operand subject;
    graft_attr value;
    graft_terms arguments;
    uint32_t first_clause;
    const graft_rule_function *function;
};

typedef enum graft_relation {
    GRAFT_EQUAL,
    GRAFT_UNEQUAL,
    GRAFT_LESS,
    GRAFT_AT_MOST,
    GRAFT_GREATER,
    GRAFT_AT_LEAST,
    GRAFT_NEAR,
    GRAFT_TRUE
} graft_relation;

typedef struct graft_condition {
    graft_string text;
    const graft_rule_callback *callback; /* If set, the rest is not. */
    graft_term left;
    graft_relation relation;
    graft_terms choices;
    bool by_attrs; /* Only the ops, devices and attributes of the matched nodes decide it. */
} graft_condition;

typedef struct graft_pattern_node {
    graft_string name;
    const char *at;
    uint32_t slot, output_count;
    graft_u32_vec ops; /* Symbols of graft_rules.ops; none for any op. */
    graft_rule_operands inputs;
    uint32_t optional_count; /* So many of its last operands may be missing. */
    bool commutative;
    bool shared;                   /* It stays if something outside the match needs it. */
    bool deterministic;            /* The rule's conditions rule out that it is random. */
    bool open_fronted;             /* Its first operand takes the inputs before the others. */
    bool open_ended;               /* Its last operand takes all remaining inputs. */
    const graft_rule_operand *via; /* Unless a reader has bound it, it is sought among the readers of this. */
} graft_pattern_node;

typedef struct graft_attr_template {
    graft_string name;
    graft_term term;
    bool optional; /* Left out, rather than stopping the rule, if the value is unknown. */
} graft_attr_template;

typedef GRAFT_VEC(graft_attr_template) graft_attr_templates;

typedef enum graft_action_kind {
    GRAFT_ACTION_ADD,
    GRAFT_ACTION_REPLACE,
    GRAFT_ACTION_FORWARD,
    GRAFT_ACTION_SET,
    GRAFT_ACTION_CONSTANT /* Adds one that holds a value. */
} graft_action_kind;

typedef struct graft_action {
    graft_action_kind kind;
    graft_string name, op, device;
    bool op_is_prefix;          /* The root's op follows it. */
    graft_rule_operand op_like; /* If `op` is empty, the matched node whose op it has. */
    uint32_t slot, output_count;
    graft_rule_operands inputs;
    graft_attr_templates attrs;
    graft_terms constant; /* Its value, and perhaps its type. */
    bool by_attrs;        /* As for conditions. */
} graft_action;

/* The value of an optional input that is left out. */
typedef struct graft_rule_default {
    uint32_t slot;
    graft_terms value;
} graft_rule_default;

typedef struct graft_rule {
    graft_string name;
    uint32_t id; /* Unique within its text. */

    GRAFT_VEC(graft_rule_binding) bindings;
    uint32_t slot_count;
    uint64_t optional_slots, front_slots; /* A bit for each input that may be left out; each leading run. */
    GRAFT_VEC(graft_rule_default) defaults;
    GRAFT_VEC(graft_pattern_node) nodes; /* In matching order: the root first. */
    GRAFT_VEC(graft_condition) conditions;
    GRAFT_VEC(graft_action) actions;
    const graft_rule_callback *replace;
    graft_terms result; /* One, for a clause of `infer`, which has no replacement. */
    bool is_per_output; /* The replacement is made once for each output of the root. */
    bool has_siblings;  /* Some node does not feed the root. */
    uint64_t feeders;   /* Unless 0, some producer of the root must have one of these ops, by graft_op_bit. */
} graft_rule;

/* NULL if the input has none. */
static inline const graft_terms *graft_default_of(const graft_rule *rule, uint32_t slot) {
    for (uint32_t i = 0; i < rule->defaults.count; i++)
        if (rule->defaults.items[i].slot == slot)
            return &rule->defaults.items[i].value;
    return NULL;
}

/* A small Bloom filter of symbols of graft_rules.ops. */
static inline uint64_t graft_op_bit(uint32_t symbol) {
    return UINT64_C(1) << symbol % 64;
}

/* What the rules do with an op. */
typedef struct graft_op_use {
    graft_u32_vec roots; /* The rules whose root may have it, in order. */
    bool inner;
} graft_op_use;

struct graft_rules {
    graft_arena arena;
    GRAFT_VEC(graft_rule) list, clauses;
    graft_symbols ops, names;
    graft_symbols device_kinds; /* Those that `placed` asks about. */
    graft_op_use *uses;         /* By symbol; entry 0 is for every op that no rule names. */
    uint32_t depth;             /* No pattern reaches further from its root. */
};

/* ---- parse/rules.c ---- */

typedef struct graft_rule_parser {
    graft_lexer lexer;
    graft_rules_options options;
    graft_rules *rules; /* The set that is being read. */
    graft_rule *rule;
    graft_symbols clause_names;
    graft_u32_vec first_clauses; /* For each of those names, its first index in `rules->clauses`. */
    uint32_t rule_count;
    unsigned nesting;
    bool in_default;
} graft_rule_parser;

/* The text and the callbacks are copied to `arena`, which is also where all that is parsed goes. */
graft_status graft_rule_parser_start(graft_rule_parser *p, graft_string text,
                                     const graft_rules_options *options, graft_arena *arena,
                                     graft_error *err);
/* Fails with GRAFT_ERR_INVALID at a place in the text. */
#define GRAFT_RULE_ERROR(p, at, ...)                                                                         \
    graft_lexer_blame(&(p)->lexer, at, graft_fail((p)->lexer.err, GRAFT_ERR_INVALID, __VA_ARGS__))
/* Reads a rule's name, adds the rule and makes it the current one. */
graft_status graft_parse_rule_name(graft_rule_parser *p, graft_rules *rules);
/* "{ pattern => replacement }" */
graft_status graft_parse_rule_body(graft_rule_parser *p, graft_rules *rules);
/* Call it after the last rule. */
bool graft_index_rules(graft_rules *rules, graft_arena *arena);
/* Those whose names `keep` accepts. They borrow from `rules`, and are not destroyed. NULL when out of memory.
 */
graft_rules *graft_select_rules(const graft_rules *rules, bool (*keep)(void *user, graft_string name),
                                void *user, graft_arena *arena);
/* Gives a name of the current rule a new slot. With NULL as its `data`, the slot has no name. */
graft_status graft_bind_name(graft_rule_parser *p, graft_string name, graft_name_kind kind, const char *at,
                             graft_rule_operand *operand);
/* NULL if the rule has no such name. */
const graft_rule_operand *graft_find_binding(const graft_rule *rule, graft_string name);
/* Reads a name that is bound, with its ":index". */
graft_status graft_parse_bound(graft_rule_parser *p, graft_rule_operand *operand);
/* "-> 2" or "-> (low, high)"; without either, one output. */
graft_status graft_parse_outputs(graft_rule_parser *p, graft_rule_operand node, uint32_t *count);

/* ---- parse/pattern.c, parse/replacement.c ---- */

/* From "{" to "=>". */
graft_status graft_parse_pattern(graft_rule_parser *p, graft_rules *rules);
/* Up to the closing "}". */
graft_status graft_parse_replacement(graft_rule_parser *p);

/* ---- parse/term.c ---- */

/* Whether the values follow from ops, devices and attributes alone, or with `or_types`, from types too. */
bool graft_go_by_attrs(const graft_attr_templates *attrs, bool or_types);
/* Whether a value comes next, where a tensor could too. */
bool graft_at_value(const graft_rule_parser *p);
/* Reads a value and appends it. */
graft_status graft_parse_term(graft_rule_parser *p, graft_terms *terms);
graft_status graft_parse_callback(graft_rule_parser *p, const graft_rule_callback **callback);
/* The list after `where`. */
graft_status graft_parse_conditions(graft_rule_parser *p);
/* A pattern node's "{attr = value | value}", if there is one, as conditions. */
graft_status graft_parse_attr_conditions(graft_rule_parser *p, graft_string name, graft_rule_operand node);
/* A new node's "{attr = term, node.attr, node.*}", if there is one. */
graft_status graft_parse_attr_templates(graft_rule_parser *p, graft_attr_templates *attrs);

#endif
