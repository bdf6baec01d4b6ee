// Endpoints and completion queues, which check each operation and then delay, shuffle or refuse it.
#pragma once

#include <list>
#include <optional>

#include "link.hpp"

namespace shim {

struct Operation {
  std::uint64_t direction;  // FI_SEND, FI_RECV, FI_READ or FI_WRITE. An atomic that fetches is a read.
  const void* buffer;
  std::size_t length;
  void* descriptor;
  fi_addr_t peer;
  void* context;
  std::uint64_t flags = FI_COMPLETION;  // as for fi_sendmsg
  Packet::Head head{Packet::Kind::message};
  std::uint64_t ignored_bits = 0;

  std::string copy;  // of what is injected
  Region* region = nullptr;
  std::shared_ptr<Pin> pin;
  std::size_t received = SIZE_MAX;  // undefined but for a receive
  int error = 0;

  char* bytes() const { return static_cast<char*>(const_cast<void*>(buffer)); }
};

class Endpoint;

struct Queue {
  fid_cq face;
  Domain& domain;
  std::size_t entry_size;
  int descriptor;  // to wait on, or -1
  std::set<Endpoint*> endpoints;
  std::deque<fi_cq_err_entry> failures;
};

class Endpoint {
 public:
  fid_ep face;
  Domain& domain;
  const Profile& profile = domain.profile;
  Queue* queue = nullptr;
  AddressTable* table = nullptr;
  std::optional<Link> link;  // once it is enabled

  Endpoint(const fid_ep& face, Domain& domain) : face(face), domain(domain) {}
  ~Endpoint();

  int enable();
  void check_state() const;
  ssize_t post(Operation wanted);
  void progress();
  // It may withhold one that is there. Failures go to the queue.
  std::optional<fi_cq_tagged_entry> next_completion();
  bool has_work() const;

 private:
  struct Peer {
    bool is_asked = false, is_connected = false;
    std::size_t unread = 0;
  };

  std::size_t below(std::size_t limit) { return rand_r(&seed_) % limit; }
  std::size_t scratch_size() const;
  void check_limits(const Operation& operation) const;
  Region* check_memory(const Operation& operation) const;
  bool has_room_for(const Operation& operation);
  std::size_t receives_for(std::size_t connections) const;
  bool pin_pools(std::size_t connections);

  void hold(Operation& operation);
  void release_held();
  void finish(Operation& operation);
  void ring() const;

  // The target's side.
  void on_packet(Packet packet);
  void on_done(const Packet& packet);
  void acknowledge(Packet& packet, std::string payload = {}, int error = 0);
  void serve(Packet& packet);
  void connect(const Packet& packet);
  void match();
  bool is_deaf() const;
  bool is_starving();

  unsigned seed_ = number_in("SHIM_SEED", 1);
  const bool shares_receives_ = variable("FI_OFI_RXM_USE_SRX") == "1";
  std::vector<std::unique_ptr<Charge>> pools_;

  std::uint64_t next_number_ = 1;
  std::map<std::uint64_t, Operation> operations_;
  std::size_t open_sends_ = 0, open_receives_ = 0, connections_ = 0, messages_taken_ = 0;
  std::set<void*> contexts_;
  std::map<Address, Peer> peers_;
  std::deque<Operation*> held_, finished_;
  std::list<Operation*> posted_;
  std::deque<Packet> inbox_;  // waiting for a poll
  std::list<Packet> unexpected_;
};

}  // namespace shim
