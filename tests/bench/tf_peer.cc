// Times one of TensorFlow's own graph routines on a GraphDef and prints {"ms": ..., "count": ...}.
// Usage: tf_peer GRAPH.pb PHASE REPEATS [UNSUPPORTED_OP...]
// The time is the best CPU time of the repeats, without start-up, preparation and destruction.

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "google/protobuf/arena.h"
#include "google/protobuf/text_format.h"
#include "tensorflow/compiler/jit/encapsulate_subgraphs_pass.h"
#include "tensorflow/compiler/jit/flags.h"
#include "tensorflow/compiler/jit/mark_for_compilation_pass_test_helper.h"
#include "tensorflow/core/common_runtime/graph_constructor.h"
#include "tensorflow/core/framework/graph_def_util.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/grappler/costs/graph_properties.h"
#include "tensorflow/core/grappler/grappler_item.h"
#include "tensorflow/core/grappler/optimizers/arithmetic_optimizer.h"
#include "tensorflow/core/grappler/optimizers/common_subgraph_elimination.h"
#include "tensorflow/core/grappler/optimizers/constant_folding.h"
#include "tensorflow/core/grappler/optimizers/dependency_optimizer.h"
#include "tensorflow/core/grappler/optimizers/model_pruner.h"
#include "tensorflow/core/grappler/optimizers/remapper.h"
#include "xla/service/graphcycles/graphcycles.h"

namespace tensorflow {
bool RunMklLayoutRewritePass(std::unique_ptr<Graph> *); // Its header is empty without INTEL_MKL.
}

