// How a list of peers lies on the nodes. All the teams of the same peers share one.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "messaging/peer_list.hpp"
#include "transport/placement.hpp"

namespace weft::collective {

using messaging::PeerList;

// Nodes are in the order of their first members. A member's position is its place in `ranks_by_node`.
class NodeMap {
 public:
  // Without a placement, each member has a node to itself.
  NodeMap(PeerList members, const transport::Placement* placement);

  int node_count() const { return starts_.empty() ? members.size() : std::ssize(starts_) - 1; }
  // The position of a node's first member, or for `node_count()` the end.
  int start_of(int node) const { return starts_.empty() ? node : starts_[node]; }
  int size_of(int node) const { return start_of(node + 1) - start_of(node); }
  int rank_at(int node, int index) const { return ranks_by_node[start_of(node) + index]; }
  int peer_at(int node, int index) const { return members[rank_at(node, index)]; }
  int node_of(int rank) const;
  int position_of(int rank) const;
  // Whether each node has a run of ranks.
  bool keeps_rank_order() const { return ranks_by_node.is_consecutive(); }

  const PeerList members;
  PeerList ranks_by_node;
  int smallest_node = 1, largest_node = 1;

 private:
  friend class NodeMaps;

  const transport::Placement* const placement_;
  std::vector<int> starts_;                 // empty if no two members share a node
  std::vector<std::pair<int, int>> nodes_;  // the job's number and the map's for each, sorted
};

// Safe for threads.
class NodeMaps {
 public:
  std::shared_ptr<const NodeMap> of(const PeerList& members, const transport::Placement* placement);

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<const NodeMap>> recent_;  // the last one used is last
};

}  // namespace weft::collective
