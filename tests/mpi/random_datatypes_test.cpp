// Random datatypes through point-to-point, every collective and one-sided access, against the serial model.
//
// A seed gives one signature. Each rank lays it out in two ways of its own, to send and to receive, and whole buffers
// are compared, so gaps must stay untouched. TEST_SEED=N runs one seed, and TEST_SEEDS=N the first N.
// With TEST_GPU=cuda or hip, each buffer is drawn from host, device and managed memory.
#include <algorithm>

#include "support/collective_forms.hpp"
#include "support/harness.hpp"
#include "support/random_type.hpp"

namespace weft::test {
namespace {

constexpr int everyone = -1;

// A layout, and buffers that hold one message of it in each of several slots.
struct Side {
  Side(Random random, const Signature& signature)
      : layout(random_layout(random, signature)),
        type(layout.type.handle),
        count(layout.count),
        message(layout.type.map.repeated(count).resized(0, count * layout.type.map.extent())) {}

  TypedBuffer buffer(const Bytes& data = {}) const { return TypedBuffer(message, data); }

  // An empty message leaves its slot untouched.
  TypedBuffer slots(const std::vector<Bytes>& messages) const {
    TypeMap span = message;
    span.true_upper += (messages.size() - 1) * message.extent();
    TypedBuffer result(span);
    for (std::size_t slot = 0; slot < messages.size(); ++slot)
      result.fill(message, messages[slot], slot * message.extent());
    return result;
  }

  RandomLayout layout;
  MPI_Datatype type;
  int count;
  TypeMap message;
};

// Each byte is a map x -> ax + b modulo 16, with a odd. Composing them is associative but not commutative.
void compose(const Bytes& first, Bytes& second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    const int a = first[i] >> 4 | 1, b = first[i] & 15, c = second[i] >> 4 | 1, d = second[i] & 15;
    second[i] = static_cast<std::uint8_t>((a * c & 15) << 4 | ((a * d + b) & 15));
  }
}

// The operation has no other way to learn the layout.
const TypeMap* reduced_element;

void compose_elements(void* in, void* inout, int* count, MPI_Datatype*) {
  const TypeMap map = reduced_element->repeated(*count);
  Bytes first(map.size), second(map.size);
  map.pack(static_cast<std::uint8_t*>(in), first.data());
  map.pack(static_cast<std::uint8_t*>(inout), second.data());
  compose(first, second);
  map.unpack(second.data(), static_cast<std::uint8_t*>(inout));
}

class Case {
 public:
  explicit Case(int seed) : seed_(seed) {}

  std::string description() const {
    const auto describe = [](const Side& side) {
      return std::to_string(side.count) + " x " + side.layout.type.description;
    };
    return "TEST_SEED=" + std::to_string(seed_) + "\n  sends " + describe(out_) + "\n  receives " + describe(in_) +
           "\n  reduces " + describe(shared_);
  }

  void check_bounds() const {
    const TypeMap& map = out_.layout.type.map;
    MPI_Aint lower, extent, true_lower, true_extent;
    MPI_Type_get_extent(out_.type, &lower, &extent);
    MPI_Type_get_true_extent(out_.type, &true_lower, &true_extent);
    // A wrong bound could make the calls that follow write anywhere.
    ASSERT_EQ((Addresses{ask(MPI_Type_size, out_.type), lower, extent, true_lower, true_extent}),
              (Addresses{map.size, map.lower, map.extent(), map.true_lower, map.true_extent()}));
  }

  void check_packing() const {
    const Bytes data = message(rank, rank);
    const int size = ask(MPI_Pack_size, out_.count, out_.type, world);
    const Memory packed(random_kind(), size);
    int end = 0, position = 0;
    MPI_Pack(out_.buffer(data).origin(), out_.count, out_.type, packed.at(), size, &end, world);
    TypedBuffer unpacked = in_.buffer();
    MPI_Unpack(packed.at(), end, &position, unpacked.origin(), in_.count, in_.type, world);
    EXPECT_EQ(position, end);
    EXPECT_TRUE(unpacked == in_.buffer(data));
  }

