// One lane's way to every peer.
#pragma once

#include "transport/shm/port.hpp"
#include "transport/transports.hpp"

namespace weft::transport {

// To one peer: through shared memory, or else through an endpoint.
struct Route {
  bool is_local() const { return outlet != nullptr; }

  // `fill` writes `length` bytes at the address that it is given. Returns false if there is no room now, which an
  // endpoint may find out only after `fill` has run.
  template <class Fill>
  bool try_send(Kind kind, const Header& header, std::int64_t length, Fill fill, OperationId id = 0) const {
    if (is_local()) return outlet->try_send(kind, header, length, fill);
    return try_send_by_endpoint(kind, Header{header[0], header[1]}, length, std::ref(fill), id);
  }
  [[gnu::noinline]] bool try_send_by_endpoint(Kind kind, const Header& header, std::int64_t length,
                                              const Endpoint::Fill& fill, OperationId id) const {
    return endpoint->try_send(peer, kind, header, length, fill, id);
  }

  shm::Outlet* outlet;
  Endpoint* endpoint;
  const Capabilities* capabilities;
  int peer, local_rank;
};

// Only `local().ready_reader()` may be called by several threads at once.
class Port {
 public:
  Port(Transports& transports, int lane)
      : transports_(transports),
        shm_(transports.node(), lane),
        within_job_(transports.endpoint_within_job(lane)),
        lane_(lane) {}

  Route route_to(int peer) {
    static constexpr Capabilities of_shared_memory{shm::Channel::largest_payload};
    const Placement& placement = transports_.node().placement();
    if (transports_.node().reaches(peer)) {
      const int local_rank = placement.local_rank_of(peer);
      return {&shm_.outlet_to(local_rank), nullptr, &of_shared_memory, peer, local_rank};
    }
    Endpoint* const endpoint = placement.is_in_job(peer) ? within_job_ : transports_.endpoint_to_other_jobs(lane_);
    return {nullptr, endpoint, &endpoint->capabilities, peer};
  }

  shm::Port& local() { return shm_; }
  bool has_endpoints() const { return transports_.has_endpoints(); }
  // Null if shared memory reaches the whole job.
  Endpoint* within_job() const { return within_job_; }

  // Returns whether anything had come.
  bool poll_endpoints(Endpoint::Handler& handler) {
    const bool has_come = within_job_ && within_job_->poll(handler);
    Endpoint* const to_other_jobs = transports_.endpoint_to_other_jobs(lane_);
    return (to_other_jobs && to_other_jobs->poll(handler)) || has_come;
  }

 private:
  Transports& transports_;
  shm::Port shm_;
  Endpoint* const within_job_;
  const int lane_;
};

}  // namespace weft::transport
