/** The owner of a graph, for graft/graft.hpp. */
#ifndef GRAFT_CPP_GRAPH_HPP
#define GRAFT_CPP_GRAPH_HPP

#include "graft/cpp/graph_ref.hpp"

namespace graft {

/** Owns a graph. Views stay valid when it is moved; the old owner must then not be read. Loading and saving
 *  need graft::graft. */
class Graph : public GraphRef {
  public:
    /** An empty graph with no file format. */
    explicit Graph(const graft_graph_options *options = nullptr) : Graph(made(graft_graph_create, options)) {}
    Graph(Graph &&other) noexcept : GraphRef(nullptr) { *this = std::move(other); }
    Graph &operator=(Graph &&other) noexcept {
        owned_ = std::move(other.owned_);
        bytes_ = std::move(other.bytes_);
        other.point_at(nullptr);
        point_at(owned_.get());
        return *this;
    }

    /** Takes over a graph from the C API. */
    static Graph adopt(graft_graph *graph) noexcept { return Graph(Owner(graph)); }
    static Graph load(const std::string &path, const graft_load_options *options = nullptr) {
        return Graph(made(graft_load_file, detail::c_path(path), options));
    }
    /** Faster than `load`, but the file must not change while the graph lives. Saving over it is safe. */
    static Graph map(const std::string &path, const graft_load_options *options = nullptr) {
        return Graph(made(graft_map_file, detail::c_path(path), options));
    }
    /** The graph keeps the bytes. Move them in to avoid a copy. */
    static Graph from_bytes(std::string bytes, const graft_load_options *options = nullptr) {
        auto kept = std::make_unique<const std::string>(std::move(bytes));
        Graph graph(made(graft_load_buffer, str(*kept), options));
        graph.bytes_ = std::move(kept);
        return graph;
    }

  private:
    using Owner = detail::Owner<graft_graph, graft_graph_destroy>;

    explicit Graph(Owner graph) noexcept : GraphRef(graph.get()), owned_(std::move(graph)) {}

    template <class Function, class... Arguments>
    static Owner made(Function function, Arguments... arguments) {
        graft_graph *graph = nullptr;
        call(function, arguments..., &graph);
        return Owner(graph);
    }

    std::unique_ptr<const std::string> bytes_; // First, so that it outlives the graph.
    Owner owned_;
};

} // namespace graft

#endif
