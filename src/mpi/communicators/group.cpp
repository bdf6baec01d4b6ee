#include "mpi/communicators/group.hpp"

#include <algorithm>

#include "mpi/calls.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

using messaging::PeerList;

// Distinct ranks of a group.
class Selection {
 public:
  static Selection of_ranks(const Group& group, int n, const Array<int>& ranks) {
    require_not_negative(n, "n");
    Selection selection(group);
    for (int i = 0; i < n; ++i) selection.add(ranks[i]);
    return selection;
  }

  static Selection of_ranges(const Group& group, int n, const Array<int>& triples) {
    require_not_negative(n, "n");
    Selection selection(group);
    for (Count i = 0; i < n; ++i) selection.add_range(triples[3 * i], triples[3 * i + 1], triples[3 * i + 2]);
    return selection;
  }

  // In the order in which they were selected.
  std::vector<int> included_peers() && { return std::move(peers_); }

  std::vector<int> other_peers() const {
    std::vector<int> peers;
    for (int rank = 0; rank < members_.size(); ++rank)
      if (!is_selected_[rank]) peers.push_back(members_[rank]);
    return peers;
  }

 private:
  explicit Selection(const Group& group) : members_(group.members), is_selected_(members_.size()) {}

  void add(Count rank) {
    check_rank(members_, rank);
    if (is_selected_[rank]) fail(ErrorClass::rank, "rank {} is given twice", rank);
    is_selected_[rank] = true;
    peers_.push_back(members_[static_cast<int>(rank)]);
  }

  // `last` need not be a rank, as long as the strides do not land on it.
  void add_range(Count first, Count last, Count stride) {
    check_rank(members_, first);
    if (stride == 0 || (last - first) * stride < 0)
      fail(ErrorClass::arg, "a stride of {} does not lead from rank {} to rank {}", stride, first, last);
    for (Count step = 0; step <= (last - first) / stride; ++step) add(first + step * stride);
  }

  const PeerList& members_;
  std::vector<bool> is_selected_;
  std::vector<int> peers_;
};

enum class Keep { shared, unshared };

// The peers of `from`, in order, that are or are not also in `other`.
std::vector<int> filter(const PeerList& from, Keep keep, const PeerList& other) {
  std::vector<int> peers;
  for (int rank = 0; rank < from.size(); ++rank)
    if (other.rank_of(from[rank]).has_value() == (keep == Keep::shared)) peers.push_back(from[rank]);
  return peers;
}

Handle<Group> derive_group(Process& process, std::vector<int> peers, const Group& source) {
  if (peers.empty()) return process.publish(process.predefined<Group>("MPI_GROUP_EMPTY"));
  const auto self = std::find(peers.begin(), peers.end(), process.runtime().world_rank());
  const int rank = self == peers.end() ? undefined : static_cast<int>(self - peers.begin());
  return publish_group(process, PeerList(std::move(peers)), rank, source.session);
}

}  // namespace

Handle<Group> publish_group(Process& process, PeerList members, int rank, std::shared_ptr<Session> session) {
  auto pins = messaging::pins_of(process.runtime().engine, members);
  return process.publish(std::make_shared<Group>(std::move(members), rank, std::move(session), std::move(pins)));
}

void check_rank(const PeerList& members, Count rank) {
  if (rank < 0 || rank >= members.size())
    fail(ErrorClass::rank, "rank {} is not in the group, which has {} members", rank, members.size());
}

Comparison compare(const PeerList& first, const PeerList& second) {
  if (first == second) return Comparison::ident;
  if (first.size() != second.size()) return Comparison::unequal;
  return filter(first, Keep::unshared, second).empty() ? Comparison::similar : Comparison::unequal;
}

void define_groups(Process& process) {
  process.predefine("MPI_GROUP_EMPTY", std::make_shared<Group>(PeerList(), undefined, nullptr));
}

namespace call {

void group_size(Process&, Handle<Group> group, Out<int> size) { size.set(group->members.size()); }

void group_rank(Process&, Handle<Group> group, Out<int> rank) { rank.set(group->rank); }

void group_compare(Process&, Handle<Group> first, Handle<Group> second, Out<Comparison> result) {
  result.set(compare(first->members, second->members));
}

void group_translate_ranks(Process&, Handle<Group> from, int n, Array<int> ranks, Handle<Group> to,
                           OutArray<int> translated) {
  const PeerList &source = from->members, &target = to->members;
  require_not_negative(n, "n");
  for (int i = 0; i < n; ++i)
    if (ranks[i] != proc_null) check_rank(source, ranks[i]);
  for (int i = 0; i < n; ++i)
    translated.set(i, ranks[i] == proc_null ? proc_null : target.rank_of(source[ranks[i]]).value_or(undefined));
}

void group_union(Process& process, Handle<Group> first, Handle<Group> second, Out<Handle<Group>> result) {
  std::vector<int> peers = first->members.to_vector();
  for (const int peer : filter(second->members, Keep::unshared, first->members)) peers.push_back(peer);
  result.set(derive_group(process, std::move(peers), first->session ? *first : *second));
}

void group_intersection(Process& process, Handle<Group> first, Handle<Group> second, Out<Handle<Group>> result) {
  result.set(derive_group(process, filter(first->members, Keep::shared, second->members), *first));
}

void group_difference(Process& process, Handle<Group> first, Handle<Group> second, Out<Handle<Group>> result) {
  result.set(derive_group(process, filter(first->members, Keep::unshared, second->members), *first));
}

void group_incl(Process& process, Handle<Group> group, int n, Array<int> ranks, Out<Handle<Group>> result) {
  result.set(derive_group(process, Selection::of_ranks(*group, n, ranks).included_peers(), *group));
}

void group_excl(Process& process, Handle<Group> group, int n, Array<int> ranks, Out<Handle<Group>> result) {
  result.set(derive_group(process, Selection::of_ranks(*group, n, ranks).other_peers(), *group));
}

void group_range_incl(Process& process, Handle<Group> group, int n, Array<int> ranges, Out<Handle<Group>> result) {
  result.set(derive_group(process, Selection::of_ranges(*group, n, ranges).included_peers(), *group));
}

void group_range_excl(Process& process, Handle<Group> group, int n, Array<int> ranges, Out<Handle<Group>> result) {
  result.set(derive_group(process, Selection::of_ranges(*group, n, ranges).other_peers(), *group));
}

void group_free(Process& process, InOut<Handle<Group>> group) { process.release(group); }

}  // namespace call
}  // namespace weft::mpi
