#include "collective/board/on_gpus.hpp"

#include "collective/algorithms/linear.hpp"
#include "collective/board/copies.hpp"
#include "collective/board/reductions.hpp"
#include "collective/board/steps.hpp"
#include "datatype/gpu/gpu.hpp"

namespace weft::collective::on_gpus {
namespace {

using datatype::Direction;
using datatype::Gpu;

struct Ballot {
  bool is_for_gpus;
  int contributors = 0;
  Span wanted{};
};

// Leaves `ballots` empty if the ranks are in different collectives, which is an error.
Task vote(Call call, ReduceArgs args, Ballot own, std::vector<Ballot>& ballots) {
  co_await on_board::open_board(call);
  Board& board = *call.team.board;
  const Board::Step step = board.next_step();
  co_await on_board::room(call, step);
  on_board::post_value(call, step, args.purpose, own);
  co_await on_board::posts(call, step, 0, call.team.size());
  if (!on_board::agree(call, step, call.team.size(), args.purpose)) {
    on_board::finish_in_disagreement(call, args, step);
    co_return;
  }
  for (int member = 0; member < call.team.size(); ++member)
    ballots.push_back(on_board::posted_value<Ballot>(call, member, step));
  board.finish(step);
}

bool is_carried(const std::vector<Ballot>& ballots) { return std::ranges::all_of(ballots, &Ballot::is_for_gpus); }

// A reduction in segments. Each rank gets one share of the segment from everyone, reduces it on its GPU in the order of
// the ranks, as a board does, and sends the result to those who want it.
class SegmentedReduction {
 public:
  SegmentedReduction(Call call, const ReduceArgs& args, Gpu& gpu)
      : call_(call),
        args_(args),
        gpu_(gpu),
        share_size_(args.whole_elements(std::min(Gpu::segment_size, args.input.size) / size())),
        operands_(gpu.context, share_size_ * size()),
        packed_(gpu.context, share_size_ * size()) {}

  bool has_room() const { return operands_ && packed_; }

  Task run(const std::vector<Ballot>& ballots) {
    for (position_ = 0; position_ < args_.input.size; position_ += share_size_ * size()) {
      co_await collect_operands();
      reduce();
      co_await hand_out_results(ballots);
    }
  }

 private:
  int size() const { return call_.team.size(); }
  int rank() const { return call_.team.rank(); }
  Span segment() const { return Span{position_, position_ + share_size_ * size()}.within({0, args_.input.size}); }
  Span share_of(int member) const {
    return Span{position_ + member * share_size_, position_ + (member + 1) * share_size_}.within(segment());
  }
  std::byte* operand(int member) const { return operands_.bytes() + member * share_size_; }

  // A span of the segment as adjacent bytes: in `buffer`, whose first packed byte is at `start`, or else in `packed_`.
  Buffer adjacent(const Buffer& buffer, std::int64_t start, Span span) const {
    std::byte* const first =
        gpu_.is_adjacent(buffer) ? buffer.base + (span.begin - start) : packed_.bytes() + (span.begin - position_);
    return gpu_.adjacent(first, span.length());
  }

  // Between such a span and a buffer that is not adjacent.
  void transfer(Direction direction, const Buffer& buffer, std::int64_t start, Span span) const {
    if (gpu_.is_adjacent(buffer) || span.length() == 0) return;
    const Gpu::Use use(gpu_.context);
    gpu_.start_transfer(direction, buffer, span.begin - start, span.length(), adjacent(buffer, start, span).base);
    gpu_.context.wait();
  }

  // `to_member(member)` is what this rank has for the member, and `from_member(member)` takes what that has for it.
  template <class ToMember, class FromMember>
  Task swap_with_all(ToMember to_member, FromMember from_member) {
    Exchange exchange(call_);
    for (int distance = 1; distance < size(); ++distance) {
      const int to = (rank() + distance) % size(), from = (rank() - distance + size()) % size();
      if (const Buffer data = to_member(to); data.size > 0) exchange.send(call_.team.members()[to], data);
      if (const Buffer space = from_member(from); space.size > 0) exchange.receive(call_.team.members()[from], space);
    }
    datatype::copy(to_member(rank()), from_member(rank()));
    co_await exchange.finish();
  }

  Task collect_operands() {
    transfer(Direction::pack, args_.input, 0, segment());
    return swap_with_all([this](int member) { return adjacent(args_.input, 0, share_of(member)); },
                         [this](int member) { return gpu_.adjacent(operand(member), share_of(rank()).length()); });
  }

  // Each operand becomes the reduction of those up to itself.
  void reduce() const {
    const Gpu::Use use(gpu_.context);
    for (int member = 1; member < size(); ++member)
      gpu_.start_reduction(*args_.reducer, operand(member - 1), operand(member), share_of(rank()).length());
    gpu_.context.wait();
  }

  Task hand_out_results(const std::vector<Ballot>& ballots) {
    const auto result_for = [&](int member) {
      const Span own = share_of(rank()), part = own.within(ballots[member].wanted);
      if (part.length() == 0) return Buffer();
      return gpu_.adjacent(operand(ballots[member].contributors - 1) + (part.begin - own.begin), part.length());
    };
    const auto result_from = [&](int member) {
      const Span part = share_of(member).within(args_.wanted());
      return part.length() == 0 ? Buffer() : adjacent(args_.output, args_.position, part);
    };
    co_await swap_with_all(result_for, result_from);
    transfer(Direction::unpack, args_.output, args_.position, segment().within(args_.wanted()));
  }

  const Call call_;
  const ReduceArgs& args_;
  Gpu& gpu_;
  const std::int64_t share_size_;
  const Gpu::Lease operands_, packed_;
  std::int64_t position_ = 0;  // of the segment
};

}  // namespace

bool shares_gpu_memory(const Buffer& buffer) { return buffer.device() && Gpu::of(buffer)->shares_memory; }

Task allgather(Call call, Buffer input, const Blocks& outputs, std::int64_t largest_block) {
  std::vector<Ballot> ballots;
  bool is_on_gpu = false;
  for (int member = 0; member < call.team.size(); ++member) is_on_gpu |= shares_gpu_memory(outputs[member]);
  co_await vote(call, {{Purpose::Kind::allgather, 0, largest_block}}, {is_on_gpu}, ballots);
  if (ballots.empty()) co_return;
  Task chosen =
      is_carried(ballots) ? linear::allgather(call, input, outputs) : on_board::allgather(call, input, outputs);
  co_await chosen;
}

Task reduce(Call call, ReduceArgs args, int contributors, Task on_host) {
  Gpu* const gpu = Gpu::of(args.input);
  std::optional<SegmentedReduction> reduction;
  if (shares_gpu_memory(args.input) && (args.output.size == 0 || Gpu::of(args.output) == gpu) &&
      gpu->can_reduce(*args.reducer))
    reduction.emplace(call, args, *gpu);
  std::vector<Ballot> ballots;
  co_await vote(call, args, {reduction && reduction->has_room(), contributors, args.wanted()}, ballots);
  if (ballots.empty()) co_return;
  Task chosen = is_carried(ballots) ? reduction->run(ballots) : std::move(on_host);
  co_await chosen;
}

}  // namespace weft::collective::on_gpus
