// Holds a thread that has crashed until mpiexec has read its stack, and then lets it die as it would have.
//
// This comes from the launcher, and not with the MPI library. It takes only signals that nobody handles, before the
// program starts, so whatever installs a handler of its own has the last word. In Python it waits until Weft is loaded,
// since a script cannot put back a foreign handler that the interpreter found at its start.
#pragma once

namespace weft::redirect {

// Holds "RANK@NAME", with the name of the launcher's abstract socket.
inline constexpr char crash_variable[] = "_WEFT_CRASH_LISTENER";
// Then come the rank, and the addresses of the thread's siginfo_t and ucontext_t. The launcher may answer with the
// address of Python's function that writes its traceback, which then goes to the socket.
inline constexpr char crash_request[] = "cmd=crashed";

// The listener is the variable's value.
void note_crash_listener(const char* listener);
void watch_for_crashes();
// A JVM would pass its crashes on, and not write its own report.
void stop_watching_for_crashes();

}  // namespace weft::redirect
