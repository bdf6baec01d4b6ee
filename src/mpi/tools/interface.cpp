#include "mpi/tools/interface.hpp"

#include "messaging/engine.hpp"
#include "mpi/calls.hpp"
#include "mpi/tools/catalogue.hpp"

namespace weft::mpi {

ToolInterface::Watch::Watch(Process& process, messaging::Engine& engine) : tools_(process.tools()) {
  const std::lock_guard lock(tools_.mutex_);
  tools_.engine_ = &engine;
}

ToolInterface::Watch::~Watch() {
  const std::lock_guard lock(tools_.mutex_);
  for (const tools::Meter& meter : tools::meters)
    if (!meter.is_level()) tools_.earlier_.*meter.statistic = tools_.measure(meter);
  tools_.engine_ = nullptr;
}

ToolInterface::Guard::Guard(Process& process) : tools_(process.tools()), lock_(tools_.mutex_) {
  if (tools_.users_ == 0) fail(ErrorClass::t_err_not_initialized, "called before MPI_T_init_thread");
}

void ToolInterface::open() {
  const std::lock_guard lock(mutex_);
  ++users_;
}

void ToolInterface::close() {
  if (--users_ > 0) return;
  controls.clear();
  sessions.clear();
}

std::uint64_t ToolInterface::measure(const tools::Meter& meter) const {
  return earlier_.*meter.statistic + (engine_ ? engine_->total(meter.statistic) : 0);
}

namespace call {

void t_init_thread(Process& process, ThreadLevel required, Out<ThreadLevel> provided) {
  process.tools().open();
  provided.set(required);
}

void t_finalize(Process& process) { ToolInterface::Guard(process)->close(); }

}  // namespace call
}  // namespace weft::mpi
