// Compiled once for each wrapper, so that a wrapper behaves the same under any name that is linked to it.

#include "wrappers/wrapper.hpp"

int main(int argc, char** argv) {
  using namespace weft::tools;
  return run_tool(argc, argv,
                  [](const Words& arguments) { return run_wrapper(WRAPPER_LANGUAGE, WRAPPER_ABI, arguments); });
}
