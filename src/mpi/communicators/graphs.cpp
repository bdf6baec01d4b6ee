// Graph topologies, which every rank knows whole, and distributed ones, of which a rank knows its own edges.
#include <span>

#include "collective/collectives.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/reordering.hpp"
#include "mpi/info.hpp"

namespace weft::mpi {
namespace {

using Weights = std::optional<Array<int>>;

struct Graph final : Topology {
  Graph() : Topology(TopologyKind::graph) {}

  int size() const { return static_cast<int>(ends.size()); }
  std::span<const int> neighbours(int rank) const {
    checked_node(rank, size(), "rank");
    return {edges.begin() + (rank > 0 ? ends[rank - 1] : 0), edges.begin() + ends[rank]};
  }

  std::vector<int> ends;  // of each node's part of `edges`
  std::vector<int> edges;
};

struct DistributedGraph final : Topology {
  explicit DistributedGraph(bool is_weighted) : Topology(TopologyKind::dist_graph), is_weighted(is_weighted) {}

  void add_source(int rank, int weight) {
    sources.push_back(rank);
    if (is_weighted) source_weights.push_back(weight);
  }
  void add_destination(int rank, int weight) {
    destinations.push_back(rank);
    if (is_weighted) destination_weights.push_back(weight);
  }

  const bool is_weighted;
  std::vector<int> source_weights, destination_weights;
};

const Graph& graph_of(Handle<Communicator> comm) {
  return static_cast<const Graph&>(topology_of(*comm, TopologyKind::graph));
}

const DistributedGraph& distributed_graph_of(Handle<Communicator> comm) {
  return static_cast<const DistributedGraph&>(topology_of(*comm, TopologyKind::dist_graph));
}

std::shared_ptr<Graph> read_graph(const Communicator& parent, int nnodes, const Array<int>& index,
                                  const Array<int>& edges) {
  require_not_negative(nnodes, "nnodes");
  if (nnodes > parent.size())
    fail(ErrorClass::arg, "nnodes is {} but the communicator has {} ranks", nnodes, parent.size());
  auto graph = std::make_shared<Graph>();
  graph->ends = index.first(nnodes);
  int edge_count = 0;
  for (int node = 0; node < nnodes; edge_count = graph->ends[node++])
    if (graph->ends[node] < edge_count)
      fail(ErrorClass::arg, "index[{}] is {} but must be at least {}", node, graph->ends[node], edge_count);
  for (int edge = 0; edge < edge_count; ++edge)
    graph->edges.push_back(checked_node(edges[edge], nnodes, "an element of edges"));
  return graph;
}

int weight_of(const Weights& weights, Count edge) {
  if (!weights) return 1;
  require_not_negative((*weights)[edge], "a weight");
  return (*weights)[edge];
}

// Writes as many of `values` as fit. `name` is that of the argument that gave the room.
void give(std::span<const int> values, const OutArray<int>& target, int room, const char* name) {
  require_not_negative(room, name);
  for (Count i = 0; i < std::min<Count>(room, std::ssize(values)); ++i) target.set(i, values[i]);
}

// Tells a rank of one of its edges. Notices travel as lists of ints.
struct EdgeNotice {
  static constexpr std::size_t length = 3;

  static EdgeNotice at(const std::vector<int>& list, std::size_t i) { return {list[i] != 0, list[i + 1], list[i + 2]}; }
  void append_to(std::vector<int>& list) const { list.insert(list.end(), {is_outgoing, neighbour, weight}); }

