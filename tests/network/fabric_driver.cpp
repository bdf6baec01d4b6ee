// Drives parts of the transport outside any job.
//
//   fabric_driver breach NAME          breaks one of the shim's rules
//   fabric_driver stranger ADDRESS     sends frames without the job's key to an endpoint on loopback
//   fabric_driver probe MS ADDRESS...  prints an invitation, reads the next node's, and prints the result
#include <rdma/fi_tagged.h>

#include <functional>
#include <iostream>
#include <map>
#include <thread>

#include "transport/ofi/address_probe.hpp"
#include "transport/ofi/domain.hpp"
#include "transport/ofi/providers.hpp"

using namespace weft::transport::ofi;

namespace {

ssize_t poll(const Domain& domain) {
  fi_cq_msg_entry entry;
  const ssize_t result = fi_cq_read(domain.completions(), &entry, 1);
  fi_cq_err_entry failure{};
  return result == -FI_EAVAIL ? fi_cq_readerr(domain.completions(), &failure, 0) : result;
}

void breach(const std::string& name) {
  const Library library;
  const Library::InfoList cards = library.find_endpoints();
  Domain domain(library, *cards);
  std::vector<char> memory(1 << 20);
  Owned<fid_mr> region = domain.register_memory(memory.data(), memory.size() - 1, FI_RECV);
  fi_context2 context;
  const auto receive = [&](std::size_t first, std::size_t length, std::uint64_t tag = 0) {
    while (
        fi_trecv(domain.endpoint(), &memory[first], length, fi_mr_desc(region.get()), FI_ADDR_UNSPEC, tag, 0, &context))
      poll(domain);
  };
  const auto poll_for_ever = [&] {
    for (;;) poll(domain);
  };
  const std::map<std::string, std::function<void()>> breaches{
      {"beyond_region", [&] { receive(memory.size() - 8, 8); }},
      {"wide_tag", [&] { receive(0, 8, std::uint64_t{1} << 48); }},
      {"long_message", [&] { receive(0, domain.largest_message() + 1); }},
      {"shared_context", [&] { receive(0, 8), receive(8, 8); }},
      {"closed_region", [&] { receive(0, 8), region.reset(), poll(domain); }},
      {"closing_order", [&] { domain.close_endpoint(); }},
      {"two_threads", [&] { std::thread(poll_for_ever).detach(), poll_for_ever(); }},
  };
  breaches.at(name)();
}

void be_stranger(const std::string& address) {
  const Library library;
  const Providers providers(library);
  std::string problems;
  Domain domain(library, providers.at_ip_address(providers.usable(problems).at(0), "127.0.0.1"));
  const fi_addr_t job = domain.insert(address);
  // As a preamble, zeros are the first message from rank 0.
  const std::vector<char> zeros(100'000);
  fi_context2 context;
  for (const std::size_t length : {0, 5, 32, 44, 60'000, 100'000}) {
    while (fi_send(domain.endpoint(), zeros.data(), length, nullptr, job, &context) == -FI_EAGAIN) poll(domain);
    while (poll(domain) == -FI_EAGAIN) std::this_thread::yield();
  }
}

void probe(std::chrono::milliseconds limit, const std::vector<std::string>& addresses) {
  const AddressProbe own(addresses);
  std::cout << own.invitation() << '\n' << std::flush;
  std::string next;
  std::cin >> next;
  const AddressProbe::Result result = own.run(next, limit);
  std::cout << result.own_address.value_or("unreached") << '\n' << result.failures << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const std::string command = argv[1];
  if (command == "breach") breach(argv[2]);
  if (command == "stranger") be_stranger(argv[2]);
  if (command == "probe") probe(std::chrono::milliseconds(std::stoi(argv[2])), {argv + 3, argv + argc});
}
