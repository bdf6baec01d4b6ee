// The keys of other ranks' memory that have been fetched so far. A key stays good for as long as its rank lives.
#pragma once

#include <map>
#include <mutex>

#include "remote/protocol.hpp"

namespace weft::remote {

// Safe for threads.
class KeyCache {
 public:
  std::optional<Key> find(int peer, std::uintptr_t address) {
    const std::lock_guard lock(mutex_);
    const auto found = keys_.upper_bound({peer, address});
    if (found == keys_.end() || found->first.first != peer || !found->second.covers(address)) return std::nullopt;
    return found->second;
  }
  void add(int peer, const Key& key) {
    const std::lock_guard lock(mutex_);
    keys_[{peer, key.high}] = key;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<int, std::uintptr_t>, Key> keys_;  // by peer and end
};

}  // namespace weft::remote
