// The state of the tool interface, MPI_T. It has a life of its own, before, during and after MPI's.
#pragma once

#include <map>
#include <mutex>

#include "base/settings.hpp"
#include "messaging/statistics.hpp"
#include "mpi/process.hpp"

namespace weft::messaging {
class Engine;
}

namespace weft::mpi {
namespace tools {

struct Meter;

// A handle on a control variable.
struct Control {
  const settings::Setting& setting;
  int count;  // of elements in the user's buffer
};

// A handle on a performance variable. While it is started, its value is `offset` plus the statistic.
struct Reading {
  const Meter& meter;
  bool is_started;
  std::uint64_t offset = 0;
};

using Readings = std::map<ToolHandle, Reading>;

}  // namespace tools

class ToolInterface {
 public:
  // Shows an engine to the tools for as long as it lives.
  class Watch {
   public:
    Watch(Process& process, messaging::Engine& engine);
    Watch(const Watch&) = delete;
    ~Watch();

   private:
    ToolInterface& tools_;
  };

  // What one tool function holds. It fails unless MPI_T has been initialised.
  class Guard {
   public:
    explicit Guard(Process& process);
    ToolInterface* operator->() const { return &tools_; }

   private:
    ToolInterface& tools_;
    std::lock_guard<std::mutex> lock_;
  };

  void open();
  // The last call frees every handle and session.
  void close();

  bool is_mpi_running() const { return engine_ != nullptr; }
  std::uint64_t measure(const tools::Meter& meter) const;

  // No handle is made twice, so a stale one is always noticed.
  ToolHandle new_handle() { return static_cast<ToolHandle>(next_handle_++); }

  std::map<ToolHandle, tools::Control> controls;
  std::map<ToolHandle, tools::Readings> sessions;

 private:
  std::mutex mutex_;
  int users_ = 0;
  std::uintptr_t next_handle_ = static_cast<std::uintptr_t>(ToolHandle::first_made);
  messaging::Engine* engine_ = nullptr;
  messaging::Statistics earlier_;  // the counts of engines that have ended
};

// Finds what a handle stands for, or fails with `error_class`.
template <class T>
T& checked_entry(std::map<ToolHandle, T>& table, ToolHandle handle,
                 ErrorClass error_class = ErrorClass::t_err_invalid_handle) {
  const auto found = table.find(handle);
  if (found == table.end()) fail(error_class, "the handle was freed or never made");
  return found->second;
}

}  // namespace weft::mpi
