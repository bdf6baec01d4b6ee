// The collectives that combine data.
#include "mpi/calls.hpp"
#include "mpi/collectives/launch.hpp"
#include "mpi/collectives/role.hpp"
#include "mpi/datatypes/op.hpp"

namespace weft::mpi {
namespace {

using collective::Call;
using collective::Task;
using datatype::Buffer;

Buffer input_of(const Communicator& comm, const void* in, void* out, Count count, const Datatype& type) {
  return type.buffer(is_in_place(comm, in) ? out : in, count);
}

Outline outline_of(Collective operation, const Buffer& input) {
  return {{operation, collective::Signature::none, input.size}, input.size};
}

// `count_of(rank)` is the number of elements that the rank gets.
template <class CountOf>
void run_reduce_scatter(Collective operation, Communicator& comm, const void* in, void* out, CountOf count_of,
                        Datatype& type, Op& op, const Form& form) {
  Count total = 0;
  std::vector<std::int64_t> bounds(comm.size() + 1);
  for (int rank = 0; rank < comm.size(); ++rank) {
    require_not_negative(count_of(rank), "a count", ErrorClass::count);
    if (__builtin_add_overflow(total, count_of(rank), &total)) fail(ErrorClass::count, "the counts' sum is too large");
    bounds[rank + 1] = total;
  }
  const Buffer input = input_of(comm, in, out, total, type), output = type.buffer(out, count_of(comm.rank()));
  for (std::int64_t& bound : bounds) bound *= type.size();
  launch(comm, outline_of(operation, input), form, {&type, &op},
         [input, output, bounds = std::move(bounds), reducer = op.reducer(type)](Call call) {
           return collective::reduce_scatter(call, input, output, bounds, reducer);
         });
}

void run_scan(Communicator& comm, const void* in, void* out, Count count, Datatype& type, Op& op, bool includes_self,
              const Form& form) {
  comm.require_intra();
  const Buffer input = input_of(comm, in, out, count, type);
  const Buffer output = includes_self || comm.rank() > 0 ? type.buffer(out, count) : Buffer();
  launch(comm, outline_of(includes_self ? Collective::scan : Collective::exscan, input), form, {&type, &op},
         [input, output, includes_self, reducer = op.reducer(type)](Call call) {
           return collective::scan(call, input, output, reducer, includes_self);
         });
}

}  // namespace

namespace call {

using Comm = Handle<Communicator>;
using Type = Handle<Datatype>;

void reduce(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, int root, Comm comm,
            const Form& form) {
  const Role role(*comm, root);
  if (!role.takes_part()) return launch(*comm, {{Collective::reduce}}, form, {}, [](Call) { return Task(); });
  const Buffer input = role.is_leaf ? input_of(*comm, in, role.is_root ? out : in_place, count, *type) : Buffer();
  const Buffer output = role.is_root ? type->buffer(out, count) : Buffer();
  launch(*comm, {{Collective::reduce, role.common_root, (role.is_leaf ? input : output).size}, input.size}, form,
         {&*type, &*op}, [role, input, output, reducer = op->reducer(*type)](Call call) {
           return collective::reduce(call, input, output, reducer, role.root);
         });
}

void allreduce(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, Comm comm,
               const Form& form) {
  const Buffer input = input_of(*comm, in, out, count, *type), output = type->buffer(out, count);
  launch(*comm, outline_of(Collective::allreduce, input), form, {&*type, &*op},
         [input, output, reducer = op->reducer(*type)](Call call) {
           return collective::allreduce(call, input, output, reducer);
         });
}

void reduce_scatter(Process&, const void* in, void* out, Array<Count> counts, Type type, Handle<Op> op, Comm comm,
                    const Form& form) {
  const auto count_of = [&](int rank) { return counts[rank]; };
  run_reduce_scatter(Collective::reduce_scatter, *comm, in, out, count_of, *type, *op, form);
}

void reduce_scatter_block(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, Comm comm,
                          const Form& form) {
  const auto count_of = [=](int) { return count; };
  run_reduce_scatter(Collective::reduce_scatter_block, *comm, in, out, count_of, *type, *op, form);
}

void scan(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, Comm comm, const Form& form) {
  run_scan(*comm, in, out, count, *type, *op, true, form);
}

void exscan(Process&, const void* in, void* out, Count count, Type type, Handle<Op> op, Comm comm, const Form& form) {
  run_scan(*comm, in, out, count, *type, *op, false, form);
}

}  // namespace call
}  // namespace weft::mpi
