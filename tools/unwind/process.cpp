#include "unwind/process.hpp"

#include <fcntl.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.hpp"

namespace weft::tools {
namespace {

// A recursion that has overflowed its stack is cut here.
constexpr size_t most_calls = 512;

// A rank in a container has files of its own.
int open_file(Dwfl_Module* file, void** process, const char* name, Dwarf_Addr base, char** path, Elf** elf) {
  const std::string inside = text("/proc/{}/root{}", *static_cast<pid_t*>(*process), name);
  std::error_code missing;
  if (!std::filesystem::is_regular_file(inside, missing))
    return dwfl_linux_proc_find_elf(file, process, name, base, path, elf);
  *path = strdup(inside.c_str());
  return open(*path, O_RDONLY | O_CLOEXEC);
}

constexpr Dwfl_Callbacks finders{.find_elf = open_file, .find_debuginfo = dwfl_standard_find_debuginfo};

int note_owner(Dwfl_Module*, void** slot, const char*, Dwarf_Addr, void* process) {
  *slot = process;
  return DWARF_CB_OK;
}

int note_call(Dwfl_Frame* frame, void* list) {
  auto& calls = *static_cast<std::vector<Dwarf_Addr>*>(list);
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  // A return address may belong to the next line, or the next function.
  calls.push_back(is_exact ? address : address - 1);
  return calls.size() < most_calls ? DWARF_CB_OK : DWARF_CB_ABORT;
}

}  // namespace

Process::Process(pid_t id) : id_(id), session_(dwfl_begin(&finders), dwfl_end) {
  if (dwfl_linux_proc_report(session_.get(), id) != 0 || dwfl_report_end(session_.get(), nullptr, nullptr) != 0)
    fail(ErrorClass::other, "cannot read the process's mappings");
  dwfl_getmodules(session_.get(), note_owner, &id_, 0);
}

std::vector<Dwarf_Addr> Process::unwind(Registers registers) {
  static constexpr Dwfl_Thread_Callbacks one_thread{
      .next_thread =
          [](Dwfl*, void* process, void** thread) {
            return std::exchange(*thread, process) ? 0 : static_cast<Process*>(process)->id_;
          },
      .memory_read =
          [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* process) {
            return read_memory(static_cast<Process*>(process)->id_, address, word, sizeof *word);
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* process) {
            const Registers& first = static_cast<Process*>(process)->registers_;
            dwfl_thread_state_register_pc(thread, first.program_counter);
            return dwfl_thread_state_registers(thread, 0, first.numbered.size(), first.numbered.data());
          }};
  std::vector<Dwarf_Addr> calls;
  // A call through a bad pointer.
  if (!file_at(registers.program_counter)) {
    calls.push_back(registers.program_counter);
    if (Registers callers = before_call(registers, id_); file_at(callers.program_counter))
      registers = std::move(callers);
    else
      calls.clear();
  }
  registers_ = std::move(registers);
  if (!dwfl_attach_state(session_.get(), nullptr, id_, &one_thread, this))
    fail(ErrorClass::other, "libdw says: {}", dwfl_errmsg(-1));
  dwfl_getthread_frames(session_.get(), id_, note_call, &calls);
  return calls;
}

// libdw may answer with the file below a gap.
Dwfl_Module* Process::file_at(Dwarf_Addr address) const {
  Dwfl_Module* file = dwfl_addrmodule(session_.get(), address);
  Dwarf_Addr start = 0, end = 0;
  dwfl_module_info(file, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
  return start <= address && address < end ? file : nullptr;
}

}  // namespace weft::tools
