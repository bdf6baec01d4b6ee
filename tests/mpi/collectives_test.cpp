// Each collective is checked once, and run in three forms: out of place, in place, and between two groups.
// Processes are named by their rank in `world` throughout.
#include <algorithm>
#include <chrono>
#include <optional>

#include "support/blocks.hpp"
#include "support/collective_forms.hpp"
#include "support/harness.hpp"

namespace weft::test {
namespace {

enum class Variant { world, in_place, reordered_subset, intercommunicator };

// The second round restarts a persistent request on new data.
constexpr int rounds[] = {0, 1};
constexpr int everyone = 99;

int seed(int from, int to, int round) { return (from * 100 + to) * 2 + round; }

int index_of(const Ints& members, int process) {
  const auto found = std::find(members.begin(), members.end(), process);
  return found == members.end() ? MPI_UNDEFINED : static_cast<int>(found - members.begin());
}

// The data sent in one run of a collective.
struct Shape {
  int count;
  bool irregular;

  // Some irregular blocks are empty.
  int count_for(int key) const { return irregular ? count * ((key + 2) % 4) / 2 : count; }
};

class Collectives : public testing::TestWithParam<std::tuple<Form, Variant>> {
 protected:
  void SetUp() override {
    if (between_groups && ranks == 1) GTEST_SKIP();
    if (between_groups) owned_.emplace(uneven_intercommunicator());
    if (variant == Variant::reordered_subset) owned_.emplace(MPI_Comm_split, world, rank % 3 == 1, -rank);
    comm = owned_ ? MPI_Comm{*owned_} : world;
    members = members_of(comm);
    peers = between_groups ? remote_members_of(comm) : members;
  }

