#include <unistd.h>

#include <sstream>

#include "bootstrap/environment.hpp"
#include "messaging/job_links.hpp"
#include "mpi/calls.hpp"
#include "mpi/info.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

struct Program {
  const char* command;
  char** arguments;
  int ranks;
  const Info* info;

  std::string hint(const char* key) const { return (info ? info->get(key) : std::nullopt).value_or(""); }

  std::string hosts() const {
    for (const char* key : {"host", "hosts", "add-host"})
      if (std::string list = hint(key); !list.empty()) return list;
    return "";
  }

  std::string file() const {
    std::istringstream folders(std::strchr(command, '/') ? "" : hint("path"));
    for (std::string folder; std::getline(folders, folder, ':');)
      if (const std::string path = folder + "/" + command; access(path.c_str(), X_OK) == 0) return path;
    return command;
  }
};

// Info keys that stand for a flag of mpiexec. All but the standard's are Open MPI's or Hydra's.
constexpr std::pair<const char*, const char*> flags_for_keys[] = {{"hostfile", "-hostfile"},
                                                                  {"add-hostfile", "-hostfile"},
                                                                  {"wdir", "-wdir"},
                                                                  {"npernode", "-ppn"},
                                                                  {"ppr", "--ppr"},
                                                                  {"map_by", "--map-by"},
                                                                  {"rank_by", "--rank-by"},
                                                                  {"bind_to", "--bind-to"},
                                                                  {"mpi_initial_errhandler", "-initial-errhandler"},
                                                                  {"mpi_memory_alloc_kinds", "-memory-alloc-kinds"}};

// Each command is given with its number of words, so that no argument can be taken for a flag or a colon.
std::vector<std::string> launcher_arguments(const std::vector<Program>& programs) {
  std::vector<std::string> words{"-genv", "WEFT_PMI", "auto"};
  // The parents have the cores already.
  if (programs.front().hint("map_by").empty() && programs.front().hint("ppr").empty())
    words.insert(words.end(), {"--bind-to", "none"});
  const bool names_hosts =
      std::ranges::any_of(programs, [](const Program& program) { return !program.hosts().empty(); });
  for (const Program& program : programs) {
    if (!program.command) fail_null_pointer("command");
    if (program.ranks < 1) fail(ErrorClass::arg, "maxprocs is {} but must be positive", program.ranks);
    const auto add = [&](const char* flag, const std::string& value) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    };
    if (&program != &programs.front()) words.emplace_back(":");
    const std::string hosts = program.hosts();
    const bool has_file = !program.hint("hostfile").empty() || !program.hint("add-hostfile").empty();
    // Without this, a program that names no host would share those of the others.
    const std::string list = hosts.empty() && !has_file && names_hosts ? "localhost" : hosts;
    add("-host",
        list.empty() || list.find_first_of(",:") != std::string::npos ? list : text("{}:{}", list, program.ranks));
    for (const auto& [key, flag] : flags_for_keys) add(flag, program.hint(key));
    if (const std::string each = program.hint("pernode"); each == "true" || each == "1") add("-ppn", "1");
    std::istringstream variables(program.hint("env"));
    for (std::string variable; std::getline(variables, variable);) {
      if (!variable.empty() && variable.find('=') == std::string::npos)
        fail(ErrorClass::info_value, "the info key env has \"{}\", but each line must be NAME=VALUE", variable);
      add("-env", variable);
    }
    add("-n", std::to_string(program.ranks));
    std::vector<std::string> command{program.file()};
    for (char** argument = program.arguments; argument && *argument; ++argument) command.emplace_back(*argument);
    add("--words", std::to_string(command.size()));
    words.insert(words.end(), command.begin(), command.end());
  }
  return words;
}

// `describe` is called only on the root.
void spawn(Process& process, Communicator& comm, int root, const std::function<std::vector<Program>()>& describe,
           Out<Handle<Communicator>> result, const OutArray<ErrorCode>& codes) {
  OtherJobs& others = process.runtime().other_jobs;
  std::unique_ptr<ChildJob> job;
  Count ranks = 0;
  const bool outlives_failures = process.runtime().engine.failures().are_tolerated();
  const auto set_codes = [&](ErrorClass error_class) {
    for (Count i = 0; !codes.is_null() && i < ranks; ++i) codes.set(i, ErrorCode::of(error_class));
  };
  const auto start_job = [&] {
    const std::vector<Program> programs = describe();
    std::vector<std::string> arguments = launcher_arguments(programs);
    if (outlives_failures) arguments.insert(arguments.begin(), {"--with-ft", "ulfm"});
    for (const Program& program : programs) ranks += program.ranks;
    // The children are in this job's universe, and count this job as part of it.
    const Count universe =
        std::max<Count>(process.runtime().universe_size(), process.runtime().launcher->identity().size + ranks);
    arguments.insert(arguments.begin(), {"-usize", std::to_string(std::min<Count>(universe, INT_MAX))});
    transport::socket::Listener port;
    // The port's key must not appear on a command line.
    job = std::make_unique<ChildJob>(
        arguments, text("{}={} {}", bootstrap::parent_variable, others.family, port.address().to_text()),
        [&process](int status) {
          end_job(process, status, text("a job that it spawned has failed with status {}", status));
        });
    return wait_for_caller(process.runtime().engine, port, [&] { job->require_running(); });
  };
  others.reap_children();
  try {
    const auto children = connect_over(comm, root, start_job);
    if (job) {
      job->adopt();
      // It must not end with this rank, nor this job with it.
      if (outlives_failures) job->detach();
      const std::uint64_t number = messaging::name_in_every_job(process.runtime().engine, children->partners()[0]).job;
      const std::lock_guard lock(others.mutex);
      others.children.emplace(number, std::move(job));
    }
    ranks = children->partners().size();
    result.set(process.publish(children));
  } catch (const Error&) {
    set_codes(ErrorClass::spawn);
    result.set({});
    throw;
  }
  set_codes(ErrorClass::success);
}

}  // namespace

namespace call {

void comm_spawn(Process& process, const char* command, char** arguments, int ranks, Handle<Info> info, int root,
                Handle<Communicator> comm, Out<Handle<Communicator>> result, OutArray<ErrorCode> codes) {
  const auto describe = [&] { return std::vector<Program>{{command, arguments, ranks, info.or_null()}}; };
  spawn(process, *comm, root, describe, result, codes);
}

void comm_spawn_multiple(Process& process, int count, char** commands, char*** arguments, Array<int> ranks,
                         Array<Handle<Info>> infos, int root, Handle<Communicator> comm,
                         Out<Handle<Communicator>> result, OutArray<ErrorCode> codes) {
  const auto describe = [&] {
    if (count < 1) fail(ErrorClass::arg, "count is {} but must be positive", count);
    if (!commands) fail_null_pointer("array_of_commands");
    std::vector<Program> programs(count);
    for (int i = 0; i < count; ++i)
      programs[i] = {commands[i], arguments ? arguments[i] : nullptr, ranks[i], infos[i].or_null()};
    return programs;
  };
  spawn(process, *comm, root, describe, result, codes);
}

}  // namespace call
}  // namespace weft::mpi
