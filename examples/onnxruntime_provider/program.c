/* Loading a blob, and running it. A blob comes from a file, so every number in it is checked. */
#include "provider.h"

#include <stdlib.h>

#define DAMAGED "the blob of an EPContext node is damaged, or is not of this provider's version"

typedef struct program {
    OrtNodeComputeInfo base;
    const OrtApi *ort;
    graft_arena arena;
    blob_header header;
    blob_step *steps;
    tensor *weights; /* By step. */
    uint32_t *output_slots;
    size_t *input_places, *output_places; /* Among those of the fused node. SIZE_MAX: it has no such. */
} program;

/* ---- Running ---- */

static OrtStatus *read_input(const OrtApi *ort, OrtKernelContext *context, size_t index, tensor *input) {
    const OrtValue *value;
    ONNXTensorElementDataType type;
    const void *data;
    ORT_CHECK(ort->KernelContext_GetInput(context, index, &value));
    ORT_CHECK(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &input->dims, &input->rank));
    ORT_CHECK(ort->GetTensorData(value, &data));
    input->data = data;
    input->size = 1;
    for (size_t axis = 0; axis < input->rank; axis++)
        input->size *= (size_t)input->dims[axis];
    return NULL;
}

static OrtStatus *write_output(const OrtApi *ort, OrtKernelContext *context, size_t index,
                               const tensor *result) {
    OrtValue *value;
    void *data;
    ORT_CHECK(ort->KernelContext_GetOutput(context, index, result->dims, result->rank, &value));
    ORT_CHECK(ort->GetTensorMutableData(value, &data));
    if (result->size)
        memcpy(data, result->data, result->size * sizeof(float));
    return NULL;
}

static OrtStatus *run(const program *p, OrtKernelContext *context, graft_arena *arena) {
    const OrtApi *ort = p->ort;
    tensor *slots;
    ALLOCATE(arena, slots, (size_t)p->header.input_count + p->header.step_count);
    tensor *results = slots + p->header.input_count;
    for (size_t i = 0; i < p->header.input_count; i++)
        ORT_CHECK(read_input(ort, context, p->input_places[i], &slots[i]));
    for (size_t i = 0; i < p->header.step_count; i++) {
        if (p->steps[i].code == WEIGHT)
            results[i] = p->weights[i];
        else
            ORT_CHECK(run_kernel(ort, &p->steps[i], slots, arena, &results[i]));
    }
    for (size_t i = 0; i < p->header.output_count; i++)
        if (p->output_places[i] != SIZE_MAX)
            ORT_CHECK(write_output(ort, context, p->output_places[i], &slots[p->output_slots[i]]));
    return NULL;
}

/* Runs can overlap, so each has its own memory. */
static OrtStatus *compute(OrtNodeComputeInfo *self, void *state, OrtKernelContext *context) {
    (void)state;
    graft_arena arena;
    graft_arena_init(&arena, NULL);
    OrtStatus *status = run((const program *)self, context, &arena);
    graft_arena_release(&arena);
    return status;
}

static OrtStatus *create_state(OrtNodeComputeInfo *self, OrtNodeComputeContext *context, void **state) {
    (void)context;
    *state = self;
    return NULL;
}

static void release_state(OrtNodeComputeInfo *self, void *state) {
    (void)self, (void)state;
}

/* ---- Loading ---- */

/* Moves bytes from the front of `rest`, if it has that many. */
static bool take(graft_string *rest, void *out, size_t size) {
    if (size > rest->size)
        return false;
    memcpy(out, rest->data, size);
    *rest = (graft_string){rest->data + size, rest->size - size};
    return true;
}

static OrtStatus *load_weight(program *p, graft_string *rest, tensor *weight) {
    const OrtApi *ort = p->ort;
    int32_t rank, size;
    int64_t *dims;
    float *data;
    double elements = 1;
    REQUIRE(take(rest, &rank, sizeof rank) && (size_t)rank <= rest->size, DAMAGED);
    ALLOCATE(&p->arena, dims, (size_t)rank);
    for (int32_t axis = 0; axis < rank; axis++) {
        REQUIRE(take(rest, &size, sizeof size) && size >= 0, DAMAGED);
        dims[axis] = size;
        elements *= size;
    }
    REQUIRE(elements <= (double)rest->size, DAMAGED);
    ORT_CHECK(allocate_tensor(ort, dims, (size_t)rank, &p->arena, weight, &data));
    REQUIRE(take(rest, data, weight->size * sizeof(float)), DAMAGED);
    return NULL;
}

