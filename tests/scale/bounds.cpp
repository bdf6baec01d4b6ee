// bounds RANKS PER_NODE even|uneven|round-robin
//
// Holds every collective, and the making of communicators, windows and files, to the best algorithm's rounds, bytes and
// memory. It checks each result, and prints the counts.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <string>

#include "heap.hpp"
#include "simulator.hpp"

namespace {

using Ints = std::vector<int>;

constexpr MPI_Comm world = MPI_COMM_WORLD;
constexpr double KiB = 1024;

Ints node_of, node_sizes;
int ranks, nodes, largest_node;
double steps;  // log2 of the nodes, rounded up
bool keeps_order;
int failures = 0;
std::string path;

void lay_out(int per_node, const std::string& layout) {
  const Ints uneven{per_node, per_node / 2, per_node * 3 / 2 + 1, 1, per_node + 3};
  keeps_order = layout != "round-robin";
  for (int node = 0; std::ssize(node_of) < ranks; ++node)
    if (keeps_order)
      node_of.insert(node_of.end(), layout == "even" ? per_node : uneven[node % uneven.size()], node);
    else
      node_of.push_back(node % (ranks / per_node - 1));
  node_of.resize(ranks);
  nodes = std::ranges::max(node_of) + 1;
  node_sizes.resize(nodes);
  for (const int node : node_of) ++node_sizes[node];
  largest_node = std::ranges::max(node_sizes);
  steps = std::bit_width(static_cast<unsigned>(nodes - 1));
}

// The unexpected messages of one sender's credit, the index of a lane's peers, and the 64 KiB that a new communicator
// asks to have in hand.
constexpr double usual_scratch = 448 * KiB;

struct Bound {
  double rounds, node_bytes, scratch = usual_scratch, peers = ranks;
};

// The arguments of a call for blocks of any sizes, which all ranks share.
struct Uneven {
  Ints counts, starts;
};

const Uneven& uneven(int count) {
  static std::map<int, Uneven> made;
  const auto [place, is_new] = made.try_emplace(count);
  for (int rank = 0; is_new && rank < ranks; ++rank) {
    place->second.counts.push_back(count);
    place->second.starts.push_back(rank * count);
  }
  return place->second;
}

// One rank's part. Element i of rank r's input is r + i.
class Program {
 public:
  void run() {
    MPI_Comm_rank(world, &rank_);
    hold("barrier", {steps + 2, 0}, [] { MPI_Barrier(world); });
    collectives(false);
    collectives(true);
    neighbours();
    communicators();
    windows();
    files();
  }

 private:
  void expect(bool is_right, const char* what) const {
    if (!is_right && failures++ < 10) std::printf("FAILED: %s gave rank %d a wrong result\n", what, rank_);
  }
  void expect_output(const char* what, int count, auto element) {
    int index = 0;
    while (index < count && output_[index] == element(index)) ++index;
    expect(index == count, what);
    std::fill_n(output_.begin(), count, -1);
  }

  // A round is a latency.
  void hold(const std::string& name, const Bound& bound, const std::function<void()>& step) const {
    const simulator::Counts counts = simulator::measure(costs_, step);
    if (rank_ != 0) return;
    const double rounds = counts.time / costs_.latency;
    const auto [bytes, scratch, peers] =
        std::array<double, 3>{1.0 * counts.node_bytes, 1.0 * counts.scratch, 1.0 * counts.peers};
    const bool holds =
        rounds <= bound.rounds && bytes <= bound.node_bytes && scratch <= bound.scratch && peers <= bound.peers;
    std::printf("%-24s %7.1f of %7.1f rounds %9.0f of %9.0f bytes %8.0f of %8.0f scratch %5.0f peers%s\n", name.c_str(),
                rounds, bound.rounds, bytes, bound.node_bytes, scratch, bound.scratch, peers, holds ? "" : "  FAILED");
    failures += !holds;
  }

  // What the best algorithm needs beyond the usual.
  struct Extra {
    double rounds = 0, scratch = 0;
  };

