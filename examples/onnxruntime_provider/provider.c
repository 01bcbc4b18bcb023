#include "provider.h"

#include <stdlib.h>

#define NAME "GraftExampleExecutionProvider"
#define EXPORTED __attribute__((visibility("default")))

typedef struct provider {
    OrtEp base;
    const OrtApi *ort;
    bool has_compiled;
    graft_arena arena;
    context_options contexts;
} provider;

typedef struct factory {
    OrtEpFactory base;
    const OrtApi *ort;
} factory;

/* ---- Claiming segments ---- */

static bool supports(void *user, const graft_graph *graph, graft_node_id node, const char **reason) {
    const description *d = user;
    const OrtNode *source = d->nodes[position_of(d, node)];
    const char *owner = NULL;
    int version = 0;
    d->ort->ReleaseStatus(d->ort->Node_GetEpName(source, &owner));
    d->ort->ReleaseStatus(d->ort->Node_GetSinceVersion(source, &version));
    if (owner && *owner)
        *reason = "a provider has it already";
    else if (!can_compile(graft_node_op(graph, node), version))
        *reason = "there is no kernel for it";
    else if (graft_port_type(graph, graft_output_of(node, 0)) != GRAFT_TYPE_FLOAT32)
        *reason = "it is not float32";
    else
        return true;
    return false;
}

/* The runtime makes the fused nodes itself, so the plan is read and never applied. */
static OrtStatus *claim_segments(description *d, graft_plan **plan, OrtEpGraphSupportInfo *claims) {
    const OrtApi *ort = d->ort;
    graft_error err;
    graft_backend backend = {sizeof backend, .name = "example", .supports = supports, .user = d};
    graft_partition_options options = {sizeof options, .backends = &backend, .backend_count = 1};
    GRAFT_CHECK(graft_plan_create(d->graph, &options, plan, &err));
    for (size_t i = 0; i < graft_plan_segment_count(*plan); i++) {
        const graft_segment *segment = graft_plan_segment(*plan, i);
        const OrtNode **nodes;
        ALLOCATE(&d->arena, nodes, segment->node_count);
        for (size_t n = 0; n < segment->node_count; n++)
            nodes[n] = d->nodes[position_of(d, segment->nodes[n])];
        ORT_CHECK(
            ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, nodes, segment->node_count, NULL));
    }
    return NULL;
}

static OrtStatus *claim_contexts(description *d, OrtEpGraphSupportInfo *claims) {
    const OrtApi *ort = d->ort;
    for (size_t i = 0; i < d->node_count; i++) {
        bool is_own;
        ORT_CHECK(is_own_context(ort, d->nodes[i], &d->arena, &is_own));
        if (is_own)
            ORT_CHECK(ort->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(claims, &d->nodes[i], 1, NULL));
    }
    return NULL;
}

static OrtStatus *get_capability(OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *claims) {
    /* ONNX Runtime 1.24 numbers fused nodes from 0 each time that it asks, and then refuses the repeated
     * names. So a session gets one round of claims, and that goes to the main graph. */
    const provider *asked = (provider *)self;
    const OrtNode *parent;
    ORT_CHECK(asked->ort->Graph_GetParentNode(graph, &parent));
    if (parent || asked->has_compiled)
        return NULL;

    description d;
    graft_plan *plan = NULL;
    OrtStatus *status = describe(asked->ort, graph, NULL, &d);
    if (!status)
        status = claim_contexts(&d, claims);
    if (!status)
        status = claim_segments(&d, &plan, claims);
    graft_plan_destroy(plan);
    description_release(&d);
    return status;
}

static void release_programs(OrtEp *self, OrtNodeComputeInfo **programs, size_t count) {
    (void)self;
    for (size_t i = 0; i < count; i++) {
        release_program(programs[i]);
        programs[i] = NULL;
    }
}

/* `graph` is either one EPContext node, which has a blob, or a segment that has yet to get one. */
static OrtStatus *prepare(provider *self, const OrtGraph *graph, const OrtNode *fused, description *d,
                          OrtNodeComputeInfo **program, OrtNode **context_node) {
    const OrtApi *ort = self->ort;
    bool is_context;
    graft_string blob;
    ORT_CHECK(describe(ort, graph, fused, d));
    ORT_CHECK(is_own_context(ort, d->nodes[0], &d->arena, &is_context));
    const OrtNode *ports = is_context ? d->nodes[0] : fused;
    ORT_CHECK(is_context ? read_context(ort, &self->contexts, graph, ports, &d->arena, &blob)
                         : compile_segment(d, &d->arena, &blob));
    ORT_CHECK(load_program(ort, blob, ports, fused, program));
    return self->contexts.saves
               ? write_context(ort, &self->contexts, graph, blob, ports, fused, &d->arena, context_node)
               : NULL;
}

