// A batch of messages within a collective.
#pragma once

#include <forward_list>

#include "collective/team.hpp"

namespace weft::collective {

// Copies a rank's block to itself, with the check that a message would get.
void copy_own_block(Call call, const Buffer& input, const Buffer& output);
// Notes an error if `size` bytes from `peer` are more than `space` holds.
void check_room(Call call, int peer, std::int64_t size, const Buffer& space);

// Declare it after the memory that its messages use, since its destructor may have to wait for them.
class Exchange {
 public:
  explicit Exchange(Call call) : call_(call) {}
  Exchange(const Exchange&) = delete;
  ~Exchange();

  // Messages between two peers match in the order in which they are started.
  // A rank that goes on to other work before `finish` must say so, or its peer may have to wait for that.
  void send(int peer, const Buffer& data, bool works_meanwhile = false);
  void receive(int peer, const Buffer& space);
  // The same for a message that waits for nothing from this rank, so that this may wait a moment and take it directly.
  void receive_promptly(int peer, const Buffer& space);

  // co_await it. More messages may be started afterwards.
  auto finish() {
    return call_.until_regardless([this] { return drop_finished(); });
  }

 private:
  void check(int peer, const messaging::Probed& message, const Buffer& space) const;
  [[gnu::cold]] void note_mismatch(int peer, int tag, const std::string& sizes) const;
  void note_loss(int peer) const;
  bool drop_finished();
  bool abandon();

  Call call_;
  bool is_abandoned_ = false;
  std::forward_list<messaging::Send> sends_;
  std::forward_list<messaging::Receive> receives_;
};

}  // namespace weft::collective
