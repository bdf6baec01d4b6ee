// profile_so_far FILE PID...: does what mpiexec does before it ends a profiled job. The status is 1 if it found
// nothing.
#include "profile/unfinished.hpp"

int main(int argc, char** argv) {
  std::vector<std::string> measurements;
  for (int i = 2; i < argc; ++i) {
    const pid_t process = std::stoi(argv[i]);
    measurements.push_back(weft::profile::measurements_so_far(weft::profile::open_ledger_of(process), process));
  }
  return weft::profile::write_unfinished_profile(argv[1], measurements) ? 0 : 1;
}
