// Which vector instructions this processor runs.
#pragma once

namespace weft::datatype {

// Each includes those before it. `avx512` stands for the F, BW, DQ and VL extensions together.
enum class InstructionSet { baseline, avx2, avx512 };

InstructionSet best_instruction_set();

}  // namespace weft::datatype
