/* The checker, the normaliser and the text transcoder, on each format's top message. */
#include "formats/protobuf/text/text.h"
#include "fuzz.h"
#include "onnx.pb-c.h"
#include "saved_model.pb-c.h"

static void check_round_trip(const ProtobufCMessageDescriptor *type, graft_string binary,
                             graft_arena *storage) {
    graft_buffer first = {storage}, second = {storage};
    if (!SUCCEEDS(graft_binary_to_text(type, binary, NULL, graft_buffer_sink(&first), &fuzz_error)))
        return;
    REQUIRE(SUCCEEDS(graft_text_to_binary(type, graft_buffer_string(&first), storage, &binary, &fuzz_error)));
    REQUIRE(SUCCEEDS(graft_binary_to_text(type, binary, NULL, graft_buffer_sink(&second), &fuzz_error)));
    REQUIRE(graft_string_equal(graft_buffer_string(&first), graft_buffer_string(&second)));
}

void fuzz(graft_string input, graft_arena *storage) {
    const ProtobufCMessageDescriptor *const types[] = {
        &graft_tf__graph_def__descriptor, &graft_tf__meta_graph_def__descriptor,
        &graft_tf__saved_model__descriptor, &graft_onnx__model_proto__descriptor};
    for (size_t i = 0; i < GRAFT_COUNT(types); i++) {
        graft_string binary = input;
        bool irregular = false;
        void *message;
        if (SUCCEEDS(graft_text_to_binary(types[i], input, storage, &binary, &fuzz_error)))
            REQUIRE(SUCCEEDS(graft_message_check(types[i], binary, 0, &irregular, &fuzz_error)) &&
                    !irregular);
        else if (!SUCCEEDS(graft_message_check(types[i], binary = input, 0, &irregular, &fuzz_error)))
            continue;
        REQUIRE(SUCCEEDS(graft_message_decode(types[i], binary, storage, &message, &fuzz_error)));
        REQUIRE(SUCCEEDS(graft_message_normalise(types[i], binary, storage, &binary, &fuzz_error)));
        irregular = false;
        REQUIRE(SUCCEEDS(graft_message_check(types[i], binary, 0, &irregular, &fuzz_error)) && !irregular);
        check_round_trip(types[i], binary, storage);
    }
}
