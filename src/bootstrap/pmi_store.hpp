// What PMI-1 and PMI-2 have in common: one table of short strings for the whole job, and a process mapping.
#pragma once

#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

class PmiStore : public Launcher {
 public:
  void put(const std::string& key, const std::string& value) final;
  std::string get(int rank, const std::string& key) final;
  std::vector<int> find_nodes() final;

 protected:
  virtual void put_entry(const std::string& name, const std::string& value) = 0;
  virtual std::string get_entry(int rank, const std::string& name) = 0;
  // Empty if the launcher has none.
  virtual std::string process_mapping() = 0;
};

}  // namespace weft::bootstrap
