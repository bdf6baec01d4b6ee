// How PALS, Intel MPI and MVAPICH ask for CPUs, and how any launcher asks for memory.
#pragma once

#include "mpiexec/command/flags.hpp"

namespace weft::tools {

void set_cpu_bind(const Use& use);
void set_memory_bind(const Use& use);

void set_pin_switch(const Use& use);
void set_pin_cell(const Use& use);
void set_pin_order(const Use& use);
void set_pin_domain(const Use& use);
void set_pin_processors(const Use& use);
// Several of the above, as in "domain=socket;order=scatter".
void set_pin_properties(const Use& use);

void set_mvapich_policy(const Use& use);
void set_mvapich_level(const Use& use);

}  // namespace weft::tools
