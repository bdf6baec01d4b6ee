// Cartesian and graph topologies, and the neighbourhood collectives on them.
#include <algorithm>

#include "support/blocks.hpp"
#include "support/collective_forms.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

Ints balanced(int processes, Ints dimensions) {
  MPI_Dims_create(processes, dimensions.size(), dimensions.data());
  return dimensions;
}

Comm grid_of(const Ints& dimensions, const Ints& periodic) {
  return Comm(MPI_Cart_create, world, dimensions.size(), dimensions.data(), periodic.data(), 0);
}

Ints shift(MPI_Comm grid, int dimension, int steps) {
  Ints source_and_destination(2);
  MPI_Cart_shift(grid, dimension, steps, &source_and_destination[0], &source_and_destination[1]);
  return source_and_destination;
}

// Rank 0 is joined to every other rank.
struct Star {
  Star() {
    for (int process = 0; process < ranks; ++process) {
      for (int neighbour : neighbours_of(process)) edges.push_back(neighbour);
      ends.push_back(edges.size());
    }
  }
  static Ints neighbours_of(int process) { return process == 0 ? sequence(ranks - 1, ranks - 1, -1) : Ints{0}; }
  Comm create() const { return Comm(MPI_Graph_create, world, ranks, ends.data(), edges.data(), 0); }

  Ints ends, edges;
};

Ints sorted(Ints values) {
  std::sort(values.begin(), values.end());
  return values;
}

TEST(Cartesian, DimensionsAreBalancedAndDescending) {
  EXPECT_EQ(balanced(6, {0, 0}), (Ints{3, 2}));
  EXPECT_EQ(balanced(7, {0, 0}), (Ints{7, 1}));
  EXPECT_EQ(balanced(6, {0, 3, 0}), (Ints{2, 3, 1}));
  EXPECT_EQ(balanced(72, {0, 0}), (Ints{9, 8}));
  EXPECT_EQ(balanced(1 << 30, {0, 0, 0}), (Ints{1024, 1024, 1024}));
}

TEST(Cartesian, RanksRunAlongRowsAndSpareOnesAreLeftOut) {
  const int columns = std::min(ranks, 3), rows = ranks / columns;
  const Comm original = grid_of({rows, columns}, {0, 1});
  ASSERT_EQ(original != MPI_COMM_NULL, rank < rows * columns);
  if (original == MPI_COMM_NULL) return;
  const Comm grid(MPI_Comm_dup, original);
  EXPECT_EQ(ask(MPI_Topo_test, grid), MPI_CART);
  EXPECT_EQ(ask(MPI_Cartdim_get, grid), 2);

  const int row = rank / columns, column = rank % columns;
  Ints described(6), coordinates(2);
  MPI_Cart_get(grid, 2, &described[0], &described[2], &described[4]);
  EXPECT_EQ(described, (Ints{rows, columns, 0, 1, row, column}));
  MPI_Cart_coords(grid, rows * columns - 1, 2, coordinates.data());
  EXPECT_EQ(coordinates, (Ints{rows - 1, columns - 1}));
  EXPECT_EQ(ask(MPI_Cart_rank, grid, Ints{row, column - 2 * columns}.data()), rank);

  EXPECT_EQ(shift(grid, 0, 1),
            (Ints{row > 0 ? rank - columns : MPI_PROC_NULL, row < rows - 1 ? rank + columns : MPI_PROC_NULL}));
  EXPECT_EQ(shift(grid, 1, -columns - 1),
            (Ints{row * columns + (column + 1) % columns, row * columns + (column + columns - 1) % columns}));

  const Comm own_row(MPI_Cart_sub, grid, Ints{0, 1}.data()), own_column(MPI_Cart_sub, grid, Ints{1, 0}.data());
  EXPECT_EQ(members_of(own_row), sequence(row * columns, columns));
  EXPECT_EQ(members_of(own_column), sequence(column, rows, columns));
  MPI_Cart_get(own_row, 1, &described[0], &described[1], &described[2]);
  EXPECT_EQ(slice(described, 0, 3), (Ints{columns, 1, column}));
}

