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
  ReceiveOperation(const Communicator& comm, messaging::Envelope pattern, const datatype::Buffer& space, Datatype& type,
                   messaging::Arrival::Owner matched = nullptr)
      : comm_(comm), receive_(pattern, space), type_(keep_layout(type, space)), matched_(std::move(matched)) {}

  void start() override { matched_ ? comm_.lane().start(receive_, *matched_) : start_receive(comm_, receive_); }
  bool is_done() const override { return receive_.is_done(); }
  bool face_trouble() override { return mpi::face_trouble(comm_, receive_, true); }
  void report(Status& status) const override {
    fill_status(status, receive_);
    check(comm_, receive_);
  }
  void explain(const Request& request, diagnosis::Needs& needs) const override;
  void cancel() override { comm_.lane().cancel(receive_); }

  const messaging::Receive& receive() const { return receive_; }

 private:
  const Communicator& comm_;
  messaging::Receive receive_;
  std::shared_ptr<Datatype> type_;
  messaging::Arrival::Owner matched_;
};

}  // namespace weft::mpi
