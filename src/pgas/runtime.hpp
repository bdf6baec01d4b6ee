// All the UPC++ state of a rank. The first upcxx::init makes it, and it stays, as the core does, until the process
// ends.
#pragma once

#include "abi/process.hpp"
#include "pgas/heap.hpp"
#include "pgas/mailbox.hpp"
#include "pgas/teams.hpp"
#include "pgas/transfers.hpp"

namespace weft::pgas {

class Runtime {
 public:
  // Collective over the job.
  explicit Runtime(mpi::Process& process);

  // Moves along what no engine does. Returns whether there was anything.
  bool sweep() {
    const bool has_served = transfers.is_in_use() && engine.serve(remote::service_context);
    return static_cast<int>(mailbox.sweep()) | static_cast<int>(teams.sweep()) | static_cast<int>(has_served);
  }

  mpi::Process& process;
  messaging::Engine& engine;
  Mailbox mailbox;
  Teams teams;
  Heap heap;
  Transfers transfers;
};

// Null unless UPC++ is initialised.
extern std::atomic<Runtime*> running;

[[noreturn]] void end_job(const char* call, const std::exception& error);

// Runs `body(runtime)` for a function of the API, which has no way to report a failure.
template <class Body>
auto guard(const char* call, Body body) noexcept try {
  Runtime* const runtime = running.load(std::memory_order_acquire);
  if (!runtime) fail(ErrorClass::other, "called while UPC++ is not initialised: call upcxx::init first");
  return body(*runtime);
} catch (const std::exception& error) {
  end_job(call, error);
}

// The same for a function that communicates or waits, and so has its place in a profile.
template <class Body>
[[gnu::always_inline]] inline auto measured(const char* call, Body body) noexcept {
  std::optional<profile::Visit> visit;
  if (abi::is_to_be_measured()) [[unlikely]]
    visit.emplace(*abi::process().recorder, profile::Interface::upcxx, call, profile::caller());
  return guard(call, std::move(body));
}

inline void note_message(int peer, std::size_t bytes) {
  if (profile::is_in_call()) [[unlikely]]
    profile::note_message(peer, static_cast<std::int64_t>(bytes));
}

inline void check_rank(int rank, int size) {
  if (rank < 0 || rank >= size) fail(ErrorClass::rank, "the rank is {} but must be from 0 to {}", rank, size - 1);
}

}  // namespace weft::pgas