  bool is_outgoing;
  int neighbour, weight;
};

std::shared_ptr<DistributedGraph> graph_from(const Lists& notices, bool is_weighted) {
  auto graph = std::make_shared<DistributedGraph>(is_weighted);
  for (const auto& [sender, list] : notices) {
    for (std::size_t i = 0; i < list.size(); i += EdgeNotice::length) {
      const auto notice = EdgeNotice::at(list, i);
      if (notice.is_outgoing)
        graph->add_destination(notice.neighbour, notice.weight);
      else
        graph->add_source(notice.neighbour, notice.weight);
    }
  }
  return graph;
}

std::vector<int> notices_of(const DistributedGraph& graph) {
  std::vector<int> list;
  for (std::size_t i = 0; i < graph.sources.size(); ++i)
    EdgeNotice{false, graph.sources[i], graph.is_weighted ? graph.source_weights[i] : 1}.append_to(list);
  for (std::size_t i = 0; i < graph.destinations.size(); ++i)
    EdgeNotice{true, graph.destinations[i], graph.is_weighted ? graph.destination_weights[i] : 1}.append_to(list);
  return list;
}

messaging::PeerList ranks_for(const Graph& graph, Communicator& parent, bool may_reorder) {
  if (!may_reorder || !can_reorder(parent, graph.size())) return messaging::PeerList::range(0, graph.size());
  std::vector<WeightedEdge> edges;
  for (int rank = 0; rank < graph.size(); ++rank)
    for (const int neighbour : graph.neighbours(rank)) edges.push_back({rank, neighbour, 1});
  return order_for_graph(parent, edges);
}

// The first rank sees the whole graph and finds the order. Each rank then hands its edges to the one that gets its
// number.
Handle<Communicator> publish_distributed(Process& process, Communicator& parent,
                                         std::shared_ptr<DistributedGraph> graph, bool may_reorder, const Info* hints) {
  if (!may_reorder || !can_reorder(parent, parent.size()))
    return publish_with_topology(process, parent, messaging::PeerList::range(0, parent.size()), graph, hints);
  const std::vector<int> own = notices_of(*graph);
  std::vector<WeightedEdge> edges;
  for (const auto& [rank, list] : exchange_lists(parent, {{0, own}}))
    for (std::size_t i = 0; i < list.size(); i += EdgeNotice::length)
      if (const auto notice = EdgeNotice::at(list, i); notice.is_outgoing)
        edges.push_back({rank, notice.neighbour, notice.weight});
  std::vector<int> ranks =
      parent.rank() == 0 ? order_for_graph(parent, edges).to_vector() : std::vector<int>(parent.size());
  parent.team().run(
      [&](collective::Call call) { return collective::broadcast(call, datatype::Buffer::of_all(ranks), 0); });
  graph = graph_from(exchange_lists(parent, {{ranks[parent.rank()], own}}), graph->is_weighted);
  return publish_with_topology(process, parent, messaging::PeerList(std::move(ranks)), graph, hints);
}

}  // namespace

namespace call {

void graph_create(Process& process, Handle<Communicator> comm, int nnodes, Array<int> index, Array<int> edges,
                  int reorder, Out<Handle<Communicator>> result) {
  Communicator& parent = topology_parent(comm);
  const auto graph = read_graph(parent, nnodes, index, edges);
  const messaging::PeerList ranks = ranks_for(*graph, parent, reorder);
  const int rank = rank_in_topology(parent, ranks);
  if (rank != undefined) {
    const auto neighbours = graph->neighbours(rank);
    graph->sources.assign(neighbours.begin(), neighbours.end());
    graph->destinations = graph->sources;
  }
  result.set(publish_with_topology(process, parent, ranks, graph));
}

void graph_map(Process&, Handle<Communicator> comm, int nnodes, Array<int> index, Array<int> edges, Out<int> rank) {
  Communicator& parent = topology_parent(comm);
  rank.set(rank_in_topology(parent, ranks_for(*read_graph(parent, nnodes, index, edges), parent, true)));
}

void graphdims_get(Process&, Handle<Communicator> comm, Out<int> nnodes, Out<int> nedges) {
  const Graph& graph = graph_of(comm);
  nnodes.set(graph.size());
  nedges.set(static_cast<int>(graph.edges.size()));
}

void graph_get(Process&, Handle<Communicator> comm, int maxindex, int maxedges, OutArray<int> index,
               OutArray<int> edges) {
  const Graph& graph = graph_of(comm);
  give(graph.ends, index, maxindex, "maxindex");
  give(graph.edges, edges, maxedges, "maxedges");
}

void graph_neighbors_count(Process&, Handle<Communicator> comm, int rank, Out<int> count) {
  count.set(static_cast<int>(graph_of(comm).neighbours(rank).size()));
}

void graph_neighbors(Process&, Handle<Communicator> comm, int rank, int maxneighbors, OutArray<int> neighbors) {
  give(graph_of(comm).neighbours(rank), neighbors, maxneighbors, "maxneighbors");
}

void dist_graph_create_adjacent(Process& process, Handle<Communicator> comm, int indegree, Array<int> sources,
                                Weights source_weights, int outdegree, Array<int> destinations,
                                Weights destination_weights, Handle<Info> info, int reorder,
                                Out<Handle<Communicator>> result) {
  Communicator& parent = topology_parent(comm);
  const Info* hints = info.or_null();
  require_not_negative(indegree, "indegree");
  require_not_negative(outdegree, "outdegree");
  const auto graph = std::make_shared<DistributedGraph>(source_weights || destination_weights);
  if (graph->is_weighted && ((indegree > 0 && !source_weights) || (outdegree > 0 && !destination_weights)))
    fail(ErrorClass::arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
  for (int i = 0; i < indegree; ++i)
    graph->add_source(checked_node(sources[i], parent.size(), "a source"), weight_of(source_weights, i));
  for (int i = 0; i < outdegree; ++i)
    graph->add_destination(checked_node(destinations[i], parent.size(), "a destination"),
                           weight_of(destination_weights, i));
  result.set(publish_distributed(process, parent, graph, reorder, hints));
}

void dist_graph_create(Process& process, Handle<Communicator> comm, int n, Array<int> sources, Array<int> degrees,
                       Array<int> destinations, Weights weights, Handle<Info> info, int reorder,
                       Out<Handle<Communicator>> result) {
  Communicator& parent = topology_parent(comm);
  const Info* hints = info.or_null();
  require_not_negative(n, "n");
  Lists notices;
  for (Count i = 0, edge = 0; i < n; ++i) {
    const int source = checked_node(sources[i], parent.size(), "a source");
    require_not_negative(degrees[i], "a degree");
    for (const Count end = edge + degrees[i]; edge < end; ++edge) {
      const int destination = checked_node(destinations[edge], parent.size(), "a destination");
      const int weight = weight_of(weights, edge);
      EdgeNotice{true, destination, weight}.append_to(notices[source]);
      EdgeNotice{false, source, weight}.append_to(notices[destination]);
    }
  }
  // Both ends see duplicate edges in the same order, which is how the neighbourhood collectives pair them.
  const auto graph = graph_from(exchange_lists(parent, notices), weights.has_value());
  result.set(publish_distributed(process, parent, graph, reorder, hints));
}

void dist_graph_neighbors_count(Process&, Handle<Communicator> comm, Out<int> indegree, Out<int> outdegree,
                                Out<int> weighted) {
  const DistributedGraph& graph = distributed_graph_of(comm);
  indegree.set(static_cast<int>(graph.sources.size()));
  outdegree.set(static_cast<int>(graph.destinations.size()));
  weighted.set(graph.is_weighted);
}

void dist_graph_neighbors(Process&, Handle<Communicator> comm, int maxindegree, OutArray<int> sources,
                          std::optional<OutArray<int>> source_weights, int maxoutdegree, OutArray<int> destinations,
                          std::optional<OutArray<int>> destination_weights) {
  const DistributedGraph& graph = distributed_graph_of(comm);
  give(graph.sources, sources, maxindegree, "maxindegree");
  give(graph.destinations, destinations, maxoutdegree, "maxoutdegree");
  if (source_weights) give(graph.source_weights, *source_weights, maxindegree, "maxindegree");
  if (destination_weights) give(graph.destination_weights, *destination_weights, maxoutdegree, "maxoutdegree");
}

}  // namespace call
}  // namespace weft::mpi
