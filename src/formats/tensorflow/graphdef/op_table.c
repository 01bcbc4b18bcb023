/* Ops have most of their arguments and attributes in common, so each distinct field of an OpDef is stored
 * once and an op lists their numbers. All is found by offsets into structs: tables of pointers would need
 * relocations when the program loads, and single literals would be longer than C allows. */
#include "formats/tensorflow/graphdef/op_table.h"

#include "base/text.h"
#include "formats/protobuf/wire.h"

enum { END = UINT16_MAX };

#define OP(...)
static const struct all_fields {
#define FIELD(number, bytes) char field_##number[sizeof(bytes)];
#include "formats/tensorflow/graphdef/op_table.inc"
#undef FIELD
} fields = {
#define FIELD(number, bytes) bytes,
#include "formats/tensorflow/graphdef/op_table.inc"
#undef FIELD
};

static const uint32_t field_offsets[] = {
#define FIELD(number, bytes) offsetof(struct all_fields, field_##number),
#include "formats/tensorflow/graphdef/op_table.inc"
#undef FIELD
    sizeof fields};
#undef OP

#define FIELD(...)
static const struct all_ops {
#define OP(name, ...)                                                                                        \
    char name_##name[sizeof #name];                                                                          \
    uint16_t parts_##name[GRAFT_COUNT(((uint16_t[]){__VA_ARGS__}))];
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
} ops = {
#define OP(name, ...) #name, {__VA_ARGS__ },
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
};

static const uint32_t op_offsets[] = {
#define OP(name, ...) offsetof(struct all_ops, name_##name),
#include "formats/tensorflow/graphdef/op_table.inc"
#undef OP
};

graft_string graft_tf_builtin_op_name(size_t index) {
    return graft_str(index < GRAFT_COUNT(op_offsets) ? (const char *)&ops + op_offsets[index] : NULL);
}

/* The numbers of the op's fields, which follow its name; NULL if there is no such op. */
static const uint16_t *parts_of(graft_string name) {
    for (size_t low = 0, high = GRAFT_COUNT(op_offsets); low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = graft_string_compare(name, graft_tf_builtin_op_name(middle));
        if (order == 0)
            return (const uint16_t *)&ops + (op_offsets[middle] + name.size + 2) / 2;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

static graft_string field_at(uint16_t number) {
    return (graft_string){(const char *)&fields + field_offsets[number],
                          field_offsets[number + 1] - field_offsets[number] - 1};
}

bool graft_tf_is_builtin_op(graft_string name) {
    return parts_of(name) != NULL;
}

bool graft_tf_builtin_op(graft_string name, graft_arena *storage, graft_string *def) {
    const uint16_t *parts = parts_of(name);
    graft_buffer bytes = {storage};
    char header[GRAFT_NUMBER_SIZE] = {GRAFT_BYTES_TAG(1)};
    bool allocated =
        !parts ||
        (graft_buffer_append(
             &bytes, (graft_string){header, (size_t)(graft_put_varint(header + 1, name.size) - header)}) &&
         graft_buffer_append(&bytes, name));
    for (; parts && allocated && *parts != END; parts++)
        allocated = graft_buffer_append(&bytes, field_at(*parts));
    *def = graft_buffer_string(&bytes);
    return allocated;
}
