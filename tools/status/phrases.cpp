#include "status/phrases.hpp"

#include "base/wording.hpp"

namespace weft::tools {

std::string ranks_in_words(const std::vector<int>& ranks) {
  constexpr size_t most_ranges = 6;
  return (ranks.size() == 1 ? "rank " : "ranks ") + in_ranges(ranks, most_ranges);
}

std::string communicator_in_words(const std::string& name, std::uint64_t context) {
  // A prime, so that every bit of the context counts.
  constexpr std::uint64_t labels = 65521;
  if (name.empty()) return text("unnamed communicator {:04x}", context % labels);
  return name.starts_with("MPI_COMM_") ? printable(name) : text("\"{}\"", printable(name));
}

std::string lack_in_words(const diagnosis::Lack& lack) {
  using enum diagnosis::Need::Kind;
  const diagnosis::Need& need = lack.need;
  const std::string peer = need.peer == diagnosis::any ? "any rank" : text("rank {}", need.peer);
  const std::string tag = need.tag == diagnosis::any ? "any tag" : text("tag {}", need.tag);
  const std::string communicator = communicator_in_words(lack.communicator, need.context);
  switch (need.kind) {
    case message: return text("a message from {} with {} on {}", peer, tag, communicator);
    case receiver: return text("{} to receive {} bytes with {} on {}", peer, need.bytes, tag, communicator);
    case collective:
      return text("{} to join {} on {}", need.peer == diagnosis::any ? "the others" : peer, need.signature.in_words(),
                  communicator);
    case window: return text("access to {}'s window", peer);
    case epoch: return text("{} to begin or end its epoch on a window", peer);
    case program: break;
  }
  return "a generalised request";
}

}  // namespace weft::tools
