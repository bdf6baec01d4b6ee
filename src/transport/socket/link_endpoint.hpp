// One lane's endpoint to the processes of other jobs. It carries only packets.
#pragma once

#include "transport/endpoint.hpp"
#include "transport/socket/links.hpp"

namespace weft::transport::socket {

class LinkEndpoint final : public Endpoint {
 public:
  LinkEndpoint(Links& links, int lane) : Endpoint({.largest_payload = 64 * 1024}), links_(links), lane_(lane) {}

  bool try_send(int peer, Kind kind, const Header& header, std::int64_t length, const Fill& fill,
                OperationId /*id*/) override {
    return links_.try_send(peer, lane_, kind, header, length, fill);
  }

  bool poll(Handler& handler) override {
    if (!links_.poll(lane_)) return false;
    while (const auto packet = links_.next_packet(lane_)) handler.on_packet(*packet);
    for (const int peer : links_.take_lost_peers()) handler.on_completion({0, Completion::Status::peer_ended, peer});
    return true;
  }

 private:
  Links& links_;
  const int lane_;
};

}  // namespace weft::transport::socket
