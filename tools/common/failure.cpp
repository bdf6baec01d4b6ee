#include "common/failure.hpp"

#include <cstdio>

namespace weft::tools {
namespace {

int report(const Failure& failure) {
  std::fputs(failure.line().c_str(), stderr);
  return failure.status;
}

}  // namespace

int run_tool(int argc, char** argv, int (*tool)(const Words& arguments)) {
  try {
    return tool(Words(argv + 1, argv + argc));
  } catch (const Failure& failure) {
    return report(failure);
  } catch (const std::exception& error) {
    return report({exit_status::failed, error.what()});
  }
}

void print(std::string_view output) {
  if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() || std::fflush(stdout) != 0)
    fail_with_errno("write to standard output");
}

}  // namespace weft::tools
