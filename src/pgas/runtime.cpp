#include "pgas/runtime.hpp"

#include "mpi/error_handler.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/runtime.hpp"
#include "pgas/personas.hpp"

namespace weft::pgas {
namespace {

Runtime* made = nullptr;
int unmatched_inits = 0;

}  // namespace

std::atomic<Runtime*> running = nullptr;

Runtime::Runtime(mpi::Process& process)
    : process(process),
      engine(process.runtime().engine),
      mailbox(engine),
      teams(process.runtime().collectives),
      heap(*teams.local().members),
      transfers(process.runtime().remote_access, heap, mailbox) {
  if (teams.local().members->size() < teams.world().members->size()) transfers.start_serving(true);
}

void end_job(const char* call, const std::exception& error) {
  mpi::end_job(abi::process(), 1, text("upcxx::{}: {}", call, mpi::describe(error).what()));
}

}  // namespace weft::pgas

namespace upcxx {

using namespace weft::pgas;

detail::job_view detail::job;

void init() noexcept try {
  if (unmatched_inits++ > 0) return;
  weft::mpi::begin_session(weft::abi::process());
  if (!made) made = new Runtime(weft::abi::process());
  const weft::messaging::PeerList& neighbours = made->teams.local().members->members();
  detail::job.rank_me = made->engine.self();
  detail::job.rank_n = made->teams.world().members->size();
  detail::job.first_local_owner = neighbours[0] + 1;
  detail::job.local_owners = neighbours.size();
  running = made;
  acquire_master_persona();
  // No rank may be sent anything before it is ready for that.
  detail::barrier_over(&made->teams.world(), progress_level::internal);
} catch (const std::exception& error) {
  end_job("init", error);
}

void finalize() noexcept {
  measured("finalize", [](Runtime& runtime) {
    if (unmatched_inits > 1) return static_cast<void>(--unmatched_inits);
    detail::barrier_over(&runtime.teams.world(), progress_level::user);
    // A peer may still be reading a large message out of this process.
    while (!runtime.mailbox.is_drained()) progress();
    detail::barrier_over(&runtime.teams.world(), progress_level::user);
    unmatched_inits = 0;
    release_master_persona();
    running = nullptr;
    weft::mpi::end_session(runtime.process);
  });
}

bool initialized() noexcept { return running != nullptr; }

void detail::fatal(const char* message) noexcept { weft::mpi::end_job(weft::abi::process(), 1, message); }

}  // namespace upcxx
