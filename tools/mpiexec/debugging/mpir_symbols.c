#include "mpiexec/debugging/mpir_symbols.h"

MPIR_PROCDESC* MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_being_debugged, MPIR_debug_state;

// These tell by being there: this process is no rank, the debugger need not attach to every rank to release it, and
// there are no message queues to show.
int MPIR_i_am_starter, MPIR_partial_attach_ok, MPIR_ignore_queues;

__attribute__((noinline)) void MPIR_Breakpoint(void) { __asm__ volatile("" ::: "memory"); }
