// A provider's cards: which of them reach each other, and which one a rank takes.
#pragma once

#include <rdma/fabric.h>

#include <string>
#include <vector>

#include "base/coder.hpp"

namespace weft::transport::ofi {

// Cards of different kinds never reach each other. Those of one subnet do, and the others only through a router.
struct NetworkName {
  std::string kind, subnet;

  bool operator==(const NetworkName&) const = default;
};

inline void code_fields(Coder& code, NetworkName& it) { code(it.kind, it.subnet); }

struct Card {
  fi_info* info;
  std::string name;
  NetworkName network;
};

// The cards that are up, each once for every network on which none is faster. The best network comes first: the
// fastest, then that with the surest kind of address, then that with the most cards.
std::vector<Card> list_cards(const std::vector<fi_info*>& entries);

// Those on the `wanted` network. Failing that, those on the best of its kind, or on the best of all.
std::vector<Card> cards_on(const std::vector<Card>& cards, const NetworkName& wanted);

// Where a rank's data lies.
struct Seat {
  int numa_node = -1;  // negative if it is not bound to any
  std::string gpu;     // see `own_gpu`
};

inline void code_fields(Coder& code, Seat& it) { code(it.numa_node, it.gpu); }

// Ranks are dealt out evenly among the cards nearest their GPU, or else those on their memory node, and then the others
// among all cards. There is a seat for each local rank.
const Card& deal_card(const std::vector<Card>& cards, const std::vector<Seat>& seats, int local_rank);

// Empty if the entry has none.
std::string ip_address_of(const fi_info& entry);
// For messages, as in "verbs;ofi_rxm on rxe0 (192.0.2.1)".
std::string describe(const fi_info& entry);

}  // namespace weft::transport::ofi
