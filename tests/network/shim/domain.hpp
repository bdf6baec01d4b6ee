// Domains, address tables and registered memory.
#pragma once

#include <rdma/fi_rma.h>

#include <array>
#include <set>
#include <vector>

#include "gpus.hpp"
#include "pins.hpp"

namespace shim {

// What fi_getname gives.
struct Address {
  std::array<char, 8> socket;  // in the abstract namespace
  std::size_t job;             // peers must agree on this
  std::size_t wire;            // a packet arrives only if this is equal

  auto operator<=>(const Address&) const = default;
};

struct Region;

struct Domain {
  fid_domain face;
  const Card& card;
  const Profile& profile;
  std::uint64_t caps;
  std::size_t job, wire;
  bool has_rdma;  // in hardware
  Cache cache;
  std::set<Region*> regions;
  int children = 0;
  std::uint64_t next_key = 0xa5a5'0000'0000;
  std::atomic<bool> is_entered = false;
  bool has_operation_without_region = false, has_sent = false;

  // The memory that a peer means, or null.
  char* resolve(const fi_rma_iov& there, std::uint64_t access, const fid* endpoint) const;
};

struct Region {
  fid_mr face;
  Domain& domain;
  char *begin, *end;
  std::uint64_t access;
  bool is_enabled;
  std::shared_ptr<Pin> pin;  // none if the provider copies
  const fid* endpoint = nullptr;
  int operations = 0;
  std::uint64_t allocation = 0;  // of a GPU's driver
  bool is_on_gpu = false;
};

struct AddressTable {
  fid_av face;
  Domain& domain;
  std::vector<Address> addresses;
};

// Lasts for each call into a domain or its objects.
class Visit {
 public:
  explicit Visit(Domain& domain) : domain_(domain) {
    demand(!domain.is_entered.exchange(true), "only one thread at a time may use a domain");
    the_lock.lock();
  }
  ~Visit() {
    the_lock.unlock();
    domain_.is_entered = false;
  }

 private:
  Domain& domain_;
};

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context);
int try_wait(fid_fabric* fabric, fid** queues, int count);
int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context);

}  // namespace shim
