// An open file.
#pragma once

#include "io/access_queue.hpp"
#include "io/two_phase.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/files/representation.hpp"
#include "mpi/files/shared_state.hpp"

namespace weft::mpi {

// What MPI_File_set_view sets. The file pointers count etypes.
struct FileView {
  FileView(Process& process, Count start, Datatype& etype, Datatype& filetype, std::string_view datarep,
           bool is_written);

  // The place of an etype among the view's bytes. Fails unless `length` bytes from there are within reach.
  Count position_of(Count offset, Count length) const;
  Count byte_offset_of(Count offset) const;

  const std::shared_ptr<Datatype> etype, filetype;
  const std::shared_ptr<const Representation> representation;
  const Count etype_size;  // in the file
  const io::View bytes;
};

// Runs `action` on each rank of the team. If it fails on any, or `value` differs between them, this fails on all.
template <class Action>
void together(collective::Team& team, Action action, Count value = 0, const char* name = "") {
  team.run([&](collective::Call call) {
    io::attempt(call.run.failure, action);
    return io::agree_on(call, value, name);
  });
}

// Gives all ranks `root`'s bytes.
void broadcast(collective::Team& team, const datatype::Buffer& data, int root = 0);

// For the file's error handler, where the call's arguments do not lead there.
Failure failure_of(File& file, const std::exception& error);

io::Hints with_info(io::Hints hints, const Info* info);

class File final : public HandlerOwner {
 public:
  // Collective over `comm`, which is the file's own.
  File(Process& process, std::shared_ptr<Communicator> comm, std::string_view name, AccessMode mode,
       std::unique_ptr<io::Storage> storage, std::shared_ptr<const io::Plan> plan, Count position);

  collective::Team& team() const { return comm->team(); }
  bool is_root() const { return comm->rank() == 0; }
  // Every use of the file first finishes its nonblocking accesses, so all take effect in the order of their calls.
  io::Storage& storage() const {
    queue->drain();
    return *storage_;
  }
  void require_writable() const;
  void require_random_access() const;
  void require_no_split_access() const;

  // An access keeps those that it started with.
  std::shared_ptr<const FileView> view() const { return std::atomic_load(&view_); }
  std::shared_ptr<const io::Plan> plan() const { return std::atomic_load(&plan_); }
  void set_view(std::shared_ptr<const FileView> view) { std::atomic_store(&view_, std::move(view)); }
  // All ranks must give the same.
  void set_hints(const io::Hints& hints);

  const std::shared_ptr<Communicator> comm;
  const std::string name;
  const AccessMode mode;

 private:
  const std::unique_ptr<io::Storage> storage_;

 public:
  const std::shared_ptr<io::AccessQueue> queue = std::make_shared<io::AccessQueue>(*storage_);
  io::TwoPhase two_phase;
  SharedState shared;
  std::atomic<Count> individual_pointer;
  std::atomic<bool> is_atomic = false;

  // A split collective between its two calls.
  struct Split {
    io::Direction direction;
    Count bytes;
  };
  std::optional<Split> split;

 private:
  std::shared_ptr<const FileView> view_;
  std::shared_ptr<const io::Plan> plan_;
};

}  // namespace weft::mpi
