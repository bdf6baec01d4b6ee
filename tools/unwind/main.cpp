// Answers read_stacks (status/stacks.hpp): the requests come on standard input, and the stacks leave on standard
// output.

#include <sys/prctl.h>

#include <csignal>
#include <iostream>
#include <iterator>

#include "common/words.hpp"
#include "status/stacks.hpp"
#include "unwind/symbols.hpp"

namespace weft::tools {
namespace {

constexpr size_t most_frames = 40;

// How the C library got to `main`, or to a thread's function, tells nothing.
void drop_start_up(const Process& process, std::vector<Dwarf_Addr>& calls) {
  size_t end = calls.size();
  const auto is_in_libc = [&](size_t i) { return is_libc(process.file_at(calls[i])); };
  if (end > 2 && !is_in_libc(end - 1) && is_in_libc(end - 2)) --end;
  while (end > 0 && is_in_libc(end - 1)) --end;
  if (end > 0) calls.resize(end);
}

// Where a rank stands within its MPI call changes all the time, and would only part ranks that wait alike.
void drop_inside_of_weft(const Process& process, std::vector<Dwarf_Addr>& calls) {
  const auto entry = std::find_if(calls.rbegin(), calls.rend(), [&](Dwarf_Addr call) {
    return is_of({"libmpi", "libupcxx"}, process.file_at(call));
  });
  if (entry != calls.rend()) calls.erase(calls.begin(), std::prev(entry.base()));
}

std::vector<Dwarf_Addr> unwind_crash(const StackRequest& request, Process& process, Stack& stack) {
  siginfo_t info{};
  mcontext_t context{};
  if (!read_memory(request.process, request.signal_info, &info, sizeof info) ||
      !read_memory(request.process, request.context + offsetof(ucontext_t, uc_mcontext), &context, sizeof context))
    fail_with_errno("read the process's memory");
  stack.signal = info.si_signo;
  if ((info.si_signo == SIGSEGV || info.si_signo == SIGBUS) && info.si_code > 0 && info.si_code != SI_KERNEL)
    stack.fault_address = reinterpret_cast<std::uintptr_t>(info.si_addr);
  std::vector<Dwarf_Addr> calls = process.unwind(registers_in(context));
  // It is what faulthandler calls, and is made for signal handlers.
  for (const Dwarf_Addr call : calls)
    if (Dwfl_Module* file = process.file_at(call); is_of({"python", "libpython"}, file)) {
      stack.traceback_writer = address_of("_Py_DumpTracebackThreads", file);
      break;
    }
  return calls;
}

std::vector<Dwarf_Addr> unwind_running(const StackRequest& request, Process& process) {
  const StoppedThread thread(request.process);
  std::vector<Dwarf_Addr> calls = process.unwind(thread.registers());
  drop_inside_of_weft(process, calls);
  return calls;
}

// A recursion becomes one line.
Words shortened(const Words& frames) {
  Words lines;
  for (auto first = frames.begin(), end = first; first != frames.end(); first = end) {
    end = std::find_if(first, frames.end(), [&](const std::string& frame) { return frame != *first; });
    lines.push_back(end - first > 1 ? *first + ", recursively" : *first);
  }
  if (lines.size() <= most_frames) return lines;
  lines.erase(lines.begin() + most_frames / 2, lines.end() - most_frames / 2);
  lines[most_frames / 2] = "...";
  return lines;
}

Stack read_stack(const StackRequest& request, Symbols& symbols) {
  Stack stack{request.rank};
  try {
    Process process(request.process);
    std::vector<Dwarf_Addr> calls =
        request.context ? unwind_crash(request, process, stack) : unwind_running(request, process);
    drop_start_up(process, calls);
    for (const Dwarf_Addr call : calls)
      std::ranges::copy(symbols.frames_at(process, call), back_inserter(stack.frames));
    stack.frames = shortened(stack.frames);
  } catch (const Error& error) {
    stack.frames = {text("no stack: {}", error.what())};
  }
  return stack;
}

int answer(const Words&) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // libdw would ask servers for debugging information, from every host of the job.
  unsetenv("DEBUGINFOD_URLS");
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  Symbols symbols;
  std::vector<Stack> stacks;
  for (const StackRequest& request : Coder::decode<std::vector<StackRequest>>(input))
    stacks.push_back(read_stack(request, symbols));
  print(Coder::encode(stacks));
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::answer); }
