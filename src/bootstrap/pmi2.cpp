#include "bootstrap/pmi2.hpp"

#include <sys/stat.h>

#include <array>
#include <bit>
#include <cstdlib>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "bootstrap/daemon.hpp"
#include "bootstrap/environment.hpp"
#include "bootstrap/pmi_store.hpp"

namespace weft::bootstrap {
namespace {

constexpr int longest_value = 1024;
// The library is not told of the last byte, so the text always ends.
using Buffer = std::array<char, longest_value + 1>;

// Cray's folders come before the loader's path, where Slurm may have a library of the same name that cannot do the job.
// Older Crays have the calls in libpmi.
std::vector<std::string> library_candidates() {
  std::vector<std::string> folders{"/opt/cray/pe/lib64/", "/opt/cray/pe/pmi/*/lib*/", "/opt/cray/pmi/*/lib*/", ""};
  if (const std::string prefix = variable("CRAY_PMI_PREFIX"); !prefix.empty())
    folders.insert(folders.begin(), prefix + "/lib*/");
  std::vector<std::string> candidates;
  for (const std::string& folder : folders)
    for (const char* name : {"libpmi2.so.0", "libpmi.so.0"}) candidates.push_back(folder + name);
  return candidates;
}

const char* rank_variable() {
  for (const TaskVariables* task : {&pals_task, &alps_task})
    if (is_unclaimed(*task)) return task->front();
  return "PMI_RANK";
}

// No fewer than the job has. PALS and aprun set no variable for that, but PALS's file has 12 bytes for each task.
std::uint64_t most_tasks() {
  if (const std::optional<Announcement> job = find_announcement(); job && job->size) return std::max(*job->size, 1);
  struct stat file {};
  if (stat(variable("PALS_APINFO").c_str(), &file) == 0) return std::bit_ceil<std::uint64_t>(file.st_size / 12 + 1);
  return 16384;
}

// Cray's store has room for about three entries for each task, and ends the job at one more, unless a variable says
// otherwise when it starts. A job puts up to 8 for each task, and the doctor up to 32.
class RoomInStore {
 public:
  RoomInStore() {
    const std::uint64_t needed = 32 * most_tasks() + 256;
    if (std::strtoull(earlier_.c_str(), nullptr, 10) < needed) setenv(name, std::to_string(needed).c_str(), 1);
  }
  RoomInStore(const RoomInStore&) = delete;
  ~RoomInStore() {
    if (earlier_.empty())
      unsetenv(name);
    else
      setenv(name, earlier_.c_str(), 1);
  }

 private:
  static constexpr char name[] = "PMI_MAX_KVS_ENTRIES";
  const std::string earlier_ = variable(name);
};

class Pmi2 final : public PmiStore {
 public:
  Pmi2() {
    int is_spawned = 0, size = 0, rank = 0, application_number = 0;
    call("PMI2_Init", &is_spawned, &size, &rank, &application_number);
    // With nobody to talk to, Slurm's library calls itself rank 0 of 1, and fails only here.
    call("PMI2_Job_GetId", job_.data(), longest_value);
    set_place(rank, size);
    set_surroundings(application_number, size);
    daemon_.let_siblings_copy();
  }

  // PMI-2 lets a fence return at once and the next get do the waiting. Cray's complains if that key is missing.
  void fence() override {
    const std::string key = text("fence{}", fences_++);
    if (identity_.rank == 0) put(key, "");
    call("PMI2_KVS_Fence");
    get(0, key);
  }

  void finalize() override { call("PMI2_Finalize"); }
  // The first argument says whether all ranks are meant, and some libraries exit with it.
  void abort(int exit_status) override { status_of("PMI2_Abort", exit_status != 0 ? exit_status : 1, "job aborted"); }
  bool has_died() const override { return daemon_.has_died(); }

 private:
  void put_entry(const std::string& name, const std::string& value) override {
    call("PMI2_KVS_Put", name.c_str(), value.c_str());
  }

  std::string get_entry(int rank, const std::string& name) override {
    Buffer value{};
    int length = 0;
    call("PMI2_KVS_Get", job_.data(), rank, name.c_str(), value.data(), longest_value, &length);
    return value.data();
  }

  std::string process_mapping() override {
    Buffer value{};
    int is_found = 0;
    const int status = status_of("PMI2_Info_GetJobAttr", "PMI_process_mapping", value.data(), longest_value, &is_found);
    return status == 0 && is_found ? value.data() : "";
  }

  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    return library_.find<int(Arguments...)>(function)(arguments...);
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    if (const int status = status_of(function, arguments...); status != 0)
      fail(ErrorClass::other, "{} of {} failed with code {}", function, library_.path(), status);
  }

  SharedLibrary library_ = load_libpmi2();
  Daemon daemon_ = Daemon::that_set(rank_variable());
  Buffer job_{};
  int fences_ = 0;
};

}  // namespace

SharedLibrary load_libpmi2() { return {settings::pmi2_library, library_candidates(), true}; }

std::unique_ptr<Launcher> connect_by_pmi2() {
  const std::optional<Announcement> job = find_announcement();
  try {
    const RoomInStore room;
    auto launcher = std::make_unique<Pmi2>();
    if (launcher->identity().size == 1 && job && (job->size > 1 || job->rank > 0))
      fail(ErrorClass::other, "the PMI library sees only one task");
    return launcher;
  } catch (const Error& error) {
    if (!job) throw;
    refuse(job->rank, text("{}: {}. {}", job->summary(), error.what(), job->advice));
  }
}

}  // namespace weft::bootstrap
