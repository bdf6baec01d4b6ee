// Groups, communicators and intercommunicators.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/harness.hpp"

namespace weft::test {
namespace {

Ints world_ranks_where(const std::function<bool(int)>& wanted) {
  Ints found = sequence(0, ranks);
  std::erase_if(found, std::not_fn(wanted));
  return found;
}

Ints reversed(const Ints& values) { return {values.rbegin(), values.rend()}; }

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Group group_of(const Ints& members) {
  return Group(MPI_Group_incl, Group(MPI_Comm_group, world), members.size(), members.data());
}

// A message and a collective must both find `peers` at their ranks.
void expect_reaches(MPI_Comm comm, const Ints& peers) {
  Ints gathered = blank(peers.size());
  MPI_Allgather(&rank, 1, MPI_INT, gathered.data(), 1, MPI_INT, comm);
  EXPECT_EQ(gathered, peers);

  Requests sends;
  for (int peer = 0; peer < std::ssize(peers); ++peer)
    sends.push_back(post(MPI_Isend, &rank, 1, MPI_INT, peer, 0, comm));
  for (std::size_t i = 0; i < peers.size(); ++i) {
    int sender = untouched;
    const auto status = ask<MPI_Status>(MPI_Recv, &sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm);
    EXPECT_EQ(sender, peers.at(status.MPI_SOURCE));
  }
  wait_for_all(sends);
}

void expect_local_group(MPI_Comm comm, const Ints& members) {
  EXPECT_EQ(members_of(comm), members);
  EXPECT_EQ(ask(MPI_Comm_size, comm), std::ssize(members));
  EXPECT_EQ(members.at(ask(MPI_Comm_rank, comm)), rank);
}

// A rank that is not a member must have been given the null communicator.
void expect_members(MPI_Comm comm, const Ints& members) {
  const bool included = std::count(members.begin(), members.end(), rank);
  ASSERT_EQ(comm != MPI_COMM_NULL, included);
  if (!included) return;
  EXPECT_FALSE(ask(MPI_Comm_test_inter, comm));
  expect_local_group(comm, members);
  expect_reaches(comm, members);
}

std::string comm_name(MPI_Comm comm) {
  char name[MPI_MAX_OBJECT_NAME];
  const int length = ask(MPI_Comm_get_name, comm, name);
  return std::string(name, length);
}

class Groups : public testing::Test {
 protected:
  const Ints evens = world_ranks_where([](int process) { return process % 2 == 0; });
  const Ints odds = world_ranks_where([](int process) { return process % 2 == 1; });
  const Ints backwards = sequence(ranks - 1, ranks, -1);
  const Group all{MPI_Comm_group, world};
};

TEST_F(Groups, InclusionKeepsTheGivenOrderAndExclusionTheOld) {
  EXPECT_EQ(world_ranks_of(group_of(backwards)), backwards);
  EXPECT_EQ(ask(MPI_Group_rank, group_of(backwards)), ranks - 1 - rank);
  const Group rest(MPI_Group_excl, all, evens.size(), reversed(evens).data());
  EXPECT_EQ(world_ranks_of(rest), odds);
  EXPECT_EQ(ask(MPI_Group_rank, rest), rank % 2 ? rank / 2 : MPI_UNDEFINED);
}

TEST_F(Groups, RangesStepEitherWay) {
  int ranges[2][3] = {{evens.back(), 0, -2}, {1, ranks - 1, 2}};
  EXPECT_EQ(world_ranks_of(Group(MPI_Group_range_incl, all, ranks > 1 ? 2 : 1, ranges)), joined(reversed(evens), odds));
  EXPECT_EQ(world_ranks_of(Group(MPI_Group_range_excl, all, 1, ranges)), odds);
}

TEST_F(Groups, SetOperationsFollowTheOrderOfTheFirst) {
  const Group first = group_of(backwards), second = group_of(evens);
  EXPECT_EQ(world_ranks_of(Group(MPI_Group_union, second, first)), joined(evens, reversed(odds)));
  EXPECT_EQ(world_ranks_of(Group(MPI_Group_intersection, first, second)), reversed(evens));
  EXPECT_EQ(world_ranks_of(Group(MPI_Group_difference, first, second)), reversed(odds));
}

TEST_F(Groups, CompareByMembersAndOrder) {
  EXPECT_EQ(ask(MPI_Group_compare, all, group_of(sequence(0, ranks))), MPI_IDENT);
  EXPECT_EQ(ask(MPI_Group_compare, all, group_of(backwards)), ranks > 1 ? MPI_SIMILAR : MPI_IDENT);
  EXPECT_EQ(ask(MPI_Group_compare, all, group_of(odds)), MPI_UNEQUAL);
  EXPECT_EQ(ask(MPI_Group_compare, Group(MPI_Group_difference, all, all), MPI_GROUP_EMPTY), MPI_IDENT);
}

TEST_F(Groups, TranslationMarksStrangersAndKeepsTheNullProcess) {
  Ints translated = blank(2);
  MPI_Group_translate_ranks(all, 2, Ints{0, MPI_PROC_NULL}.data(), group_of(odds), translated.data());
  EXPECT_EQ(translated, (Ints{MPI_UNDEFINED, MPI_PROC_NULL}));
}

using Communicators = Groups;

TEST_F(Communicators, PredefinedOnesAndTheirDuplicates) {
  expect_members(MPI_COMM_SELF, {rank});
  expect_members(Comm(MPI_Comm_dup, MPI_COMM_SELF), {rank});
  expect_members(Comm(MPI_Comm_dup, world), sequence(0, ranks));
  expect_members(Comm(MPI_Comm_dup_with_info, world, MPI_INFO_NULL), sequence(0, ranks));
}

TEST_F(Communicators, SeveralIdupsOverlapWithoutWaitingForOtherRanks) {
  MPI_Comm copies[3];
  if (rank > 0) receive_ints(0, left, 0);
  Requests requests{post(MPI_Comm_idup, world, &copies[0]), post(MPI_Comm_idup, world, &copies[1]),
                    post(MPI_Comm_idup_with_info, world, MPI_INFO_NULL, &copies[2])};
  if (right > 0) send_pattern(0, 0, right, 0);
  if (rank % 2) std::reverse(requests.begin(), requests.end());
  for (MPI_Request request : requests) wait_for(request);
  for (MPI_Comm& copy : copies) {
    expect_members(copy, sequence(0, ranks));
    MPI_Comm_free(&copy);
    EXPECT_EQ(copy, MPI_COMM_NULL);
  }
}

TEST_F(Communicators, AMessageMayArriveBeforeItsCommunicatorIsReady) {
  for (int round = 0; round < 2 * ranks; ++round) {
    MPI_Comm copy;
    const MPI_Request creation = post(MPI_Comm_idup, world, &copy);
    if (rank == round % ranks) sleep_milliseconds(2);
    wait_for(creation);
    int value = rank + round;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, right, 0, left, 0, copy, MPI_STATUS_IGNORE);
    EXPECT_EQ(value, left + round);
    MPI_Comm_free(&copy);
  }
}

TEST_F(Communicators, SplitOrdersByKeyAndThenByRank) {
  const Ints& own = rank % 2 ? odds : evens;
  expect_members(Comm(MPI_Comm_split, world, rank % 2, -rank), reversed(own));
  expect_members(Comm(MPI_Comm_split, world, 1'000'000'000 + rank % 2, 0), own);
  expect_members(Comm(MPI_Comm_split, world, rank % 2 ? 0 : MPI_UNDEFINED, 0), odds);
  expect_members(Comm(MPI_Comm_split, Comm(MPI_Comm_split, world, 0, -rank), rank % 2, 0), reversed(own));
}

TEST_F(Communicators, RanksOfOneHostShareMemory) {
  // Where one machine plays several hosts, a host's ranks are those with one parent.
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  ask(MPI_Get_processor_name, name.data());
  const int own = static_cast<int>(std::hash<std::string>()(name.data()) + getppid());
  Ints hosts(ranks);
  MPI_Allgather(&own, 1, MPI_INT, hosts.data(), 1, MPI_INT, world);
  const auto on_this_host = [&](Ints members) {
    std::erase_if(members, [&](int member) { return hosts[member] != own; });
    return members;
  };
  expect_members(Comm(MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL), on_this_host(backwards));
  const int kind = rank % 2 ? int{MPI_UNDEFINED} : int{MPI_COMM_TYPE_SHARED};
  expect_members(Comm(MPI_Comm_split_type, world, kind, 0, MPI_INFO_NULL), on_this_host(evens));
}

TEST_F(Communicators, CreateTakesOneGroupOrSeveralDisjointOnes) {
  expect_members(Comm(MPI_Comm_create, world, group_of(reversed(evens))), reversed(evens));
  expect_members(Comm(MPI_Comm_create, world, MPI_GROUP_EMPTY), {});
  const Ints& own = rank % 2 ? odds : evens;
  expect_members(Comm(MPI_Comm_create, world, group_of(own)), own);
}

TEST_F(Communicators, CreateGroupInvolvesOnlyItsMembersAndNoPendingReceive) {
  int token = untouched;
  const MPI_Request pending = post(MPI_Irecv, &token, 1, MPI_INT, MPI_ANY_SOURCE, 5, world);
  if (rank % 2 == 0) expect_members(Comm(MPI_Comm_create_group, world, group_of(reversed(evens)), 5), reversed(evens));
  MPI_Send(&rank, 1, MPI_INT, right, 5, world);
  wait_for(pending);
  EXPECT_EQ(token, left);
}

TEST_F(Communicators, RanksThatMadeDifferentNumbersOfThemStillAgree) {
  std::vector<Comm> own;
  while (std::ssize(own) < 3 * rank) own.emplace_back(MPI_Comm_dup, MPI_COMM_SELF);
  expect_members(Comm(MPI_Comm_dup, world), sequence(0, ranks));
}

TEST_F(Communicators, CompareByContextMembersAndOrder) {
  EXPECT_EQ(ask(MPI_Comm_compare, world, world), MPI_IDENT);
  EXPECT_EQ(ask(MPI_Comm_compare, world, Comm(MPI_Comm_dup, world)), MPI_CONGRUENT);
  EXPECT_EQ(ask(MPI_Comm_compare, world, Comm(MPI_Comm_split, world, 0, -rank)),
            ranks > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  EXPECT_EQ(ask(MPI_Comm_compare, world, MPI_COMM_SELF), ranks > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
}

TEST_F(Communicators, NamesAreNotInheritedAndLongOnesAreCut) {
  EXPECT_EQ(comm_name(world), "MPI_COMM_WORLD");
  EXPECT_EQ(comm_name(MPI_COMM_SELF), "MPI_COMM_SELF");
  const Comm comm(MPI_Comm_dup, world);
  MPI_Comm_set_name(comm, "solver");
  EXPECT_EQ(comm_name(comm), "solver");
  EXPECT_EQ(comm_name(Comm(MPI_Comm_dup, comm)), "");
  MPI_Comm_set_name(comm, std::string(2 * MPI_MAX_OBJECT_NAME, 'x').c_str());
  EXPECT_EQ(comm_name(comm), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

TEST_F(Communicators, KeepTheStandardAssertionsAsHints) {
  const char* key = "mpi_assert_no_any_tag";
  const Info hints(MPI_Info_create);
  MPI_Info_set(hints, key, "true");
  const Comm comm(MPI_Comm_dup_with_info, world, hints);
  EXPECT_EQ(info_value(Info(MPI_Comm_get_info, comm), key), "true");
  EXPECT_NE(info_value(Info(MPI_Comm_get_info, Comm(MPI_Comm_dup, comm)), key), "true");
  MPI_Info_set(hints, key, "false");
  MPI_Comm_set_info(comm, hints);
  EXPECT_NE(info_value(Info(MPI_Comm_get_info, comm), key), "true");
}

class Intercommunicators : public testing::Test {
 protected:
  void SetUp() override { SKIP_BELOW_RANKS(2); }

  static void expect_joins(MPI_Comm comm, const Ints& own, const Ints& others) {
    EXPECT_TRUE(ask(MPI_Comm_test_inter, comm));
    expect_local_group(comm, own);
    EXPECT_EQ(remote_members_of(comm), others);
    EXPECT_EQ(ask(MPI_Comm_remote_size, comm), std::ssize(others));
    expect_reaches(comm, others);
  }

  const bool in_first = rank % 3 == 0;
  const Ints first = world_ranks_where([](int process) { return process % 3 == 0; });
  const Ints second = world_ranks_where([](int process) { return process % 3 != 0; });
  const Ints& local = in_first ? first : second;
  const Ints& remote = in_first ? second : first;
};

TEST_F(Intercommunicators, AnyMemberCanLead) {
  const Comm own(MPI_Comm_split, world, in_first, rank);
  expect_joins(Comm(MPI_Intercomm_create, own, local.size() - 1, world, remote.back(), 0), local, remote);
}

TEST_F(Intercommunicators, CanBeDuplicatedAndCompared) {
  const Comm inter = uneven_intercommunicator(), copy(MPI_Comm_dup, inter);
  expect_joins(copy, local, remote);
  EXPECT_EQ(ask(MPI_Comm_compare, inter, copy), MPI_CONGRUENT);
  EXPECT_EQ(ask(MPI_Comm_compare, inter, world), MPI_UNEQUAL);
  MPI_Comm later;
  wait_for(post(MPI_Comm_idup, inter, &later));
  expect_joins(later, local, remote);
  MPI_Comm_free(&later);
}

TEST_F(Intercommunicators, MergePutsTheHighGroupLast) {
  const Comm inter = uneven_intercommunicator();
  expect_members(Comm(MPI_Intercomm_merge, inter, in_first), joined(second, first));
  expect_members(Comm(MPI_Intercomm_merge, inter, !in_first), joined(first, second));
  const Comm tied(MPI_Intercomm_merge, inter, 0);
  expect_members(tied, members_of(tied)[0] == 0 ? joined(first, second) : joined(second, first));
}

TEST_F(Intercommunicators, SplitJoinsEqualColoursAndDropsOneSidedOnes) {
  const Comm inter = uneven_intercommunicator();
  expect_joins(Comm(MPI_Comm_split, inter, 0, -rank), reversed(local), reversed(remote));
  EXPECT_EQ(MPI_Comm{Comm(MPI_Comm_split, inter, in_first, 0)}, MPI_COMM_NULL);
}

TEST_F(Intercommunicators, CreateKeepsPartOfEachGroup) {
  const Comm part(MPI_Comm_create, uneven_intercommunicator(), group_of({local.back()}));
  ASSERT_EQ(part != MPI_COMM_NULL, rank == local.back());
  if (rank == local.back()) expect_joins(part, {rank}, {remote.back()});
}

}  // namespace
}  // namespace weft::test
