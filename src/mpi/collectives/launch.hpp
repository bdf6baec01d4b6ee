// Runs a collective's algorithm in whichever form was called: blocking, nonblocking or persistent.
#pragma once

#include "collective/collectives.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {

// The datatypes and operation that a collective uses, which the user may free before it ends. Entries may be null.
using InUse = std::initializer_list<Object*>;

using collective::Collective;

// What is known of a collective apart from its algorithm.
struct Outline {
  collective::Signature signature;
  std::int64_t bytes_sent = 0;  // for the profile: what this rank puts in
};

// For a collective that does or does not call a function of the program's.
collective::Background::Threads threads_for(const Communicator& comm, bool calls_program);

void launch_in_background(Communicator& comm, const Outline& outline, const Form& form, InUse in_use,
                          std::function<collective::Task(collective::Call)> algorithm);

// `algorithm(call)` returns a Task, which may refer to what `algorithm` has captured.
template <class Algorithm>
void launch(Communicator& comm, const Outline& outline, const Form& form, InUse in_use, Algorithm&& algorithm) {
  if (form.mode != Form::Mode::blocking)
    return launch_in_background(comm, outline, form, in_use, std::forward<Algorithm>(algorithm));
  comm.count_collective(outline.bytes_sent);
  comm.team().run(algorithm, outline.signature);
}

}  // namespace weft::mpi
