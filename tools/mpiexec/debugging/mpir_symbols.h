// The names and types that the MPIR Process Acquisition Interface prescribes. Debuggers read them from the debugging
// information of mpir_symbols.c.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {  // NOLINT(modernize-use-using): C reads this too
  const char* host_name;
  const char* executable_name;
  int pid;
} MPIR_PROCDESC;

enum { MPIR_DEBUG_SPAWNED = 1 };

extern MPIR_PROCDESC* MPIR_proctable;
extern int MPIR_proctable_size;
extern volatile int MPIR_being_debugged, MPIR_debug_state;

void MPIR_Breakpoint(void);

#ifdef __cplusplus
}
#endif