TEST(Cartesian, AGridOfNoDimensionsHoldsOneProcess) {
  const Comm point = grid_of({}, {});
  ASSERT_EQ(point != MPI_COMM_NULL, rank == 0);
  if (rank > 0) return;
  EXPECT_EQ(ask(MPI_Cartdim_get, point), 0);
  EXPECT_EQ(ask(MPI_Comm_size, point), 1);
}

TEST(Topology, MappingGivesEachPlaceToOneProcess) {
  const Star star;
  const int periodic = 0;
  for (int place : {ask(MPI_Cart_map, world, 1, &ranks, &periodic),
                    ask(MPI_Graph_map, world, ranks, star.ends.data(), star.edges.data())})
    EXPECT_EQ(sum_over(world, 1 << place), (1 << ranks) - 1);
}

TEST(Topology, OtherCommunicatorsHaveNone) {
  EXPECT_EQ(ask(MPI_Topo_test, world), MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Topo_test, Comm(MPI_Comm_split, grid_of({ranks}, {0}), 0, 0)), MPI_UNDEFINED);
}

TEST(Graph, ReturnsWhatItWasGiven) {
  SKIP_BELOW_RANKS(2);
  const Star star;
  const Comm graph(MPI_Comm_dup, star.create());
  EXPECT_EQ(ask(MPI_Topo_test, graph), MPI_GRAPH);
  int nodes = 0;
  Ints edges(ask(MPI_Graphdims_get, graph, &nodes)), ends(nodes);
  MPI_Graph_get(graph, nodes, edges.size(), ends.data(), edges.data());
  EXPECT_EQ(ends, star.ends);
  EXPECT_EQ(edges, star.edges);
  for (int process = 0; process < ranks; ++process) {
    Ints neighbours(ask(MPI_Graph_neighbors_count, graph, process));
    MPI_Graph_neighbors(graph, process, neighbours.size(), neighbours.data());
    EXPECT_EQ(neighbours, Star::neighbours_of(process));
  }
}

struct Adjacency {
  explicit Adjacency(MPI_Comm graph) {
    int in = 0, out = 0;
    weighted = ask(MPI_Dist_graph_neighbors_count, graph, &in, &out);
    sources = source_weights = blank(in);
    destinations = destination_weights = blank(out);
    const auto weights = [&](Ints& values) {
      return !weighted ? MPI_UNWEIGHTED : values.empty() ? MPI_WEIGHTS_EMPTY : values.data();
    };
    MPI_Dist_graph_neighbors(graph, in, sources.data(), weights(source_weights), out, destinations.data(),
                             weights(destination_weights));
  }

  bool weighted;
  Ints sources, source_weights, destinations, destination_weights;
};

TEST(DistributedGraph, AdjacentEdgesKeepTheirOrderAndWeights) {
  const Ints sources{left, rank}, destinations{rank, right}, source_weights{left, 50}, destination_weights{50, rank};
  const Comm graph(MPI_Dist_graph_create_adjacent, world, 2, sources.data(), source_weights.data(), 2,
                   destinations.data(), destination_weights.data(), MPI_INFO_NULL, 0);
  EXPECT_EQ(ask(MPI_Topo_test, graph), MPI_DIST_GRAPH);
  const Adjacency found(Comm(MPI_Comm_dup, graph));
  EXPECT_TRUE(found.weighted);
  EXPECT_EQ(found.sources, sources);
  EXPECT_EQ(found.source_weights, source_weights);
  EXPECT_EQ(found.destinations, destinations);
  EXPECT_EQ(found.destination_weights, destination_weights);
}

