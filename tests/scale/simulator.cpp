#include "simulator.hpp"

#include <mpi.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <cstdio>
#include <deque>
#include <map>
#include <set>

#include "abi/process.hpp"
#include "heap.hpp"
#include "mpi/runtime.hpp"

namespace simulator {
namespace {

using namespace weft::transport;

struct Message {
  int from, to, lane;
  Kind kind;
  Header header;
  std::vector<std::byte> payload;
  bool has_crossed_link = false;  // the receiver's
};

struct Rank {
  bool is_awake() const { return is_due || (doorbell && !doorbell->is_armed()); }

  int number, node;
  bool is_due = true;
  shm::Doorbell* doorbell = nullptr;
  ucontext_t context;
  std::array<std::byte, sizeof weft::abi::immortal> process;
  std::vector<Message> inbox;
  std::set<int> peers;
  Heap heap;
  std::int64_t heap_before = 0;
  double next_send = 0;
};

struct Link {
  // Returns when the bytes have passed.
  double carry(double time, std::int64_t length, const Costs& costs) {
    bytes += length;
    return free_at = std::max(free_at, time) + static_cast<double>(length) * costs.byte;
  }

  double free_at = 0;
  std::int64_t bytes = 0;
};

struct Node {
  std::vector<Rank*> ranks;
  Link out, in;
  int arena = -1;
  bool is_active = false;
};

class Machine {
 public:
  Machine(const std::vector<int>& node_of, const std::function<void()>& program)
      : node_of(node_of), program_(program) {}

  void run();
  void yield() {
    current->is_due = false;
    if (current->doorbell) current->doorbell->arm();
    swapcontext(&current->context, &scheduler_);
  }
  // Returns when all ranks have come and nothing is on its way. `wait` takes the condition.
  void meet(auto wait) {
    ++arrived_;
    last_arrival_ = now_;
    wait([this, meeting = meetings_] { return meetings_ > meeting; });
  }
  void meet_idly() {
    meet([this](auto is_over) {
      while (!is_over()) yield();
    });
  }
  void send(Message message);

  const std::vector<int>& node_of;
  std::deque<Rank> ranks;
  std::vector<Node> nodes;
  Rank* current = nullptr;
  std::map<std::pair<int, std::string>, std::string> values;
  Costs costs = costs_of_cards;
  Counts counts;  // between the last two meetings

 private:
  static void live();
  void resume(Rank& rank);
  void run(Node& node);
  void wake(Rank& rank) {
    rank.is_due = true;
    if (!std::exchange(nodes[rank.node].is_active, true)) active_.push_back(&nodes[rank.node]);
  }
  void deliver_next();
  void end_meeting();

  const std::function<void()>& program_;
  ucontext_t scheduler_{};
  std::deque<Node*> active_;
  std::multimap<double, Message> on_their_way_;
  double now_ = 0, last_arrival_ = 0;
  std::size_t arrived_ = 0, meetings_ = 0;
  bool has_ended_ = false;
};

Machine* machine = nullptr;

class SimulatedLauncher final : public weft::bootstrap::Launcher {
 public:
  SimulatedLauncher() { set_place(machine->current->number, static_cast<int>(machine->ranks.size())); }

  void put(const std::string& key, const std::string& value) override {
    machine->values[{identity().rank, key}] = value;
  }
  void fence() override { machine->meet_idly(); }
  std::string get(int rank, const std::string& key) override { return machine->values.at({rank, key}); }
  std::vector<int> find_nodes() override { return machine->node_of; }
  // Nothing is ever closed, so one descriptor serves the node.
  weft::Descriptor share_file(weft::Descriptor file, int leader, int) override {
    int& arena = machine->nodes[machine->current->node].arena;
    if (leader == identity().rank) arena = file.release();
    fence();
    return weft::Descriptor(arena);
  }
  void finalize() override {}
  void abort(int) override {}
  bool has_died() const override { return false; }
};

class SimulatedEndpoint final : public Endpoint {
 public:
  explicit SimulatedEndpoint(int lane) : Endpoint({.largest_payload = 64 << 10}), lane_(lane) {}

  bool try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                OperationId) override {
    const Uncounted uncounted;
    std::vector<std::byte> payload(length);
    fill(payload.data());
    machine->send({machine->current->number, peer, lane_, kind, header, std::move(payload)});
    return true;
  }

  bool poll(Handler& handler) override {
    std::vector<Message>& inbox = machine->current->inbox;
    const auto is_mine = [this](const Message& message) { return message.lane == lane_; };
    if (std::ranges::none_of(inbox, is_mine)) return false;
    for (const Message& message : inbox)
      if (is_mine(message))
        handler.on_packet(
            {message.from, message.kind, message.header, message.payload.data(), std::ssize(message.payload)});
    const Uncounted uncounted;
    std::erase_if(inbox, is_mine);
    return true;
  }

 private:
  const int lane_;
};

class SimulatedNetwork final : public Network {
 public:
  Endpoint& endpoint(int lane) override { return endpoints_.try_emplace(lane, lane).first->second; }
  Costs costs() const override { return machine->costs; }
  bool is_simulated() const override { return true; }
  void yield() override { machine->yield(); }

