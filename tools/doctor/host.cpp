// The checks of the environment and the kernel.
#include <gnu/libc-version.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "base/cgroup.hpp"
#include "base/hardware.hpp"
#include "base/settings.hpp"
#include "base/units.hpp"
#include "base/wording.hpp"
#include "bootstrap/environment.hpp"
#include "bootstrap/pmi2.hpp"
#include "bootstrap/pmix.hpp"
#include "doctor/findings.hpp"
#include "memory/arena.hpp"

namespace weft::doctor {
namespace {

bool is_installed(const char* program) {
  std::istringstream folders(bootstrap::variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');)
    if (access(text("{}/{}", folder, program).c_str(), X_OK) == 0) return true;
  return false;
}

std::string library_or_none(SharedLibrary (*load)()) try { return load().path(); } catch (const Error&) {
  return "none";
}

rlim_t limit_of(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::string in_mebibytes(rlim_t limit) { return limit == RLIM_INFINITY ? "unlimited" : text("{} MiB", limit / MiB); }

// Zero if a child may read this process, as a rank reads its sibling. Otherwise an errno.
int try_kernel_copy() {
  const pid_t parent = getpid(), child = fork();
  if (child == 0) {
    char byte = 0;
    const iovec both{&byte, 1};
    _exit(process_vm_readv(parent, &both, 1, &both, 1, 0) == 1 ? 0 : errno);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return errno;
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

// Not every architecture's kernel names it.
std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (const std::size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "an unnamed processor";
}

}  // namespace

void describe_system(Findings& findings) {
  utsname system{};
  uname(&system);
  findings.push_back({"system", Verdict::ok,
                      text("Linux {} on {}; glibc {}; {}", +system.release, +system.machine, gnu_get_libc_version(),
                           processor_name())});
}

void check_settings(Findings& findings) {
  std::vector<std::string> changed, foreign;
  for (const settings::Setting* setting : settings::all) {
    try {
      setting->check();
      if (setting->text() != setting->default_value) changed.push_back(text("{}={}", setting->name, setting->text()));
    } catch (const Error& error) {
      findings.push_back({"settings", Verdict::fatal, error.what(), "Correct it, or unset it."});
    }
  }
  findings.push_back({"settings", Verdict::ok, changed.empty() ? "all have their defaults" : join(changed, " ")});
  for (const std::string& sentence : settings::mistyped_names())
    findings.push_back({"settings", Verdict::problem, sentence, "Correct the name; `weft settings` lists them all."});
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    if (name.find("_COMM_WORLD_") != name.npos) continue;  // the launcher's
    for (const char* prefix : {"MV2_", "MVP_", "MPIR_CVAR_", "MPICH_GPU_"})
      if (name.starts_with(prefix)) foreign.emplace_back(name);
  }
  if (!foreign.empty())
    findings.push_back(
        {"settings", Verdict::note, "Weft does not need " + join(foreign, ", "), "Leave them out of the job script."});
  if (const std::string monitor = bootstrap::variable("FI_MR_CACHE_MONITOR"); !monitor.empty())
    findings.push_back(
        {"settings", Verdict::note,
         text("Weft overrules FI_MR_CACHE_MONITOR={}, since a monitor can miss that memory was remapped", monitor),
         "Leave it out of the job script."});
}

void check_launch_tools(Findings& findings) {
  std::vector<std::string> found;
  for (const char* program : {"srun", "flux", "qsub", "aprun", "jsrun", "ssh"})
    if (is_installed(program)) found.emplace_back(program);
  if (found.empty())
    findings.push_back({"launcher", Verdict::note,
                        "no batch system and no ssh is on the PATH, so mpiexec reaches only this host",
                        text("For several hosts, install ssh or set {}.", settings::remote_shell.name)});
  else
    findings.push_back({"launcher", Verdict::ok, "on the PATH: " + join(found, ", ")});
  findings.push_back({"launcher", Verdict::ok,
                      text("PMIx library: {}; PMI-2 library: {}", library_or_none(bootstrap::load_libpmix),
                           library_or_none(bootstrap::load_libpmi2))});
}

void check_cores_and_limits(Findings& findings) {
  const long online = sysconf(_SC_NPROCESSORS_ONLN);
  const auto allowed = std::ssize(hardware::allowed_cpus());
  findings.push_back(
      {"cores", Verdict::ok, text("{} online, and this process may use {}", counted(online, "CPU"), allowed)});
  if (const double quota = cgroup_cpu_limit(); quota < static_cast<double>(allowed))
    findings.push_back({"cores", Verdict::problem,
                        text("the control group allows only {:.1f} CPUs' worth of time", quota),
                        "Start no more ranks than that, or raise the container's or the job's CPU limit."});

  findings.push_back({"limits", Verdict::ok,
                      text("{} open files; address space {}; locked memory {}", limit_of(RLIMIT_NOFILE),
                           in_mebibytes(limit_of(RLIMIT_AS)), in_mebibytes(limit_of(RLIMIT_MEMLOCK)))});
  if (const double free = memory_headroom() / MiB; free < 256)
    findings.push_back({"limits", Verdict::problem, text("only {:.0f} MiB of memory are left", free),
                        "Raise the container's or the job's memory limit, or end other programs."});
  if (const rlim_t file_size = limit_of(RLIMIT_FSIZE); file_size != RLIM_INFINITY) {
    findings.push_back({"limits", file_size < 32 * MiB ? Verdict::fatal : Verdict::problem,
                        text("files are limited to {}, and so is a node's shared memory", in_mebibytes(file_size)),
                        "Run `ulimit -f unlimited`."});
    return;
  }
  try {
    const memory::Arena trial(memory::Arena::create(memory::cache_line));
  } catch (const Error& error) {
    findings.push_back({"limits", Verdict::fatal, text("no shared memory: {}", error.what()),
                        "Raise `ulimit -v`, and let the container allow memfd_create."});
  }
}

void check_kernel_copies(Findings& findings) {
  constexpr const char* area = "kernel copies";
  int yama = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> yama;
  // At level 1 a rank names its launcher, whose other children may then read it.
  if (yama == 1) prctl(PR_SET_PTRACER, getpid());
  const int error = try_kernel_copy();
  if (error == 0) return findings.push_back({area, Verdict::ok, "allowed, so a large message is copied only once"});
  findings.push_back(
      {area, Verdict::problem,
       text("denied: process_vm_readv fails with \"{}\", so large messages take a second copy", std::strerror(error)),
       yama > 1 ? text("kernel.yama.ptrace_scope is {}: ask for 1 or 0.", yama)
                : "A seccomp filter is the usual cause: start the container with --cap-add=SYS_PTRACE."});
}

}  // namespace weft::doctor
