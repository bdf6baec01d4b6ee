// Put, get and the accumulating calls.
#include "mpi/calls.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/runtime.hpp"
#include "mpi/windows/window.hpp"

namespace weft::mpi {
namespace {

using datatype::Buffer;
using remote::AccessPtr;
using remote::Accumulate;

// A buffer at the origin.
struct Local {
  Local(Process& process, const void* address, Count count, Handle<Datatype> handle)
      : type(&type_for(process, handle, count)), data(type->buffer(address, count)) {}
  Local() = default;

  Datatype* type = nullptr;
  Buffer data;
};

// A checked buffer at the target, in an epoch.
class TargetBuffer {
 public:
  TargetBuffer(Process& process, Window& window, int rank, Count displacement, Count count, Handle<Datatype> handle)
      : memory(window.memory), type(type_for(process, handle, count)) {
    Span span;
    place.data = type.offsets(count, span);
    if (rank == proc_null) return;
    owner = &window.target(rank);
    window.epochs.require_open(*owner);
    if (process.recorder) [[unlikely]]
      profile::note_message(memory.team().members()[rank], place.data.size);
    if (place.data.size == 0) return;
    if (!owner->is_described.load(std::memory_order_acquire)) window.described_target(rank);
    Count start = displacement;
    if (window.flavor != Flavor::dynamic &&
        (displacement < 0 || __builtin_mul_overflow(displacement, owner->unit, &start) || span.low < -start ||
         span.high > owner->size - start))
      fail_range(displacement, span);
    place.data.base = datatype::displace(place.data.base, reinterpret_cast<std::uintptr_t>(owner->base) + start);
    place.low = reinterpret_cast<std::uintptr_t>(owner->base) + start + span.low;
    place.high = reinterpret_cast<std::uintptr_t>(owner->base) + start + span.high;
  }

  // Narrows the place to what is written there. These return whether any byte is to move.
  bool takes(const Local& origin) {
    if (owner && origin.data.size > place.data.size) fail_size("origin", origin.data.size, "target", place.data.size);
    place.data.size = origin.data.size;
    return owner && place.data.size > 0;
  }
  bool fills(const Local& result) const {
    if (owner && place.data.size > result.data.size) fail_size("target", place.data.size, "origin", result.data.size);
    return owner && place.data.size > 0;
  }

  remote::Window& memory;
  Datatype& type;
  const remote::Target* owner = nullptr;
  remote::Place place{};

 private:
  [[noreturn, gnu::noinline]] void fail_range(Count displacement, Span span) const {
    if (displacement < 0) fail(ErrorClass::disp, "target_disp is {} but must not be negative", displacement);
    fail(ErrorClass::rma_range,
         "bytes {} to {} from displacement {} (unit {}) lie outside the {} bytes of rank {}'s window", span.low,
         span.high - 1, displacement, owner->unit, owner->size, owner->rank);
  }
  [[noreturn, gnu::noinline]] static void fail_size(const char* source, Count size, const char* sink, Count room) {
    fail(ErrorClass::truncate, "the {} has {} bytes but the {} buffer holds {}", source, size, sink, room);
  }
};

// The user may free a datatype while its layout is still in use.
AccessPtr keeping(AccessPtr access, const Local& first, const Local& second = {}) {
  if (!access) return nullptr;
  for (const Local* local : {&first, &second})
    if (local->data.layout) access->keep(retain(*local->type));
  return access;
}

AccessPtr start_put(const Local& origin, TargetBuffer target) {
  if (!target.takes(origin)) return nullptr;
  return keeping(target.memory.put(*target.owner, target.place, origin.data), origin);
}

AccessPtr start_get(const Local& origin, const TargetBuffer& target) {
  if (!target.fills(origin)) return nullptr;
  return keeping(target.memory.get(*target.owner, target.place, origin.data), origin);
}

// `operand` has no type for MPI_NO_OP, and `result` has none if the old values are not wanted.
AccessPtr start_update(const Local& operand, const Local& result, TargetBuffer target, const Op& op) {
  if (op.is_users()) fail(ErrorClass::op, "a user's operation cannot be used in one-sided access");
  const bool moves = (!operand.type || target.takes(operand)) && (!result.type || target.fills(result));
  if (!moves) return nullptr;
  const Pattern& element = *target.type.map().signature().pattern;
  if (!element.basic) fail(ErrorClass::type, "the target's datatype mixes basic types");
  Accumulate accumulate{operand.type ? Accumulate::Kind::replace : Accumulate::Kind::read,
                        static_cast<int>(element.amount.bytes)};
  if (op.reduction()) {
    op.kernel_for(*element.basic);
    accumulate = {Accumulate::Kind::reduce, accumulate.element_size, *op.reduction(), element.basic->representation};
  }
  if (target.place.data.size != accumulate.element_size && target.place.data.size % accumulate.element_size != 0)
    fail(ErrorClass::type, "the origin's {} bytes are no whole number of {}", operand.data.size, element.basic->name);
  return keeping(target.memory.accumulate(*target.owner, target.place, accumulate, operand.data, result.data), operand,
                 result);
}

AccessPtr start_accumulate(const Local& origin, const TargetBuffer& target, const Op& op) {
  if (op.is_no_op()) fail(ErrorClass::op, "MPI_NO_OP is only for the calls that fetch");
  return start_update(origin, {}, target, op);
}

Local operand_for(const Op& op, Process& process, const void* address, Count count, Handle<Datatype> type) {
  return op.is_no_op() ? Local() : Local(process, address, count, type);
}

class AccessOperation final : public Operation {
 public:
  AccessOperation(AccessPtr access, Window& window) : access_(std::move(access)), window_(retain(window)) {}

