// A random valid MPI program. Every rank draws the same steps from the seed, plays its part in each, and works out
// by itself, serially, what it must get.
#pragma once

#include <list>
#include <memory>

#include "random_programs/parked_messages.hpp"
#include "support/collective_forms.hpp"
#include "support/harness.hpp"
#include "support/random_type.hpp"

namespace weft::test {

class Program {
 public:
  struct Scope {
    int depth;  // of programs within programs
    bool may_begin_sessions;
  };

  Program(MPI_Comm comm, int seed, Scope scope);
  void run(int steps);
  // A job and one that it has spawned run a program together, and disconnect.
  static void run_with_other_job(MPI_Comm other, int seed, bool is_child);

 private:
  struct Message {
    int source, destination, tag, count, seed;
  };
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
  void park_messages();
  void flood();
  void cancel_messages();
  void start_collective();
  void finish_collectives(std::size_t left_open);
  void use_window();
  void use_file();
  void run_on_part();
  void run_in_threads();
  void run_in_session();
  void spawn_children();
  Scope inner_scope() const { return {scope_.depth + 1, scope_.may_begin_sessions}; }

  // Of ints. Most are small, and the others lie on both sides of each change of protocol.
  int draw_count(int most = 1 << 19);
  int draw_seed() { return common_.between(0, 1 << 20); }
  int draw_rank() { return common_.between(0, size_ - 1); }
  void dawdle();
  void compute();

  const MPI_Comm comm_;
  const int self_, size_, seed_;
  const Scope scope_;
  Random common_;  // alike on all ranks
  Random own_;
  std::list<Unfinished> unfinished_;
  std::list<ParkedMessages> parked_;
};

}  // namespace weft::test
