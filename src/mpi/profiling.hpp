// A job's profile, from the settings that ask for it to the files that rank 0 writes.
#pragma once

#include "collective/team.hpp"

namespace weft::mpi {

class Process;

class Profiling {
 public:
  // Fails now, and not after the job's work, if the files cannot be written.
  Profiling(Process& process, const bootstrap::Identity& identity);

  // Null unless the job is profiled.
  profile::Recorder* recorder() const { return recorder_; }
  // Collective over the job, whose ranks have just left a barrier.
  void finish(collective::Resources& collectives) const;

 private:
  const std::string profile_path_, timeline_path_;
  profile::Recorder* recorder_ = nullptr;
};

}  // namespace weft::mpi
