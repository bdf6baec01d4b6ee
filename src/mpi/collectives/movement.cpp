// The collectives that move data without combining it.
#include "collective/algorithms/linear.hpp"
#include "mpi/calls.hpp"
#include "mpi/collectives/launch.hpp"
#include "mpi/collectives/role.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {
namespace {

using collective::Blocks;
using collective::Call;
using collective::Task;
using datatype::Buffer;

// A buffer of one block, or of one for each partner, as a call describes it. Nothing is checked until it is used.
class Operand {
 public:
  // Every block has `count` elements.
  Operand(const void* address, Count count, Handle<Datatype> type) : address_(address), count_(count), type_(type) {}
  // Displacements count elements.
  Operand(const void* address, const Array<Count>& counts, const Array<Count>& displacements, Handle<Datatype> type)
      : address_(address), type_(type), counts_(&counts), displacements_(&displacements) {}
  // Displacements count bytes.
  Operand(const void* address, const Array<Count>& counts, const Array<Count>& displacements,
          const Array<Handle<Datatype>>& types)
      : address_(address), counts_(&counts), displacements_(&displacements), types_(&types) {}

  const void* address() const { return address_; }
  Buffer single() const { return is_untyped(count_) ? Buffer() : type_->buffer(address_, count_); }

  Blocks blocks(int count) const {
    if (!counts_) {
      if (count == 0 || is_untyped(count_)) return {};
      const Buffer first = single();
      return {first, count_ * type_->extent()};
    }
    // In a large team most are empty, and a list of all would be larger than the data.
    constexpr int most_listed_whole = 256;
    const bool is_sparse = count > most_listed_whole;
    std::vector<int> partners;
    std::vector<Buffer> blocks;
    if (!is_sparse) blocks.reserve(count);
    for (int i = 0; i < count; ++i) {
      if (is_sparse && (*counts_)[i] == 0) continue;
      if (is_sparse) partners.push_back(i);
      blocks.push_back(listed_block(i));
    }
    return is_sparse && std::ssize(blocks) < count ? Blocks(std::move(partners), std::move(blocks))
                                                   : Blocks(std::move(blocks));
  }

  // These two must outlive the collective.
  Object* type() const { return type_.object(); }
  std::vector<std::shared_ptr<Datatype>> listed_types(int count) const {
    std::vector<std::shared_ptr<Datatype>> types;
    for (int i = 0; types_ && i < count; ++i)
      if ((*counts_)[i] != 0 && !(*types_)[i]->is_predefined()) types.push_back(retain(*(*types_)[i]));
    return types;
  }

 private:
  Buffer listed_block(int i) const {
    if (is_untyped((*counts_)[i])) return {};
    const Datatype& type = types_ ? *(*types_)[i] : *type_;
    const Count shift = (*displacements_)[i] * (types_ ? 1 : type.extent());
    return type.buffer(address_ == in_place ? address_ : datatype::displace(address_, shift), (*counts_)[i]);
  }

  // Programs leave the type of an empty block null, or unset in a list of types.
  bool is_untyped(Count count) const { return count == 0 && type_.is_null(); }