static bool is_valid_window(blob_window window) {
    return window.stride > 0 && window.dilation > 0 && window.pad_before >= 0 && window.pad_after >= 0;
}

/* `filled` is the number of slots before the step's own. */
static bool is_valid_step(const blob_step *s, size_t filled) {
    if (s->code == CONV && !((s->bias == NO_SLOT || s->bias < filled) && s->groups > 0 &&
                             is_valid_window(s->rows) && is_valid_window(s->columns)))
        return false;
    return s->code == WEIGHT || (s->code < WEIGHT && s->a < filled && s->b < filled);
}

static OrtStatus *load_steps(program *p, graft_string rest) {
    const OrtApi *ort = p->ort;
    const blob_header *header = &p->header;
    REQUIRE(take(&rest, &p->header, sizeof *header) && header->magic == BLOB_MAGIC &&
                header->step_count <= rest.size && header->output_count <= rest.size,
            DAMAGED);
    ALLOCATE(&p->arena, p->steps, header->step_count);
    ALLOCATE(&p->arena, p->weights, header->step_count);
    ALLOCATE(&p->arena, p->output_slots, header->output_count);
    size_t filled = header->input_count;
    for (size_t i = 0; i < header->step_count; i++, filled++) {
        REQUIRE(take(&rest, &p->steps[i], sizeof(blob_step)) && is_valid_step(&p->steps[i], filled), DAMAGED);
        if (p->steps[i].code == WEIGHT)
            ORT_CHECK(load_weight(p, &rest, &p->weights[i]));
    }
    for (size_t i = 0; i < header->output_count; i++)
        REQUIRE(take(&rest, &p->output_slots[i], sizeof(uint32_t)) && p->output_slots[i] < filled, DAMAGED);
    REQUIRE(!rest.size, DAMAGED);
    return NULL;
}

/* The runtime gives a fused node each value once, in an order of its own, and no output that is unused. */
static OrtStatus *find_places(program *p, value_list ports, size_t count, value_list fused, size_t **places) {
    const OrtApi *ort = p->ort;
    REQUIRE(ports.count == count, "an EPContext node does not have the inputs and outputs of its blob");
    ALLOCATE(&p->arena, *places, count);
    for (size_t i = 0; i < count; i++) {
        graft_string name, other;
        graft_type type;
        ORT_CHECK(read_value(ort, ports.items[i], &name, &type));
        REQUIRE(type == GRAFT_TYPE_FLOAT32, "an EPContext node has an input or output that is not float32");
        (*places)[i] = SIZE_MAX;
        for (size_t place = 0; place < fused.count; place++) {
            ORT_CHECK(read_value(ort, fused.items[place], &other, &type));
            (*places)[i] = graft_string_equal(name, other) ? place : (*places)[i];
        }
    }
    return NULL;
}

OrtStatus *load_program(const OrtApi *ort, graft_string blob, const OrtNode *ports, const OrtNode *fused,
                        OrtNodeComputeInfo **out_program) {
    program *p = malloc(sizeof *p);
    MEMORY_CHECK(p);
    *p = (program){{ORT_API_VERSION, create_state, compute, release_state}, ort};
    graft_arena_init(&p->arena, NULL);
    *out_program = &p->base;
    ORT_CHECK(load_steps(p, blob));
    value_list own, given;
    READ_VALUES(&p->arena, Node, Inputs, ports, own);
    READ_VALUES(&p->arena, Node, Inputs, fused, given);
    ORT_CHECK(find_places(p, own, p->header.input_count, given, &p->input_places));
    READ_VALUES(&p->arena, Node, Outputs, ports, own);
    READ_VALUES(&p->arena, Node, Outputs, fused, given);
    return find_places(p, own, p->header.output_count, given, &p->output_places);
}

void release_program(OrtNodeComputeInfo *info) {
    if (info)
        graft_arena_release(&((program *)info)->arena);
    free(info);
}
