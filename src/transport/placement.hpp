// Which node each peer is on.
#pragma once

#include <algorithm>
#include <vector>

namespace weft::transport {

class Placement {
 public:
  // Nodes are numbered in the order of their first peers.
  Placement(int self, std::vector<int> node_of) : self_(self), node_of_(std::move(node_of)) {
    for (int peer = 0; peer < size(); ++peer) {
      if (node_of_[peer] == node_count()) leaders_.push_back(peer);
      if (node_of_[peer] == own_node()) local_ranks_.push_back(peer);
    }
  }

  int self() const { return self_; }
  int size() const { return static_cast<int>(node_of_.size()); }
  int node_of(int peer) const { return node_of_[peer]; }
  int own_node() const { return node_of_[self_]; }
  // Peers from other jobs have the numbers from `size()` on.
  bool is_in_job(int peer) const { return peer < size(); }
  bool is_local(int peer) const { return is_in_job(peer) && node_of_[peer] == own_node(); }
  int node_count() const { return static_cast<int>(leaders_.size()); }
  // A node's first peer.
  int leader_of(int node) const { return leaders_[node]; }
  bool is_leader() const { return local_ranks_[0] == self_; }

  // The peers of this node, and the place of one of them in that list.
  const std::vector<int>& local_ranks() const { return local_ranks_; }
  int local_rank_of(int peer) const {
    return static_cast<int>(std::lower_bound(local_ranks_.begin(), local_ranks_.end(), peer) - local_ranks_.begin());
  }

 private:
  int self_;
  std::vector<int> node_of_, leaders_, local_ranks_;
};

}  // namespace weft::transport
