// What a process knows of files in general: MPI_FILE_NULL's error handler, and the data representations.
#pragma once

#include <map>

#include "mpi/error_handler.hpp"

namespace weft::mpi {

class Representation;

class NullFile final : public HandlerOwner {
 public:
  explicit NullFile(Process& process);

  std::shared_ptr<const Representation> representation(std::string_view name) const;
  void add(std::shared_ptr<const Representation> representation);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Representation>, std::less<>> representations_;
};

}  // namespace weft::mpi