  // The largest fills a buffer of several MiB when it is repeated for each of `blocks` peers.
  Ints counts(int blocks) const {
    if (variant == Variant::reordered_subset) return {1, 1000};
    return {0, 1, 13, 1000, 9001, 550'001 / blocks};
  }

  void for_each_shape(const std::function<void(Shape)>& check) const {
    for (int count : counts(ranks))
      for (bool irregular : {false, true}) {
        SCOPED_TRACE(testing::Message() << "count " << count << (irregular ? ", irregular" : ""));
        check({count, irregular});
      }
  }

  // Every process for small counts, and the last one for others.
  Ints roots(int count) const {
    const Ints all = between_groups ? sequence(0, ranks) : members;
    return count < 1000 ? all : Ints{all.back()};
  }

  int root_argument(int root) const {
    if (is_peer(root)) return index_of(peers, root);
    return root == rank ? MPI_ROOT : MPI_PROC_NULL;
  }

  bool is_peer(int process) const { return index_of(peers, process) != MPI_UNDEFINED; }

  Ints seeds_from_peers(int to, int round) const {
    return map_each(peers, [=](int peer) { return seed(peer, to, round); });
  }

  Ints seeds_to_peers(int round) const {
    return map_each(peers, [=](int peer) { return seed(rank, peer, round); });
  }

  // What a gathering buffer holds at the start.
  Ints before_gathering(const Blocks& blocks, int to, int round) const {
    return blocks.filled(
        map_each(peers, [&](int peer) { return in_place && peer == rank ? seed(rank, to, round) : Blocks::no_data; }));
  }

  Blocks block_per_peer(Shape shape, int key_offset = 0) const {
    return {map_each(peers, [=](int peer) { return shape.count_for(peer + key_offset); }), shape.irregular};
  }

  const void* source(const Ints& buffer) const { return in_place ? MPI_IN_PLACE : buffer.data(); }

  // Runs a reduction of whole buffers, whose result at this rank, if any, is the sum over `contributors`.
  void check_sum(int count, const Ints& contributors,
                 const std::function<Operation(const Ints& mine, Ints& result)>& bind) const {
    SCOPED_TRACE(testing::Message() << "count " << count);
    Ints mine = blank(count + 1), result = mine;
    Operation operation = bind(mine, result);
    for (int round : rounds) {
      overwrite(in_place ? result : mine, pattern(seed(rank, everyone, round), count));
      const Ints sent = mine;
      operation.run();
      EXPECT_INTS(mine, sent);
      if (contributors.empty()) continue;
      Ints expected = blank(count + 1);
      overwrite(expected,
                sum_of_patterns(map_each(contributors, [=](int from) { return seed(from, everyone, round); }), count));
      EXPECT_INTS(result, expected);
    }
  }

  void check_alltoall(const Blocks& blocks, const std::function<Operation(const void*, void*)>& bind) const {
    Ints sent = blank(blocks.total), received = sent;
    Operation operation = bind(source(sent), received.data());
    for (int round : rounds) {
      overwrite(in_place ? received : sent, blocks.filled(seeds_to_peers(round)));
      operation.run();
      EXPECT_INTS(received, blocks.filled(seeds_from_peers(rank, round)));
    }
  }

  const Form form = std::get<Form>(GetParam());
  const Variant variant = std::get<Variant>(GetParam());
  const bool in_place = variant == Variant::in_place;
  const bool between_groups = variant == Variant::intercommunicator;
  MPI_Comm comm = MPI_COMM_NULL;
  Ints members;
  // Those this rank exchanges data with: the other group, or else its own.
  Ints peers;

 private:
  std::optional<Comm> owned_;
};

TEST_P(Collectives, BarrierHoldsEveryoneUntilTheLastArrives) {
  // Ranks share a host, and so this clock.
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  Operation operation = barrier(form, comm);
  for (int late : {0, ranks - 1}) {
    if (rank == late) sleep_milliseconds(10);
    std::int64_t arrival = now();
    operation.run();
    const std::int64_t departure = now();
    MPI_Bcast(&arrival, 1, MPI_INT64_T, late, world);
    EXPECT_TRUE(departure >= arrival || !is_peer(late));
  }
}

TEST_P(Collectives, Bcast) {
  for (int count : counts(1))
    for (int root : roots(count)) {
      const Blocks block({count}, false);
      Ints buffer = blank(block.total);
      Operation operation = bcast(form, buffer.data(), count, MPI_INT, root_argument(root), comm);
      for (int round : rounds) {
        const Ints message = block.filled({seed(root, everyone, round)});
        if (rank == root) overwrite(buffer, message);
        operation.run();
        EXPECT_INTS(buffer, rank == root || is_peer(root) ? message : blank(block.total)) << "root " << root;
      }
    }
}

TEST_P(Collectives, Gather) {
  for_each_shape([&](Shape shape) {
    const Blocks blocks = block_per_peer(shape);
    const int count = shape.count_for(rank);
    for (int root : roots(shape.count)) {
      Ints mine = blank(count + 1), all = blank(blocks.total);
      const void* from = rank == root ? source(mine) : mine.data();
      void* to = rank == root ? all.data() : nullptr;
      Operation operation = shape.irregular
                                ? gatherv(form, from, count, MPI_INT, to, blocks.counts.data(), blocks.offsets.data(),
                                          MPI_INT, root_argument(root), comm)
                                : gather(form, from, count, MPI_INT, to, count, MPI_INT, root_argument(root), comm);
      for (int round : rounds) {
        overwrite(mine, pattern(seed(rank, root, round), count));
        if (rank == root) overwrite(all, before_gathering(blocks, root, round));
        operation.run();
        if (rank != root) continue;
        EXPECT_INTS(all, blocks.filled(seeds_from_peers(root, round)));
      }
    }
  });
}

TEST_P(Collectives, Scatter) {
  for_each_shape([&](Shape shape) {
    const Blocks blocks = block_per_peer(shape), block({shape.count_for(rank)}, false);
    const int count = block.counts[0];
    for (int root : roots(shape.count)) {
      Ints all = blank(blocks.total), mine = blank(block.total);
      const bool keeps_own_block = in_place && rank == root;
      const void* from = rank == root ? all.data() : nullptr;
      void* to = keeps_own_block ? MPI_IN_PLACE : mine.data();
      Operation operation = shape.irregular
                                ? scatterv(form, from, blocks.counts.data(), blocks.offsets.data(), MPI_INT, to, count,
                                           MPI_INT, root_argument(root), comm)
                                : scatter(form, from, count, MPI_INT, to, count, MPI_INT, root_argument(root), comm);
      for (int round : rounds) {
        if (rank == root) overwrite(all, blocks.filled(seeds_to_peers(round)));
        operation.run();
        EXPECT_INTS(mine, block.filled({is_peer(root) && !keeps_own_block ? seed(root, rank, round) : Blocks::no_data}))
            << "root " << root;
      }
    }
  });
}

TEST_P(Collectives, Allgather) {
  for_each_shape([&](Shape shape) {
    const Blocks blocks = block_per_peer(shape);
    const int count = shape.count_for(rank);
    Ints mine = blank(count + 1), all = blank(blocks.total);
    // In place, the send count and type are ignored.
    const MPI_Datatype send_type = in_place ? MPI_DATATYPE_NULL : MPI_INT;
    Operation operation = shape.irregular
                              ? allgatherv(form, source(mine), count, send_type, all.data(), blocks.counts.data(),
                                           blocks.offsets.data(), MPI_INT, comm)
                              : allgather(form, source(mine), count, send_type, all.data(), count, MPI_INT, comm);
    for (int round : rounds) {
      overwrite(mine, pattern(seed(rank, everyone, round), count));
      overwrite(all, before_gathering(blocks, everyone, round));
      operation.run();
      EXPECT_INTS(all, blocks.filled(seeds_from_peers(everyone, round)));
    }
  });
}

TEST_P(Collectives, Alltoall) {
  for_each_shape([&](Shape shape) {
    const Blocks blocks = block_per_peer(shape, rank);
    const int *sizes = blocks.counts.data(), *offsets = blocks.offsets.data();
    check_alltoall(blocks, [&](const void* from, void* to) {
      return shape.irregular ? alltoallv(form, from, sizes, offsets, MPI_INT, to, sizes, offsets, MPI_INT, comm)
                             : alltoall(form, from, shape.count, MPI_INT, to, shape.count, MPI_INT, comm);
    });
  });
}

TEST_P(Collectives, AlltoallwWithATypeForEachPeer) {
  for (int count : counts(ranks)) {
    const Blocks blocks = block_per_peer({count, true}, rank);
    const Ints offsets = blocks.byte_offsets<int>(), ones(peers.size(), 1);
    std::vector<Type> owned;
    for (int length : blocks.counts) owned.emplace_back(MPI_Type_contiguous, length, MPI_INT);
    const Types runs(owned.begin(), owned.end()), ints(peers.size(), MPI_INT);
    check_alltoall(blocks, [&](const void* from, void* to) {
      return alltoallw(form, from, blocks.counts.data(), offsets.data(), ints.data(), to, ones.data(), offsets.data(),
                       runs.data(), comm);
    });
  }
}

TEST_P(Collectives, Reduce) {
  for (int count : counts(1))
    for (int root : roots(count))
      check_sum(count, rank == root ? peers : Ints{}, [&](const Ints& mine, Ints& result) {
        if (rank == root)
          return reduce(form, source(mine), result.data(), count, MPI_INT, MPI_SUM, root_argument(root), comm);
        return reduce(form, (in_place ? result : mine).data(), nullptr, count, MPI_INT, MPI_SUM, root_argument(root),
                      comm);
      });
}

TEST_P(Collectives, Allreduce) {
  for (int count : counts(1))
    check_sum(count, peers, [&](const Ints& mine, Ints& result) {
      return allreduce(form, source(mine), result.data(), count, MPI_INT, MPI_SUM, comm);
    });
}

TEST_P(Collectives, Scan) {
  if (between_groups) GTEST_SKIP();
  for (int count : counts(1))
    check_sum(count, slice(members, 0, index_of(members, rank) + 1), [&](const Ints& mine, Ints& result) {
      return scan(form, source(mine), result.data(), count, MPI_INT, MPI_SUM, comm);
    });
}

TEST_P(Collectives, Exscan) {
  if (between_groups) GTEST_SKIP();
  for (int count : counts(1))
    check_sum(count, slice(members, 0, index_of(members, rank)), [&](const Ints& mine, Ints& result) {
      return exscan(form, source(mine), result.data(), count, MPI_INT, MPI_SUM, comm);
    });
}

TEST_P(Collectives, ReduceScatter) {
  for_each_shape([&](Shape shape) {
    // Two groups must reduce vectors of the same length.
    const int share = between_groups ? shape.count / 2 * static_cast<int>(peers.size()) : shape.count;
    Ints shares(members.size(), share);
    if (shape.irregular) {
      shares.front() -= share;
      shares.back() += share;
    }
    const Blocks blocks(shares, false);
    const int total = blocks.total - 1, index = index_of(members, rank);
    Ints mine = blank(total + 1), result = blank((in_place ? total : shares[index]) + 1);
    Operation operation = shape.irregular
                              ? reduce_scatter(form, source(mine), result.data(), shares.data(), MPI_INT, MPI_SUM, comm)
                              : reduce_scatter_block(form, source(mine), result.data(), share, MPI_INT, MPI_SUM, comm);
    for (int round : rounds) {
      overwrite(in_place ? result : mine, pattern(seed(rank, everyone, round), total));
      operation.run();
      const Ints sum = sum_of_patterns(seeds_from_peers(everyone, round), total);
      EXPECT_INTS(slice(result, 0, shares[index]), slice(sum, blocks.offsets[index], shares[index]));
      EXPECT_EQ(result.back(), untouched);
    }
  });
}

std::string case_name(const testing::TestParamInfo<Collectives::ParamType>& info) {
  constexpr const char* variants[] = {"", "InPlace", "OnReorderedSubset", "BetweenGroups"};
  return name_of(std::get<Form>(info.param)) + variants[static_cast<int>(std::get<Variant>(info.param))];
}

INSTANTIATE_TEST_SUITE_P(, Collectives,
                         testing::Combine(testing::ValuesIn(forms),
                                          testing::Values(Variant::world, Variant::in_place, Variant::reordered_subset,
                                                          Variant::intercommunicator)),
                         case_name);

}  // namespace
}  // namespace weft::test
