// Usage: provider_variables RANKS [LIMIT]. Prints the environment in which a rank of such a job loads libfabric.
// LIMIT is on locked memory, in bytes, and says that the job has cards for verbs.
#include <unistd.h>

#include <cstdio>

#include "transport/ofi/provider_setup.hpp"

int main(int argc, char** argv) {
  weft::transport::ofi::JobShape job{.size = std::stoi(argv[1])};
  if (argc > 2) job.verbs_limit = std::stoll(argv[2]);
  const weft::transport::ofi::ProviderSetup setup(job);
  for (char** entry = environ; *entry; ++entry)
    if (std::string_view(*entry).starts_with("FI_")) std::puts(*entry);
}
