// A stand-in for libfabric that plays providers which cannot run here, and aborts if their demands are not met.
// Packets travel through Unix sockets, and a thread for each endpoint plays the card. The real library's tcp provider,
// on loopback, is listed after the played ones.
//
// Switches:
//   SHIM_CARDS            PROVIDER[:TRAIT]...,... The card at place N is named PROVIDER_N. Its traits:
//       refusing          its domain does not open
//       down              its link is reported to be down
//       unplugged         its link is reported to be up, but carries nothing
//       speed=N           in Gb/s, if not 200
//       ethernet          it is not InfiniBand
//       ip=A.B.C.D        its address, to which nothing is sent. It reaches only its own /24, unless it is `routed`
//       switch=N          it reaches only cards on the same switch, which libfabric cannot tell
//       bus=N             its PCI address is 0000:N:00.0
//       gid=N             an efa whose fabric is named after it, as older versions do
//       over_tcp          as psm3 can be
//       older, no_rdma    an efa that has RDMA only from interface 1.18, or a newer one that has none
//       no_hmem           it is not listed with FI_HMEM. With refusing_gpus it is, but it registers no GPU memory
//   SHIM_VERSION          that it claims, if not 1.22. A monitor can be imported from 1.13
//   SHIM_LIBFABRIC        the real library, if not libfabric.so.1
//   SHIM_SEED             for the reordering and the refusals
//   SHIM_COUNTS_PINS      if set, what is pinned counts against `ulimit -l`, even for root, and so do ofi_rxm's pools
//   SHIM_CUT_AFTER        the process's links carry nothing after it has sent so many messages
//   SHIM_STARVE_AFTER     after taking so many messages, the process is out of memory and takes no more. Polls return
//                         -FI_EAGAIN and leave ENOMEM in errno, as ofi_rxm's do when a pool cannot grow
//   SHIM_STARVES_LOUDLY   if set, such a poll gives an error entry without a context instead, as ofi_rxm's can too
//   SHIM_MAY_GO_DEAF      if set, polls do nothing while the file deaf.PID exists. The card goes on working
//   SHIM_VERBOSE          if set, a process prints its card's name when it first sends
//   SHIM_REPORT           if set, a process that exits prints a line of NAME=COUNT for these counters:
//       pinnings          of memory by the card: a registration, or a buffer of a call on cxi, that no cache had
//       most_pinned       bytes at one time
//       hooks             1 if libfabric's own monitor was started, which patches the C library
//       domains           that were opened and sent something
//       card_accesses     reads and writes that a card served
//       polled_accesses   those that waited for their target to poll
//       atomics           that a card served. They are atomic with each other, but not with the CPU
//
// A registration keeps its pages: using one whose memory has been mapped anew is a breach. The providers' cache reads
// FI_MR_CACHE_MONITOR and FI_MR_CACHE_MAX_COUNT at the first listing. libfabric's own monitors miss every remapping
// here, as the real memhooks miss a raw system call. An endpoint takes only a few messages from each peer until it
// polls; beyond that cxi accepts sends and does not complete them, and the others refuse them. A card that is not
// reached causes no error: verbs refuses sends for ever, and the others never complete them.
#pragma once

#include <netinet/in.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "profiles.hpp"

namespace shim {

inline void demand(bool is_met, const char* rule) {
  if (is_met) return;
  std::fprintf(stderr, "shim: breach: %s\n", rule);
  std::abort();
}

inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

inline std::size_t number_in(const char* name, std::size_t otherwise) {
  return std::getenv(name) ? std::stoul(variable(name)) : otherwise;
}

// Guards all of the shim's state, against the cards' threads too.
inline std::mutex the_lock;

struct Counters {
  std::size_t pinnings, most_pinned, hooks, domains, card_accesses, polled_accesses, atomics;
};
inline Counters counters;

struct Card {
  const Profile* profile;
  std::string name;
  std::map<std::string, std::string> traits;

  bool has(const char* trait) const { return traits.contains(trait); }
  std::string get(const char* trait, const char* otherwise = "") const {
    return has(trait) ? traits.at(trait) : otherwise;
  }
};

const Card& card_of(const fi_info& info);

// ofi_rxm's variables that are read once, at the first listing.
struct RxmSettings {
  std::size_t buffer, sends, receives, peers;  // no receives means the default
};
inline RxmSettings rxm;

// Each object begins with its libfabric face, so that a pointer to either is a pointer to both.
template <class Object, class Face>
Object& behind(Face* face) {
  return *reinterpret_cast<Object*>(face);
}

fid_fabric* open_fabric(const fi_fabric_attr& attributes);

}  // namespace shim
