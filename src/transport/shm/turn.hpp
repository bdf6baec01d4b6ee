// A spin lock in shared memory for a few moments' work, which a rank that fails does not take with it.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/lock.hpp"

namespace weft::transport::shm {

// The word is zero, or its holder's local rank plus one. Only the holder clears it, and another rank replaces it only
// once the launcher has seen that holder's end.
class Turn {
 public:
  class Hold {
   public:
    // `node` knows the caller's local rank, and which have failed.
    Hold(Turn& turn, const auto& node) : word_(turn.holder_) {
      spin_until([&] {
        last_ = word_.load(std::memory_order_relaxed);
        return (last_ == 0 || node.has_failed(last_ - 1)) && word_.compare_exchange_strong(last_, node.self() + 1);
      });
    }
    Hold(const Hold&) = delete;
    ~Hold() { word_.store(0, std::memory_order_release); }

    // From a rank that has failed in the middle of its work.
    bool is_inherited() const { return last_ != 0; }

   private:
    std::atomic<std::uint16_t>& word_;
    std::uint16_t last_ = 0;
  };

  bool is_taken() const { return holder_ != 0; }

 private:
  std::atomic<std::uint16_t> holder_ = 0;
};

}  // namespace weft::transport::shm
