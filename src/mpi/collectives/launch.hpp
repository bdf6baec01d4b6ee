// Runs a collective's algorithm in whichever form was called: blocking, nonblocking or persistent.
#pragma once

#include "collective/collectives.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {

// The datatypes and operation that a collective uses, which the user may free before it ends. Entries may be null.
using InUse = std::initializer_list<Object*>;

void launch_in_background(Communicator& comm, const Form& form, InUse in_use,
                          std::function<collective::Task(collective::Call)> algorithm);

// `algorithm(call)` returns a Task, which may refer to what `algorithm` has captured.
template <class Algorithm>
void launch(Communicator& comm, const Form& form, InUse in_use, Algorithm&& algorithm) {
  if (form.mode == Form::Mode::blocking)
    comm.team().run(algorithm);
  else
    launch_in_background(comm, form, in_use, std::forward<Algorithm>(algorithm));
}

}  // namespace weft::mpi
