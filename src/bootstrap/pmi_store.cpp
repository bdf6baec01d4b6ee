#include "bootstrap/pmi_store.hpp"

#include "base/error.hpp"
#include "bootstrap/node_map.hpp"

namespace weft::bootstrap {
namespace {

// Servers promise 1024, but in Slurm the whole request must fit in that.
constexpr std::size_t piece_length = 800;
// One of these ends each piece, so none is empty.
constexpr char more_follows = '_', nothing_follows = '.';

std::string entry_name(const std::string& key, int rank, int piece) { return text("{}-{}-{}", key, rank, piece); }

}  // namespace

void PmiStore::put(const std::string& key, const std::string& value) {
  std::size_t start = 0;
  int piece = 0;
  for (; value.size() - start > piece_length; start += piece_length)
    put_entry(entry_name(key, identity_.rank, piece++), text("{}{}", value.substr(start, piece_length), more_follows));
  put_entry(entry_name(key, identity_.rank, piece), value.substr(start) + nothing_follows);
}

std::string PmiStore::get(int rank, const std::string& key) {
  std::string value;
  for (int piece = 0;; ++piece) {
    const std::string entry = get_entry(rank, entry_name(key, rank, piece));
    if (!entry.ends_with(more_follows) && !entry.ends_with(nothing_follows))
      fail(ErrorClass::other, "the launcher cut short the \"{}\" of rank {}", key, rank);
    value.append(entry, 0, entry.size() - 1);
    if (entry.back() == nothing_follows) return value;
  }
}

std::vector<int> PmiStore::find_nodes() {
  if (identity_.size == 1) return {0};
  auto nodes = parse_process_mapping(process_mapping(), identity_.size);
  return nodes ? std::move(*nodes) : find_nodes_by_exchange(*this);
}

}  // namespace weft::bootstrap
