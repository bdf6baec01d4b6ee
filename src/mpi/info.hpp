// Info objects: keys with string values, in the order in which they were first set.
#pragma once

#include <string>

#include "mpi/process.hpp"

namespace weft::mpi {

class Info final : public Object {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;

  explicit Info(Entries entries = {}) : entries_(std::move(entries)) {}

  std::optional<std::string> get(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
  Entries entries() const;

 private:
  mutable std::mutex mutex_;
  Entries entries_;
};

}  // namespace weft::mpi
