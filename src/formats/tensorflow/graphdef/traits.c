/* The ops that need special care. */
#include "formats/tensorflow/graphdef/graphdef.h"

#define BLOCKS (GRAFT_TRAIT_BLOCKING | GRAFT_TRAIT_STATEFUL)
#define RECEIVES (BLOCKS | GRAFT_TRAIT_OWN_LIVENESS)

/* A name that ends in * is a prefix. The first match counts. */
static const struct {
    char name[36];
    uint32_t traits;
} table[] = {
    {"Const", GRAFT_TRAIT_CONSTANT},
    {"HostConst", GRAFT_TRAIT_CONSTANT},
    {"Identity", GRAFT_TRAIT_IDENTITY},
    {"IdentityN", GRAFT_TRAIT_IDENTITY},
    {"Snapshot", GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE},
    {"StopGradient", GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE},
    {"PreventGradient", GRAFT_TRAIT_IDENTITY | GRAFT_TRAIT_FENCE},
    {"NoOp", GRAFT_TRAIT_NO_OP},
    {"Placeholder*", GRAFT_TRAIT_INPUT},
    {"_Arg", GRAFT_TRAIT_INPUT},

    {"Switch", GRAFT_TRAIT_SWITCH},
    {"RefSwitch", GRAFT_TRAIT_SWITCH},
    {"_SwitchN", GRAFT_TRAIT_SWITCH},
    {"Merge", GRAFT_TRAIT_MERGE},
    {"RefMerge", GRAFT_TRAIT_MERGE},
    {"_XlaMerge", GRAFT_TRAIT_MERGE},
    {"Enter", GRAFT_TRAIT_ENTER},
    {"RefEnter", GRAFT_TRAIT_ENTER},
    {"Exit", GRAFT_TRAIT_EXIT},
    {"RefExit", GRAFT_TRAIT_EXIT},
    {"NextIteration", GRAFT_TRAIT_NEXT_ITERATION},
    {"RefNextIteration", GRAFT_TRAIT_NEXT_ITERATION},
    {"LoopCond", GRAFT_TRAIT_LOOP_CONDITION},
    {"ControlTrigger", GRAFT_TRAIT_OWN_LIVENESS},

    {"_Recv", RECEIVES},
    {"_HostRecv", RECEIVES},
    {"Recv", RECEIVES},
    {"_Send", BLOCKS},
    {"_HostSend", BLOCKS},
    {"Send", BLOCKS},
    {"Queue*", BLOCKS},
    {"Barrier*", BLOCKS},
    {"Stage*", BLOCKS},
    {"Unstage", BLOCKS},
    {"MapStage", BLOCKS},
    {"MapUnstage*", BLOCKS},
    {"MapPeek", BLOCKS},
    {"OrderedMap*", BLOCKS},
    {"Accumulator*", BLOCKS},
    {"SparseAccumulator*", BLOCKS},
    {"ResourceAccumulator*", BLOCKS},
    {"MutexLock", BLOCKS},
    {"ConsumeMutexLock", BLOCKS},
    {"Collective*", BLOCKS},
    {"Nccl*", BLOCKS},
    {"_Nccl*", BLOCKS},
    {"ReaderRead*", BLOCKS},
    {"Infeed*", BLOCKS},
    {"Outfeed*", BLOCKS},
    {"XlaSend*", BLOCKS},
    {"XlaRecv*", BLOCKS},
    {"Batch", BLOCKS},
    {"BatchFunction", BLOCKS},
    {"Unbatch", BLOCKS},
    {"UnbatchGrad", BLOCKS},

    {"QuantizeV2", GRAFT_TRAIT_QUANTIZE},
    {"Dequantize", GRAFT_TRAIT_DEQUANTIZE},

    /* Inside a call, a seeded stream would start again for each set of fetches. */
    {"RandomUniform*", GRAFT_TRAIT_RANDOM},
    {"RandomStandardNormal", GRAFT_TRAIT_RANDOM},
    {"RandomShuffle", GRAFT_TRAIT_RANDOM},
    {"RandomGamma", GRAFT_TRAIT_RANDOM},
    {"RandomPoisson*", GRAFT_TRAIT_RANDOM},
    {"RandomCrop", GRAFT_TRAIT_RANDOM},
    {"TruncatedNormal", GRAFT_TRAIT_RANDOM},
    {"ParameterizedTruncatedNormal", GRAFT_TRAIT_RANDOM},
    {"Multinomial", GRAFT_TRAIT_RANDOM},
    {"SampleDistortedBoundingBox*", GRAFT_TRAIT_RANDOM},
    {"UniformCandidateSampler", GRAFT_TRAIT_RANDOM},
    {"LogUniformCandidateSampler", GRAFT_TRAIT_RANDOM},
    {"LearnedUnigramCandidateSampler", GRAFT_TRAIT_RANDOM},
    {"FixedUnigramCandidateSampler", GRAFT_TRAIT_RANDOM},
    {"ThreadUnsafeUnigramCandidateSampler", GRAFT_TRAIT_RANDOM},
    {"AllCandidateSampler", GRAFT_TRAIT_RANDOM},

    /* These have state or effects that their definitions do not declare. */
    {"TensorArray*", GRAFT_TRAIT_STATEFUL},
    {"Stack*", GRAFT_TRAIT_STATEFUL},
    {"ReadFile", GRAFT_TRAIT_STATEFUL},
    {"WriteFile", GRAFT_TRAIT_STATEFUL},
    {"MatchingFiles", GRAFT_TRAIT_STATEFUL},
    {"GenerateVocabRemapping", GRAFT_TRAIT_STATEFUL},
    {"GetSession*", GRAFT_TRAIT_STATEFUL},
    {"DeleteSessionTensor", GRAFT_TRAIT_STATEFUL},
    {"Abort", GRAFT_TRAIT_STATEFUL},
    /* TensorFlow's TPU rewrite finds these in the graph itself. */
    {"TPU*", GRAFT_TRAIT_IMMOVABLE},
};

uint32_t graft_tf_traits_by_name(graft_string op) {
    for (size_t i = 0; op.size && i < GRAFT_COUNT(table); i++) {
        if (table[i].name[0] != op.data[0])
            continue;
        graft_string name = graft_str(table[i].name);
        if (name.data[name.size - 1] == '*' ? graft_starts_with(op, (graft_string){name.data, name.size - 1})
                                            : graft_string_equal(op, name))
            return table[i].traits;
    }
    return 0;
}
