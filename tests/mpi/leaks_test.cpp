// Every kind of object and operation is made and freed many times, and the process ends up as it was.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/arena.hpp"
#include "support/harness.hpp"
#include "support/shared_file.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

constexpr long KiB = 1024, MiB = 1024 * KiB;

// The first three are in bytes.
struct Holdings {
  long heap, arena, arena_address_space, mappings, threads, descriptors;
};

long entries_in(const char* folder) { return std::distance(fs::directory_iterator(folder), {}); }

long heap_bytes() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  // A provider's pools grow by blocks of over 16 MiB, which it keeps. Only such blocks are mappings in this test.
  return heap.uordblks + (std::getenv("FI_PROVIDER") ? 0 : heap.hblkhd);
}

Holdings holdings() {
  // What the peers still had to tell this rank arrives.
  for (int round = 0; round < 3; ++round) MPI_Barrier(world);
  Holdings now{.heap = heap_bytes(), .arena = arena_bytes()};
  now.threads = entries_in("/proc/self/task");
  now.descriptors = entries_in("/proc/self/fd");
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line); ++now.mappings)
    if (line.ends_with(arena_name))
      now.arena_address_space += std::stol(line.substr(line.find('-') + 1), nullptr, 16) - std::stol(line, nullptr, 16);
  MPI_Barrier(world);
  return now;
}

// What may stay after a peak, in pools, tables of handles and the arena's idle pages and spare segment.
constexpr Holdings after_peak{512 * KiB, 10 * MiB, 17 * MiB, 6, 0, 0};
// What the same work may add when it is done again.
constexpr Holdings after_repeat{32 * KiB, 10 * MiB, 17 * MiB, 2, 0, 0};

bool is_within(const Holdings& now, const Holdings& before, const Holdings& allowed, bool reports) {
  constexpr std::pair<const char*, long Holdings::*> kinds[] = {
      {"bytes of heap", &Holdings::heap},
      {"bytes of arena", &Holdings::arena},
      {"bytes of address space for the arena", &Holdings::arena_address_space},
      {"mappings", &Holdings::mappings},
      {"threads", &Holdings::threads},
      {"descriptors", &Holdings::descriptors}};
  bool result = true;
  for (const auto& [name, kind] : kinds) {
    if (now.*kind - before.*kind <= allowed.*kind) continue;
    result = false;
    if (reports) ADD_FAILURE() << now.*kind - before.*kind << " more " << name << ", not at most " << allowed.*kind;
  }
  return result;
}

// Some things go back a moment later, such as the descriptors of a job that has ended.
bool comes_back(Holdings& now, const Holdings& before, const Holdings& allowed, bool reports) {
  for (int attempts_left = 100; attempts_left >= 0; --attempts_left) {
    now = holdings();
    if (sum_over(world, !is_within(now, before, allowed, reports && attempts_left == 0)) == 0) return true;
    sleep_milliseconds(20);
  }
  return false;
}

// `work(n)` makes and frees something whose number or size is n.
void expect_no_leak(int most, const std::function<void(int)>& work, int warm_ups = 20) {
  const auto grow_and_shrink = [&] {
    for (const int divisor : {64, 8, 1, 3, 20, 1000}) work(std::max(most / divisor, 1));
  };
  for (int round = 0; round < warm_ups; ++round) work(1 + round % 2);
  const Holdings warm = holdings();
  grow_and_shrink();
  Holdings once, now;
  comes_back(once, warm, after_peak, true);
  SCOPED_TRACE("when repeated");
  // How full a pool gets depends on timing. But it has a limit, whereas a leak grows with each doubling of the work.
  for (const int repeats : {1, 2, 4}) {
    for (int round = 0; round < repeats; ++round) grow_and_shrink();
    if (comes_back(now, once, after_repeat, repeats == 4)) return;
    once.heap = std::max(once.heap, now.heap);
  }
}

// So many of what `make(i)` returns are alive at once.
template <class Make>
void expect_no_leak_of(int most, Make make) {
  expect_no_leak(most, [&](int count) {
    std::vector<decltype(make(0))> objects;
    objects.reserve(count);
    for (int i = 0; i < count; ++i) objects.push_back(make(i));
  });
}

// So many of the requests that `start(i, requests)` adds are under way at once.
template <class Start>
void expect_no_leak_of_requests(int most, Start start) {
  expect_no_leak(most, [&](int count) {
    Requests requests;
    for (int i = 0; i < count; ++i) start(i, requests);
    wait_for_all(requests);
  });
}

