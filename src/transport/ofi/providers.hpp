// The providers that this node can use.
#pragma once

#include <map>

#include "transport/ofi/cards.hpp"
#include "transport/ofi/library.hpp"

namespace weft::transport::ofi {

// Whether the provider runs over the kernel's IP sockets.
bool uses_ip(const std::string& provider);

// What a node has found out about a provider by trying its cards.
struct Inspection {
  std::string provider;
  std::vector<NetworkName> networks;  // the best first. Over IP there is one, without a name.
  std::vector<std::string> refusing_cards;
  std::string problem;      // why the first of them refused
  bool is_limited = false;  // what it pins counts against a limit on locked memory
  bool emulates_rdma = false;
};

inline void code_fields(Coder& code, Inspection& it) {
  code(it.provider, it.networks, it.refusing_cards, it.problem, it.is_limited, it.emulates_rdma);
}

// Its entries are valid as long as it is.
class Providers {
 public:
  explicit Providers(const Library& library) : library_(library) {}

  const Library& library() const { return library_; }

  // Those that can be opened here, the best first. `problems` gets the reasons why fast hardware cannot be.
  std::vector<std::string> usable(std::string& problems) const;
  const Inspection& inspect(const std::string& provider) const;

  // The IP addresses of a provider that `uses_ip`, the likeliest to work first. Loopback is the last resort.
  std::vector<std::string> ip_addresses(const std::string& provider, bool spans_nodes) const;
  fi_info& at_ip_address(const std::string& provider, const std::string& address) const;

  // The cards of another provider, as `list_cards` gives them, without those that have refused.
  std::vector<Card> cards_of(const Inspection& inspection) const;

 private:
  std::vector<fi_info*> entries_of(const std::string& provider) const;
  void try_card(const Card& card, Inspection& inspection) const;

  const Library& library_;
  mutable std::map<std::string, Library::InfoList> lists_;
  mutable std::map<std::string, Inspection> inspections_;
};

}  // namespace weft::transport::ofi
