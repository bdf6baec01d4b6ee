// Messages of every protocol's size, which are sent now and received only after much else has passed.
#pragma once

#include <list>

#include "support/harness.hpp"
#include "support/random_type.hpp"

namespace weft::test {

class ParkedMessages {
 public:
  // Their tags are this and above.
  static constexpr int first_tag = 100;

  // Both are collective. The second receives and checks.
  ParkedMessages(MPI_Comm comm, int seed);
  ~ParkedMessages();

  // A duplicate, on which they wait.
  MPI_Comm comm() const { return comm_; }

 private:
  struct Due {
    int source, tag, count, seed;
  };

  const Comm comm_;
  const int seed_;
  std::list<Ints> sent_;
  Requests sends_;
  std::vector<Due> due_;
};

}  // namespace weft::test
