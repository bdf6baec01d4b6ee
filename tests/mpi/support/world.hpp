// What every MPI test uses: its place in the job, handles that free themselves, and data to send.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace weft::test {

inline const MPI_Comm world = MPI_COMM_WORLD;
// This process in `world`, and its neighbours on a ring. Set by locate_in_world.
inline int rank, ranks, left, right;

void locate_in_world();

// Calls an MPI function whose last parameter is its result.
template <class Result = int, class Function, class... Arguments>
Result ask(Function function, Arguments&&... arguments) {
  Result result{};
  function(arguments..., &result);
  return result;
}

template <class Function, class... Arguments>
MPI_Request post(Function function, Arguments&&... arguments) {
  return ask<MPI_Request>(function, arguments...);
}

using Requests = std::vector<MPI_Request>;

MPI_Status wait_for(MPI_Request request);
void wait_for_all(Requests& requests);

// Made from the MPI function that creates the object, and that function's inputs.
template <class Traits>
class Owned {
 public:
  using Handle = typename Traits::Handle;

  template <class Function, class... Arguments>
  explicit Owned(Function* create, Arguments&&... arguments) : handle_(ask<Handle>(create, arguments...)) {
    Traits::prepare(handle_);
  }
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, Traits::null())) {}
  ~Owned() {
    if (handle_ != Traits::null()) Traits::free(&handle_);
  }
  operator Handle() const { return handle_; }

 private:
  Handle handle_;
};

template <class HandleType, int (*release)(HandleType*)>
struct HandleTraits {
  using Handle = HandleType;
  static void prepare(Handle&) {}
  static void free(Handle* handle) { release(handle); }
};
struct CommTraits : HandleTraits<MPI_Comm, MPI_Comm_free> {
  static Handle null() { return MPI_COMM_NULL; }
};
struct GroupTraits : HandleTraits<MPI_Group, MPI_Group_free> {
  static Handle null() { return MPI_GROUP_NULL; }
};
struct InfoTraits : HandleTraits<MPI_Info, MPI_Info_free> {
  static Handle null() { return MPI_INFO_NULL; }
};
struct OpTraits : HandleTraits<MPI_Op, MPI_Op_free> {
  static Handle null() { return MPI_OP_NULL; }
};
struct WinTraits : HandleTraits<MPI_Win, MPI_Win_free> {
  static Handle null() { return MPI_WIN_NULL; }
};
struct CommittedTypeTraits : HandleTraits<MPI_Datatype, MPI_Type_free> {
  static Handle null() { return MPI_DATATYPE_NULL; }
  static void prepare(Handle& type) { MPI_Type_commit(&type); }
};

using Comm = Owned<CommTraits>;
using Group = Owned<GroupTraits>;
using Info = Owned<InfoTraits>;
using Op = Owned<OpTraits>;
using Win = Owned<WinTraits>;
using Type = Owned<CommittedTypeTraits>;

using Ints = std::vector<int>;
using Addresses = std::vector<MPI_Aint>;
using Types = std::vector<MPI_Datatype>;

// Counts of ints on either side of any switch from eager messages to a rendezvous.
inline constexpr int small_count = 3;
inline constexpr int large_count = 300'007;
inline constexpr int small_and_large[] = {small_count, large_count};

// What a buffer holds where nothing was received. No pattern contains it.
inline constexpr int untouched = -1;

Ints blank(int count);
// Values that depend on both seed and position, and that can be summed without overflow.
Ints pattern(int seed, int count);
Ints sum_of_patterns(const Ints& seeds, int count);
Ints sequence(int first, int count, int step = 1);
Ints slice(const Ints& values, int first, int count);
// Unlike assignment, keeps the address that a persistent request holds.
void overwrite(Ints& buffer, const Ints& values, int first = 0);
// Empty if the two are equal.
std::string first_difference(const Ints& actual, const Ints& expected);

void send_pattern(int seed, int count, int destination, int tag, MPI_Comm comm = world);
Ints receive_ints(int count, int source, int tag, MPI_Comm comm = world);
bool message_waits(int tag);
int sum_over(MPI_Comm comm, int value);
// The rank in `world` of each member.
Ints world_ranks_of(MPI_Group group);
Ints members_of(MPI_Comm comm);
Ints remote_members_of(MPI_Comm comm);
// Joins the ranks whose number is a multiple of three to all others, so that the groups differ in size.
Comm uneven_intercommunicator();

std::string error_text(int code);
// Empty if the key is absent.
std::string info_value(MPI_Info info, const char* key);
void sleep_milliseconds(int milliseconds);
// A line of /proc/self/status, such as "VmHWM", in KiB.
long process_kibibytes(const std::string& field);
// How often the library's threads have gone to sleep, and so been woken.
long progress_thread_sleeps();

}  // namespace weft::test
