// An ordered set of peers. A peer is a process, numbered as in MPI_COMM_WORLD.
#pragma once

#include <memory>
#include <vector>

namespace weft::messaging {

// Cheap to copy. Evenly spaced peers, the usual case, take no memory however many they are.
class PeerList {
 public:
  PeerList() = default;
  explicit PeerList(std::vector<int> peers);
  static PeerList range(int first, int size);

  int size() const { return size_; }
  int operator[](int rank) const { return listed_ ? (*listed_)[rank] : first_ + rank * stride_; }
  std::vector<int> to_vector() const;
  bool operator==(const PeerList& other) const;

 private:
  int size_ = 0, first_ = 0, stride_ = 1;
  std::shared_ptr<const std::vector<int>> listed_;
};

}  // namespace weft::messaging
