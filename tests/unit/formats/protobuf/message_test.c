#include "check.h"

#include "formats/protobuf/message.h"
#include "formats/protobuf/wire.h"
#include "graphdef.pb-c.h"

#define BYTES(literal)                                                                                       \
    { literal, sizeof(literal) - 1 }
#define ATTR (&graft_tf__attr_value__descriptor)
#define GRAPH (&graft_tf__graph_def__descriptor)
#define NODE (&graft_tf__node_def__descriptor)
#define TENSOR (&graft_tf__tensor_proto__descriptor)
#define FULL_TYPE (&graft_tf__full_type_def__descriptor)

static const struct malformed_case {
    const char *name;
    const ProtobufCMessageDescriptor *type;
    graft_string bytes;
    const char *message;
} malformed_cases[] = {
    {"truncated", GRAPH, BYTES("\12\5ab"), "field 1 (node) is cut short: it claims 5 bytes, but 2 are left"},
    {"truncated inside", GRAPH, BYTES("\12\0\12\2\22\7"), "node[1]: field 2 (op) is cut short"},
    {"ragged packed floats", TENSOR, BYTES("\52\3abc"), "float_val[0]: a packed value is cut short"},
    {"ragged packed varints", TENSOR, BYTES("\72\2\1\200"), "int_val[0]: a packed value is cut short"},
    {"overlong varint", ATTR, BYTES("\30\200\200\200\200\200\200\200\200\200\200\1"),
     "field 3 (i) is cut short or"},
    {"field zero", NODE, BYTES("\0\0"), "a field has the number 0"},
    {"half a tag", NODE, BYTES("\200"), "tag is cut short"},
    {"group", NODE, BYTES("\173"), "field 15 has wire type 3"},
    {"group closed as another", NODE, BYTES("\173\164"), "no well-formed group"},
    {"group that is only closed", NODE, BYTES("\174"), "field 15 has wire type 4"},
};

static void check_malformed(void **state) {
    const struct malformed_case *row = *state;
    bool irregular = false;
    assert_fails(graft_message_check(row->type, row->bytes, 0, &irregular, &test_error), GRAFT_ERR_INVALID,
                 row->message);
    assert_int_equal(graft_message_check(row->type, row->bytes, 0, &irregular, NULL), GRAFT_ERR_INVALID);
}

/* `regular` is left out where the bytes are regular already. */
static const struct normalise_case {
    const char *name;
    const ProtobufCMessageDescriptor *type;
    graft_string bytes, regular;
} normalise_cases[] = {
    {"empty", NODE, {NULL, 0}},
    {"packed and unpacked repeats", TENSOR, BYTES("\72\2\1\2\70\3\55abcd\52\4abcd")},
    {"unknown fields", NODE, BYTES("\170\1\12\1a\170\2")},
    {"unknown groups", NODE, BYTES("\173\12\1\174\173\10\1\174\174\12\1a")},
    {"a wrong wire type makes a field unknown", ATTR, BYTES("\22\1s\20\1\32\1x\13\14")},
    {"such a field neither merges nor ends a merge", ATTR, BYTES("\12\2\30\1\10\5\32\0\12\2\30\2"),
     BYTES("\10\5\32\0\12\4\30\1\30\2")},
    {"duplicate map keys", NODE, BYTES("\52\3\12\1T\52\3\12\1T")},
    {"the last scalar wins", NODE, BYTES("\12\1a\22\1o\12\1b"), BYTES("\22\1o\12\1b")},
    {"submessages merge", GRAPH, BYTES("\42\6\10\1\30\7\170\1\42\4\20\2\30\10"),
     BYTES("\42\12\10\1\30\7\170\1\20\2\30\10")},
    {"merging goes deep", ATTR, BYTES("\102\4\22\2\22\0\102\4\22\2\30\1"), BYTES("\102\6\22\4\22\0\30\1")},
    {"the last of a oneof wins", ATTR, BYTES("\30\1\22\1s"), BYTES("\22\1s")},
    {"a rival ends a merge", ATTR, BYTES("\12\2\30\1\30\5\12\2\30\2"), BYTES("\12\2\30\2")},
    {"inside a repeat", GRAPH, BYTES("\12\0\12\6\12\1a\12\1b"), BYTES("\12\0\12\3\12\1b")},
    {"padded tag and length", NODE, BYTES("\212\0\201\200\200\200\200\0a"), BYTES("\12\1a")},
};

static bool is_irregular(const ProtobufCMessageDescriptor *type, graft_string bytes) {
    bool irregular = false;
    assert_ok(graft_message_check(type, bytes, 0, &irregular, &test_error));
    return irregular;
}

static void check_normalise(void **state) {
    const struct normalise_case *row = *state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    assert_int_equal(is_irregular(row->type, row->bytes), row->regular.size != 0);
    graft_string regular;
    assert_ok(graft_message_normalise(row->type, row->bytes, &arena, &regular, &test_error));
    assert_true(graft_string_equal(regular, row->regular.size ? row->regular : row->bytes));
    bool sticky = true;
    assert_ok(graft_message_check(row->type, regular, 0, &sticky, &test_error));
    assert_true(sticky && !is_irregular(row->type, regular));
    graft_arena_release(&arena);
}

