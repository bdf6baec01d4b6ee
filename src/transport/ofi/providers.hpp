// The choice of a provider and of a network card.
#pragma once

#include "transport/ofi/library.hpp"

namespace weft::transport::ofi {

// Whether the provider runs over the kernel's IP sockets.
bool uses_ip(const std::string& provider);

// For messages, as in "verbs;ofi_rxm on rxe0 (192.0.2.1)".
std::string describe(const fi_info& card);

class Providers {
 public:
  explicit Providers(const Library& library);

  const Library& library() const { return library_; }

  // Those that can be opened here, the best first. `problems` gets the reasons why fast hardware cannot be.
  std::vector<std::string> usable(std::string& problems) const;

  // The IP addresses of a provider that `uses_ip`, the likeliest to work first. Loopback is the last resort.
  std::vector<std::string> ip_addresses(const std::string& provider, bool spans_nodes) const;
  fi_info& at_ip_address(const std::string& provider, const std::string& address) const;

  // Ranks take turns among the cards on the fastest one's network that are nearest to their CPUs.
  fi_info& nearest_card(const std::string& provider, int resident) const;

 private:
  std::vector<fi_info*> entries_of(const std::string& provider) const;

  const Library& library_;
  Library::InfoList list_;
};

}  // namespace weft::transport::ofi
