// Send modes, sizes, matching and probing. Most tests pass messages round a ring, which at one rank sends to self.
#include <array>
#include <climits>
#include <cstring>

#include "support/harness.hpp"

namespace weft::test {
namespace {

class AttachedBuffer {
 public:
  explicit AttachedBuffer(int bytes) : storage_(blank(bytes / sizeof(int) + 1)), bytes_(bytes) {
    MPI_Buffer_attach(storage_.data(), bytes);
  }
  ~AttachedBuffer() {
    void* address = nullptr;
    EXPECT_EQ(ask(MPI_Buffer_detach, &address), bytes_);
    EXPECT_EQ(address, storage_.data());
    // Detaching waits until no message needs the storage.
    overwrite(storage_, blank(storage_.size()));
  }

 private:
  Ints storage_;
  int bytes_;
};

int buffered_bytes(int count) { return count * static_cast<int>(sizeof(int)) + MPI_BSEND_OVERHEAD; }

MPI_Request send_right(const Ints& message, int tag, MPI_Comm comm = world) {
  return post(MPI_Isend, message.data(), message.size(), MPI_INT, right, tag, comm);
}

MPI_Request receive_into(Ints& buffer, int source, int tag) {
  return post(MPI_Irecv, buffer.data(), buffer.size(), MPI_INT, source, tag, world);
}

// Checks a way of sending to a receive that is already posted, as the ready mode needs.
void check_posted(const std::function<void(const Ints&)>& send) {
  for (int count : {0, 1, 1000, large_count}) {
    const AttachedBuffer attached(buffered_bytes(count));
    Ints received = blank(count + 1);
    const MPI_Request receive = receive_into(received, left, 7);
    MPI_Barrier(world);
    send(pattern(rank, count));
    EXPECT_INTS(envelope_of(wait_for(receive)), Ints{left, 7, count});
    EXPECT_INTS(slice(received, 0, count), pattern(left, count));
    EXPECT_EQ(received.back(), untouched);
  }
}

template <class Function>
void check_blocking(std::initializer_list<Function> modes) {
  for (Function send : modes)
    check_posted([=](const Ints& data) { send(data.data(), data.size(), MPI_INT, right, 7, world); });
}

template <class Function>
void check_with_request(std::initializer_list<Function> modes, bool persistent) {
  for (Function send : modes)
    check_posted([=](const Ints& data) {
      MPI_Request request = post(send, data.data(), data.size(), MPI_INT, right, 7, world);
      if (persistent) MPI_Start(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      if (persistent) MPI_Request_free(&request);
      EXPECT_EQ(request, MPI_REQUEST_NULL);
    });
}

TEST(SendModes, Blocking) {
  check_blocking({MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend});
  check_blocking({MPI_Send_c, MPI_Ssend_c, MPI_Bsend_c, MPI_Rsend_c});
}

TEST(SendModes, Nonblocking) {
  check_with_request({MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend}, false);
  check_with_request({MPI_Isend_c, MPI_Issend_c, MPI_Ibsend_c, MPI_Irsend_c}, false);
}

TEST(SendModes, Persistent) {
  check_with_request({MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init}, true);
  check_with_request({MPI_Send_init_c, MPI_Ssend_init_c, MPI_Bsend_init_c, MPI_Rsend_init_c}, true);
}

TEST(SendModes, ASynchronousSendWaitsForItsReceive) {
  for (int count : {0, small_count, large_count}) {
    const Ints message = pattern(rank, count);
    MPI_Request send = post(MPI_Issend, message.data(), count, MPI_INT, right, 0, world);
    MPI_Probe(left, 0, world, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
    int done = 1;
    MPI_Test(&send, &done, MPI_STATUS_IGNORE);
    EXPECT_FALSE(done);
    MPI_Barrier(world);
    EXPECT_INTS(receive_ints(count, left, 0), pattern(left, count));
    wait_for(send);
  }
}

TEST(SendModes, BufferedSendsReturnBeforeAnyReceive) {
  const AttachedBuffer attached(3 * buffered_bytes(large_count));
  for (int tag : {0, 1, 2}) MPI_Bsend(pattern(rank + tag, large_count).data(), large_count, MPI_INT, right, tag, world);
  MPI_Barrier(world);
  for (int tag : {2, 0, 1}) EXPECT_INTS(receive_ints(large_count, left, tag), pattern(left + tag, large_count));
}

TEST(SendModes, BufferSpaceIsReused) {
  const AttachedBuffer attached(4 * buffered_bytes(20'000));
  for (int round = 0; round < 50; ++round) {
    MPI_Bsend(pattern(round, 20'000).data(), 20'000, MPI_INT, right, 0, world);
    EXPECT_INTS(receive_ints(20'000, left, 0), pattern(round, 20'000));
    MPI_Barrier(world);
  }
}

void check_byte_count(int bytes, bool receive_first) {
  // Odd and differing offsets leave both ends unaligned.
  const int count = bytes / 4 + 3, send_offset = bytes % 3, receive_offset = bytes % 5;
  const auto at = [](auto& ints, int offset) { return reinterpret_cast<char*>(ints.data()) + offset; };
  Ints sent = pattern(rank + bytes, count), theirs = pattern(left + bytes, count);
  Ints received = blank(count), expected = received;
  std::memcpy(at(expected, receive_offset), at(theirs, send_offset), bytes);

  MPI_Status status;
  if (receive_first) {
    const MPI_Request receive = post(MPI_Irecv, at(received, receive_offset), bytes + 1, MPI_BYTE, left, 0, world);
    MPI_Barrier(world);
    MPI_Send(at(sent, send_offset), bytes, MPI_BYTE, right, 0, world);
    status = wait_for(receive);
  } else {
    const MPI_Request send = post(MPI_Isend, at(sent, send_offset), bytes, MPI_BYTE, right, 0, world);
    MPI_Probe(left, 0, world, MPI_STATUS_IGNORE);
    MPI_Recv(at(received, receive_offset), bytes + 1, MPI_BYTE, left, 0, world, &status);
    wait_for(send);
  }
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_BYTE), bytes);
  EXPECT_INTS(received, expected) << bytes << (receive_first ? " expected bytes" : " unexpected bytes");
}

TEST(Sizes, EverySmallSize) {
  for (int bytes = 0; bytes <= 300; ++bytes)
    for (bool receive_first : {true, false}) check_byte_count(bytes, receive_first);
}

TEST(Sizes, AroundEveryPowerOfTwo) {
  for (int power = 512; power <= 4 << 20; power *= 2)
    for (int bytes : {power - 1, power, power + 1, power + power / 2 + 3})
      for (bool receive_first : {true, false}) check_byte_count(bytes, receive_first);
}

TEST(Sizes, BlockingPingPong) {
  const int partner = rank ^ 1;
  if (partner >= ranks) GTEST_SKIP();
  for (int count = 0; count < 1 << 20; count += count / 2 + 1) {
    if (rank < partner) send_pattern(rank + count, count, partner, 0);
    EXPECT_INTS(receive_ints(count, partner, 0), pattern(partner + count, count));
    if (rank > partner) send_pattern(rank + count, count, partner, 0);
  }
}

// Messages of all sizes and modes to one peer, with tags that repeat.
class MixedStream {
 public:
  static constexpr int length = 120, longest = 70'000;
  static int count(int index) { return std::array{1, longest, 0, 12, 300, 2, 5000}[index % 7]; }
  static int tag(int index) { return index % 4; }

  MixedStream() {
    for (int i = 0; i < length; ++i) {
      messages_.push_back(pattern(i, count(i)));
      const auto send = std::array{MPI_Isend, MPI_Issend, MPI_Ibsend}[i % 3];
      sends_.push_back(post(send, messages_[i].data(), count(i), MPI_INT, right, tag(i), world));
    }
  }
  ~MixedStream() { wait_for_all(sends_); }

  static void check(int index, const Ints& received, const MPI_Status& status) {
    EXPECT_INTS(envelope_of(status), Ints{left, tag(index), count(index)});
    EXPECT_INTS(slice(received, 0, count(index)), pattern(index, count(index)));
  }

  static void receive(int index, int source, int tag) {
    Ints received = blank(longest);
    check(index, received, ask<MPI_Status>(MPI_Recv, received.data(), longest, MPI_INT, source, tag, world));
  }

 private:
  AttachedBuffer attached_{length / 3 * buffered_bytes(longest)};
  std::vector<Ints> messages_;
  Requests sends_;
};

int source_or_wildcard(int index) { return index % 5 < 2 ? MPI_ANY_SOURCE : left; }
int tag_or_wildcard(int index) { return index % 3 == 0 ? MPI_ANY_TAG : MixedStream::tag(index); }

TEST(Order, UnexpectedMessagesMatchInTheOrderSent) {
  const MixedStream stream;
  for (int i = 0; i < MixedStream::length; ++i) MixedStream::receive(i, source_or_wildcard(i), tag_or_wildcard(i));
}

TEST(Order, EachTagKeepsItsOrder) {
  const MixedStream stream;
  for (int tag : {3, 1, 0, 2})
    for (int i = tag; i < MixedStream::length; i += 4) MixedStream::receive(i, source_or_wildcard(i), tag);
}

TEST(Order, ReceivesMatchInTheOrderPosted) {
  std::vector<Ints> buffers(MixedStream::length, blank(MixedStream::longest));
  Requests receives;
  for (int i = 0; i < MixedStream::length; ++i)
    receives.push_back(receive_into(buffers[i], source_or_wildcard(i), tag_or_wildcard(i)));
  MPI_Barrier(world);
  const MixedStream stream;
  for (int i = MixedStream::length - 1; i >= 0; --i) MixedStream::check(i, buffers[i], wait_for(receives[i]));
}

TEST(Order, ABlockingReceiveLeavesAnEarlierReceiveItsMessage) {
  for (int round = 0; round < 200; ++round) {
    Ints earlier = blank(1);
    const MPI_Request receive = receive_into(earlier, source_or_wildcard(round), round % 2 ? MPI_ANY_TAG : 0);
    const Ints first{round}, second{round + 1};
    Requests sends{send_right(first, 0), send_right(second, 0)};
    EXPECT_INTS(receive_ints(1, left, 0), second);
    wait_for(receive);
    EXPECT_INTS(earlier, first);
    wait_for_all(sends);
  }
}

// Receives that find their message at once take a short cut, which must not leave the others' traffic standing.
TEST(Progress, ARankInAnEndlessExchangeStillServesOthers) {
  SKIP_BELOW_RANKS(3);
  const Comm other(MPI_Comm_dup, world);
  if (rank == 2) {
    const Ints data = pattern(2, large_count);
    MPI_Ssend(data.data(), large_count, MPI_INT, 0, 0, other);
    send_pattern(0, 1, 1, 1);
  } else if (rank == 1) {
    for (int is_over = 0; !is_over; MPI_Send(&is_over, 1, MPI_INT, 0, 0, world)) {
      receive_ints(1, 0, 0);
      MPI_Iprobe(2, 1, world, &is_over, MPI_STATUS_IGNORE);
    }
    receive_ints(1, 2, 1);
  } else if (rank == 0) {
    Ints received = blank(large_count);
    const MPI_Request receive = post(MPI_Irecv, received.data(), large_count, MPI_INT, 2, 0, other);
    do send_pattern(0, 1, 1, 0);
    while (receive_ints(1, 1, 0)[0] == 0);
    wait_for(receive);
    EXPECT_INTS(received, pattern(2, large_count));
  }
}

// Over sockets these come unasked: to a waiting receive, to one with gaps or too little room, or before any.
TEST_F(ErrorsReturn, MiddlingMessagesFitEveryKindOfReceive) {
  constexpr int count = 50'001;
  const Type every_other(MPI_Type_vector, count, 1, 2, MPI_INT);
  for (int round = 0; round < 120; ++round) {
    const bool is_early = round % 2, has_gaps = round % 3 == 1, is_short = round % 3 == 2;
    const Ints data = pattern(rank + round, count);
    Ints received = blank(2 * count), expected = received;
    const Ints theirs = pattern(left + round, count);
    for (int i = 0; i < count - is_short; ++i) expected[has_gaps ? 2 * i : i] = theirs[i];
    MPI_Request send = is_early ? send_right(data, 3) : MPI_REQUEST_NULL;
    if (is_early) MPI_Probe(left, 3, world, MPI_STATUS_IGNORE);
    MPI_Request receive = post(MPI_Irecv, received.data(), has_gaps ? 1 : count - is_short,
                               has_gaps ? every_other : MPI_INT, left, 3, world);
    MPI_Barrier(world);
    if (!is_early) send = send_right(data, 3);
    EXPECT_CLASS(MPI_Wait(&receive, MPI_STATUS_IGNORE), is_short ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    wait_for(send);
    EXPECT_INTS(received, expected) << "round " << round;
  }
}

TEST_F(ErrorsReturn, AListThatNamesOneRequestTwiceIsRefused) {
  Ints received = blank(1);
  Requests twice(2, receive_into(received, left, 0));
  send_pattern(rank, 1, right, 0);
  EXPECT_CLASS(MPI_Waitall(2, twice.data(), MPI_STATUSES_IGNORE), MPI_ERR_REQUEST);
  EXPECT_INTS(received, pattern(left, 1));
}

TEST(Order, ALateSendDoesNotOvertakeABacklog) {
  SKIP_BELOW_RANKS(2);
  constexpr int backlog = 20'000, late = 2000;
  const Ints values = sequence(0, backlog + late);
  if (rank == 1) {
    Requests sends;
    for (int i = 0; i < backlog; ++i) sends.push_back(post(MPI_Isend, &values[i], 1, MPI_INT, 0, 0, world));
    for (int i = backlog; i < backlog + late; ++i) MPI_Send(&values[i], 1, MPI_INT, 0, 0, world);
    wait_for_all(sends);
  } else if (rank == 0) {
    sleep_milliseconds(30);
    Ints received = blank(values.size());
    for (int& value : received) MPI_Recv(&value, 1, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
    EXPECT_INTS(received, values);
  }
}

TEST(Order, ManySendersEachKeepTheirOrder) {
  SKIP_BELOW_RANKS(2);
  constexpr int per_sender = 1500;
  const auto count = [](int index) { return index % 100 == 99 ? 30'000 : index % 40; };
  if (rank > 0) {
    for (int i = 0; i < per_sender; ++i) send_pattern(rank + i, count(i), 0, i);
    return;
  }
  Ints arrived(ranks, 0), buffer = blank(30'000);
  for (int i = 0; i < per_sender * (ranks - 1); ++i) {
    const auto status = ask<MPI_Status>(MPI_Recv, buffer.data(), 30'000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world);
    const int source = status.MPI_SOURCE, index = arrived.at(source)++;
    EXPECT_INTS(envelope_of(status), Ints{source, index, count(index)});
    EXPECT_INTS(slice(buffer, 0, count(index)), pattern(source + index, count(index)));
  }
}

TEST(Matching, DeepQueuesMatchInReverse) {
  constexpr int depth = 5000;
  const Ints values = pattern(rank, depth);
  for (bool receive_first : {true, false}) {
    Ints received = blank(depth);
    Requests requests;
    for (bool receiving : {receive_first, !receive_first}) {
      for (int i = 0, last = depth - 1; i < depth; ++i)
        requests.push_back(receiving ? post(MPI_Irecv, &received[last - i], 1, MPI_INT, left, last - i, world)
                                     : post(MPI_Isend, &values[i], 1, MPI_INT, right, i, world));
      MPI_Barrier(world);
    }
    wait_for_all(requests);
    EXPECT_INTS(received, pattern(left, depth));
  }
}

TEST(Matching, EveryTagUpToIntMaxIsDistinct) {
  int* bound = nullptr;
  ASSERT_TRUE(ask(MPI_Comm_get_attr, world, MPI_TAG_UB, &bound));
  EXPECT_EQ(*bound, INT_MAX);
  const Ints tags{0, 1 << 23, *bound};
  Requests sends;
  for (const int& tag : tags) sends.push_back(post(MPI_Isend, &tag, 1, MPI_INT, right, tag, world));
  for (int tag : {*bound, 1 << 23, 0}) EXPECT_INTS(receive_ints(1, left, tag), Ints{tag});
  wait_for_all(sends);
}

TEST(Matching, CommunicatorsDoNotShareMessages) {
  const Comm other(MPI_Comm_dup, world);
  const Ints first{1}, second{2};
  Requests sends{send_right(first, 0, other), send_right(second, 0)};
  EXPECT_INTS(receive_ints(1, MPI_ANY_SOURCE, MPI_ANY_TAG), second);
  EXPECT_INTS(receive_ints(1, MPI_ANY_SOURCE, MPI_ANY_TAG, other), first);
  wait_for_all(sends);
}

TEST(Matching, EveryPairExchangesIncludingSelf) {
  for (int count : {small_count, 50'000}) {
    const Ints mine = pattern(rank, count);
    Requests sends;
    for (int peer = 0; peer < ranks; ++peer)
      sends.push_back(post(MPI_Isend, mine.data(), count, MPI_INT, peer, 0, world));
    for (int peer = ranks - 1; peer >= 0; --peer) EXPECT_INTS(receive_ints(count, peer, 0), pattern(peer, count));
    wait_for_all(sends);
  }
}

TEST(Probe, DescribesTheFirstMatchAndLeavesIt) {
  const Ints first = pattern(1, large_count), second = pattern(2, small_count);
  Requests sends{send_right(first, 1), send_right(second, 2)};
  MPI_Status status;
  for (int found = 0; !found;) MPI_Iprobe(left, 2, world, &found, &status);
  EXPECT_INTS(envelope_of(status), Ints{left, 2, small_count});
  EXPECT_FALSE(message_waits(9));
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, world)), Ints{left, 1, large_count});
  EXPECT_INTS(receive_ints(large_count, left, MPI_ANY_TAG), first);
  EXPECT_INTS(receive_ints(small_count, left, MPI_ANY_TAG), second);
  wait_for_all(sends);
}

TEST(Probe, AMatchedMessageIsHiddenFromOtherReceives) {
  for (int count : small_and_large) {
    const Ints messages[] = {pattern(0, count), pattern(1, count), pattern(2, count)};
    Requests sends;
    for (const Ints& message : messages) sends.push_back(send_right(message, 4));
    MPI_Message first, second;
    MPI_Status status;
    MPI_Mprobe(MPI_ANY_SOURCE, 4, world, &first, &status);
    EXPECT_INTS(envelope_of(status), Ints{left, 4, count});
    for (int found = 0; !found;) MPI_Improbe(left, MPI_ANY_TAG, world, &found, &second, MPI_STATUS_IGNORE);
    EXPECT_INTS(receive_ints(count, left, 4), messages[2]);

    Ints received = blank(count);
    status = wait_for(post(MPI_Imrecv, received.data(), count, MPI_INT, &second));
    EXPECT_INTS(envelope_of(status), Ints{left, 4, count});
    EXPECT_INTS(received, messages[1]);
    MPI_Mrecv(received.data(), count, MPI_INT, &first, &status);
    EXPECT_INTS(received, messages[0]);
    EXPECT_TRUE(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL);
    wait_for_all(sends);
  }
}

// Checks a call that sends `mine` to the right, and leaves in `result` what comes from the left.
void check_shift(const std::function<MPI_Status(const int* mine, int* result, int count)>& shift) {
  for (int count : {0, small_count, large_count}) {
    const Ints mine = pattern(rank, count);
    Ints result = mine;
    EXPECT_INTS(envelope_of(shift(mine.data(), result.data(), count)), Ints{left, rank, count});
    EXPECT_INTS(result, pattern(left, count));
  }
}

TEST(Sendrecv, Blocking) {
  check_shift([](const int* mine, int* result, int count) {
    return ask<MPI_Status>(MPI_Sendrecv, mine, count, MPI_INT, right, right, result, count, MPI_INT, MPI_ANY_SOURCE,
                           MPI_ANY_TAG, world);
  });
  check_shift([](const int*, int* result, int count) {
    return ask<MPI_Status>(MPI_Sendrecv_replace_c, result, count, MPI_INT, right, right, left, rank, world);
  });
}

TEST(Sendrecv, Nonblocking) {
  check_shift([](const int* mine, int* result, int count) {
    return wait_for(
        post(MPI_Isendrecv_c, mine, count, MPI_INT, right, right, result, count, MPI_INT, left, rank, world));
  });
  check_shift([](const int*, int* result, int count) {
    return wait_for(post(MPI_Isendrecv_replace, result, count, MPI_INT, right, right, left, MPI_ANY_TAG, world));
  });
}

TEST(Sendrecv, ReplaceKeepsTheGapsOfAStridedType) {
  for (int count : small_and_large) {
    Ints buffer = pattern(rank, 2 * count), expected = buffer;
    const Ints theirs = pattern(left, 2 * count);
    for (int i = 0; i < 2 * count; i += 2) expected[i] = theirs[i];
    MPI_Sendrecv_replace(buffer.data(), 1, Type(MPI_Type_vector, count, 1, 2, MPI_INT), right, 0, left, 0, world,
                         MPI_STATUS_IGNORE);
    EXPECT_INTS(buffer, expected);
  }
}

TEST(NullProcess, EveryCallCompletesAtOnceWithAnEmptyMessage) {
  const Ints nothing{MPI_PROC_NULL, MPI_ANY_TAG, 0};
  int value = untouched;
  for (auto send : {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend}) send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, world);
  wait_for(post(MPI_Issend, &rank, 1, MPI_INT, MPI_PROC_NULL, 0, world));
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Recv, &value, 1, MPI_INT, MPI_PROC_NULL, 0, world)), nothing);
  EXPECT_INTS(envelope_of(wait_for(post(MPI_Irecv, &value, 1, MPI_INT, MPI_PROC_NULL, 0, world))), nothing);
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Probe, MPI_PROC_NULL, 0, world)), nothing);