/* Type arguments, `depth` deep, around a string of `size` bytes. */
static graft_string nested_types(graft_arena *arena, unsigned depth, size_t size) {
    size_t room = size + 8 * (depth + 1);
    char *end = (char *)graft_arena_zeroed(arena, room, 1) + room, header[8];
    for (unsigned level = 0; level <= depth; level++) {
        size_t header_size =
            (size_t)(graft_put_varint(graft_put_varint(header, GRAFT_BYTES_TAG(level ? 2 : 3)), size) -
                     header);
        size += header_size;
        memcpy(end - size, header, header_size);
    }
    return (graft_string){end - size, size};
}

static void an_unknown_group_does_not_stop_decoding(void **state) {
    (void)state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    GraftTf__FullTypeDef *type;
    assert_ok(
        graft_message_decode(FULL_TYPE, GRAFT_S("\22\6\173\10\1\174\10\2"), &arena, &type, &test_error));
    assert_int_equal(type->args[0]->type_id, 2);
    graft_arena_release(&arena);
}

static void depth_is_bounded(void **state) {
    (void)state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    GraftTf__FullTypeDef *type;
    graft_string deepest = nested_types(&arena, GRAFT_MAX_MESSAGE_DEPTH, 0);
    assert_ok(graft_message_decode(FULL_TYPE, deepest, &arena, &type, &test_error));
    bool irregular = false;
    assert_fails(graft_message_check(FULL_TYPE, deepest, 1, &irregular, &test_error), GRAFT_ERR_LIMIT,
                 "100 deep");
    assert_fails(graft_message_decode(FULL_TYPE, nested_types(&arena, 100000, 0), &arena, &type, &test_error),
                 GRAFT_ERR_LIMIT,
                 "args[0]...args[0].args[0].args[0]: messages are nested more than 100 deep");
    graft_arena_release(&arena);
}

static void lengths_of_every_width_are_rebuilt(void **state) {
    (void)state;
    for (size_t size = 0; size < 1 << 22; size = size * 2 + 1) {
        graft_arena arena;
        graft_arena_init(&arena, NULL);
        graft_string bytes =
                         nested_types(&arena, GRAFT_MAX_MESSAGE_DEPTH, size - GRAFT_MIN(size, (size_t)50)),
                     regular;
        assert_ok(graft_message_normalise(FULL_TYPE, bytes, &arena, &regular, &test_error));
        assert_true(graft_string_equal(regular, bytes));
        graft_arena_release(&arena);
    }
}

static void decoding_merges_and_survives_lack_of_memory(void **state) {
    (void)state;
    graft_string bytes = GRAFT_S("\42\2\10\33\12\5\12\3a\0b\42\2\20\14"), packed = {0};
    graft_status status = GRAFT_ERR_NO_MEMORY;
    for (long allowed = 0; status == GRAFT_ERR_NO_MEMORY; allowed++) {
        test_allocator counter;
        test_allocator_init(&counter);
        counter.successes_left = allowed;
        graft_arena arena;
        graft_arena_init(&arena, &counter.allocator);
        GraftTf__GraphDef *graph;
        status = graft_message_decode(GRAPH, bytes, &arena, &graph, &test_error);
        if (status == GRAFT_OK)
            status = graft_message_encode(graph, &arena, &packed, &test_error);
        if (status == GRAFT_OK)
            assert_true(graft_string_equal(packed, GRAFT_S("\12\5\12\3a\0b\42\4\10\33\20\14")));
        graft_arena_release(&arena);
        assert_int_equal(counter.live_blocks, 0);
    }
    assert_ok(status);
}

/* Decoding takes a refusal by protobuf-c for lack of memory, so the check must leave it no other cause. */
static void whatever_passes_the_check_decodes(void **state) {
    (void)state;
    static const char alphabet[] = "\0\0\0\1\1\2\2\3\4\10\12\22\30\32\45\50\52\60\72\102\132\170\200\202\377";
    const ProtobufCMessageDescriptor *types[] = {ATTR, TENSOR, NODE};
    uint64_t seed = 1;
    int decoded = 0;
    for (size_t round = 0; round < 200000; round++) {
        char bytes[12];
        size_t size = 2 + test_random(&seed, sizeof bytes - 1);
        for (size_t i = 0; i < size; i++)
            bytes[i] = alphabet[test_random(&seed, sizeof alphabet - 1)];
        graft_arena arena;
        graft_arena_init(&arena, NULL);
        void *message;
        graft_status status = graft_message_decode(types[round % GRAFT_COUNT(types)],
                                                   (graft_string){bytes, size}, &arena, &message, NULL);
        assert_true(status == GRAFT_OK || status == GRAFT_ERR_INVALID);
        decoded += status == GRAFT_OK;
        graft_arena_release(&arena);
    }
    assert_true(decoded > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(depth_is_bounded),
        cmocka_unit_test(an_unknown_group_does_not_stop_decoding),
        cmocka_unit_test(lengths_of_every_width_are_rebuilt),
        cmocka_unit_test(decoding_merges_and_survives_lack_of_memory),
        cmocka_unit_test(whatever_passes_the_check_decodes),
    };
    return run_table(malformed_cases, check_malformed) + run_table(normalise_cases, check_normalise) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
