// The calls that open and close epochs, and the flushes.
#include "mpi/calls.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/windows/window.hpp"

namespace weft::mpi {
namespace {

void flush(Window& window, const remote::Target* target, bool reaches_target) {
  window.epochs.require_passive(target);
  reaches_target ? window.memory.finish_there(target) : window.memory.finish_here(target);
}

}  // namespace

namespace call {

using Win = Handle<Window>;

void win_fence(Process&, Assertions assertions, Win window) { window->epochs.fence(!assertions.no_succeed); }

void win_post(Process&, Handle<Group> group, Assertions assertions, Win window) {
  window->epochs.post(group->members, !assertions.no_check);
}

void win_start(Process&, Handle<Group> group, Assertions assertions, Win window) {
  window->epochs.start(group->members, !assertions.no_check);
}

void win_complete(Process&, Win window) { window->epochs.complete(); }
void win_wait(Process&, Win window) { window->epochs.end_exposure(true); }
void win_test(Process&, Win window, Out<int> flag) { flag.set(window->epochs.end_exposure(false)); }

void win_lock(Process&, LockType type, int rank, Assertions assertions, Win handle) {
  Window& window = *handle;
  const bool checks = !assertions.no_check;
  const auto mode = type == LockType::shared ? remote::LockMode::shared : remote::LockMode::exclusive;
  if (rank != proc_null) window.epochs.lock(window.target(rank), mode, checks);
}

void win_unlock(Process&, int rank, Win handle) {
  if (Window& window = *handle; rank != proc_null) window.epochs.unlock(window.target(rank));
}

void win_lock_all(Process&, Assertions assertions, Win window) { window->epochs.lock_all(!assertions.no_check); }
void win_unlock_all(Process&, Win window) { window->epochs.unlock_all(); }

void win_flush(Process&, int rank, Win handle) {
  if (Window& window = *handle; rank != proc_null) flush(window, &window.target(rank), true);
}

void win_flush_local(Process&, int rank, Win handle) {
  if (Window& window = *handle; rank != proc_null) flush(window, &window.target(rank), false);
}

void win_flush_all(Process&, Win window) { flush(*window, nullptr, true); }
void win_flush_local_all(Process&, Win window) { flush(*window, nullptr, false); }
void win_sync(Process&, Win window) { window->memory.synchronize(); }

}  // namespace call
}  // namespace weft::mpi
