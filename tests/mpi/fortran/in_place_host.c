// in_place_host LIBRARY...: on 3 ranks, checks the sum of each library, and that of this program if it has its own.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int sum_in_place(void) __attribute__((weak));

static int is_wrong(const char* where, int (*sum)(void)) {
  const int result = sum ? sum() : 0;
  if (result != 15) fprintf(stderr, "%s: the sum is %d\n", where, result);
  return result != 15;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int wrong = sum_in_place && is_wrong(argv[0], sum_in_place);
  for (int i = 1; i < argc; ++i) {
    void* library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (!library) fprintf(stderr, "%s\n", dlerror());
    wrong += !library || is_wrong(argv[i], (int (*)(void))dlsym(library, "sum_in_place"));
  }
  MPI_Finalize();
  return wrong;
}
