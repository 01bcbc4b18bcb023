#include "formats/protobuf/encoder.h"

#include "base/error.h"

graft_status graft_check_message_size(size_t size, graft_error *err) {
    if (size > GRAFT_MAX_MESSAGE_SIZE)
        return graft_fail(err, GRAFT_ERR_LIMIT, "the message takes %zu bytes; protobuf's limit is 2 GiB",
                          size);
    return GRAFT_OK;
}

graft_status graft_encoder_finish(graft_encoder *encoder, graft_string *bytes, graft_error *err) {
    size_t end = encoder->buffer.bytes.count, shift = encoder->growth, size = end + shift;
    GRAFT_TRY(graft_check_message_size(size, err));
    GRAFT_NEED(graft_encoder_room(encoder, shift + 1));
    char *data = encoder->buffer.bytes.items;
    for (uint32_t i = encoder->lengths.count; i--;) {
        graft_pending_length length = encoder->lengths.items[i];
        size_t payload = (size_t)length.offset + 1;
        memmove(data + payload + shift, data + payload, end - payload);
        shift -= graft_varint_size(length.size) - 1;
        graft_put_varint(data + length.offset + shift, length.size);
        end = length.offset;
    }
    *bytes = (graft_string){data, size};
    return GRAFT_OK;
}