  // `must` is what the busiest node has to move. Small data may be moved again in each round. Large data has a link so
  // slow that it takes a thousand latencies, as 25 MB do on a real one, and pipelines and uneven nodes add to that.
  void hold_collective(const char* name, bool is_large, double must, Extra extra, const std::function<void()>& step) {
    if (is_large) costs_.byte = 1000 * costs_.latency / must;
    const double bytes = (is_large ? 1.25 : steps) * must;
    const double rounds = extra.rounds + (is_large ? 2500 : 2 * steps + bytes * costs_.byte / costs_.latency);
    hold(name + std::string(is_large ? ", large" : ", small"), {rounds, bytes, usual_scratch + extra.scratch}, step);
    costs_ = weft::transport::costs_of_cards;
  }

  void collectives(bool is_large) {
    const int root = ranks / 3, is_root = rank_ == root;
    const int count = is_large ? (16 << 20) / ranks : 1, block = std::max(count / ranks, 1), all = ranks * block;
    // Only the root has room for all of these.
    const int piece = is_large ? std::max(block, 16) : 1;
    {
      const simulator::Uncounted uncounted;
      input_.resize(std::max({count, all, is_root * ranks * piece}));
      output_.assign(input_.size(), -1);
    }
    std::iota(input_.begin(), input_.end(), rank_);
    int* const in = input_.data();
    int* const out = output_.data();
    const auto each = [&](const char* name, double must, Extra extra, const std::function<void()>& step, int length,
                          auto element) {
      hold_collective(name, is_large, must, extra, step);
      expect_output(name, length, element);
    };
    const auto sum_below = [](int end) { return [end](int i) { return end * (end - 1) / 2 + end * i; }; };
    const auto gathered = [](int size) { return [size](int i) { return i / size + i % size; }; };
    const auto scattered = [&](int i) { return root + rank_ * piece + i; };

    const double data = 4.0 * count, blocks = 4.0 * all;
    each(
        "bcast", data, {}, [&] { MPI_Bcast(is_root ? in : out, count, MPI_INT, root, world); }, is_root ? 0 : count,
        [&](int i) { return root + i; });
    each(
        "reduce", data, {.scratch = 1.25 * data}, [&] { MPI_Reduce(in, out, count, MPI_INT, MPI_SUM, root, world); },
        is_root * count, sum_below(ranks));
    each(
        "allreduce", 2 * data * (nodes - 1) / nodes, {.scratch = data},
        [&] { MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, world); }, count, sum_below(ranks));
    // Each of a node's ranks needs a prefix from elsewhere, unless they are neighbours.
    // The chain that moves it only once has a round for each rank, and does not pay if the data takes fewer.
    const double prefixes = keeps_order ? data
                                        : data * largest_node *
                                              (!is_large      ? 2
                                               : ranks > 1000 ? std::log2(ranks)
                                                              : 1);
    const Extra scan{keeps_order ? 0 : is_large ? ranks : std::log2(largest_node), 2 * data};
    each(
        "scan", prefixes, scan, [&] { MPI_Scan(in, out, count, MPI_INT, MPI_SUM, world); }, count,
        sum_below(rank_ + 1));
    each(
        "exscan", prefixes, scan, [&] { MPI_Exscan(in, out, count, MPI_INT, MPI_SUM, world); }, rank_ ? count : 0,
        sum_below(rank_));

    const double to_smallest = 4.0 * block * (ranks - std::ranges::min(node_sizes));
    each(
        "reduce_scatter", to_smallest, {.scratch = 3 * blocks + 8.0 * ranks},
        [&] { MPI_Reduce_scatter_block(in, out, block, MPI_INT, MPI_SUM, world); }, block,
        [&](int i) { return sum_below(ranks)(rank_ * block + i); });
    const double bundle = keeps_order ? 0 : blocks;
    each(
        "allgather", to_smallest, {.scratch = bundle},
        [&] { MPI_Allgather(in, block, MPI_INT, out, block, MPI_INT, world); }, all, gathered(block));
    // Bruck's algorithm has the rounds of all ranks, and not only of the nodes.
    each(
        "alltoall", 4.0 * block * largest_node * (ranks - largest_node) * (is_large ? 1 : 2), {.scratch = 8 * blocks},
        [&] { MPI_Alltoall(in, block, MPI_INT, out, block, MPI_INT, world); }, all,
        [&](int i) { return gathered(block)(i) + rank_ * block; });