// Each rank is tied to the one half the world away, which is on another host if there is one.
TEST(DistributedGraph, ReorderingKeepsTheEdgesAndPutsNoMoreBetweenHosts) {
  const auto partner_of = [](int process) {
    return process < ranks / 2 * 2 ? (process + ranks / 2) % (ranks / 2 * 2) : process;
  };
  const Comm node(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL);
  int host = rank;
  MPI_Bcast(&host, 1, MPI_INT, 0, node);
  Ints crossings;
  for (const int reorders : {0, 1}) {
    const int partner = partner_of(rank);
    const Comm graph(MPI_Dist_graph_create_adjacent, world, 1, &partner, MPI_UNWEIGHTED, 1, &partner, MPI_UNWEIGHTED,
                     MPI_INFO_NULL, reorders);
    const Ints own{ask(MPI_Comm_rank, graph), host};
    Ints theirs(2);
    MPI_Neighbor_allgather(own.data(), 2, MPI_INT, theirs.data(), 2, MPI_INT, graph);
    EXPECT_EQ(theirs[0], partner_of(own[0]));
    crossings.push_back(sum_over(world, theirs[1] != host));
  }
  EXPECT_LE(crossings[1], crossings[0] - (crossings[0] > 0 && ranks > 3));
}

TEST(DistributedGraph, OneRankCanDescribeEveryEdge) {
  const Ints from = sequence(0, ranks), degrees(ranks, 1), weights = sequence(10, ranks);
  const Ints to = map_each(from, [](int process) { return (process + 1) % ranks; });
  const Adjacency found(Comm(MPI_Dist_graph_create, world, rank == 0 ? ranks : 0, from.data(), degrees.data(),
                             to.data(), rank == 0 ? weights.data() : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0));
  EXPECT_EQ(found.sources, Ints{left});
  EXPECT_EQ(found.source_weights, Ints{10 + left});
  EXPECT_EQ(found.destinations, Ints{right});
  EXPECT_EQ(found.destination_weights, Ints{10 + rank});
}

TEST(DistributedGraph, EachRankCanDescribeAnothersEdges) {
  const Ints to = sequence(0, left);
  const Adjacency found(
      Comm(MPI_Dist_graph_create, world, 1, &left, &left, to.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0));
  EXPECT_FALSE(found.weighted);
  EXPECT_EQ(sorted(found.sources), sequence(rank + 1, ranks - rank - 1));
  EXPECT_EQ(sorted(found.destinations), sequence(0, rank));
}

struct Neighbourhood {
  const char* name;
  Comm comm;
  Ints sources, destinations;
  // For each source, the place that this rank has among its destinations.
  Ints places_at_sources;
};

// In a dimension of one or two ranks both neighbours are the same process, and only the direction tells blocks apart.
Neighbourhood cartesian(const char* name, const Ints& periodic) {
  Comm grid = grid_of({ranks, 1}, periodic);
  Ints neighbours = shift(grid, 0, 1);
  for (int neighbour : shift(grid, 1, 1)) neighbours.push_back(neighbour);
  return {name, std::move(grid), neighbours, neighbours, {1, 0, 3, 2}};
}

Neighbourhood distributed(const char* name, const Ints& sources, const Ints& destinations, const Ints& places) {
  return {name,
          Comm(MPI_Dist_graph_create_adjacent, world, sources.size(), sources.data(), MPI_UNWEIGHTED,
               destinations.size(), destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0),
          sources, destinations, places};
}

class NeighbourCollectives : public testing::TestWithParam<Form> {
 protected:
  NeighbourCollectives() {
    cases_.push_back(cartesian("open grid", {0, 0}));
    cases_.push_back(cartesian("torus", {1, 1}));
    cases_.push_back(distributed("edges to all lower ranks", sequence(rank + 1, ranks - rank - 1), sequence(0, rank),
                                 Ints(ranks - rank - 1, rank)));
    cases_.push_back(distributed("doubled edges", {left, left}, {right, right}, {0, 1}));
    const Ints spokes = Star::neighbours_of(rank);
    if (ranks > 1)
      cases_.push_back({"star", Star().create(), spokes, spokes, Ints(spokes.size(), rank > 0 ? ranks - 1 - rank : 0)});
  }

