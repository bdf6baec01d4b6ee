// Every setting is declared here, once. `weft settings` and docs/settings.md are made from this list.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace weft::settings {

// Whom a setting concerns.
enum class Reach {
  rank,
  job,      // all ranks must have the same value
  command,  // no rank reads it
};

struct Setting {
  const char* name;
  std::string_view default_value;
  std::string_view meaning;
  Reach reach = Reach::rank;
  // The allowed words, as in "a, b or c", for a setting that is neither a switch, nor a number, nor free text.
  std::string_view choices;

  // A setting has the type of its default.
  bool is_switch() const { return default_value == "on" || default_value == "off"; }
  bool is_number() const { return default_value.find_first_of("123456789") == 0; }

  // The value in the environment, or the default where that is unset or empty.
  std::string text() const;
  // For each type. A bad value is an error that names the allowed ones.
  bool enabled() const;
  int number() const;
  std::string choice() const;
  void check() const;
};

inline constexpr Setting kernel_copy{
    "WEFT_KERNEL_COPY", "on",
    "Copy large messages straight between processes where the kernel allows it; off passes them through shared memory"};

inline constexpr Setting shared_memory{
    "WEFT_SHM", "on", "Use shared memory within a node; off sends all messages and collectives through libfabric",
    Reach::job};

inline constexpr Setting libfabric{
    "WEFT_LIBFABRIC", "",
    "The libfabric file to load. If unset: libfabric.so.1 on the loader's path, or else the vendor's"};

inline constexpr Setting registration_cache{
    "WEFT_REGISTRATION_CACHE", "on",
    "Keep the program's own memory registered with the network card, and watch it with userfaultfd; off registers it "
    "for each use"};

inline constexpr Setting algorithms{
    "WEFT_ALGORITHMS", "",
    "The algorithms for collectives between nodes, in place of the cost model's, as in bcast=two_trees,scan=chain",
    Reach::job};
inline constexpr Setting show_algorithms{"WEFT_SHOW_ALGORITHMS", "off",
                                         "Print the algorithm of each kind and size of collective between nodes"};
inline constexpr Setting reorder{"WEFT_REORDER", "on",
                                 "Let a topology that allows it renumber its ranks, so that neighbours share a node",
                                 Reach::job};
inline constexpr Setting gpu{"WEFT_GPU", "on", "Accept buffers in GPU memory; off takes every buffer for host memory"};

inline constexpr Setting gpu_ipc{
    "WEFT_GPU_IPC", "on", "Let a node's ranks map each other's GPU memory; off passes all messages through the host"};

inline constexpr Setting gpu_direct{
    "WEFT_GPU_DIRECT", "on",
    "Let the network card read and write GPU memory, where it can; off stages it in host memory"};

inline constexpr Setting pmi{"WEFT_PMI", "auto",
                             "How a rank reaches its launcher: wire, pmix, pmi2 (the library), auto to detect it, or "
                             "off to run each task alone",
                             Reach::job, "auto, wire, pmix, pmi2 or off"};

inline constexpr Setting pmix_library{"WEFT_LIBPMIX", "",
                                      "The PMIx library. If unset: libpmix.so.2 on the loader's path, or a vendor's"};

inline constexpr Setting pmi2_library{
    "WEFT_LIBPMI2", "", "The library with the PMI-2 calls. If unset: Cray's libpmi2 or libpmi, or the loader's"};

inline constexpr Setting initial_handler{"WEFT_INITIAL_ERRHANDLER", "mpi_errors_are_fatal",
                                         "The error handler until the program sets one, and outside MPI's lifetime: "
                                         "also mpi_errors_abort or mpi_errors_return",
                                         Reach::rank, "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return"};

inline constexpr Setting memory_kinds{
    "WEFT_MEMORY_ALLOC_KINDS", "", "The memory allocation kinds that the program asks for, as in system,mpi:alloc_mem"};

inline constexpr Setting profile{
    "WEFT_PROFILE", "", "The file for a profile of the job: a page, or only its numbers if the name ends in .json",
    Reach::job};

inline constexpr Setting timeline{"WEFT_TIMELINE", "",
                                  "The file for a timeline of the job's MPI calls, which Perfetto opens", Reach::job};

inline constexpr Setting redirect{
    "WEFT_REDIRECT", "auto",
    "How mpiexec and weft exec make a program load Weft in place of its MPICH: audit, preload, off, or auto to choose",
    Reach::command, "auto, audit, preload or off"};

inline constexpr Setting crash_stacks{
    "WEFT_CRASH_STACKS", "on",
    "mpiexec prints the stack of a rank that crashes; off leaves the ranks' signal handling untouched", Reach::command};

inline constexpr Setting end_deadlocks{
    "WEFT_END_DEADLOCKS", "on", "Let mpiexec end a job that is in a deadlock; off only reports it", Reach::command};

inline constexpr Setting remote_shell{"WEFT_REMOTE_SHELL", "ssh -x",
                                      "How mpiexec reaches another host. The host's name and a command are added",
                                      Reach::command};

inline constexpr Setting launch_template{
    "WEFT_LAUNCH_TEMPLATE", "",
    "Another launcher's command for mpiexec to run in its own place, with %N for the ranks and %C for the program",
    Reach::command};

inline constexpr Setting host_timeout{
    "WEFT_HOST_TIMEOUT", "30",
    "Seconds after which a silent host, or a rank that the network cannot reach, ends the job"};

inline constexpr Setting fan_out{"WEFT_FAN_OUT", "32", "The most hosts that each host of mpiexec's tree starts",
                                 Reach::command};

inline constexpr Setting c_compiler{
    "WEFT_CC", "", "The compiler that mpicc runs. If unset: MPICH_CC, OMPI_CC, I_MPI_CC, or else cc", Reach::command};

inline constexpr Setting cxx_compiler{
    "WEFT_CXX", "", "The compiler that mpicxx runs. If unset: MPICH_CXX, OMPI_CXX, I_MPI_CXX, or else c++",
    Reach::command};

inline constexpr Setting fortran_compiler{
    "WEFT_FC", "", "The compiler that mpifort runs. If unset: MPICH_FC, OMPI_FC, I_MPI_FC, or else gfortran",
    Reach::command};

inline constexpr Setting fortran_modules{
    "WEFT_FORTRAN_MODULES", "",
    "The folder where `mpifort --make-modules` keeps each compiler's module files. If unset: lib/weft/fortran in the "
    "installed tree",
    Reach::command};

inline constexpr std::array all{&kernel_copy,
                                &shared_memory,
                                &libfabric,
                                &registration_cache,
                                &algorithms,
                                &show_algorithms,
                                &reorder,
                                &gpu,
                                &gpu_ipc,
                                &gpu_direct,
                                &pmi,
                                &pmix_library,
                                &pmi2_library,
                                &initial_handler,
                                &memory_kinds,
                                &profile,
                                &timeline,
                                &redirect,
                                &crash_stacks,
                                &end_deadlocks,
                                &remote_shell,
                                &launch_template,
                                &host_timeout,
                                &fan_out,
                                &c_compiler,
                                &cxx_compiler,
                                &fortran_compiler,
                                &fortran_modules};

// A sentence for each WEFT_ variable that is no setting. What Weft's own processes tell each other starts with _WEFT_.
std::vector<std::string> mistyped_names();

}  // namespace weft::settings