    // The root may hold the data twice, and has room for the bundles of 16 nodes.
    const double to_root = 4.0 * piece * (ranks - node_sizes[node_of[root]]),
                 at_root = 4.0 * piece * ranks + 33 * KiB * largest_node;
    each(
        "gather", to_root, {.scratch = at_root},
        [&] { MPI_Gather(in, piece, MPI_INT, out, piece, MPI_INT, root, world); }, is_root * ranks * piece,
        gathered(piece));
    each(
        "scatter", to_root, {.scratch = at_root},
        [&] { MPI_Scatter(in, piece, MPI_INT, out, piece, MPI_INT, root, world); }, piece, scattered);

    // A rank lists blocks of any sizes, and the root has a message for each node.
    const double list = 64.0 * ranks, messages = nodes * costs_.gap / costs_.latency;
    const Uneven& pieces = uneven(piece);
    each(
        "gatherv", to_root, {messages, at_root + list},
        [&] { MPI_Gatherv(in, piece, MPI_INT, out, pieces.counts.data(), pieces.starts.data(), MPI_INT, root, world); },
        is_root * ranks * piece, gathered(piece));
    each(
        "scatterv", to_root, {messages, at_root + list},
        [&] {
          MPI_Scatterv(in, pieces.counts.data(), pieces.starts.data(), MPI_INT, out, piece, MPI_INT, root, world);
        },
        piece, scattered);
    const Uneven& parts = uneven(block);
    each(
        "allgatherv", to_smallest, {.scratch = bundle + list},
        [&] { MPI_Allgatherv(in, block, MPI_INT, out, parts.counts.data(), parts.starts.data(), MPI_INT, world); }, all,
        gathered(block));
  }

  int along(int distance) const { return (rank_ + ranks + distance) % ranks; }

  void neighbours() {
    const int left = along(-ranks / 4), right = along(ranks / 4);
    Ints &counts = input_, starts(ranks);
    std::ranges::fill(counts, 0);
    counts[left] = counts[right] = starts[right] = 1;
    const std::array sent{rank_, -rank_};
    hold("sparse alltoallv", {3, 8.0 * largest_node, usual_scratch, 2}, [&] {
      MPI_Alltoallv(sent.data(), counts.data(), starts.data(), MPI_INT, output_.data(), counts.data(), starts.data(),
                    MPI_INT, world);
    });
    expect_output("alltoallv", 2, [&](int i) { return i == 0 ? -left : right; });

    MPI_Comm ring;
    const std::array ends{left, right};
    hold("dist_graph_adjacent", {2 * steps, 1 * KiB}, [&] {
      MPI_Dist_graph_create_adjacent(world, 2, ends.data(), MPI_UNWEIGHTED, 2, ends.data(), MPI_UNWEIGHTED,
                                     MPI_INFO_NULL, 0, &ring);
    });
    hold("neighbor_allgather", {3, 8.0 * largest_node, usual_scratch, 2},
         [&] { MPI_Neighbor_allgather(&rank_, 1, MPI_INT, output_.data(), 1, MPI_INT, ring); });
    expect_output("neighbor_allgather", 2, [&](int i) { return ends[i]; });
  }

