// A random valid MPI program. Every rank draws the same steps from the seed, plays its part in each, and works out
// by itself, serially, what it must get.
#pragma once

#include <list>
#include <memory>

#include "support/collective_forms.hpp"
#include "support/harness.hpp"
#include "support/random_type.hpp"

namespace weft::test {

class Program {
 public:
  Program(MPI_Comm comm, int seed, int depth = 0);
  void run(int steps);

 private:
  struct Message;
  // A collective that may stay open during later steps.
  struct Unfinished {
    std::string name;
    Ints input, output, expected;
    std::optional<Operation> operation;
  };

  void exchange_messages();
  void receive_all(const std::vector<Message>& messages, bool any_source, const std::function<void()>& once_posted);
  void pass_one_by_one(const std::vector<Message>& messages);
  void complete(Requests& requests, std::vector<MPI_Status>& statuses);
  void start_collective();
  void finish_collectives(std::size_t left_open);
  void use_window();
  void use_file();
  void run_on_part();
  void run_in_threads();

  // Of ints. Most are small, and the others lie on both sides of each change of protocol.
  int draw_count(int most = 1 << 19);
  int draw_seed() { return common_.between(0, 1 << 20); }
  int draw_rank() { return common_.between(0, size_ - 1); }
  void dawdle();

  const MPI_Comm comm_;
  const int self_, size_, seed_, depth_;
  Random common_;  // alike on all ranks
  Random own_;
  std::list<Unfinished> unfinished_;
};

}  // namespace weft::test
