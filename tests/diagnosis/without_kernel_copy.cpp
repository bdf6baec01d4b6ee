// without_kernel_copy COMMAND...
#include <unistd.h>

#include "support/seccomp.hpp"

int main(int, char** argv) {
  if (!weft::test::filter_kernel_copy()) return 77;
  return execv(argv[1], argv + 1);
}