  void communicators() {
    MPI_Comm comm;
    int rank = 0, size = 0;
    const auto ask = [&] {
      MPI_Comm_rank(comm, &rank);
      MPI_Comm_size(comm, &size);
    };
    hold("dup", {2 * steps, 1 * KiB}, [&] { MPI_Comm_dup(world, &comm); });
    hold("split", {4 * steps, KiB + 16.0 * ranks, usual_scratch + 32.0 * ranks},
         [&] { MPI_Comm_split(world, rank_ % 4, -rank_, &comm); });
    ask();
    expect(size == ranks / 4 && rank == (ranks - 1 - rank_) / 4, "split");
    hold("split_type", {4 * steps, KiB + 16.0 * ranks, usual_scratch + 32.0 * ranks},
         [&] { MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm); });
    ask();
    expect(size == node_sizes[node_of[rank_]] &&
               rank == std::count(node_of.begin(), node_of.begin() + rank_, node_of[rank_]),
           "split_type");

    std::array extents{0, 0, 0};
    const std::array periods{1, 1, 1};
    MPI_Dims_create(ranks, 3, extents.data());
    std::array<double, 2> halo{};
    for (const int reorders : {0, 1}) {
      hold(reorders ? "cart_create, reordered" : "cart_create", {2 * steps, 1 * KiB, usual_scratch + 32.0 * ranks},
           [&] { MPI_Cart_create(world, 3, extents.data(), periods.data(), reorders, &comm); });
      ask();
      halo[reorders] = 1.0 * simulator::measure(costs_, [&] {
                               MPI_Neighbor_allgather(&rank, 1, MPI_INT, output_.data(), 1, MPI_INT, comm);
                             }).node_bytes;
      std::array<int, 6> sides{};
      for (std::size_t side = 0; side < sides.size(); side += 2)
        MPI_Cart_shift(comm, static_cast<int>(side / 2), 1, &sides[side], &sides[side + 1]);
      expect_output("a halo", 6, [&](int i) { return sides[i]; });
    }
    if (rank_ == 0) std::printf("halo: %.0f bytes, and %.0f when reordered\n", halo[0], halo[1]);
    expect(halo[1] <= halo[0], "reordering");
  }

  void windows() {
    MPI_Win window;
    int* part = nullptr;
    hold("win_allocate", {3 * steps, 1 * KiB}, [&] { MPI_Win_allocate(4, 4, MPI_INFO_NULL, world, &part, &window); });
    MPI_Win_fence(0, window);
    hold("put and fence", {3 * steps, 1 * KiB * largest_node}, [&] {
      MPI_Put(&rank_, 1, MPI_INT, along(ranks / 2 + 1), 0, 1, MPI_INT, window);
      MPI_Win_fence(0, window);
    });
    expect(*part == along(-ranks / 2 - 1), "put");
    hold("win_free", {2 * steps, 1 * KiB}, [&] { MPI_Win_free(&window); });
    hold("win_create", {3 * steps, 1 * KiB}, [&] { MPI_Win_create(&rank_, 4, 4, MPI_INFO_NULL, world, &window); });
    MPI_Win_lock_all(0, window);
    MPI_Get(output_.data(), 1, MPI_INT, along(ranks / 3), 0, 1, MPI_INT, window);
    MPI_Win_unlock_all(window);
    expect_output("get", 1, [&](int) { return along(ranks / 3); });
  }

  void files() {
    MPI_File file;
    hold("file_open", {10 * steps, 4 * KiB * steps}, [&] {
      MPI_File_open(world, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                    &file);
    });
    MPI_File_write_at_all(file, 4L * rank_, &rank_, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 4L * along(7), output_.data(), 1, MPI_INT, MPI_STATUS_IGNORE);
    expect_output("a file", 1, [&](int) { return along(7); });
    MPI_File_close(&file);
  }

  int rank_ = 0;
  simulator::Costs costs_ = weft::transport::costs_of_cards;
  Ints input_, output_;
};

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  ranks = std::stoi(arguments[1]);
  lay_out(std::stoi(arguments[2]), arguments[3]);
  path = "bounds." + std::to_string(getpid());
  std::printf("%d ranks on %d nodes\n", ranks, nodes);
  simulator::run(node_of, [] { (new Program)->run(); });
  std::fflush(stdout);
  std::_Exit(failures > 0);
}
