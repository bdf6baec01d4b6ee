#include "diagnosis/places.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/wording.hpp"

namespace weft::diagnosis {
namespace {

using Clock = std::chrono::steady_clock;

// So that a command line stays within the system's limit.
constexpr std::size_t most_addresses = 4096;

std::string without_folder(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// What the command has printed by the deadline. It gets no environment, since a rank's would load MPI tools into it,
// and since DEBUGINFOD_URLS would send it to the network.
std::string output_of(std::vector<std::string> command, Clock::time_point deadline) {
  int ends[2];
  if (Clock::now() > deadline || pipe2(ends, O_CLOEXEC) != 0) return "";
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, writer.number(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), &arguments.back());
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) return "";
  writer.close();

  std::string output;
  ssize_t size = -1;
  while (size != 0 && Clock::now() < deadline) {
    pollfd readable{reader.number(), POLLIN, 0};
    char block[4096];
    if (poll(&readable, 1, 100) > 0 && (size = read(reader.number(), block, sizeof block)) > 0)
      output.append(block, size);
  }
  // One that has ended may have been reaped by the program, and its id be another's.
  if (size != 0) kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  return output;
}

// Without its result, its parameters and its template's arguments, which may fill a page.
std::string function_in(const std::string& line) {
  std::string name;
  int depth = 0;
  for (const char letter : line) {
    const bool is_operator = depth == 0 && (name.ends_with("operator") || name.ends_with("operator<"));
    if (letter == '(' || (letter == '<' && !is_operator)) {
      ++depth;
    } else if (depth > 0) {
      depth -= letter == ')' || letter == '>';
    } else {
      name += letter;
    }
  }
  name = name.substr(0, name.find(" [clone"));
  if (name.ends_with(" const")) name.erase(name.rfind(' '));
  name.erase(0, name.rfind(' ') + 1);
  // An anonymous namespace leaves its colons.
  for (std::size_t at = 0; (at = name.find("::::")) != std::string::npos;) name.erase(at, 2);
  return name == "??" ? "" : name.substr(name.starts_with("::") ? 2 : 0);
}

// Code from headers lies in the program's file, but is not where the user would look.
bool is_from_header(const Place& place) {
  const auto has = [](const std::string& whole, const char* part) { return whole.find(part) != std::string::npos; };
  if (place.line > 0) return has(place.file, "/include/upcxx/") || has(place.file, "/include/c++/");
  return has(place.function, "upcxx::");
}

}  // namespace

bool is_in(const Frame& frame, std::initializer_list<std::string_view> libraries) {
  const std::string name = without_folder(frame.file);
  return std::ranges::find(libraries, name.substr(0, name.find(".so"))) != libraries.end();
}

bool is_in_weft(const Frame& frame) {
  return is_in(frame, {"libweft", "libmpi", "libmpi_abi", "libmpifort", "libmpi_mpifh", "libupcxx"});
}

std::string Place::in_words() const {
  return printable(without_folder(file) + (line > 0 ? text(":{}", line) : text("+{:#x}", address)) +
                   (function.empty() ? "" : " in " + function));
}

// The answer has each address, and then a function and a line for the call and for each that it was inlined into.
void Places::look_up(const std::string& file, std::span<const std::uint64_t> addresses) const {
  std::vector<std::string> command{"addr2line", "-aCfi", "--exe=" + file};
  for (const std::uint64_t address : addresses) command.push_back(text("{:#x}", address));
  std::istringstream answer(output_of(std::move(command), deadline_));
  std::uint64_t address = 0;
  for (std::string first, second; std::getline(answer, first);) {
    if (first.starts_with("0x")) {
      address = std::strtoull(first.c_str(), nullptr, 16);
    } else if (std::getline(answer, second) && !answer.eof()) {
      const std::size_t colon = second.rfind(':');
      const auto line = static_cast<int>(std::strtol(second.c_str() + (colon + 1), nullptr, 10));
      known_[{file, address}].push_back(line > 0 ? Place{function_in(first), second.substr(0, colon), line}
                                                 : Place{function_in(first), file, 0, address});
    }
  }
}

void Places::prepare(const std::vector<Frame>& frames) const {
  std::map<std::string, std::vector<std::uint64_t>> by_file;
  for (const Frame& frame : frames)
    if (!frame.file.empty() && !is_in_weft(frame) && known_.try_emplace({frame.file, frame.address}).second)
      by_file[frame.file].push_back(frame.address);
  for (const auto& [file, addresses] : by_file)
    for (std::size_t first = 0; first < addresses.size(); first += most_addresses)
      look_up(file, std::span(addresses).subspan(first, std::min(most_addresses, addresses.size() - first)));
}

std::vector<Place> Places::of(const std::vector<Frame>& frames) const {
  prepare(frames);
  std::vector<Place> places;
  for (const Frame& frame : frames) {
    const auto found = known_.find({frame.file, frame.address});
    if (found == known_.end()) continue;
    if (found->second.empty()) found->second.push_back({"", frame.file, 0, frame.address});
    for (Place place : found->second) {
      if (place.function.empty()) place.function = frame.symbol;
      if (!is_from_header(place)) places.push_back(std::move(place));
    }
  }
  return places;
}

std::string Places::describe(const std::vector<Frame>& frames) const {
  for (const Frame& frame : frames)
    if (const std::vector<Place> places = of({frame}); !places.empty()) return places[0].in_words();
  return "an unknown place";
}

}  // namespace weft::diagnosis