namespace {

namespace tf = tensorflow;
namespace pb = google::protobuf;

constexpr double repeat_budget_ms = 6000; // A slow phase gets fewer repeats.

void require(bool ok, const std::string &problem) {
    if (!ok) {
        std::fprintf(stderr, "tf_peer: %s\n", problem.c_str());
        std::exit(1);
    }
}

void require(const absl::Status &status) {
    require(status.ok(), status.ToString());
}

double cpu_ms() {
    return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

// Does not clear the buffer first, which would be charged to protobuf in round_trip.
struct FileBytes {
    size_t size;
    std::unique_ptr<char[]> data;

    explicit FileBytes(const std::string &path)
        : size(std::filesystem::file_size(path)), data(new char[size]) {
        require(std::ifstream(path, std::ios::binary).read(data.get(), size).good(), "cannot read " + path);
    }
    void parse_into(tf::GraphDef *def) const {
        require(def->ParseFromArray(data.get(), size), "not a GraphDef");
    }
};

// Large blocks are protobuf's fastest setting for these graphs.
struct ArenaGraphDef {
    pb::Arena arena{[] {
        pb::ArenaOptions options;
        options.max_block_size = 8 << 20;
        return options;
    }()};
    tf::GraphDef *def = pb::Arena::Create<tf::GraphDef>(&arena);
};

struct Job {
    std::string path;
    std::set<std::string> unsupported;
    double best_ms = std::numeric_limits<double>::infinity();

    template <class Work>
    void time(Work work) {
        const double start = cpu_ms();
        work();
        best_ms = std::min(best_ms, cpu_ms() - start);
    }
    bool supports(const tf::Node *node) const {
        return node->IsOp() && node->type_string() != "Placeholder" &&
               !unsupported.count(node->type_string());
    }
    tf::GraphDef def() const {
        tf::GraphDef def;
        FileBytes(path).parse_into(&def);
        return def;
    }
    std::unique_ptr<tf::Graph> graph() const {
        auto graph = std::make_unique<tf::Graph>(tf::OpRegistry::Global());
        require(tf::ConvertGraphDefToGraph({}, def(), graph.get()));
        return graph;
    }
};

std::vector<tf::Node *> sorted_ops(const tf::Graph &graph) {
    std::vector<tf::Node *> order;
    tf::GetReversePostOrder(graph, &order);
    order.erase(std::remove_if(order.begin(), order.end(), [](auto *node) { return !node->IsOp(); }),
                order.end());
    return order;
}

// Each phase returns the size of its result: nodes, bytes or segments.

size_t parse(Job &job) {
    const FileBytes bytes(job.path);
    ArenaGraphDef parsed;
    job.time([&] { bytes.parse_into(parsed.def); });
    return parsed.def->node_size();
}

size_t parse_text(Job &job) {
    const FileBytes bytes(job.path);
    const std::string text(bytes.data.get(), bytes.size);
    tf::GraphDef def;
    job.time([&] { require(pb::TextFormat::ParseFromString(text, &def), "not a text GraphDef"); });
    return def.node_size();
}

size_t serialize(Job &job) {
    const auto def = job.def();
    std::string bytes;
    job.time([&] { require(def.SerializeToString(&bytes), "cannot serialize"); });
    return bytes.size();
}

// Reads, parses, serializes and writes: the least that any tool built on protobuf C++ does.
size_t round_trip(Job &job) {
    const std::string copy = job.path + ".copy";
    std::unique_ptr<FileBytes> input;
    ArenaGraphDef parsed;
    std::string output;
    job.time([&] {
        input = std::make_unique<FileBytes>(job.path);
        input->parse_into(parsed.def);
        require(parsed.def->SerializeToString(&output), "cannot serialize");
        require(std::ofstream(copy, std::ios::binary).write(output.data(), output.size()).flush().good(),
                "cannot write " + copy);
    });
    std::filesystem::remove(copy);
    return output.size();
}

size_t convert(Job &job) {
    auto def = job.def();
    tf::Graph graph(tf::OpRegistry::Global());
    job.time([&] { require(tf::ConvertGraphDefToGraph({}, std::move(def), &graph)); });
    return graph.num_op_nodes();
}

size_t to_graph_def(Job &job) {
    const auto graph = job.graph();
    tf::GraphDef def;
    job.time([&] { graph->ToGraphDef(&def); });
    return def.node_size();
}

size_t reverse_post_order(Job &job) {
    const auto graph = job.graph();
    std::vector<tf::Node *> order;
    job.time([&] { tf::GetReversePostOrder(*graph, &order); });
    return order.size();
}

size_t mkl_layout(Job &job) {
    auto graph = job.graph();
    job.time([&] { tf::RunMklLayoutRewritePass(&graph); });
    return graph->num_op_nodes();
}

tf::grappler::GrapplerItem with_sinks_fetched(const Job &job) {
    tf::grappler::GrapplerItem item;
    item.graph = job.def();
    const auto graph = job.graph();
    for (const tf::Node *node : graph->op_nodes()) {
        const auto readers = node->out_nodes();
        if (node->num_outputs() > 0 &&
            std::none_of(readers.begin(), readers.end(), [](auto *n) { return n->IsOp(); }))
            item.fetch.push_back(node->name());
    }
    return item;
}

size_t optimize(Job &job, tf::grappler::GraphOptimizer &&optimizer) {
    const auto item = with_sinks_fetched(job);
    tf::GraphDef result;
    absl::Status status;
    job.time([&] { status = optimizer.Optimize(nullptr, item, &result); });
    if (absl::IsAborted(status)) // Grappler's way to say "nothing to do".
        return item.graph.node_size();
    require(status);
    return result.node_size();
}

// Constant folding and the arithmetic optimiser, for the two rounds that a session gives them.
size_t fold_and_arithmetic(Job &job) {
    auto item = with_sinks_fetched(job);
    require(tf::AddDefaultAttrsToGraphDef(&item.graph, *tf::OpRegistry::Global(), 0));
    const auto apply = [&](tf::grappler::GraphOptimizer &&optimizer) {
        tf::GraphDef result;
        const absl::Status status = optimizer.Optimize(nullptr, item, &result);
        require(status.ok() || absl::IsAborted(status), status.ToString());
        if (status.ok())
            item.graph.Swap(&result);
    };
    job.time([&] {
        for (int round = 0; round < 2; round++) {
            apply(tf::grappler::ConstantFolding(nullptr));
            apply(tf::grappler::ArithmeticOptimizer());
        }
    });
    return item.graph.node_size();
}

// Grappler's shape inference at its quickest: it trusts the placeholders, and keeps no tensor's value.
size_t graph_properties(Job &job) {
    tf::grappler::GrapplerItem item;
    item.graph = job.def();
    require(tf::AddDefaultAttrsToGraphDef(&item.graph, *tf::OpRegistry::Global(), 0));
    tf::grappler::GraphProperties properties(item);
    job.time([&] { require(properties.InferStatically(true, false, false, false)); });
    return item.graph.node_size();
}

// Turns the fewest possible segments, found outside the timer, into calls.
size_t encapsulate(Job &job) {
    const auto graph = job.graph();
    std::vector<int> runs(graph->num_node_ids()); // The most supported runs on a path to each node.
    for (tf::Node *node : sorted_ops(*graph)) {
        const bool supported = job.supports(node);
        int &mine = runs[node->id()] = supported;
        for (const tf::Node *source : node->in_nodes())
            mine = std::max(mine, runs[source->id()] + (supported && !job.supports(source)));
        if (supported)
            node->AddAttr("_segment", "segment_" + std::to_string(mine));
    }
    tf::FunctionLibraryDefinition library(tf::OpRegistry::Global(), tf::FunctionDefLibrary());
    std::unique_ptr<tf::Graph> result;
    job.time([&] {
        require(tf::EncapsulateSubgraphsInFunctions("_segment", *graph, {}, false, &result, &library));
    });
    return library.num_functions();
}

size_t xla_cluster(Job &job) {
    auto graph = job.graph();
    std::set<std::string> ops, clusters;
    for (const tf::Node *node : graph->op_nodes())
        if (job.supports(node))
            ops.insert(node->type_string());
    auto *flags = tf::GetMarkForCompilationPassFlags();
    flags->tf_xla_min_cluster_size = 1;
    flags->tf_xla_cpu_global_jit = true;
    flags->tf_xla_ops_to_cluster = absl::StrJoin(ops, ",");
    job.time([&] { require(tf::MarkForCompilationPassTestHelper::MarkForCompilation(&graph)); });
    for (const tf::Node *node : graph->op_nodes())
        if (const tf::AttrValue *cluster = node->attrs().Find("_XlaCluster")) {
            require(job.supports(node), "XLA clustered the unsupported node " + node->name());
            clusters.insert(cluster->s());
        }
    require(!clusters.empty(), "XLA clustered nothing");
    return clusters.size();
}

// Greedy edge contraction, as TF-TRT does it, with XLA's GraphCycles as the cycle check.
size_t graph_cycles(Job &job) {
    const auto graph = job.graph();
    const auto order = sorted_ops(*graph);
    std::vector<bool> supported(graph->num_node_ids());
    size_t segments = 0;
    for (const tf::Node *node : order)
        segments += supported[node->id()] = job.supports(node);
    job.time([&] {
        xla::GraphCycles cycles;
        std::vector<int> vertex(graph->num_node_ids()), parent;
        const auto root = [&](const tf::Node *node) {
            int at = vertex[node->id()];
            while (parent[at] != at)
                at = parent[at] = parent[parent[at]];
            return at;
        };
        for (const tf::Node *node : order) {
            parent.push_back(vertex[node->id()] = cycles.NewNode());
            for (const tf::Node *source : node->in_nodes())
                if (source->IsOp())
                    cycles.InsertEdge(vertex[source->id()], vertex[node->id()]);
        }
        for (const tf::Node *node : order)
            for (const tf::Node *source : node->in_nodes()) {
                if (!supported[node->id()] || !supported[source->id()])
                    continue;
                const int from = root(source), to = root(node);
                if (const auto merged = from == to ? std::nullopt : cycles.ContractEdge(from, to)) {
                    parent[from] = parent[to] = *merged;
                    segments--;
                }
            }
    });
    return segments;
}

// The package exports TFLite's partitioner without a header. These types mirror the binary layout of
// version 2.19, so tflite_partition checks the answer it gets.
struct LiteNode {
    const int *inputs, *outputs; // Each array starts with its length.
    char unused[112];
};

struct LiteSubset {
    int is_supported;
    std::vector<int> nodes, inputs, outputs;
};

struct LiteGraph {
    std::vector<LiteNode> nodes;
    std::vector<int> none;

    // clang-format off
    virtual ~LiteGraph() = default;
    virtual size_t tensor_count() const { return nodes.size(); }
    virtual void tensor() { std::abort(); }
    virtual void tensors() { std::abort(); }
    virtual size_t planned_count() const { return nodes.size(); }
    virtual size_t node_count() const { return nodes.size(); }
    virtual const LiteNode &node(size_t index) const { return nodes[index]; }
    virtual void registration() { std::abort(); }
    virtual size_t node_index(size_t index) const { return index; }
    virtual const std::vector<int> &inputs() const { return none; }
    virtual const std::vector<int> &outputs() const { return none; }
    virtual const std::vector<int> &variables() const { return none; }
    // clang-format on
};

size_t tflite_partition(Job &job) {
    using Partition = int (*)(const LiteGraph *, const int *, std::vector<LiteSubset> *, bool, void *, bool);
    const auto partition = reinterpret_cast<Partition>(
        dlsym(RTLD_DEFAULT,
              "_ZN6tflite40PartitionGraphIntoIndependentNodeSubsetsEPKNS_9GraphInfoEPK14TfLiteIntArray"
              "PSt6vectorINS_10NodeSubsetESaIS7_EEbPKS6_ISt4pairIiiESaISC_EEb"));
    require(partition != nullptr, "this TensorFlow does not export TFLite's partitioner");

    const auto graph = job.graph();
    const auto order = sorted_ops(*graph);
    std::vector<int> position(graph->num_node_ids()), wanted = {0}, arrays;
    arrays.reserve(3 * order.size() + graph->num_edges()); // The nodes point into it.
    LiteGraph lite;
    for (const tf::Node *node : order) {
        const int index = position[node->id()] = lite.nodes.size();
        int *outputs = &*arrays.insert(arrays.end(), {1, index, 0}), *inputs = outputs + 2;
        for (const tf::Node *source : node->in_nodes())
            if (source->IsOp()) {
                arrays.push_back(position[source->id()]);
                inputs[0]++;
            }
        lite.nodes.push_back({inputs, outputs, {}});
        if (job.supports(node))
            wanted.push_back(index);
    }
    wanted[0] = wanted.size() - 1;

    std::vector<LiteSubset> subsets;
    job.time([&] {
        require(partition(&lite, wanted.data(), &subsets, true, nullptr, false) == 0, "no partition");
    });

    std::vector<bool> done(order.size());
    size_t segments = 0;
    for (const LiteSubset &subset : subsets) {
        segments += subset.is_supported == 1;
        for (const int index : subset.nodes) {
            const int *inputs = lite.nodes[index].inputs;
            require(
                (subset.is_supported == 1) == job.supports(order[index]) &&
                    std::all_of(inputs + 1, inputs + 1 + inputs[0], [&](int source) { return done[source]; }),
                "TFLite's partition is invalid");
            done[index] = true;
        }
    }
    require(std::count(done.begin(), done.end(), false) == 0, "TFLite's partition is incomplete");
    return segments;
}

const std::map<std::string, size_t (*)(Job &)> phases = {
    {"parse", parse},
    {"parse_text", parse_text},
    {"serialize", serialize},
    {"round_trip", round_trip},
    {"convert", convert},
    {"to_graph_def", to_graph_def},
    {"reverse_post_order", reverse_post_order},
    {"encapsulate", encapsulate},
    {"xla_cluster", xla_cluster},
    {"graph_cycles", graph_cycles},
    {"tflite_partition", tflite_partition},
    {"mkl_layout", mkl_layout},
    {"graph_properties", graph_properties},
    {"fold_and_arithmetic", fold_and_arithmetic},
    {"pruner", [](Job &job) { return optimize(job, tf::grappler::ModelPruner()); }},
    {"dependency", [](Job &job) { return optimize(job, tf::grappler::DependencyOptimizer()); }},
    {"cse", [](Job &job) { return optimize(job, tf::grappler::CommonSubgraphElimination()); }},
    {"remapper", [](Job &job) { return optimize(job, tf::grappler::Remapper(tf::RewriterConfig::ON)); }},
};

} // namespace

int main(int argc, char **argv) {
    std::string usage = "usage: tf_peer GRAPH.pb PHASE REPEATS [UNSUPPORTED_OP...]\nphases:";
    for (const auto &phase : phases)
        usage += " " + phase.first;
    require(argc >= 4 && phases.count(argv[2]) && std::atoi(argv[3]) > 0, usage);
    require(std::filesystem::is_regular_file(argv[1]), std::string("no such file: ") + argv[1]);

    Job job{argv[1], {argv + 4, argv + argc}};
    const double deadline = cpu_ms() + repeat_budget_ms;
    size_t count = 0;
    for (int left = std::atoi(argv[3]); left > 0 && cpu_ms() < deadline; left--)
        count = phases.at(argv[2])(job);
    std::printf("{\"ms\": %.3f, \"count\": %zu}\n", job.best_ms, count);
}