  void check_point_to_point() const {
    for (bool unexpected : {false, true}) {
      TypedBuffer sent = out_.buffer(message(rank, right)), received = in_.buffer();
      const auto send = [&] { return post(MPI_Isend, sent.origin(), out_.count, out_.type, right, 0, world); };
      MPI_Request sending = unexpected ? send() : MPI_REQUEST_NULL;
      if (unexpected) MPI_Probe(left, 0, world, MPI_STATUS_IGNORE);
      const MPI_Request receiving = post(MPI_Irecv, received.origin(), in_.count, in_.type, left, 0, world);
      if (!unexpected) sending = send();
      const MPI_Status status = wait_for(receiving);
      wait_for(sending);
      EXPECT_TRUE(received == in_.buffer(message(left, rank)));
      EXPECT_EQ(ask(MPI_Get_count, &status, in_.type), in_.count);
      EXPECT_EQ(ask(MPI_Get_elements, &status, in_.type), std::ssize(signature_));
    }
  }

  void check_bcast() const {
    const Bytes data = message(root_, everyone);
    TypedBuffer buffer = in_.buffer(rank == root_ ? data : Bytes{});
    bcast(form_, buffer.origin(), in_.count, in_.type, root_, world).run();
    EXPECT_TRUE(buffer == in_.buffer(data));
  }

  void check_gathers() const {
    const auto from_each = [&](int peer) { return message(peer, everyone); };
    TypedBuffer mine = out_.buffer(from_each(rank));
    for (bool v : {false, true}) {
      const Slots slots(in_, ranks, v);
      const TypedBuffer expected = slots.holding(from_each);
      const TypedBuffer before =
          slots.holding([&](int peer) { return in_place_ && peer == rank ? from_each(rank) : Bytes{}; });

      TypedBuffer all = before;
      const void* from = in_place_ && rank == root_ ? MPI_IN_PLACE : mine.origin();
      (v ? gatherv(form_, from, out_.count, out_.type, all.origin(), slots.counts.data(), slots.offsets.data(),
                   in_.type, root_, world)
         : gather(form_, from, out_.count, out_.type, all.origin(), in_.count, in_.type, root_, world))
          .run();
      EXPECT_TRUE(all == (rank == root_ ? expected : before)) << (v ? "gatherv" : "gather");

      all = before;
      (v ? allgatherv(form_, source(mine), out_.count, out_.type, all.origin(), slots.counts.data(),
                      slots.offsets.data(), in_.type, world)
         : allgather(form_, source(mine), out_.count, out_.type, all.origin(), in_.count, in_.type, world))
          .run();
      EXPECT_TRUE(all == expected) << (v ? "allgatherv" : "allgather");
    }
  }

  void check_scatters() const {
    for (bool v : {false, true}) {
      const Slots slots(out_, ranks, v);
      TypedBuffer all = slots.holding([&](int peer) { return rank == root_ ? message(root_, peer) : Bytes{}; });
      TypedBuffer mine = in_.buffer();
      (v ? scatterv(form_, all.origin(), slots.counts.data(), slots.offsets.data(), out_.type, mine.origin(), in_.count,
                    in_.type, root_, world)
         : scatter(form_, all.origin(), out_.count, out_.type, mine.origin(), in_.count, in_.type, root_, world))
          .run();
      EXPECT_TRUE(mine == in_.buffer(message(root_, rank))) << (v ? "scatterv" : "scatter");
    }
  }

