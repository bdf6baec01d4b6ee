// upcxx-meta: the flags of `upcxx`, for a makefile that runs the compiler itself.

#include <cstdlib>

#include "common/words.hpp"
#include "upcxx/modes.hpp"

namespace weft::tools {
namespace {

constexpr char queries[] = "CC, CFLAGS, CXX, CXXFLAGS, CPPFLAGS, LDFLAGS, LIBS or GASNET_CONDUIT";

Words answer(const std::string& query) {
  const Modes modes = Modes::from_environment();
  Flags flags = modes.flags();
  flags.options = modes.definitions();
  if (query == "CC") return compiler_for(Language::c);
  if (query == "CFLAGS") return {modes.is_debug ? "-g" : "-O3"};
  if (query == "CXX") return compiler_for(Language::cxx);
  if (query == "CXXFLAGS") return modes.compiler_options();
  if (query == "CPPFLAGS" || query == "PPFLAGS") return flags.compile();
  if (query == "LDFLAGS") return {"-pthread"};
  if (query == "LIBS" || query == "LIBFLAGS") return flags.link();
  // Build systems take smp to mean one node. This is the portable conduit that spans several.
  if (query == "GASNET_CONDUIT") return {"ofi"};
  stop(exit_status::usage, "upcxx-meta knows {}, but not \"{}\"", queries, query);
}

int run(const Words& arguments) {
  const std::string usage = text("Usage: upcxx-meta {}. UPCXX_CODEMODE and UPCXX_THREADMODE apply", queries);
  if (arguments.size() != 1) stop(exit_status::usage, "{}", usage);
  if (is_one_of(arguments[0], {"-h", "--help"}))
    print(usage + "\n");
  else if (arguments[0] == "--version")
    print(upcxx_version_line());
  else
    print_for_shell(answer(arguments[0]));
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) { return weft::tools::run_tool(argc, argv, weft::tools::run); }
