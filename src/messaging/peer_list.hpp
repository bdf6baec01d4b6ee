// An ordered set of peers. A peer is a process, numbered as in MPI_COMM_WORLD or, if it is of another job, after those.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace weft::messaging {

// Cheap to copy. Evenly spaced peers, the usual case, take no memory however many they are.
class PeerList {
 public:
  PeerList() = default;
  explicit PeerList(std::vector<int> peers);
  static PeerList range(int first, int size, int stride = 1);

  int size() const { return size_; }
  int operator[](int rank) const { return listed_ ? listed_->peers[rank] : first_ + rank * stride_; }
  // Takes constant time for evenly spaced peers. Other lists are sorted by the first call, and then searched.
  std::optional<int> rank_of(int peer) const;
  std::vector<int> to_vector() const;
  // Zero unless they are evenly spaced.
  int stride() const { return listed_ ? 0 : stride_; }
  bool is_consecutive() const { return stride() == 1; }
  // Those with these ranks, in their order.
  PeerList at(const PeerList& ranks) const;
  bool operator==(const PeerList& other) const;

 private:
  struct Listed {
    std::vector<int> peers;
    std::once_flag sorted;
    std::vector<int> ranks_by_peer;
  };

  int size_ = 0, first_ = 0, stride_ = 1;
  std::shared_ptr<Listed> listed_;
};

}  // namespace weft::messaging