  void check_alltoalls() const {
    const auto to_each = [&](int peer) { return message(rank, peer); };
    for (char kind : {' ', 'v', 'w'}) {
      const Slots out(out_, ranks, kind != ' '), in(in_, ranks, kind != ' ');
      TypedBuffer sent = out.holding(to_each), received = in.holding(in_place_ ? Contents(to_each) : nothing);
      const void* from = source(sent);
      if (kind == ' ')
        alltoall(form_, from, out_.count, out_.type, received.origin(), in_.count, in_.type, world).run();
      else if (kind == 'v')
        alltoallv(form_, from, out.counts.data(), out.offsets.data(), out_.type, received.origin(), in.counts.data(),
                  in.offsets.data(), in_.type, world)
            .run();
      else
        alltoallw(form_, from, out.counts.data(), out.byte_offsets<int>().data(), out.types.data(), received.origin(),
                  in.counts.data(), in.byte_offsets<int>().data(), in.types.data(), world)
            .run();
      EXPECT_TRUE(received == in.holding([&](int peer) { return message(peer, rank); })) << "alltoall" << kind;
    }
  }

  void check_neighbourhood() const {
    const Ints sources = ranks > 2 ? Ints{left, right} : Ints{left};
    const Ints destinations = ranks > 2 ? Ints{right, left} : Ints{right};
    const int degree = sources.size();
    const Comm ring(MPI_Dist_graph_create_adjacent, world, degree, sources.data(), MPI_UNWEIGHTED, degree,
                    destinations.data(), MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
    for (char kind : {' ', 'v', 'w'}) {
      const Slots out(out_, degree, kind != ' '), in(in_, degree, kind != ' ');
      TypedBuffer sent = out.holding([&](int edge) { return message(rank, destinations[edge]); });
      TypedBuffer received = in.holding(nothing);
      if (kind == ' ')
        neighbor_alltoall(form_, sent.origin(), out_.count, out_.type, received.origin(), in_.count, in_.type, ring)
            .run();
      else if (kind == 'v')
        neighbor_alltoallv(form_, sent.origin(), out.counts.data(), out.offsets.data(), out_.type, received.origin(),
                           in.counts.data(), in.offsets.data(), in_.type, ring)
            .run();
      else
        neighbor_alltoallw(form_, sent.origin(), out.counts.data(), out.byte_offsets<MPI_Aint>().data(),
                           out.types.data(), received.origin(), in.counts.data(), in.byte_offsets<MPI_Aint>().data(),
                           in.types.data(), ring)
            .run();
      EXPECT_TRUE(received == in.holding([&](int edge) { return message(sources[edge], rank); })) << "alltoall" << kind;
    }
    for (bool v : {false, true}) {
      const Slots in(in_, degree, v);
      TypedBuffer mine = out_.buffer(message(rank, everyone)), all = in.holding(nothing);
      (v ? neighbor_allgatherv(form_, mine.origin(), out_.count, out_.type, all.origin(), in.counts.data(),
                               in.offsets.data(), in_.type, ring)
         : neighbor_allgather(form_, mine.origin(), out_.count, out_.type, all.origin(), in_.count, in_.type, ring))
          .run();
      EXPECT_TRUE(all == in.holding([&](int edge) { return message(sources[edge], everyone); }))
          << (v ? "allgatherv" : "allgather");
    }
  }

  void check_reductions() const {
    reduced_element = &shared_.layout.type.map;
    const Op op(MPI_Op_create, compose_elements, 0);
    TypedBuffer mine = shared_.buffer(message(rank, everyone));
    const TypedBuffer before = in_place_ ? mine : shared_.buffer();
    const TypedBuffer total = shared_.buffer(composition(ranks, everyone));

    TypedBuffer result = before;
    reduce(form_, rank == root_ ? source(mine) : mine.origin(), result.origin(), shared_.count, shared_.type, op, root_,
           world)
        .run();
    EXPECT_TRUE(result == (rank == root_ ? total : before)) << "reduce";
    result = before;
    allreduce(form_, source(mine), result.origin(), shared_.count, shared_.type, op, world).run();
    EXPECT_TRUE(result == total) << "allreduce";
    result = before;
    scan(form_, source(mine), result.origin(), shared_.count, shared_.type, op, world).run();
    EXPECT_TRUE(result == shared_.buffer(composition(rank + 1, everyone))) << "scan";
    result = before;
    exscan(form_, source(mine), result.origin(), shared_.count, shared_.type, op, world).run();
    EXPECT_TRUE(rank == 0 || result == shared_.buffer(composition(rank, everyone))) << "exscan";

    const Slots slots(shared_, ranks, false);
    TypedBuffer all = slots.holding([&](int peer) { return message(rank, peer); });
    const TypedBuffer share = shared_.buffer(composition(ranks, rank));
    result = shared_.buffer();
    reduce_scatter_block(form_, all.origin(), result.origin(), shared_.count, shared_.type, op, world).run();
    EXPECT_TRUE(result == share) << "reduce_scatter_block";
    result = shared_.buffer();
    reduce_scatter(form_, all.origin(), result.origin(), slots.counts.data(), shared_.type, op, world).run();
    EXPECT_TRUE(result == share) << "reduce_scatter";
  }

  // The origin describes the target's memory, so it needs the target's layout too.
  void check_one_sided() const {
    const Side there(Random{seed_, 2 * right + 1}, signature_);
    TypedBuffer memory = in_.buffer(), sent = out_.buffer(message(rank, right)), fetched = out_.buffer();
    const Win window(MPI_Win_create_dynamic, MPI_INFO_NULL, world);
    MPI_Win_attach(window, memory.first(), memory.size());
    MPI_Aint origin = ask<MPI_Aint>(MPI_Get_address, memory.origin());
    MPI_Sendrecv_replace(&origin, 1, MPI_AINT, left, 0, right, 0, world, MPI_STATUS_IGNORE);

    MPI_Win_fence(0, window);
    MPI_Put(sent.origin(), out_.count, out_.type, right, origin, there.count, there.type, window);
    MPI_Win_fence(0, window);
    EXPECT_TRUE(memory == in_.buffer(message(left, rank))) << "put";
    MPI_Get(fetched.origin(), out_.count, out_.type, right, origin, there.count, there.type, window);
    MPI_Win_fence(0, window);
    EXPECT_TRUE(fetched == sent) << "get";
    MPI_Win_detach(window, memory.first());
  }

 private:
  using Contents = std::function<Bytes(int peer)>;
  static Bytes nothing(int) { return {}; }

  // One slot for each peer, in order or in reverse.
  struct Slots {
    Slots(const Side& of, int peers, bool reversed)
        : side(of),
          counts(peers, of.count),
          offsets(reversed ? sequence((peers - 1) * of.count, peers, -of.count) : sequence(0, peers, of.count)),
          types(peers, of.type) {}

    TypedBuffer holding(const Contents& contents) const {
      std::vector<Bytes> messages(counts.size());
      for (std::size_t peer = 0; peer < counts.size(); ++peer) messages[offsets[peer] / side.count] = contents(peer);
      return side.slots(messages);
    }

    template <class Offset>
    std::vector<Offset> byte_offsets() const {
      std::vector<Offset> bytes(offsets.begin(), offsets.end());
      for (Offset& offset : bytes) offset *= side.layout.type.map.extent();
      return bytes;
    }

    const Side& side;
    Ints counts, offsets;
    Types types;
  };

  // Most signatures are small. One in eight is beyond 64 KiB.
  static int target_bytes(Random& random, int seed) {
    if (seed % 8 == 7) return random.between(66'000, 150'000);
    return random.between(1, seed % 2 ? 4000 : 100);
  }

  Bytes message(int from, int to) const { return Random({seed_, from, to}).bytes(out_.message.size); }

  Bytes composition(int contributors, int to) const {
    Bytes result = message(contributors - 1, to);
    for (int from = contributors - 2; from >= 0; --from) compose(message(from, to), result);
    return result;
  }

  const void* source(TypedBuffer& buffer) const { return in_place_ ? MPI_IN_PLACE : buffer.origin(); }

  int seed_;
  Random common_{seed_};
  Signature signature_ = random_signature(common_, target_bytes(common_, seed_));
  int root_ = common_.between(0, ranks - 1);
  Form form_ = forms[common_.between(0, 2)];
  bool in_place_ = common_.one_in(3);
  Side out_{Random{seed_, 2 * rank}, signature_};
  Side in_{Random{seed_, 2 * rank + 1}, signature_};
  // A reduction needs the same type on every rank.
  Side shared_{common_, signature_};
};

void for_each_seed(int usual_count, std::initializer_list<void (Case::*)() const> checks) {
  for (int seed : seeds(usual_count)) {
    const Case random_case(seed);
    SCOPED_TRACE(random_case.description());
    for (auto check : checks) (random_case.*check)();
  }
}

TEST(RandomDatatypes, PointToPointAgreesWithTheModel) {
  for_each_seed(600 / ranks, {&Case::check_bounds, &Case::check_packing, &Case::check_point_to_point});
}

TEST(RandomDatatypes, CollectivesAgreeWithTheModel) {
  for_each_seed(170 / ranks, {&Case::check_bcast, &Case::check_gathers, &Case::check_scatters, &Case::check_alltoalls,
                              &Case::check_neighbourhood, &Case::check_reductions});
}

TEST(RandomDatatypes, PutAndGetAgreeWithTheModel) { for_each_seed(200 / ranks, {&Case::check_one_sided}); }

// Accumulating needs a single basic type. Every rank adds to rank 0's bytes, and then takes turns to swap them.
TEST(RandomDatatypes, AccumulationsAgreeWithTheModel) {
  for (const int seed : seeds(120 / ranks)) {
    Random common{seed};
    const Signature signature(seed % 8 == 7 ? 70'000 : common.between(1, 600), common.between(1, 2));
    const Side own(Random{seed, rank}, signature), there(common, signature);
    SCOPED_TRACE("TEST_SEED=" + std::to_string(seed) + ": " + own.layout.type.description + " into " +
                 there.layout.type.description);
    const auto operand_of = [&](int origin) { return Random({seed, origin, 1}).bytes(own.message.size); };
    Bytes total = operand_of(everyone);
    TypedBuffer initial = there.buffer(total), operand = own.buffer(operand_of(rank)), before = own.buffer();
    const MPI_Aint size = initial.size(), origin = initial.origin() - initial.first();
    std::uint8_t* memory = initial.first();
    const Win window = seed % 2 ? Win(MPI_Win_create, memory, size, 1, MPI_INFO_NULL, world)
                                : Win(MPI_Win_allocate, size, 1, MPI_INFO_NULL, world, &memory);
    if (memory != initial.first()) std::ranges::copy(initial.bytes(), memory);

    MPI_Win_fence(0, window);
    MPI_Accumulate(operand.origin(), own.count, own.type, 0, origin, there.count, there.type, MPI_BXOR, window);
    MPI_Win_fence(0, window);
    for (int origin_rank = 0; origin_rank < ranks; ++origin_rank)
      std::ranges::transform(total, operand_of(origin_rank), total.begin(), std::bit_xor());
    if (rank == ranks - 1)
      MPI_Get_accumulate(operand.origin(), own.count, own.type, before.origin(), own.count, own.type, 0, origin,
                         there.count, there.type, MPI_REPLACE, window);
    MPI_Win_fence(0, window);
    EXPECT_TRUE(rank != ranks - 1 || before == own.buffer(total));
    const Bytes after = memory == initial.first() ? initial.bytes() : Bytes(memory, memory + size);
    EXPECT_TRUE(rank != 0 || after == there.buffer(operand_of(ranks - 1)).bytes());
  }
}

}  // namespace
}  // namespace weft::test
