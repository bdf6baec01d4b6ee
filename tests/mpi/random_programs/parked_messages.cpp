#include "random_programs/parked_messages.hpp"

namespace weft::test {

ParkedMessages::ParkedMessages(MPI_Comm comm, int seed) : comm_(MPI_Comm_dup, comm), seed_(seed) {
  Random random{seed};
  const int self = ask(MPI_Comm_rank, comm), size = ask(MPI_Comm_size, comm);
  for (int bits = 0; bits <= 19; bits += random.between(1, 2)) {
    const Due message{random.between(0, size - 1), first_tag + bits, random.between((1 << bits) / 2, 1 << bits),
                      random.between(0, 1 << 20)};
    const int destination = random.between(0, size - 1);
    const auto send = random.one_in(5) ? MPI_Issend : MPI_Isend;
    const bool is_taken_first = random.one_in(2);
    if (destination == self) due_.insert(is_taken_first ? due_.begin() : due_.end(), message);
    if (message.source != self) continue;
    const Ints& data = sent_.emplace_back(pattern(message.seed, message.count));
    sends_.push_back(post(send, data.data(), message.count, MPI_INT, destination, message.tag, comm_));
  }
}

ParkedMessages::~ParkedMessages() {
  for (const Due& message : due_)
    EXPECT_INTS(receive_ints(message.count, message.source, message.tag, comm_), pattern(message.seed, message.count))
        << "parked with seed " << seed_;
  wait_for_all(sends_);
}

}  // namespace weft::test