  using Bind =
      std::function<Operation(MPI_Comm, const int* from, const Blocks& out, int* to, const Blocks& in, int count)>;

  // A gathering collective sends its only block along every edge.
  void check(bool gathering, bool irregular, const Bind& bind) const {
    for (const Neighbourhood& near : cases_)
      for (int count : {0, small_count, 140'000}) {
        const auto edge_of = [&](int source) { return gathering ? 0 : near.places_at_sources[source]; };
        const auto length = [&](int sender, int edge) {
          return irregular ? count * ((sender + edge + 5) % 3) / 2 : count;
        };
        const Ints edges_out = sequence(0, gathering ? 1 : near.destinations.size());
        const Ints edges_in = sequence(0, near.sources.size());
        const Blocks out(map_each(edges_out, [&](int edge) { return length(rank, edge); }), irregular && !gathering);
        const Blocks in(map_each(edges_in, [&](int i) { return length(near.sources[i], edge_of(i)); }), irregular);

        Ints sent = blank(out.total), received = blank(in.total);
        Operation operation = bind(near.comm, sent.data(), out, received.data(), in, count);
        for (int round : {0, 1000}) {
          overwrite(sent, out.filled(sequence(round + 10 * rank, edges_out.size())));
          operation.run();
          const Ints seeds = map_each(edges_in, [&](int i) {
            return near.sources[i] == MPI_PROC_NULL ? Blocks::no_data : round + 10 * near.sources[i] + edge_of(i);
          });
          EXPECT_INTS(received, in.filled(seeds)) << near.name << ", count " << count;
        }
      }
  }

 private:
  std::vector<Neighbourhood> cases_;
};

TEST_P(NeighbourCollectives, Allgather) {
  check(true, false, [](MPI_Comm comm, const int* from, const Blocks&, int* to, const Blocks&, int count) {
    return neighbor_allgather(GetParam(), from, count, MPI_INT, to, count, MPI_INT, comm);
  });
}

TEST_P(NeighbourCollectives, Allgatherv) {
  check(true, true, [](MPI_Comm comm, const int* from, const Blocks& out, int* to, const Blocks& in, int) {
    return neighbor_allgatherv(GetParam(), from, out.counts[0], MPI_INT, to, in.counts.data(), in.offsets.data(),
                               MPI_INT, comm);
  });
}

TEST_P(NeighbourCollectives, Alltoall) {
  check(false, false, [](MPI_Comm comm, const int* from, const Blocks&, int* to, const Blocks&, int count) {
    return neighbor_alltoall(GetParam(), from, count, MPI_INT, to, count, MPI_INT, comm);
  });
}

TEST_P(NeighbourCollectives, Alltoallv) {
  check(false, true, [](MPI_Comm comm, const int* from, const Blocks& out, int* to, const Blocks& in, int) {
    return neighbor_alltoallv(GetParam(), from, out.counts.data(), out.offsets.data(), MPI_INT, to, in.counts.data(),
                              in.offsets.data(), MPI_INT, comm);
  });
}

TEST_P(NeighbourCollectives, Alltoallw) {
  const Types ints(ranks + 4, MPI_INT);
  Addresses out_offsets, in_offsets;
  check(false, true, [&](MPI_Comm comm, const int* from, const Blocks& out, int* to, const Blocks& in, int) {
    out_offsets = out.byte_offsets<MPI_Aint>();
    in_offsets = in.byte_offsets<MPI_Aint>();
    return neighbor_alltoallw(GetParam(), from, out.counts.data(), out_offsets.data(), ints.data(), to,
                              in.counts.data(), in_offsets.data(), ints.data(), comm);
  });
}

INSTANTIATE_TEST_SUITE_P(, NeighbourCollectives, testing::ValuesIn(forms),
                         [](const auto& form) { return name_of(form.param); });

}  // namespace
}  // namespace weft::test
