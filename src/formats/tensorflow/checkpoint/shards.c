/* One stored tensor: from its entry in the index to its checked elements. */
#include "formats/tensorflow/checkpoint/checkpoint.h"

size_t graft_saved_width(graft_type type) {
    return type == GRAFT_TYPE_STRING ? sizeof(graft_string) : (graft_type_bits(type) + 7) / 8;
}

graft_status graft_describe_entry(graft_string entry, graft_arena *storage, graft_tensor *tensor,
                                  graft_error *err) {
    *tensor = (graft_tensor){graft_tf_type(graft_last_number(entry, TF_SAVED_TYPE))};
    GRAFT_NEED(graft_tf_slice_shape(graft_last_bytes(entry, TF_SAVED_SHAPE), storage, &tensor->shape));
    if (tensor->type & GRAFT_TYPE_REF || !graft_saved_width(tensor->type))
        return graft_fail(err, GRAFT_ERR_UNSUPPORTED, "its type is %s, which graft cannot read",
                          graft_type_name(tensor->type));
    int64_t count = graft_shape_elements(tensor->shape), size;
    return count >= 0 && !graft_mul_overflows(count, sizeof(graft_string), &size)
               ? GRAFT_OK
               : graft_fail(err, GRAFT_ERR_INVALID, "the index gives it no valid shape");
}

static graft_status wrong_size(graft_error *err) {
    return graft_fail(err, GRAFT_ERR_INVALID, "it is damaged: the tensor's bytes do not fit its shape");
}

/* Strings are stored as all their lengths, a checksum of those, and all their bytes. Checksums take each
 * length as four bytes, not as the varint that is stored. */
static graft_status split_strings(const graft_checkpoint *checkpoint, graft_string stored,
                                  graft_arena *storage, graft_tensor *tensor, uint32_t *crc,
                                  graft_error *err) {
    uint64_t count = (uint64_t)graft_shape_elements(tensor->shape), length, total = 0;
    graft_cursor in = graft_cursor_over(stored);
    graft_string *strings;
    if (count > stored.size)
        return wrong_size(err);
    GRAFT_NEED(tensor->strings = GRAFT_ALLOC(storage, strings, (size_t)count));
    tensor->string_count = (size_t)count;
    for (size_t i = 0; i < count; i++) {
        if (!graft_read_varint(&in, &length) || length > UINT32_MAX || (total += length) > stored.size)
            return wrong_size(err);
        const char four[] = {(char)length, (char)(length >> 8), (char)(length >> 16), (char)(length >> 24)};
        *crc = graft_crc_extend(&checkpoint->crc, *crc, (graft_string){four, sizeof four});
        strings[i].size = (size_t)length;
    }
    graft_string rest = {in.at, (size_t)(in.end - in.at)};
    if (stored.size && rest.size != total + sizeof *crc)
        return wrong_size(err);
    *crc = graft_crc_extend(&checkpoint->crc, *crc, rest);
    for (size_t i = 0, at = sizeof *crc; i < count; at += strings[i++].size)
        strings[i].data = rest.data + at;
    return GRAFT_OK;
}

static graft_status read_from(const graft_checkpoint *checkpoint, const char *shard, graft_string entry,
                              graft_arena *storage, graft_tensor *tensor, graft_error *err) {
    uint64_t size = graft_last_number(entry, TF_SAVED_SIZE);
    graft_string stored,
        expected = graft_last_field(entry, GRAFT_TAG(TF_SAVED_CHECKSUM, GRAFT_WIRE_FIXED32)).bytes;
    uint32_t crc = 0;
    bool has_strings = tensor->type == GRAFT_TYPE_STRING;
    if (!has_strings &&
        size != (uint64_t)graft_shape_elements(tensor->shape) * graft_saved_width(tensor->type))
        return wrong_size(err);
    GRAFT_TRY(graft_map_range(shard, graft_last_number(entry, TF_SAVED_OFFSET), size, !checkpoint->never_maps,
                              storage, &stored, err));
    if (has_strings) {
        GRAFT_TRY(split_strings(checkpoint, stored, storage, tensor, &crc, err));
    } else {
        crc = graft_crc_extend(&checkpoint->crc, 0, stored);
        tensor->data = stored;
    }
    if (graft_crc_masked(crc) != (expected.size ? graft_load_fixed32(expected.data) : 0))
        return graft_fail(err, GRAFT_ERR_INVALID,
                          "the checksum is wrong, so the file is damaged or belongs to another index");
    graft_rights rights;
    if (checkpoint->rights) {
        GRAFT_TRY(graft_os_read_rights(shard, checkpoint->arena, &rights, err));
        graft_os_narrow_rights(checkpoint->rights, &rights);
    }
    return GRAFT_OK;
}

graft_status graft_read_entry(const graft_checkpoint *checkpoint, graft_string entry, graft_arena *storage,
                              graft_tensor *tensor, graft_error *err) {
    uint64_t number = graft_last_number(entry, TF_SAVED_SHARD);
    if (number >= checkpoint->shard_count)
        return graft_fail(err, GRAFT_ERR_INVALID, "the index puts it in a shard that there cannot be");
    const char *shard = graft_string_format(storage, "%s.data-%05u-of-%05u", checkpoint->prefix,
                                            (unsigned)number, checkpoint->shard_count)
                            .data;
    GRAFT_NEED(shard);
    return graft_blame(shard, read_from(checkpoint, shard, entry, storage, tensor, err), err);
}