  const void* address_;
  Count count_ = 0;
  Handle<Datatype> type_;
  const Array<Count>* counts_ = nullptr;
  const Array<Count>* displacements_ = nullptr;
  const Array<Handle<Datatype>>* types_ = nullptr;
};

// Only a profile wants to know.
std::int64_t size_of(const Communicator& comm, const Blocks& blocks, int count) {
  std::int64_t size = 0;
  for (int i = 0; comm.is_profiled() && i < count; ++i) size += blocks[i].size;
  return size;
}

// `one` is each leaf's block and `many` is the root's blocks.
void run_rooted(Collective operation, Communicator& comm, const Operand& one, const Operand& many, int root,
                const Form& form) {
  const bool gathers = operation == Collective::gather || operation == Collective::gatherv;
  const Role role(comm, root);
  Blocks blocks = many.blocks(role.is_root ? comm.partners().size() : 0);
  const bool stays = role.is_root && is_in_place(comm, one.address());
  const Buffer own = stays ? blocks[comm.rank()] : role.is_leaf ? one.single() : Buffer();
  const Outline outline{{operation, role.common_root},
                        gathers ? own.size : size_of(comm, blocks, role.is_root ? comm.partners().size() : 0)};
  const auto run = [](Call call, const Role& part, const Buffer& block, const Blocks& all, bool is_gather) {
    if (!part.takes_part()) return Task();
    return is_gather ? collective::gather(call, block, all, part.root)
                     : collective::scatter(call, all, block, part.root);
  };
  // Copying what was just written stalls, which is a seventh of a small one's time.
  if (form.mode == Form::Mode::blocking)
    return launch(comm, outline, form, {}, [&](Call call) { return run(call, role, own, blocks, gathers); });
  launch(comm, outline, form, {one.type(), many.type()},
         [run, role, own, gathers, blocks = std::move(blocks)](Call call) {
           return run(call, role, own, blocks, gathers);
         });
}

void run_allgather(Collective operation, Communicator& comm, const Operand& input, const Operand& output,
                   const Form& form) {
  Blocks blocks = output.blocks(comm.partners().size());
  const Buffer own = is_in_place(comm, input.address()) ? blocks[comm.rank()] : input.single();
  launch(comm, {{operation}, own.size}, form, {input.type(), output.type()},
         [own, blocks = std::move(blocks)](Call call) { return collective::allgather(call, own, blocks); });
}

void run_alltoall(Collective operation, Communicator& comm, const Operand& input, const Operand& output,
                  const Form& form) {
  const int count = comm.partners().size();
  const bool stays = is_in_place(comm, input.address());
  Blocks inputs = input.blocks(stays ? 0 : count), outputs = output.blocks(count);
  if (!stays && inputs.are_equal() && inputs[0].size > 0 && inputs[0].base && inputs[0].base == outputs[0].base &&
      inputs[0].layout == outputs[0].layout)
    fail(ErrorClass::buffer, "sendbuf and recvbuf are both {}: pass MPI_IN_PLACE as sendbuf", input.address());
  const Blocks& sent = stays ? outputs : inputs;
  Outline outline{{operation}, size_of(comm, sent, count)};
  if (sent.are_equal() && !comm.is_inter()) outline.signature.bytes = sent[0].size;
  launch(comm, outline, form, {input.type(), output.type()},
         [stays, inputs = std::move(inputs), outputs = std::move(outputs),
          types = std::pair(input.listed_types(stays ? 0 : count), output.listed_types(count))](Call call) {
           return stays ? collective::alltoall_in_place(call, outputs) : collective::alltoall(call, inputs, outputs);
         });
}

// With `is_shared`, every neighbour gets the same block.
void run_neighborly(Communicator& comm, const Operand& input, bool is_shared, const Operand& output, const Form& form) {
  if (!comm.topology) fail(ErrorClass::topology, "the communicator has no topology");
  const Topology& topology = *comm.topology;
  const int out_degree = std::ssize(topology.destinations), in_degree = std::ssize(topology.sources);
  const Blocks inputs = input.blocks(out_degree), outputs = output.blocks(in_degree);
  std::vector<collective::linear::Edge> outgoing, incoming;
  for (int i = 0; i < out_degree; ++i)
    if (topology.destinations[i] != proc_null)
      outgoing.push_back({topology.destinations[i], inputs[is_shared ? 0 : i]});
  for (int i = 0; i < in_degree; ++i) {
    // What goes down a dimension arrives from above. The order shows when both neighbours are one rank.
    const int block = topology.kind == TopologyKind::cart ? i ^ 1 : i;
    if (topology.sources[block] != proc_null) incoming.push_back({topology.sources[block], outputs[block]});
  }
  Outline outline{{Collective::neighbor}};
  for (const auto& edge : outgoing) outline.bytes_sent += edge.data.size;
  launch(comm, outline, form, {input.type(), output.type()},
         [outgoing = std::move(outgoing), incoming = std::move(incoming),
          types = std::pair(input.listed_types(out_degree), output.listed_types(in_degree))](Call call) {
           return collective::linear::along_edges(call, outgoing, incoming);
         });
}

}  // namespace

