// Which call a thread is in, and from where. The stack knows, so no call has to spend time on saying it.
#pragma once

#include "diagnosis/standing.hpp"

namespace weft::diagnosis {

// Fills in the call and the frames.
WaitingThread this_threads_call();

}  // namespace weft::diagnosis