void start_twice_and_free(
    Requests& requests, const std::function<void()>& meanwhile = [] {}) {
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(requests.size(), requests.data());
    meanwhile();
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

constexpr int many = 2000, several = 300, most_ints = 4'000'000;
// One in so many messages is too large to go at once.
int count_for(int message) { return message % 16 == 1 ? 20'000 : 1 + message % 200; }

class Leaks : public testing::Test {
 protected:
  // Up to 4,096 spare requests stay for good, so that pool is filled before anything is measured.
  static void SetUpTestSuite() {
    Requests requests(4096);
    for (MPI_Request& request : requests) request = post(MPI_Irecv, nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, world);
    wait_for_all(requests);
  }

  void send(int message, Requests& requests) const {
    const auto start = message % 3 ? MPI_Isend : MPI_Issend;
    requests.push_back(post(start, data.data(), count_for(message), MPI_INT, right, message, world));
  }
  void receive(int message) { MPI_Recv(space.data(), space.size(), MPI_INT, left, message, world, MPI_STATUS_IGNORE); }

  const Ints data = pattern(1, 20'000);
  Ints space = data;
  const Comm node{MPI_Comm_split_type, world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL};
};

TEST_F(Leaks, Communicators) {
  const Group all(MPI_Comm_group, world);
  const int periodic = 1;
  expect_no_leak_of(several, [&](int i) {
    Comm comm = i % 5 == 0   ? Comm(MPI_Comm_dup, world)
                : i % 5 == 1 ? Comm(MPI_Comm_split, world, rank % 2, 0)
                : i % 5 == 2 ? Comm(MPI_Comm_create_group, world, all, i)
                : i % 5 == 3 ? Comm(MPI_Cart_create, world, 1, &ranks, &periodic, 0)
                : ranks > 1  ? uneven_intercommunicator()
                             : Comm(MPI_Comm_dup, MPI_COMM_SELF);
    MPI_Allreduce(data.data(), space.data(), count_for(i), MPI_INT, MPI_MAX, comm);
    return comm;
  });
}

TEST_F(Leaks, Groups) {
  const Group all(MPI_Comm_group, world);
  expect_no_leak_of(many, [&](int) { return Group(MPI_Group_union, Group(MPI_Group_incl, all, 1, &right), all); });
}

TEST_F(Leaks, Datatypes) {
  expect_no_leak_of(many, [](int i) { return Type(MPI_Type_dup, Type(MPI_Type_vector, 2 + i, 1, 3, MPI_INT)); });
  expect_no_leak(most_ints / 20, [](int count) {
    Ints places = sequence(0, count, 3), values = blank(3 * count);
    for (int i = 0; i < count; ++i) places[i] += i % 7 % 2;
    const Type type(MPI_Type_create_indexed_block, count, 1, places.data(), MPI_INT);
    MPI_Sendrecv_replace(values.data(), 1, type, right, 0, left, 0, world, MPI_STATUS_IGNORE);
  });
}

void leave_as_it_is(void*, void*, int*, MPI_Datatype*) {}
void ignore_error(MPI_Comm*, int*, ...) {}

TEST_F(Leaks, OperationsInfosAndErrorHandlers) {
  expect_no_leak_of(50 * many, [](int) { return Op(MPI_Op_create, leave_as_it_is, 1); });
  expect_no_leak_of(many, [](int) { return Info(MPI_Info_dup, MPI_INFO_ENV); });
  const Info info(MPI_Info_create);
  expect_no_leak(10 * many, [&](int count) {
    for (int i = 0; i < count; ++i) MPI_Info_set(info, std::to_string(i).c_str(), "value");
    for (int i = 0; i < count; ++i) MPI_Info_delete(info, std::to_string(i).c_str());
  });
  expect_no_leak(many, [&](int count) {
    std::vector<MPI_Errhandler> handlers(count);
    for (MPI_Errhandler& handler : handlers) {
      MPI_Comm_create_errhandler(ignore_error, &handler);
      MPI_Comm_set_errhandler(node, handler);
      MPI_Send(nullptr, -1, MPI_INT, 0, 0, node);
    }
    for (MPI_Errhandler& handler : handlers) MPI_Errhandler_free(&handler);
  });
}

TEST_F(Leaks, KeyvalsAndAttributes) {
  expect_no_leak(many, [&](int count) {
    Ints keyvals(count);
    for (int& keyval : keyvals) {
      MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
      MPI_Comm_set_attr(node, keyval, &keyval);
    }
    const Comm copy(MPI_Comm_dup, node);
    for (int& keyval : keyvals) {
      MPI_Comm_delete_attr(node, keyval);
      MPI_Comm_free_keyval(&keyval);
    }
  });
}

TEST_F(Leaks, ExpectedMessages) {
  expect_no_leak(many, [&](int count) {
    std::vector<Ints> spaces(count);
    Requests requests;
    for (int i = 0; i < count; ++i) {
      spaces[i].resize(count_for(i));
      requests.push_back(post(MPI_Irecv, spaces[i].data(), count_for(i), MPI_INT, MPI_ANY_SOURCE, i, world));
    }
    MPI_Barrier(world);
    for (int i = 0; i < count; ++i) send(i, requests);
    wait_for_all(requests);
  });
}

TEST_F(Leaks, UnexpectedMessages) {
  expect_no_leak(many, [&](int count) {
    Requests requests;
    for (int i = 0; i < count; ++i) send(i, requests);
    for (int i = count; i-- > 0;) receive(i);
    wait_for_all(requests);
  });
}

TEST_F(Leaks, MatchedMessagesAndFreedRequests) {
  expect_no_leak(many, [&](int count) {
    Requests requests;
    std::vector<MPI_Message> messages(count);
    for (int i = 0; i < count; ++i) send(i, requests);
    for (MPI_Request& request : requests) MPI_Request_free(&request);
    for (int i = 0; i < count; ++i) MPI_Mprobe(left, i, world, &messages[i], MPI_STATUS_IGNORE);
    for (MPI_Message& message : messages) MPI_Mrecv(space.data(), space.size(), MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
  });
}

TEST_F(Leaks, CancelledSendsAndReceives) {
  expect_no_leak_of_requests(many, [&](int i, Requests& requests) {
    requests.push_back(post(MPI_Issend, data.data(), count_for(i), MPI_INT, right, i, world));
    MPI_Cancel(&requests.back());
    requests.push_back(post(MPI_Irecv, nullptr, 0, MPI_INT, left, many + i, world));
    MPI_Cancel(&requests.back());
  });
}

TEST_F(Leaks, BufferedSends) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  expect_no_leak(many, [&](int count) {
    for (int i = 0; i < count; ++i) MPI_Bsend(data.data(), count_for(i), MPI_INT, right, i, world);
    for (int i = 0; i < count; ++i) receive(i);
    MPI_Barrier(world);
  });
  void* buffer = nullptr;
  ask(MPI_Buffer_detach, &buffer);
}

TEST_F(Leaks, PersistentAndGeneralisedRequests) {
  expect_no_leak(many, [&](int count) {
    Requests requests;
    for (int i = 0; i < count; ++i) {
      requests.push_back(post(MPI_Recv_init, &space[i], 1, MPI_INT, left, i, world));
      requests.push_back(post(MPI_Send_init, &data[i], 1, MPI_INT, right, i, world));
    }
    start_twice_and_free(requests);
  });
  expect_no_leak_of_requests(many, [](int, Requests& requests) {
    requests.push_back(post(
        MPI_Grequest_start, [](void*, MPI_Status*) { return 0; }, [](void*) { return 0; }, [](void*, int) { return 0; },
        nullptr));
    MPI_Grequest_complete(requests.back());
  });
}

TEST_F(Leaks, PartitionedRequests) {
  expect_no_leak(several, [&](int count) {
    constexpr int parts = 4;
    Requests requests;
    for (int i = 0; i < count; ++i) {
      requests.push_back(post(MPI_Psend_init, data.data(), parts, 1, MPI_INT, right, i, world, MPI_INFO_NULL));
      requests.push_back(post(MPI_Precv_init, &space[parts * i], parts, 1, MPI_INT, left, i, world, MPI_INFO_NULL));
    }
    start_twice_and_free(requests, [&] {
      for (int i = 0; i < count; ++i) MPI_Pready_range(0, parts - 1, requests[2 * i]);
    });
  });
}

TEST_F(Leaks, NonblockingAndPersistentCollectives) {
  expect_no_leak_of_requests(many, [&](int i, Requests& requests) {
    requests.push_back(i % 2 ? post(MPI_Ibarrier, world)
                             : post(MPI_Iallreduce, &data[i], &space[i], 1, MPI_INT, MPI_MAX, world));
  });
  expect_no_leak(several, [&](int count) {
    Requests requests;
    for (int i = 0; i < count; ++i)
      requests.push_back(post(MPI_Allreduce_init, &data[i], &space[i], 1, MPI_INT, MPI_MAX, world, MPI_INFO_NULL));
    start_twice_and_free(requests);
  });
}

TEST_F(Leaks, LargeMessagesAndCollectives) {
  expect_no_leak(most_ints, [](int count) {
    Ints values(count + ranks), others = values;
    MPI_Sendrecv_replace(values.data(), count, MPI_INT, right, 0, left, 0, world, MPI_STATUS_IGNORE);
    MPI_Bcast(values.data(), count, MPI_INT, 0, world);
    MPI_Allreduce(values.data(), others.data(), count, MPI_INT, MPI_MAX, world);
    MPI_Alltoall(values.data(), count / ranks, MPI_INT, others.data(), count / ranks, MPI_INT, world);
  });
}

TEST_F(Leaks, ReductionsOfOneLargeElement) {
  const Op op(MPI_Op_create, leave_as_it_is, 1);
  expect_no_leak(most_ints, [&](int count) {
    Ints values(count);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 1, Type(MPI_Type_contiguous, count, MPI_INT), op, world);
  });
}

TEST_F(Leaks, Windows) {
  const auto allocate = [&](int i, MPI_Aint size) {
    void* base = nullptr;
    Win window = i % 2 ? Win(MPI_Win_allocate, size, 1, MPI_INFO_NULL, world, &base)
                       : Win(MPI_Win_allocate_shared, size, 1, MPI_INFO_NULL, node, &base);
    std::memset(base, 1, size);
    return window;
  };
  expect_no_leak_of(several, [&](int i) { return allocate(i, 1 + 500 * i); });
  expect_no_leak(8 * most_ints, [&](int size) { allocate(size, size); });
  expect_no_leak_of(several, [&](int i) {
    if (i % 2) return Win(MPI_Win_create, space.data(), count_for(i), 1, MPI_INFO_NULL, world);
    Win window(MPI_Win_create_dynamic, MPI_INFO_NULL, world);
    MPI_Win_attach(window, space.data(), count_for(i));
    return window;
  });
}

TEST_F(Leaks, OneSidedAccesses) {
  const Group all(MPI_Comm_group, world);
  Ints exposed = data;
  const Win window(MPI_Win_create, exposed.data(), exposed.size() * sizeof(int), sizeof(int), MPI_INFO_NULL, world);
  MPI_Win_lock_all(0, window);
  expect_no_leak_of_requests(many, [&](int i, Requests& requests) {
    const int count = count_for(i);
    requests.push_back(post(MPI_Raccumulate, data.data(), count, MPI_INT, right, 0, count, MPI_INT, MPI_MAX, window));
    requests.push_back(post(MPI_Rget, &space[i], 1, MPI_INT, right, i, 1, MPI_INT, window));
    if (i == 0) MPI_Win_flush_all(window);
  });
  MPI_Win_unlock_all(window);
  MPI_Barrier(world);
  expect_no_leak(many, [&](int count) {
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
    for (int i = 0; i < count; ++i) MPI_Put(&data[i], 1, MPI_INT, right, i, 1, MPI_INT, window);
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  });
}

TEST_F(Leaks, Files) {
  expect_no_leak(20, [](int count) {
    for (int i = 0; i < count; ++i) EXPECT_TRUE(write_in_turns(world));
  });
  const std::string path = fs::temp_directory_path() / ("weft-leaks-" + std::to_string(sum_over(world, getpid())));
  // A file keeps its buffers for collective access until it is closed.
  const auto with_file = [&](auto work) {
    return [&, work](int count) {
      auto file = ask<MPI_File>(MPI_File_open, world, path.c_str(),
                                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL);
      work(file, count);
      MPI_File_close(&file);
    };
  };
  expect_no_leak(several, with_file([&](MPI_File file, int count) {
                   Requests requests;
                   for (int i = 0; i < count; ++i) {
                     const auto start = i % 2 ? MPI_File_iwrite_at : MPI_File_iwrite_at_all;
                     requests.push_back(post(start, file, (i * ranks + rank) * sizeof(int), data.data(), 1, MPI_INT));
                   }
                   wait_for_all(requests);
                 }));
  expect_no_leak(most_ints / 4, with_file([&](MPI_File file, int count) {
                   const Type every_nth(MPI_Type_vector, count / 16 + 1, 16, 16 * ranks, MPI_INT);
                   MPI_File_set_view(file, rank * 16 * sizeof(int), MPI_INT, every_nth, "native", MPI_INFO_NULL);
                   MPI_File_write_all(file, blank(count).data(), count, MPI_INT, MPI_STATUS_IGNORE);
                 }));
}

TEST_F(Leaks, Sessions) {
  expect_no_leak(several, [](int count) {
    std::vector<MPI_Session> sessions(count);
    for (MPI_Session& session : sessions) {
      MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
      const Group all(MPI_Group_from_session_pset, session, "mpi://WORLD");
      MPI_Barrier(Comm(MPI_Comm_create_from_group, all, "leaks", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
    }
    for (MPI_Session& session : sessions) MPI_Session_finalize(&session);
  });
}

TEST_F(Leaks, AllocatedMemory) {
  const auto allocate = [](MPI_Aint size) {
    return std::unique_ptr<void, int (*)(void*)>(ask<void*>(MPI_Alloc_mem, size, MPI_INFO_NULL), MPI_Free_mem);
  };
  expect_no_leak_of(several, [&](int i) { return allocate(1 + i * i * 50); });
  expect_no_leak(8 * most_ints, [&](int size) { std::memset(allocate(size).get(), 1, size); });
}

TEST_F(Leaks, ToolHandles) {
  ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
  expect_no_leak(many, [](int count) {
    std::vector<MPI_T_cvar_handle> controls(count);
    std::vector<MPI_T_pvar_session> sessions(count);
    for (int i = 0; i < count; ++i) {
      ask(MPI_T_cvar_handle_alloc, 0, nullptr, &controls[i]);
      MPI_T_pvar_session_create(&sessions[i]);
      MPI_T_pvar_handle counter{};
      ask(MPI_T_pvar_handle_alloc, sessions[i], 0, nullptr, &counter);
    }
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(MPI_T_cvar_handle_free(&controls[i]), MPI_SUCCESS);
      EXPECT_EQ(MPI_T_pvar_session_free(&sessions[i]), MPI_SUCCESS);
    }
  });
  MPI_T_finalize();
}

TEST_F(Leaks, PortsAndConnections) {
  const Comm half(MPI_Comm_split, world, rank == 0, 0);
  expect_no_leak(30, [&](int count) {
    std::vector<std::array<char, MPI_MAX_PORT_NAME>> ports(count);
    for (auto& port : ports) {
      MPI_Open_port(MPI_INFO_NULL, port.data());
      auto first = port;
      MPI_Bcast(first.data(), first.size(), MPI_CHAR, 0, world);
      if (ranks == 1) continue;
      auto link = ask<MPI_Comm>(rank == 0 ? MPI_Comm_accept : MPI_Comm_connect, first.data(), MPI_INFO_NULL, 0, half);
      MPI_Comm_disconnect(&link);
    }
    for (auto& port : ports) MPI_Close_port(port.data());
  });
}

// The children run this test too. Most of them never answer, and their links must close all the same.
TEST_F(Leaks, SpawnedJobs) {
  const auto talk_and_leave = [&](MPI_Comm others, int root) {
    MPI_Scatter(data.data(), 1, MPI_INT, space.data(), 1, MPI_INT, root, others);
    MPI_Comm_disconnect(&others);
  };
  if (const auto parent = ask<MPI_Comm>(MPI_Comm_get_parent); parent != MPI_COMM_NULL) return talk_and_leave(parent, 0);
  const std::string program = fs::read_symlink("/proc/self/exe");
  const char* arguments[] = {"--gtest_filter=Leaks.SpawnedJobs", nullptr};
  const auto spawn = [&](int size) {
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(program.c_str(), const_cast<char**>(arguments), size, MPI_INFO_NULL, 0, world, &children,
                   MPI_ERRCODES_IGNORE);
    talk_and_leave(children, rank == 0 ? MPI_ROOT : MPI_PROC_NULL);
  };
  expect_no_leak(4, spawn, 2);
}

}  // namespace
}  // namespace weft::test