static OrtStatus *compile(OrtEp *self, const OrtGraph **graphs, const OrtNode **fused_nodes, size_t count,
                          OrtNodeComputeInfo **programs, OrtNode **context_nodes) {
    ((provider *)self)->has_compiled = true;
    for (size_t i = 0; i < count; i++) {
        description d;
        programs[i] = NULL;
        OrtStatus *status =
            prepare((provider *)self, graphs[i], fused_nodes[i], &d, &programs[i], &context_nodes[i]);
        description_release(&d);
        if (status) {
            release_programs(self, programs, i + 1);
            return status;
        }
    }
    return NULL;
}

static const char *provider_name(const OrtEp *self) {
    (void)self;
    return NAME;
}

/* ---- The factory: a provider for the CPU, with no memory or streams of its own ---- */

static void release_provider(OrtEpFactory *self, OrtEp *made) {
    (void)self;
    graft_arena_release(&((provider *)made)->arena);
    free(made);
}

static OrtStatus *create_provider(OrtEpFactory *self, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t device_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger, OrtEp **out) {
    (void)devices, (void)metadata, (void)device_count, (void)logger;
    const OrtApi *ort = ((factory *)self)->ort;
    provider *made = malloc(sizeof *made);
    MEMORY_CHECK(made);
    *made = (provider){{ORT_API_VERSION, .GetName = provider_name, .GetCapability = get_capability,
                        .Compile = compile, .ReleaseNodeComputeInfos = release_programs},
                       ort};
    graft_arena_init(&made->arena, NULL);
    OrtStatus *status = read_context_options(ort, options, &made->arena, &made->contexts);
    if (status)
        release_provider(self, &made->base);
    else
        *out = &made->base;
    return status;
}

static OrtStatus *supported_devices(OrtEpFactory *self, const OrtHardwareDevice *const *devices,
                                    size_t device_count, OrtEpDevice **out, size_t room, size_t *out_count) {
    const OrtApi *ort = ((factory *)self)->ort;
    *out_count = 0;
    for (size_t i = 0; i < device_count && *out_count < room; i++) {
        if (ort->HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU)
            continue;
        ORT_CHECK(ort->GetEpApi()->CreateEpDevice(self, devices[i], NULL, NULL, &out[*out_count]));
        ++*out_count;
    }
    return NULL;
}

static const char *factory_name(const OrtEpFactory *self) {
    (void)self;
    return NAME;
}

static const char *vendor(const OrtEpFactory *self) {
    (void)self;
    return "graft";
}

static uint32_t vendor_id(const OrtEpFactory *self) {
    (void)self;
    return 0;
}

static const char *factory_version(const OrtEpFactory *self) {
    (void)self;
    return GRAFT_VERSION;
}

static OrtStatus *no_data_transfer(OrtEpFactory *self, OrtDataTransferImpl **out) {
    (void)self;
    *out = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *self) {
    (void)self;
    return false;
}

EXPORTED OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                                      OrtEpFactory **out, size_t room, size_t *out_count);
EXPORTED OrtStatus *ReleaseEpFactory(OrtEpFactory *self);

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **out, size_t room, size_t *out_count) {
    (void)name, (void)logger;
    const OrtApi *ort = base->GetApi(ORT_API_VERSION);
    if (!ort)
        return base->GetApi(1)->CreateStatus(ORT_FAIL, NAME " was built for a newer ONNX Runtime");
    factory *made = room ? malloc(sizeof *made) : NULL;
    MEMORY_CHECK(made);
    *made =
        (factory){{ORT_API_VERSION, .GetName = factory_name, .GetVendor = vendor, .GetVendorId = vendor_id,
                   .GetVersion = factory_version, .GetSupportedDevices = supported_devices,
                   .CreateEp = create_provider, .ReleaseEp = release_provider,
                   .CreateDataTransfer = no_data_transfer, .IsStreamAware = is_stream_aware},
                  ort};
    *out = &made->base;
    *out_count = 1;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *self) {
    free(self);
    return NULL;
}
