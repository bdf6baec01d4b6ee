// Revocation: a reliable broadcast over the binomial graph (Bouteiller, Bosilca and Dongarra's "Plan B").
//
// A process that first hears of it tells those 1, 2, 4 and so on places further on, so it spreads in log2(P) steps.
// Each also makes sure of its successor: if that one fails, or declines because it does not hold the communicator, the
// next is told. So the news goes right round, however many are missing.
#pragma once

#include "recovery/post.hpp"
#include "recovery/roster.hpp"

namespace weft::recovery {

class Revocations {
 public:
  Revocations(messaging::Engine& engine, Post& post) : engine_(engine), post_(post) {}

  // Returns false if this process does not hold the communicator, and so cannot pass the news on.
  bool revoke(messaging::Context context);
  void take(const Post::Letter& letter);
  // After a failure.
  void replace_failed_successors();

 private:
  struct Duty {
    int successor() const { return roster[(roster.self() + distance) % roster.size()]; }

    Roster roster;
    int distance = 0;
  };

  void tell(int peer, std::uint64_t context);
  void tell_next(std::uint64_t context, Duty& duty);

  messaging::Engine& engine_;
  Post& post_;
  std::map<std::uint64_t, Duty> duties_;  // by context
};

}  // namespace weft::recovery
