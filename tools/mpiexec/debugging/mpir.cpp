#include "mpiexec/debugging/mpir.hpp"

#include "base/memory_file.hpp"
#include "mpiexec/debugging/mpir_symbols.h"

namespace weft::tools {
namespace {

Descriptor table_file;

}  // namespace

bool prepare_for_debuggers() {
  table_file = make_memory_file("weft-process-table");
  return MPIR_being_debugged != 0;
}

void show_process_table() {
  static std::vector<StartedRanks> parts;
  static std::vector<MPIR_PROCDESC> table;
  const std::string bytes = contents_of(table_file);
  if (bytes.empty() || !table.empty()) return;
  parts = Coder::decode<std::vector<StartedRanks>>(bytes);
  for (const StartedRanks& part : parts)
    for (const auto& [rank, process] : part.processes) {
      table.resize(std::max<size_t>(table.size(), rank + 1));
      table[rank] = {part.host.c_str(), part.executable.c_str(), process};
    }
  MPIR_proctable = table.data();
  MPIR_proctable_size = static_cast<int>(table.size());
  MPIR_debug_state = MPIR_DEBUG_SPAWNED;
  MPIR_Breakpoint();
}

void ProcessTable::add(StartedRanks ranks) {
  if (parent_) return parent_->send(Kind::started, {Coder::encode(std::move(ranks))});
  size_ += std::ssize(ranks.processes);
  parts_.push_back(std::move(ranks));
  if (!is_complete()) return;
  try {
    overwrite(table_file, Coder::encode(std::exchange(parts_, {})));
  } catch (const Error&) {
    if (plan_.waits_for_debugger) throw;
  }
  kill(getppid(), process_table_signal);
}

}  // namespace weft::tools
