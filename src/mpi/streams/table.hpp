#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace weft::mpi {

class Stream;

// The streams that the program holds, by handle. Safe for threads.
class Streams {
 public:
  static constexpr int null = 0x3c000000;

  int add(std::shared_ptr<Stream> stream);
  // Null for the null handle.
  std::shared_ptr<Stream> find(int handle);
  void remove(int handle);

 private:
  std::mutex mutex_;
  std::map<int, std::shared_ptr<Stream>> streams_;
};

}  // namespace weft::mpi
