// Puts the packets from one peer to one lane back into the order of sending.
#pragma once

#include <cassert>
#include <map>
#include <span>
#include <vector>

#include "transport/ofi/wire.hpp"

namespace weft::transport::ofi {

class Sequencer {
 public:
  // Shows `take` the Preamble of each packet whose turn has come, and keeps a copy of the others.
  template <class Take>
  void unpack(std::span<const std::byte> frame, Take take) {
    while (!frame.empty()) {
      const auto& packet = *reinterpret_cast<const Preamble*>(frame.data());
      const std::size_t size = Preamble::padded_size(packet.length);
      assert(size <= frame.size() && !early_.contains(packet.number));
      assert(static_cast<std::int32_t>(packet.number - next_) >= 0 && "no packet comes twice");
      if (packet.number == next_) {
        take(packet);
        while (const auto early = early_.extract(++next_))
          take(*reinterpret_cast<const Preamble*>(early.mapped().data()));
      } else {
        early_[packet.number].assign(frame.data(), frame.data() + size);
      }
      frame = frame.subspan(size);
    }
  }

 private:
  std::uint32_t next_ = Preamble::first_number;
  std::map<std::uint32_t, std::vector<std::byte>> early_;
};

}  // namespace weft::transport::ofi
