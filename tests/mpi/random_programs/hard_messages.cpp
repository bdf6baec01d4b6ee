// Messages that wait, flood or are taken back.
#include "random_programs/program.hpp"

namespace weft::test {
namespace {

bool was_cancelled(MPI_Request request) {
  const MPI_Status status = wait_for(request);
  return ask(MPI_Test_cancelled, &status);
}

}  // namespace

void Program::park_messages() {
  parked_.emplace_back(comm_, draw_seed());
  if (parked_.size() > 2) parked_.pop_front();
}

// Each rank sends all its messages before it receives any. They pass those that are parked, if there are some.
void Program::flood() {
  const MPI_Comm comm = parked_.empty() ? comm_ : parked_.back().comm();
  const bool is_beyond_credit = common_.one_in(20), sends_block = common_.one_in(2);
  const int messages = is_beyond_credit ? 20'000 : common_.between(1, 1000), seed = draw_seed();
  const int longest = is_beyond_credit ? 256 : 1 << common_.between(0, 6), shift = draw_rank();
  const int destination = (self_ + shift) % size_, source = (self_ + size_ - shift) % size_;
  const auto count_of = [&](int message) { return longest - message % std::min(longest + 1, 7); };

  const Ints sent = pattern(seed + self_, messages + longest), due = pattern(seed + source, messages + longest);
  Requests sends;
  for (int i = 0; i < messages; ++i) {
    if (sends_block)
      MPI_Send(&sent[i], count_of(i), MPI_INT, destination, 0, comm);
    else
      sends.push_back(post(MPI_Isend, &sent[i], count_of(i), MPI_INT, destination, 0, comm));
  }
  MPI_Barrier(comm);
  Ints received(longest);
  for (int i = 0; i < messages; ++i) {
    const auto status = ask<MPI_Status>(MPI_Recv, received.data(), longest, MPI_INT, source, 0, comm);
    ASSERT_EQ(ask(MPI_Get_count, &status, MPI_INT), count_of(i)) << "message " << i;
    ASSERT_TRUE(std::equal(&due[i], &due[i] + count_of(i), received.begin())) << "message " << i;
  }
  wait_for_all(sends);
}

// The model: a message is either cancelled and never seen, or received whole, and a receive that is cancelled has
// written nothing. A second message with the same tag shows that nothing of the first is left.
void Program::cancel_messages() {
  struct Attempt {
    int source, destination, count, seed;
    Ints data, space;
    MPI_Request send = MPI_REQUEST_NULL, receive = MPI_REQUEST_NULL;
    bool is_received = false;
  };
  std::vector<Attempt> attempts(common_.between(1, 3 * size_));
  for (int tag = 0; tag < std::ssize(attempts); ++tag) {
    Attempt& each = attempts[tag] = {draw_rank(), draw_rank(), draw_count(), draw_seed()};
    if (common_.one_in(4)) each.count = common_.between(0, 1 << common_.between(10, 19));
    if (each.destination == self_) each.space = blank(each.count);
    if (each.destination == self_ && !own_.one_in(3))
      each.receive = post(MPI_Irecv, each.space.data(), each.count, MPI_INT, each.source, tag, comm_);
    if (each.source != self_) continue;
    each.data = pattern(each.seed, each.count);
    each.send = post(own_.one_in(3) ? MPI_Issend : MPI_Isend, each.data.data(), each.count, MPI_INT, each.destination,
                     tag, comm_);
  }

  const auto cancel_receive = [](Attempt& each) {
    MPI_Cancel(&each.receive);
    each.is_received = !was_cancelled(std::exchange(each.receive, MPI_REQUEST_NULL));
    if (!each.is_received) {
      EXPECT_INTS(each.space, blank(each.count));
    }
  };
  Ints is_cancelled(attempts.size());
  for (const int tag : own_.permutation(attempts.size())) {
    Attempt& each = attempts[tag];
    dawdle();
    if (each.receive != MPI_REQUEST_NULL && own_.one_in(2)) cancel_receive(each);
    if (each.source != self_) continue;
    MPI_Cancel(&each.send);
    is_cancelled[tag] = was_cancelled(each.send);
    overwrite(each.data, blank(each.count));
  }
  MPI_Allreduce(MPI_IN_PLACE, is_cancelled.data(), is_cancelled.size(), MPI_INT, MPI_MAX, comm_);

  for (int tag = 0; tag < std::ssize(attempts); ++tag) {
    Attempt& each = attempts[tag];
    if (each.destination != self_) continue;
    if (is_cancelled[tag]) {
      if (each.receive != MPI_REQUEST_NULL) cancel_receive(each);
      EXPECT_FALSE(each.is_received) << each.count << " ints were cancelled and received";
      continue;
    }
    if (each.receive != MPI_REQUEST_NULL)
      wait_for(each.receive);
    else if (!each.is_received)
      each.space = receive_ints(each.count, each.source, tag, comm_);
    EXPECT_INTS(each.space, pattern(each.seed, each.count));
  }
  MPI_Barrier(comm_);
  std::vector<Message> followers;
  followers.reserve(attempts.size());
  for (int tag = 0; tag < std::ssize(attempts); ++tag)
    followers.push_back({attempts[tag].source, attempts[tag].destination, tag, 1, draw_seed()});
  pass_one_by_one(followers);
}

}  // namespace weft::test
