// The variables that providers read while they load and open.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/signals.hpp"

namespace weft::transport::ofi {

// What a rank's providers must be told of the job.
struct JobShape {
  std::uint64_t number = 0;  // providers may show it
  int size = 1;
  int local_rank = 0, local_size = 1;
  std::optional<std::int64_t> verbs_limit;  // the lowest `own_verbs_limit` of the nodes
};

// The limit on locked memory that verbs would have to keep to. Empty if this process cannot come to use verbs.
std::optional<std::int64_t> own_verbs_limit();

// While it exists, providers may load and open. It sets their variables, and afterwards puts back what the job had
// and undoes the signal handlers that some providers install.
class ProviderSetup {
 public:
  explicit ProviderSetup(const JobShape& job);
  ProviderSetup(const ProviderSetup&) = delete;
  ~ProviderSetup();

 private:
  void size_queues(const JobShape& job);
  // No value unsets the variable.
  void overrule(const char* name, const std::optional<std::string>& value);
  void set_default(const char* name, const std::string& value);

  std::vector<std::pair<const char*, std::optional<std::string>>> earlier_values_;
  SignalKeeper signals_;
};

}  // namespace weft::transport::ofi
