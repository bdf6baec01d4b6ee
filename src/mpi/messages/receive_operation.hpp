// What the request of a receive does.
#pragma once

#include "mpi/datatypes/datatype.hpp"
#include "mpi/messages/addressing.hpp"
#include "mpi/messages/request.hpp"

namespace weft::mpi {

// The user may free a datatype while its layout is still in use.
inline std::shared_ptr<Datatype> keep_layout(Datatype& type, const datatype::Buffer& buffer) {
  return buffer.is_contiguous() ? nullptr : retain(type);
}

class ReceiveOperation final : public Operation {
 public:
  ReceiveOperation(messaging::Lane& lane, messaging::Envelope pattern, const datatype::Buffer& space, Datatype& type,
                   messaging::Arrival::Owner matched = nullptr)
      : lane_(lane), receive_(pattern, space), type_(keep_layout(type, space)), matched_(std::move(matched)) {}

  void start() override { matched_ ? lane_.start(receive_, *matched_) : start_receive(lane_, receive_); }
  bool is_done() const override { return receive_.is_done(); }
  void report(Status& status) const override {
    fill_status(status, receive_);
    check_size(receive_);
  }
  void explain(const Request& request, diagnosis::Needs& needs) const override;
  void cancel() override { lane_.cancel(receive_); }

  const messaging::Receive& receive() const { return receive_; }

 private:
  messaging::Lane& lane_;
  messaging::Receive receive_;
  std::shared_ptr<Datatype> type_;
  messaging::Arrival::Owner matched_;
};

}  // namespace weft::mpi
