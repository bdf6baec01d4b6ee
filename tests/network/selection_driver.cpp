// Drives parts of the choice of a provider outside any job.
//
//   selection_driver variables RANKS [LIMIT]  prints libfabric's variables for a job of that size. A limit on locked
//                                             memory, in bytes, says that the job has cards for verbs
//   selection_driver confine                  confines the cache of verbs as if it were cxi's, and says what it keeps
//   selection_driver atomics                  has cxi update a word of its own, and prints the result and the word
#include <rdma/fi_atomic.h>
#include <unistd.h>

#include <cstdio>

#include "transport/ofi/domain.hpp"
#include "transport/ofi/provider_cache.hpp"
#include "transport/ofi/provider_setup.hpp"
#include "transport/ofi/providers.hpp"

using namespace weft::transport::ofi;

namespace {

void print_variables(const JobShape& job) {
  const ProviderSetup setup(job);
  for (char** entry = environ; *entry; ++entry)
    if (std::string_view(*entry).starts_with("FI_")) std::puts(*entry);
}

void confine() {
  constexpr std::size_t size = 64 * 1024;
  alignas(size) static char memory[2 * size];
  const ProviderSetup setup({});
  const Library library;
  const Providers providers(library);
  fi_info& card = *providers.cards_of({.provider = "verbs;ofi_rxm"}).at(0).info;
  ProviderCache cache(library);
  cache.prepare_for(traits_of("cxi"));
  Domain domain(library, card);
  // Two open registrations have one key only if they are one entry of the cache.
  const auto report = [&](const char* step, const Owned<fid_mr>& first, std::size_t length) {
    const Owned<fid_mr> second = domain.register_memory(memory, length, FI_REMOTE_READ);
    std::printf("%s: %s\n", step, fi_mr_key(first.get()) == fi_mr_key(second.get()) ? "kept" : "not kept");
  };
  report("before", domain.register_memory(memory, size, FI_REMOTE_READ), size);
  cache.allow(memory, size);
  report("beyond", domain.register_memory(memory, size + 1, FI_REMOTE_READ), size + 1);
  const Owned<fid_mr> whole = domain.register_memory(memory, size, FI_REMOTE_READ);
  report("allowed", whole, size / 2);
  cache.forbid(memory, size);
  report("forbidden", whole, size / 2);
}

void use_atomics() {
  const ProviderSetup setup({});
  const Library library;
  const Library::InfoList cards = library.find_endpoints("cxi");
  Domain domain(library, *cards);
  std::int64_t word = 40, operand = 2, compared = 44, old = 0;
  const Owned<fid_mr> region = domain.register_memory(&word, sizeof word, FI_REMOTE_READ | FI_REMOTE_WRITE);
  fi_ioc given{&operand, 1}, expected{&compared, 1}, result{&old, 1};
  const fi_rma_ioc there{0, 1, fi_mr_key(region.get())};
  fi_msg_atomic message{&given, nullptr, 1, domain.insert(domain.address()), &there, 1, FI_INT64, FI_SUM};
  const auto complete = [&](auto post) {
    while (post() == -FI_EAGAIN) continue;
    for (fi_cq_msg_entry entry; fi_cq_read(domain.completions(), &entry, 1) == -FI_EAGAIN;) continue;
    std::printf("%ld %ld\n", old, word);
  };
  complete([&] { return fi_atomicmsg(domain.endpoint(), &message, FI_DELIVERY_COMPLETE); });
  complete([&] { return fi_fetch_atomicmsg(domain.endpoint(), &message, &result, nullptr, 1, 0); });
  message.op = FI_CSWAP;
  complete(
      [&] { return fi_compare_atomicmsg(domain.endpoint(), &message, &expected, nullptr, 1, &result, nullptr, 1, 0); });
  fi_atomic_attr limits{};
  for (const fi_op operation : {FI_MAX, FI_PROD})
    std::puts(fi_query_atomic(domain.get(), FI_DOUBLE, operation, &limits, 0) == 0 ? "yes" : "no");
}

}  // namespace

int main(int argc, char** argv) {
  if (argv[1] == std::string_view("confine")) confine();
  if (argv[1] == std::string_view("atomics")) use_atomics();
  if (argv[1] == std::string_view("variables"))
    print_variables({.size = std::stoi(argv[2]),
                     .verbs_limit = argc > 3 ? std::optional<std::int64_t>(std::stoll(argv[3])) : std::nullopt});
}