 private:
  std::map<int, SimulatedEndpoint> endpoints_;
};

void Machine::live() {
  weft::mpi::Process& process = (new (&weft::abi::immortal) weft::abi::Immortal)->process;
  process.lifetime.launcher = std::make_shared<SimulatedLauncher>();
  process.start(std::make_unique<weft::mpi::Runtime>(process, process.lifetime.launcher, false,
                                                     std::make_unique<SimulatedNetwork>()));
  shm::Node& node = process.runtime().engine.node();
  machine->current->doorbell = &node.local_rank(node.self()).doorbell;
  ++node.sleepers();
  MPI_Init(nullptr, nullptr);
  machine->program_();
  measure(machine->costs, [] {});
  machine->has_ended_ = true;
}

void Machine::run() {
  constexpr std::size_t stack_size = 256 << 10;
  nodes.resize(std::ranges::max(node_of) + 1);
  auto* stack = static_cast<char*>(mmap(nullptr, node_of.size() * stack_size, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
  for (const int node : node_of) {
    Rank& rank = ranks.emplace_back(Rank{static_cast<int>(ranks.size()), node});
    nodes[node].ranks.push_back(&rank);
    getcontext(&rank.context);
    rank.context.uc_stack = {.ss_sp = stack + rank.number * stack_size, .ss_size = stack_size};
    rank.context.uc_link = &scheduler_;
    makecontext(&rank.context, live, 0);
    wake(rank);
  }
  while (!has_ended_) {
    if (!active_.empty()) {
      run(*active_.front());
      active_.pop_front();
    } else if (!on_their_way_.empty()) {
      for (now_ = on_their_way_.begin()->first; !on_their_way_.empty() && on_their_way_.begin()->first == now_;)
        deliver_next();
    } else if (arrived_ == ranks.size()) {
      end_meeting();
    } else {
      std::fprintf(stderr, "a deadlock, or a doorbell that nobody rang: %zu of %zu ranks have ended their step\n",
                   arrived_, ranks.size());
      std::fflush(stdout);
      std::_Exit(1);
    }
  }
}

// Until none of its ranks has rung another's doorbell.
void Machine::run(Node& node) {
  while (std::exchange(node.is_active, false))
    for (Rank* rank : node.ranks) {
      if (has_ended_ || !rank->is_awake()) continue;
      node.is_active = true;
      resume(*rank);
    }
}

void Machine::resume(Rank& rank) {
  void* const global = &weft::abi::immortal;
  std::memcpy(global, rank.process.data(), rank.process.size());
  current = &rank;
  current_heap = &rank.heap;
  swapcontext(&scheduler_, &rank.context);
  current_heap = nullptr;
  std::memcpy(rank.process.data(), global, rank.process.size());
}

// A message reaches the receiver's link with its first byte.
void Machine::send(Message message) {
  const auto length = std::ssize(message.payload);
  const double start = std::max(now_, current->next_send);
  current->next_send = start + costs.gap;
  current->peers.insert(message.to);
  Link& link = nodes[current->node].out;
  const double departure = std::max(start, link.free_at);
  link.carry(departure, length, costs);
  on_their_way_.emplace(departure + costs.latency, std::move(message));
}

void Machine::deliver_next() {
  auto event = on_their_way_.extract(on_their_way_.begin());
  Message& message = event.mapped();
  Node& node = nodes[node_of[message.to]];
  if (!std::exchange(message.has_crossed_link, true)) {
    event.key() = node.in.carry(now_, std::ssize(message.payload), costs);
    on_their_way_.insert(std::move(event));
    return;
  }
  wake(ranks[message.to]);
  ranks[message.to].inbox.push_back(std::move(message));
}

void Machine::end_meeting() {
  counts = {.time = last_arrival_};
  for (Node& node : nodes) {
    counts.node_bytes = std::max({counts.node_bytes, node.out.bytes, node.in.bytes});
    node.out = node.in = {};
  }
  for (Rank& rank : ranks) {
    counts.peers = std::max(counts.peers, std::ssize(rank.peers));
    counts.scratch = std::max(counts.scratch, rank.heap.peak - rank.heap_before);
    counts.heap = std::max(counts.heap, rank.heap.size);
    rank.peers.clear();
    rank.heap_before = rank.heap.peak = rank.heap.size;
    rank.next_send = 0;
    wake(rank);
  }
  now_ = 0;
  arrived_ = 0;
  ++meetings_;
}

}  // namespace

void run(const std::vector<int>& nodes, const std::function<void()>& program) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  machine = new Machine(nodes, program);
  machine->run();
}

Counts measure(const Costs& costs, const std::function<void()>& step) {
  const auto wait = [](auto is_over) { weft::abi::process().runtime().engine.wait({}, is_over); };
  machine->meet(wait);
  machine->costs = costs;
  step();
  machine->meet(wait);
  return machine->counts;
}

}  // namespace simulator
