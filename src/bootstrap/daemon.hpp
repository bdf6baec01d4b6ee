// The launcher's process on this host, from which all the job's ranks here descend.
#pragma once

#include <sys/types.h>

namespace weft::bootstrap {

class Daemon {
 public:
  // The nearest ancestor that lacks this process's value of a variable which the launcher sets. Shells and other
  // wrappers may lie between.
  static Daemon that_set(const char* variable_name);
  // The maker of a socket pair.
  static Daemon behind(int socket);

  // Under Yama a process may read only its descendants' memory. This extends that to whatever the daemon started.
  void let_siblings_copy() const;
  bool has_died() const;

 private:
  explicit Daemon(pid_t pid) : pid_(pid) {}

  // Zero if it lies outside this process's namespace.
  pid_t pid_;
};

}  // namespace weft::bootstrap
