// Opening and closing files, and what concerns a file as a whole.
#include "mpi/files/file.hpp"

#include <fcntl.h>

#include "collective/collectives.hpp"
#include "io/site_hints.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/creation.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/files/null_file.hpp"
#include "mpi/info.hpp"
#include "mpi/memory_kinds.hpp"
#include "mpi/session.hpp"

namespace weft::mpi {
namespace {

using datatype::Buffer;

int open_flags(AccessMode mode) {
  using enum AccessMode::Bit;
  if (mode.unknown != 0) fail(ErrorClass::amode, "amode has the unknown bits {:#x}", unsigned(mode.unknown));
  if (const int count = mode.has(read_only) + mode.has(read_write) + mode.has(write_only); count != 1)
    fail(ErrorClass::amode, "amode has {} of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY, but needs 1", count);
  if (mode.has(read_only) && (mode.has(create) || mode.has(exclusive)))
    fail(ErrorClass::amode, "MPI_MODE_RDONLY cannot go with MPI_MODE_CREATE or MPI_MODE_EXCL");
  if (mode.has(read_write) && mode.has(sequential))
    fail(ErrorClass::amode, "MPI_MODE_RDWR cannot go with MPI_MODE_SEQUENTIAL");
  const int creation = mode.has(create) ? O_CREAT | (mode.has(exclusive) ? O_EXCL : 0) : 0;
  return (mode.has(read_only) ? O_RDONLY : mode.has(write_only) ? O_WRONLY : O_RDWR) | creation;
}

// Once all ranks' earlier accesses are over, one of them makes the change.
void change_size(File& file, Count size, void (io::Storage::*change)(Count)) {
  const auto check = [&] {
    require_not_negative(size, "size");
    file.require_writable();
    file.require_random_access();
    file.queue->drain();
  };
  together(file.team(), check, size, "size");
  together(file.team(), [&] {
    if (file.is_root()) (file.storage().*change)(size);
  });
}

// Writes may stay in a cache only if every rank that could write has that same cache.
void choose_caching(collective::Team& team, io::Storage& storage, const io::Plan& plan, AccessMode mode) {
  if (mode.has(AccessMode::read_only)) return;
  bool has_one_cache = plan.is_on_one_node && (plan.is_whole_job || mode.has(AccessMode::unique_open));
  team.run([&](collective::Call call) -> collective::Task {
    if (has_one_cache) {
      std::int64_t device = 0;
      io::attempt(call.run.failure, [&] { device = storage.device(); });
      std::array bounds{device, ~device};
      co_await io::agree(call, bounds);
      has_one_cache = bounds[0] == ~bounds[1];
    }
    if (has_one_cache) co_return;
    io::attempt(call.run.failure, [&] { storage.expect_other_writers(); });
    co_await io::agree(call);
  });
}

void close_storage(File& file) {
  if (!file.mode.has(AccessMode::delete_on_close)) {
    if (file.plan()->hints.syncs_on_close) file.storage().sync();
    file.storage().require_no_failed_sync();
  }
  file.storage().close();
}

}  // namespace

void broadcast(collective::Team& team, const Buffer& data, int root) {
  team.run([&](collective::Call call) { return collective::broadcast(call, data, root); });
}

Failure failure_of(File& file, const std::exception& error) {
  Failure failure = describe(error);
  failure.owner = retain(file);
  return failure;
}

io::Hints with_info(io::Hints hints, const Info* info) {
  if (info)
    for (const auto& [key, value] : info->entries()) hints.set(key, value);
  return hints;
}

File::File(Process& process, std::shared_ptr<Communicator> own_comm, std::string_view name, AccessMode mode,
           std::unique_ptr<io::Storage> opened, std::shared_ptr<const io::Plan> plan, Count position)
    : comm(std::move(own_comm)),
      name(name),
      mode(mode),
      storage_(std::move(opened)),
      two_phase(team(), *storage_),
      shared(*comm, position),
      individual_pointer(position),
      plan_(std::move(plan)) {
  auto& byte = process.predefined<Datatype>("MPI_BYTE");
  set_view(std::make_shared<FileView>(process, 0, byte, byte, "native", true));
  set_error_handler(process.null_file().error_handler());
}

void File::require_writable() const {
  if (mode.has(AccessMode::read_only)) fail(ErrorClass::read_only, "\"{}\" was opened with MPI_MODE_RDONLY", name);
}

void File::require_random_access() const {
  if (mode.has(AccessMode::sequential))
    fail(ErrorClass::unsupported_operation, "\"{}\" was opened with MPI_MODE_SEQUENTIAL", name);
}

void File::require_no_split_access() const {
  if (split) fail(ErrorClass::io, "a split collective access to \"{}\" has begun and not ended", name);
}

void File::set_hints(const io::Hints& hints) {
  if (const auto old = plan(); hints != old->hints)
    std::atomic_store(&plan_, std::make_shared<const io::Plan>(team(), old->geometry, hints));
}

namespace call {

// Rank 0 goes first, to make the file and to ask the file system about it. Its hints count.
void file_open(Process& process, Handle<Communicator> parent, std::string_view filename, AccessMode amode,
               Handle<Info> info, Out<Handle<File>> fh) {
  fh.set({});
  parent->require_intra();
  const auto comm = create(*parent, parent->members());
  collective::Team& team = comm->team();
  int flags = 0;
  struct {
    io::Hints hints;
    io::Geometry geometry;
    Count position = 0;
  } common;
  const auto check = [&] {
    flags = open_flags(amode);
    common.hints = with_info(team.rank() == 0 ? io::default_hints() : io::Hints(), info.or_null());
    common.hints = io::with_overrides(common.hints, filename);
  };
  together(team, check, amode.bits, "amode");

  std::unique_ptr<io::Storage> storage;
  together(team, [&] {
    if (team.rank() != 0) return;
    storage = std::make_unique<io::Storage>(filename, flags, common.hints.permissions, common.hints.striping);
    common.geometry = storage->geometry();
    if (amode.has(AccessMode::append)) common.position = storage->size();
  });
  broadcast(team, Buffer::of(common));
  together(team, [&] {
    if (!storage) storage = std::make_unique<io::Storage>(filename, flags);
  });
  const auto plan = std::make_shared<const io::Plan>(team, common.geometry, common.hints);
  choose_caching(team, *storage, *plan, amode);
  fh.set(process.publish(
      std::make_shared<File>(process, comm, filename, amode, std::move(storage), plan, common.position)));
}

// The handle is gone even if this fails.
void file_close(Process& process, InOut<Handle<File>> fh) {
  const auto file = retain(*fh.get());
  process.release(fh);
  try {
    file->shared.close();
    file->team().run([&](collective::Call call) -> collective::Task {
      io::attempt(call.run.failure, [&] { close_storage(*file); });
      co_await io::agree(call);
      if (!file->mode.has(AccessMode::delete_on_close)) co_return;
      if (file->is_root()) io::attempt(call.run.failure, [&] { io::Storage::remove(file->storage().path()); });
      co_await io::agree(call);
    });
  } catch (const Error& error) {
    throw failure_of(*file, error);
  }
}

void file_delete(Process&, std::string_view filename, Handle<Info> info) {
  info.or_null();
  io::Storage::remove(filename);
}

void file_set_size(Process&, Handle<File> fh, Count size) { change_size(*fh, size, &io::Storage::resize); }
void file_preallocate(Process&, Handle<File> fh, Count size) { change_size(*fh, size, &io::Storage::allocate); }
void file_get_size(Process&, Handle<File> fh, Out<Count> size) { size.set(fh->storage().size()); }
void file_get_amode(Process&, Handle<File> fh, Out<AccessMode> amode) { amode.set(fh->mode); }

void file_get_group(Process& process, Handle<File> fh, Out<Handle<Group>> group) {
  group.set(publish_group(process, fh->comm->members(), fh->comm->rank(), fh->comm->session));
}

void file_set_info(Process&, Handle<File> fh, Handle<Info> info) {
  File& file = *fh;
  io::Hints hints;
  together(file.team(), [&] { hints = io::with_overrides(with_info(file.plan()->hints, info.or_null()), file.name); });
  broadcast(file.team(), Buffer::of(hints));
  file.set_hints(hints);
}

void file_get_info(Process& process, Handle<File> fh, Out<Handle<Info>> info_used) {
  const auto info = std::make_shared<Info>(fh->plan()->describe());
  set_if_it_fits(*info, memory_kinds_key, memory_kinds_of(fh->comm->session.get()));
  set_if_it_fits(*info, "filename", fh->name);
  info_used.set(process.publish(info));
}

void file_set_atomicity(Process&, Handle<File> fh, int flag) {
  together(
      fh->team(), [] {}, flag != 0, "flag");
  fh->is_atomic = flag != 0;
}

void file_get_atomicity(Process&, Handle<File> fh, Out<int> flag) { flag.set(fh->is_atomic); }

void file_sync(Process&, Handle<File> fh) {
  together(fh->team(), [&] {
    fh->require_no_split_access();
    fh->storage().sync();
    // A reader has no other reason to call this.
    if (fh->mode.has(AccessMode::read_only)) fh->storage().expect_other_writers();
    fh->storage().refresh();
  });
}

}  // namespace call
}  // namespace weft::mpi