  bool is_done() const override { return access_->is_done(); }
  void report(Status&) const override try { access_->check(); } catch (const Error& error) {
    Failure failure = describe(error);
    failure.owner = window_;
    throw std::move(failure);
  }
  void cancel() override { fail(ErrorClass::request, "a one-sided access cannot be cancelled"); }

 private:
  AccessPtr access_;
  std::shared_ptr<Window> window_;
};

// A wait for a request that is done makes no progress, so a loop of such accesses must make some here.
Handle<Request> request_for(AccessPtr access, Window& window) {
  window.memory.poll_now_and_then();
  Requests& requests = window.runtime.requests;
  return access ? requests.make<AccessOperation>(nullptr, false, std::move(access), window) : requests.already_done();
}

void require_basic(const Datatype& type) {
  if (type.size() == 0 || !type.map().signature().pattern->basic || type.map().signature().count != 1)
    fail(ErrorClass::type, "the datatype must be a predefined one");
}

}  // namespace

namespace call {

using Type = Handle<Datatype>;
using Win = Handle<Window>;
using NewRequest = Out<Handle<Request>>;

[[gnu::flatten]] void put(Process& process, const void* address, Count count, Type type, int rank, Count displacement,
                          Count target_count, Type target_type, Win window) {
  start_put({process, address, count, type}, {process, *window, rank, displacement, target_count, target_type});
}

void rput(Process& process, const void* address, Count count, Type type, int rank, Count displacement,
          Count target_count, Type target_type, Win window, NewRequest request) {
  const Local origin(process, address, count, type);
  request.set(
      request_for(start_put(origin, {process, *window, rank, displacement, target_count, target_type}), *window));
}

[[gnu::flatten]] void get(Process& process, void* address, Count count, Type type, int rank, Count displacement,
                          Count target_count, Type target_type, Win window) {
  start_get({process, address, count, type}, {process, *window, rank, displacement, target_count, target_type});
}

void rget(Process& process, void* address, Count count, Type type, int rank, Count displacement, Count target_count,
          Type target_type, Win window, NewRequest request) {
  const Local origin(process, address, count, type);
  request.set(
      request_for(start_get(origin, {process, *window, rank, displacement, target_count, target_type}), *window));
}

void accumulate(Process& process, const void* address, Count count, Type type, int rank, Count displacement,
                Count target_count, Type target_type, Handle<Op> op, Win window) {
  start_accumulate({process, address, count, type}, {process, *window, rank, displacement, target_count, target_type},
                   *op);
}

void raccumulate(Process& process, const void* address, Count count, Type type, int rank, Count displacement,
                 Count target_count, Type target_type, Handle<Op> op, Win window, NewRequest request) {
  const TargetBuffer target(process, *window, rank, displacement, target_count, target_type);
  request.set(request_for(start_accumulate({process, address, count, type}, target, *op), *window));
}

void get_accumulate(Process& process, const void* address, Count count, Type type, void* result, Count result_count,
                    Type result_type, int rank, Count displacement, Count target_count, Type target_type, Handle<Op> op,
                    Win window) {
  start_update(operand_for(*op, process, address, count, type), {process, result, result_count, result_type},
               {process, *window, rank, displacement, target_count, target_type}, *op);
}

void rget_accumulate(Process& process, const void* address, Count count, Type type, void* result, Count result_count,
                     Type result_type, int rank, Count displacement, Count target_count, Type target_type,
                     Handle<Op> op, Win window, NewRequest request) {
  const TargetBuffer target(process, *window, rank, displacement, target_count, target_type);
  const Local operand = operand_for(*op, process, address, count, type);
  request.set(request_for(start_update(operand, {process, result, result_count, result_type}, target, *op), *window));
}

[[gnu::flatten]] void fetch_and_op(Process& process, const void* address, void* result, Type type, int rank,
                                   Count displacement, Handle<Op> op, Win window) {
  require_basic(*type);
  start_update(operand_for(*op, process, address, 1, type), {process, result, 1, type},
               {process, *window, rank, displacement, 1, type}, *op);
}

void compare_and_swap(Process& process, const void* address, const void* expected, void* result, Type type, int rank,
                      Count displacement, Win window) {
  require_basic(*type);
  const BasicType& basic = *type->map().signature().pattern->basic;
  if (basic.category != Category::integer && basic.category != Category::logical && basic.category != Category::byte)
    fail(ErrorClass::type, "the datatype is {} but must be an integer, logical or byte type", basic.name);
  const int size = static_cast<int>(type->size());
  std::array<std::byte, 2 * sizeof(__int128_t)> operand;
  type->buffer(address, 1).pack(0, size, operand.data());
  type->buffer(expected, 1).pack(0, size, operand.data() + size);
  const Local before(process, result, 1, type);
  const TargetBuffer target(process, *window, rank, displacement, 1, type);
  if (target.fills(before))
    target.memory.accumulate(*target.owner, target.place, {Accumulate::Kind::compare_and_swap, size},
                             Buffer::contiguous(operand.data(), 2 * size), before.data);
}

}  // namespace call
}  // namespace weft::mpi
