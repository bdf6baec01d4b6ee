#include "mpiexec/debugging/python_frames.hpp"

#include <sys/socket.h>

#include "common/words.hpp"
#include "status/launchers.hpp"

namespace weft::tools {
namespace {

// Each thread has a heading, and lines such as `  File "heat.py", line 5 in relax`.
Words frames_of_current_thread(std::string_view traceback) {
  constexpr std::string_view before_file = "  File \"", before_line = "\", line ", before_function = " in ";
  Words frames;
  bool is_current = false;
  for (const std::string& line : split(traceback, '\n')) {
    if (!line.starts_with(' ')) is_current = line.starts_with("Current thread");
    const size_t number = line.rfind(before_line), function = line.find(before_function, number);
    if (!is_current || !line.starts_with(before_file) || function == std::string::npos) continue;
    const auto part = [&](size_t begin, size_t end) { return line.substr(begin, end - begin); };
    frames.push_back(
        printable(text("{} at {}:{}", line.substr(function + before_function.size()),
                       base_name(part(before_file.size(), number)), part(number + before_line.size(), function))));
  }
  return frames;
}

}  // namespace

void add_python_frames(Stack& stack, const Descriptor& socket) {
  if (!stack.traceback_writer) return;
  send(socket.number(), &stack.traceback_writer, sizeof stack.traceback_writer, MSG_DONTWAIT | MSG_NOSIGNAL);
  const Words frames = frames_of_current_thread(receive_all(socket, 1));
  if (frames.empty()) return;
  const auto is_interpreters = [](const std::string& frame) {
    return frame.starts_with("_PyEval_") || frame.starts_with("_PyObject_") || frame.starts_with("PyObject_");
  };
  stack.frames.erase(std::ranges::find_if(stack.frames, is_interpreters), stack.frames.end());
  stack.frames.insert(stack.frames.end(), frames.begin(), frames.end());
}

}  // namespace weft::tools
