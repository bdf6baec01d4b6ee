// Uses the launcher as the library does, and prints who and where it is. It runs under real launchers too.
//   launcher_probe [abort | system COMMAND]
//   launcher_probe mapping TEXT SIZE    prints the nodes as the library would write them, or "none"
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "bootstrap/launcher.hpp"
#include "bootstrap/node_map.hpp"

namespace {

using namespace weft::bootstrap;

void expect(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

std::vector<sighandler_t> dispositions() {
  std::vector<sighandler_t> handlers;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

std::string value_of(int rank, std::size_t length) {
  std::string value;
  while (value.size() < length) value += weft::text("{:x}-", value.size() + rank);
  return value.substr(0, length);
}

// Lengths on both sides of where values are cut.
void pass_values(Launcher& launcher) {
  const Identity& self = launcher.identity();
  for (const std::size_t length : {0, 800, 801, 4000}) {
    const std::string key = weft::text("value{}", length);
    launcher.put(key, value_of(self.rank, length));
    launcher.fence();
    for (const int rank : {self.rank, (self.rank + 1) % self.size})
      expect(launcher.get(rank, key) == value_of(rank, length), "a value changed on its way");
  }
}

void take_part(const std::vector<std::string>& words) {
  const auto handlers = dispositions();
  const auto launcher = connect_to_launcher();
  const Identity& self = launcher->identity();
  std::string nodes;
  for (const int node : launcher->find_nodes()) nodes += weft::text(" {}", node);
  pass_values(*launcher);
  expect(!launcher->has_died(), "the launcher seems dead");
  if (words[0] == "abort" && self.rank == self.size - 1) {
    launcher->abort(7);
    _exit(7);
  }
  // NOLINTNEXTLINE(bugprone-command-processor): it is what is tested
  if (words[0] == "system" && self.rank == 0) expect(std::system(words.at(1).c_str()) == 0, "the child failed");
  std::thread([&] { launcher->fence(); }).join();
  launcher->finalize();
  expect(dispositions() == handlers, "a signal's disposition changed");
  std::printf("rank %d of %d, program %d, universe %d, nodes%s\n", self.rank, self.size, self.application_number,
              self.universe_size, nodes.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) words.emplace_back("join");
  if (words[0] == "mapping") {
    const auto nodes = parse_process_mapping(words.at(1), std::stoi(words.at(2)));
    std::puts(nodes ? format_process_mapping(*nodes).c_str() : "none");
  } else {
    take_part(words);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft: %s\n", error.what());
  return 1;
}
