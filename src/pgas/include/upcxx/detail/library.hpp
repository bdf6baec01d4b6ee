// All that the templates ask of libupcxx. Programs are compiled against these layouts, so they never change.
//
// The library has a C++ runtime of its own. No exception and no standard container crosses this line, and a call that
// fails ends the job with a message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "../config.hpp"

namespace upcxx {

using intrank_t = int;
enum class progress_level { internal, user };
enum class memory_kind { host, cuda_device, hip_device, ze_device, any };
class persona;

void init() noexcept;
void finalize() noexcept;
bool initialized() noexcept;
void progress(progress_level level = progress_level::user) noexcept;
bool in_progress() noexcept;
std::int64_t shared_segment_size() noexcept;
std::int64_t shared_segment_used() noexcept;

namespace detail {

[[noreturn]] void fatal(const char* message) noexcept;

// Work for a persona. It frees itself when it has run.
struct task {
  task* next;
  void (*run)(task*) noexcept;
};
void enqueue(persona& target, task* work) noexcept;
// Makes user-level progress, and may sleep until there is some to make.
void wait_for_work() noexcept;

// Each thread keeps some freed blocks of this size and alignment.
inline constexpr std::size_t block_size = 128, block_alignment = 64;
extern __thread void* spare_blocks __attribute__((tls_model("initial-exec")));
void* new_block() noexcept;

// All zeros is the null pointer.
struct place {
  static constexpr std::int32_t private_memory = -1;

  std::uint64_t address;  // in the node's shared memory, or on the device
  std::int32_t owner;     // the rank plus one
  std::int32_t device;    // zero for the shared heap; else the memory_kind, and above its byte the device's number
};

struct job_view {
  // What turns a shared address into a pointer, by the address's highest bit. Zero until that part is mapped.
  std::uintptr_t displacements[64];
  intrank_t rank_me, rank_n;
  std::uint32_t first_local_owner, local_owners;
};
extern job_view job;
void* map_shared(std::uint64_t address) noexcept;

// The shared heap. A null place means that memory has run out.
place allocate_shared(std::size_t size, std::size_t alignment) noexcept;
std::size_t size_of_allocation(place start, const char* call) noexcept;
void deallocate_shared(place start, const char* call) noexcept;
place find_shared(const void* address) noexcept;
// Ends the job if it can tell that the bytes are not in their owner's heap.
void check_shared(place start, std::size_t size, const char* call) noexcept;

// A function's name in every process, wherever its program or library is loaded there.
using function = void (*)();
std::uint64_t encode_function(function pointer) noexcept;
function decode_function(std::uint64_t code) noexcept;

// A message that has arrived. Its bytes are aligned like a block.
struct message : task {
  const char* bytes;
  intrank_t source;
  bool is_block;
};
void free_message(message* received) noexcept;

// It is queued on `home` when it has completed.
struct operation : task {
  persona* home;
  message* reply;
};

// A message to send. If the bytes are from malloc, the library takes them over.
struct outgoing {
  char* bytes;
  std::size_t size;
  bool is_from_malloc;
};
// A call starts with an encoded `void(message*)`, and a reply with the address of its operation.
void send_call(intrank_t rank, outgoing call) noexcept;
void send_reply(intrank_t rank, outgoing reply) noexcept;
// A list of calls that are sent when a transfer has completed.
struct letter;
letter* hold_call(intrank_t rank, outgoing call, letter* others) noexcept;

struct transfer {
  const char* call;
  operation* done;
  letter* letters;
  bool buffers_source;
};
struct run {
  std::uint64_t address;
  std::size_t size;
};
// The runs have addresses of their own, which mean what those of `base` do.
struct run_list {
  place base;
  const run* runs;
  std::size_t count;
};
struct strided {
  place base;
  const std::ptrdiff_t* strides;
};
void start_copy(const transfer& how, place from, place to, std::size_t size) noexcept;
void start_copy(const transfer& how, run_list from, run_list to) noexcept;
void start_copy(const transfer& how, strided from, strided to, const std::size_t* extents, std::size_t dimensions,
                std::size_t element_size) noexcept;

struct atomic_update {
  enum action_type : std::uint8_t { load, store, compare_exchange, add, mul, min, max, bit_and, bit_or, bit_xor };
  enum value_type : std::uint8_t { int32, int64, uint32, uint64, float32, float64 };

  action_type action;
  value_type type;
};
// The operands are the new value and then, for compare_exchange, the expected one.
void update_here(atomic_update update, void* target, const void* operands, void* before) noexcept;
void start_update(atomic_update update, place target, const void* operands, void* before, operation* done) noexcept;
void start_update_by_card(atomic_update update, place target, const void* operands, void* before,
                          operation* done) noexcept;

// Names a team, whose serial is zero, or one of a team's distributed objects.
struct name {
  std::uint64_t team, serial;
};
// Null forgets the name. Otherwise the tasks that wait for it run now.
void bind_name(name key, void* object) noexcept;
void* find_name(name key) noexcept;
void await_name(name key, task* waiter) noexcept;

struct team_core;
struct team_view {
  team_core* core;
  std::uint64_t id;
  intrank_t rank_me, rank_n;
};
team_view split_team(team_core* parent, intrank_t color, intrank_t key) noexcept;
// Whether an atomic domain over the team should leave this update to the network card.
bool card_can_update(const team_core* team, atomic_update update) noexcept;
void free_team(team_core* team) noexcept;
intrank_t to_world_rank(const team_core* team, intrank_t rank) noexcept;
intrank_t from_world_rank(const team_core* team, intrank_t rank, intrank_t otherwise) noexcept;
name next_name(team_core* team) noexcept;
// This rank's local team among all of them, and their number.
void find_local_team(intrank_t* position, intrank_t* count) noexcept;

struct collective {
  enum kind_type { barrier, broadcast, reduce_one, reduce_all };
  // Combines `count` elements of each input. Nothing is aligned, and `output` may be one of the inputs.
  using reduce_type = void(void* op, const char* const* inputs, std::size_t input_count, char* output,
                           std::size_t count);

  kind_type kind;
  intrank_t root;
  const void* input;
  void* output;
  std::size_t count, element_size;
  reduce_type* reduce;
  void* op;
};
void start_collective(team_core* team, const collective& what, operation* done) noexcept;
void barrier_over(team_core* team, progress_level level) noexcept;

int count_devices(memory_kind kind) noexcept;
// Writes a line of at most `room` - 1 characters.
void identify_device(memory_kind kind, int id, char* uuid, std::size_t room) noexcept;
struct device_segment;
struct segment_view {
  place start;
  std::size_t size, used;
};
// Allocates the memory unless it is `given`. Null if the device has too little.
device_segment* open_segment(memory_kind kind, int id, void* given, std::size_t size) noexcept;
void close_segment(device_segment* segment) noexcept;
segment_view view_segment(device_segment* segment) noexcept;
place allocate_on_device(device_segment* segment, std::size_t size, std::size_t alignment) noexcept;
void deallocate_on_device(device_segment* segment, place start) noexcept;

}  // namespace detail
}  // namespace upcxx