  MPI_Message message;
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Mprobe, MPI_PROC_NULL, 0, world, &message)), nothing);
  EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
  EXPECT_INTS(envelope_of(ask<MPI_Status>(MPI_Mrecv, &value, 1, MPI_INT, &message)), nothing);
  EXPECT_EQ(message, MPI_MESSAGE_NULL);
  EXPECT_EQ(value, untouched);
}

TEST(NullProcess, EndsAnOpenChain) {
  int value = rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, right > 0 ? right : MPI_PROC_NULL, 0, rank > 0 ? left : MPI_PROC_NULL, 0,
                       world, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, rank > 0 ? left : 0);
}

TEST(Bottom, TypesOfAbsoluteAddressesNeedNoBuffer) {
  for (int count : small_and_large) {
    const auto describe = [=](double& scalar, Ints& array) {
      const Addresses places{ask<MPI_Aint>(MPI_Get_address, &scalar), ask<MPI_Aint>(MPI_Get_address, array.data())};
      return Type(MPI_Type_create_struct, 2, Ints{1, count}.data(), places.data(), Types{MPI_DOUBLE, MPI_INT}.data());
    };
    double my_scalar = rank + 0.5, scalar = 0;
    Ints my_array = pattern(rank, count), array = blank(count);
    MPI_Sendrecv(MPI_BOTTOM, 1, describe(my_scalar, my_array), right, 0, MPI_BOTTOM, 1, describe(scalar, array), left,
                 0, world, MPI_STATUS_IGNORE);
    EXPECT_EQ(scalar, left + 0.5);
    EXPECT_INTS(array, pattern(left, count));
    MPI_Bcast(MPI_BOTTOM, 1, describe(my_scalar, my_array), 0, world);
    EXPECT_INTS(my_array, pattern(0, count));
  }
}

}  // namespace
}  // namespace weft::test
