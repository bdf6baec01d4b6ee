// Runs a kernel's PTX on the CPU, a thread at a time. It knows only the instructions that Weft writes.
//
// As on a GPU, memory must be allocated and aligned, and arithmetic gives one NaN whatever its operands were.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "machine.hpp"

namespace gpu_double {

class Kernel {
 public:
  Kernel(Context& context, const std::string& ptx);

  std::size_t parameter_count() const { return parameters_.size(); }
  void run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& arguments) const;

  Context& context;
  std::string name;

 private:
  enum class Opcode : std::uint8_t;
  enum class Relation : std::uint8_t;
  class Thread;

  struct Instruction {
    Opcode opcode;
    Relation relation;
    char type;  // as PTX spells it: b, u, s, f or p
    int bits;
    std::uint64_t mask;  // of the result's bits
    int guard;
    // Numbers of registers. An address is a register and a constant, and a label is a constant.
    std::array<int, 4> operands;
  };

  void parse_statement(std::vector<std::string> words);
  void parse_instruction(const std::vector<std::string>& words, int guard);
  int add_register(const std::string& word, std::uint64_t value);
  int register_for(const std::string& word);

  std::vector<Instruction> instructions_;
  std::map<std::string, int> register_numbers_;
  std::vector<std::uint64_t> first_values_;
  std::vector<int> parameters_;
};

}  // namespace gpu_double