namespace call {

using Comm = Handle<Communicator>;
using Type = Handle<Datatype>;
using Counts = Array<Count>;

void barrier(Process&, Comm comm, const Form& form) {
  launch(*comm, {{Collective::barrier}}, form, {}, collective::barrier);
}

void bcast(Process&, void* address, Count count, Type type, int root, Comm comm, const Form& form) {
  const Role role(*comm, root);
  const Buffer data = role.takes_part() ? Operand(address, count, type).single() : Buffer();
  const Outline outline{
      {Collective::bcast, role.common_root, role.takes_part() ? data.size : collective::Signature::none},
      role.is_root ? data.size : 0};
  launch(*comm, outline, form, {type.object()},
         [role, data](Call call) { return role.takes_part() ? collective::broadcast(call, data, role.root) : Task(); });
}

void gather(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type, int root,
            Comm comm, const Form& form) {
  run_rooted(Collective::gather, *comm, {in, in_count, in_type}, {out, count, type}, root, form);
}

void gatherv(Process&, const void* in, Count in_count, Type in_type, void* out, Counts counts, Counts displacements,
             Type type, int root, Comm comm, const Form& form) {
  run_rooted(Collective::gatherv, *comm, {in, in_count, in_type}, {out, counts, displacements, type}, root, form);
}

void scatter(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type, int root,
             Comm comm, const Form& form) {
  run_rooted(Collective::scatter, *comm, {out, count, type}, {in, in_count, in_type}, root, form);
}

void scatterv(Process&, const void* in, Counts counts, Counts displacements, Type in_type, void* out, Count count,
              Type type, int root, Comm comm, const Form& form) {
  run_rooted(Collective::scatterv, *comm, {out, count, type}, {in, counts, displacements, in_type}, root, form);
}

void allgather(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type, Comm comm,
               const Form& form) {
  run_allgather(Collective::allgather, *comm, {in, in_count, in_type}, {out, count, type}, form);
}

void allgatherv(Process&, const void* in, Count in_count, Type in_type, void* out, Counts counts, Counts displacements,
                Type type, Comm comm, const Form& form) {
  run_allgather(Collective::allgatherv, *comm, {in, in_count, in_type}, {out, counts, displacements, type}, form);
}

void alltoall(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type, Comm comm,
              const Form& form) {
  run_alltoall(Collective::alltoall, *comm, {in, in_count, in_type}, {out, count, type}, form);
}

void alltoallv(Process&, const void* in, Counts in_counts, Counts in_displacements, Type in_type, void* out,
               Counts counts, Counts displacements, Type type, Comm comm, const Form& form) {
  run_alltoall(Collective::alltoallv, *comm, {in, in_counts, in_displacements, in_type},
               {out, counts, displacements, type}, form);
}

void alltoallw(Process&, const void* in, Counts in_counts, Counts in_displacements, Array<Type> in_types, void* out,
               Counts counts, Counts displacements, Array<Type> types, Comm comm, const Form& form) {
  run_alltoall(Collective::alltoallw, *comm, {in, in_counts, in_displacements, in_types},
               {out, counts, displacements, types}, form);
}

void neighbor_allgather(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type,
                        Comm comm, const Form& form) {
  run_neighborly(*comm, {in, in_count, in_type}, true, {out, count, type}, form);
}

void neighbor_allgatherv(Process&, const void* in, Count in_count, Type in_type, void* out, Counts counts,
                         Counts displacements, Type type, Comm comm, const Form& form) {
  run_neighborly(*comm, {in, in_count, in_type}, true, {out, counts, displacements, type}, form);
}

void neighbor_alltoall(Process&, const void* in, Count in_count, Type in_type, void* out, Count count, Type type,
                       Comm comm, const Form& form) {
  run_neighborly(*comm, {in, in_count, in_type}, false, {out, count, type}, form);
}

void neighbor_alltoallv(Process&, const void* in, Counts in_counts, Counts in_displacements, Type in_type, void* out,
                        Counts counts, Counts displacements, Type type, Comm comm, const Form& form) {
  run_neighborly(*comm, {in, in_counts, in_displacements, in_type}, false, {out, counts, displacements, type}, form);
}

void neighbor_alltoallw(Process&, const void* in, Counts in_counts, Counts in_displacements, Array<Type> in_types,
                        void* out, Counts counts, Counts displacements, Array<Type> types, Comm comm,
                        const Form& form) {
  run_neighborly(*comm, {in, in_counts, in_displacements, in_types}, false, {out, counts, displacements, types}, form);
}

}  // namespace call
}  // namespace weft::mpi
