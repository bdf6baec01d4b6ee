#include "mpiexec/node.hpp"

#include "common/words.hpp"
#include "mpiexec/binding.hpp"
#include "mpiexec/debugging/python_frames.hpp"
#include "mpiexec/gpus.hpp"
#include "mpiexec/guardian.hpp"

namespace weft::tools {

std::string report_binding(int rank, const std::string& host, const Cpus& cpus, const MemoryBinding& memory) {
  return text("weft: rank {} on {}: {}{}\n", rank, host,
              cpus.empty() ? "not bound" : "bound to CPUs " + in_ranges(cpus), memory.describe());
}

void Node::start_ranks(Topology& topology, const Inheritance& inheritance) {
  const Plan& plan = job_.plan();
  const std::vector<int>& numbers = plan.here.ranks;
  const int count = static_cast<int>(numbers.size());

  listener_.emplace([this](int number, Descriptor caller) { admit(number, std::move(caller)); });
  const Spawner spawner(plan, inheritance, listener_->name());
  const std::vector<Cpus> bindings = is_plainly_unbound(plan.binding, plan.here) && !plan.report_bindings
                                         ? std::vector<Cpus>(count)
                                         : bind_share(plan.binding, plan.here, topology);
  const std::vector<Environment> gpus =
      plan.binding.gpus_per_rank ? assign_gpus(*plan.binding.gpus_per_rank, bindings, inheritance.environment)
                                 : std::vector<Environment>(count);
  std::vector<MemoryBinding> memory;
  memory.reserve(count);
  for (int local = 0; local < count; ++local) memory.emplace_back(plan.binding, local, bindings[local], topology);
  for (int local = 0; local < count; ++local) {
    const int rank = numbers[local];
    if (plan.report_bindings) output_.say(report_binding(rank, plan.here.host, bindings[local], memory[local]));
    try {
      Spawner::Process process =
          spawner.spawn(rank, local, bindings[local], memory[local], gpus[local], output_.connect(rank));
      ranks_.push_back({rank, process.id, PmiConnection(job_, rank, std::move(process.pmi_socket))});
    } catch (const Error& error) {
      return job_.fail_rank(rank, exit_status::failed, error.what());
    }
  }
  std::map<int, StartedRanks> programs;
  for (const Rank& rank : ranks_)
    programs[plan.program_of(rank.number)].processes.emplace_back(rank.number, rank.process);
  for (auto& [program, started] : programs)
    job_.process_table().add({plan.here.host, spawner.executable_of(program), std::move(started.processes)});
}

void Node::admit(int number, Descriptor caller) {
  for (Rank& rank : ranks_)
    if (rank.number == number && rank.process) return rank.pmi.admit(std::move(caller));
}

void Node::watch(Poller& poller) {
  if (waits_for_debugger_) return;
  if (listener_) listener_->watch(poller);
  for (Rank& rank : ranks_)
    if (rank.process && rank.pmi.socket().is_open())
      poller.watch(rank.pmi.socket().number(), POLLIN, [&rank] { rank.pmi.serve(); });
}

void Node::advance() {
  if (!listener_) return;
  const std::vector<PmiListener::Crash> crashes = listener_->take_crashes();
  std::vector<StackRequest> requests;
  requests.reserve(crashes.size());
  for (const PmiListener::Crash& crash : crashes) requests.push_back(crash.request);
  std::vector<Stack> stacks = job_.lookout().read(requests);
  for (size_t i = 0; i < stacks.size(); ++i) {
    add_python_frames(stacks[i], crashes[i].socket);
    if (const auto rank = std::ranges::find(ranks_, stacks[i].rank, &Rank::number); rank != ranks_.end())
      rank->crash = std::move(stacks[i]);
  }
}

void Node::open_barrier() {
  for (Rank& rank : ranks_) rank.pmi.leave_barrier();
}

void Node::process_ended(pid_t process, int wait_status) {
  for (Rank& rank : ranks_) {
    if (rank.process != process) continue;
    rank.process = 0;
    rank.pmi.serve();  // Its last words may explain its end.
    if (job_.plan().output.reports_statuses)
      output_.say(text("weft: {} ended: {}\n", job_.plan().name_of(rank.number), describe_end(wait_status)));
    // The others will count on its being gone, so the program inside a wrapper script must not live on.
    if (job_.plan().tolerance != Tolerance::none && rank.pmi.stage() == PmiStage::initialized) kill(-process, SIGKILL);
    if (!rank.pmi.has_met_weft()) job_.note_rank_without_weft(rank.number);
    job_.rank_ended(rank.number, wait_status, rank.pmi.stage(), rank.crash);
  }
}

bool Node::has_running_ranks() const {
  return std::any_of(ranks_.begin(), ranks_.end(), [](const Rank& rank) { return rank.process != 0; });
}

LiveRanks Node::live_ranks() const {
  LiveRanks live;
  for (const Rank& rank : ranks_)
    if (rank.process) live[rank.number] = rank.process;
  return live;
}

bool Node::has_met_weft() const {
  return std::any_of(ranks_.begin(), ranks_.end(), [](const Rank& rank) { return rank.pmi.has_met_weft(); });
}

bool Node::are_all_in_mpi() const {
  return std::all_of(ranks_.begin(), ranks_.end(),
                     [](const Rank& rank) { return rank.process && rank.pmi.stage() == PmiStage::initialized; });
}

bool Node::all_ended_or_aborted() const {
  return std::all_of(ranks_.begin(), ranks_.end(),
                     [](const Rank& rank) { return !rank.process || rank.pmi.stage() == PmiStage::aborted; });
}

bool Node::has_crashed_rank() const {
  return std::any_of(ranks_.begin(), ranks_.end(), [](const Rank& rank) { return rank.process && rank.crash; });
}

void Node::signal_ranks(int signal) const {
  for (const Rank& rank : ranks_)
    if (rank.process && kill(-rank.process, signal) != 0) kill(rank.process, signal);
}

void Node::kill_everything(std::set<pid_t>* spared) {
  signal_ranks(SIGKILL);
  kill_descendants(spared);
  for (Rank& rank : ranks_) rank.process = 0;
}

}  // namespace weft::tools
