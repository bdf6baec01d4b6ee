// Published names among one user's processes on a host. Each is a Unix socket that tells its value to whoever calls, so
// a name needs no file and ends with its publisher.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/event_set.hpp"

namespace weft::bootstrap {

// Safe for threads. A name is looked for within the `family` of a job and those that it has spawned, and then in all
// jobs. So two runs of one program do not get each other's.
class NameBoard {
 public:
  explicit NameBoard(std::uint64_t family) : family_(family) {}
  ~NameBoard();

  // These return false if the family has the name already, or if this process has not published it.
  bool publish(const std::string& name, const std::string& value);
  bool unpublish(const std::string& name, const std::string& value);
  std::optional<std::string> look_up(const std::string& name) const;

 private:
  struct Entry {
    std::string value;
    std::vector<Descriptor> sockets;
  };

  std::vector<std::string> socket_names(const std::string& name) const;
  void answer_callers();

  const std::uint64_t family_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::optional<EventSet> events_;
  Descriptor end_;
  std::thread thread_;  // starts with the first name
};

}  // namespace weft::bootstrap
