// What the doubles of both vendors' libraries share: two pretended GPUs, as unforgiving as real ones may be.
//
// - Device memory has addresses that fault when the CPU touches them, and a freed address is used again at once.
// - Work on a stream is done only when somebody waits for it, or has asked for its event a few times.
// - What a network card has read into device memory may not be used until it has been flushed.
// - Memory, streams, events and kernels belong to a context, and go when that is reset.
// - A call that breaks a rule ends the process, unless programs are meant to cope with its failure.
//
// GPU_DOUBLE_FAULT names a way to misbehave: no_device, stub, no_ipc, no_compiler, no_buffer_ids, failing_copies
// or slow_exit.
// The shim of libfabric reaches memory through gpu_double_register and gpu_double_access.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

namespace gpu_double {

using Address = std::uintptr_t;

inline constexpr int device_count = 2;

// Both vendors use these numbers.
enum Status {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  no_device = 100,
  invalid_context = 201,
  already_mapped = 208,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
};

[[noreturn]] void violation(const std::string& what);
inline void require(bool holds, const char* rule) {
  if (!holds) violation(rule);
}
bool has_fault(const char* name);

// Tests read the counters through gpu_double_count. There is one for each entry point, and these: "initialisations",
// "contexts", "copies", "kernels", "host bytes" (moved to or from the host), "opens", "mappings" (those open now),
// "registrations" with a card, and the "card bytes" that it has moved, of device and pinned memory.
long& counter(const char* name);

// Every entry point starts with one.
class Call {
 public:
  explicit Call(const char* name);

 private:
  std::lock_guard<std::mutex> lock_;
};

struct Context;

struct Stream {
  struct Work {
    std::uint64_t number;
    std::function<void()> action;
  };

  // Returns the number of the work.
  std::uint64_t put(std::function<void()> action);
  void finish(std::uint64_t last = UINT64_MAX);
  void add_callback(void (*callback)(Stream*, int, void*), void* argument);

  Context& context;
  bool is_blocking;  // it and the default stream wait for each other
  std::deque<Work> waiting;
  bool is_in_callback = false;
};

struct Event {
  Context& context;
  Stream* stream = nullptr;
  std::uint64_t work = 0;
  int queries = 0;
};

// It needs no context.
Status query(Event& event);

// One life of a device's context. It is never deleted, so that the use of a dead one can be told.
struct Context {
  explicit Context(int device);

  // These check that the object is this context's. Null is the default stream.
  Stream& own(Stream* stream);
  Event& own(Event* event) const;

  Stream* make_stream(unsigned flags);
  Event* make_event(unsigned flags);
  void record(Event* event, Stream* stream);
  void wait_for(Event* event) const;
  void wait_in(Stream* stream, Event* event);
  Status wait_for(Stream* stream);
  void finish();
  void destroy();

  const int device;
  bool is_alive = true;
  std::deque<Stream> streams;  // the first is the default one
  std::deque<Event> events;
};

enum class Kind { device, pooled, mapped, imported, managed, pinned };

struct IpcHandle {
  pid_t owner;
  int descriptor;
  ino_t inode;
  Address base;
  std::size_t size;
  char unused[32];
};
static_assert(sizeof(IpcHandle) == 64);

struct Allocation {
  bool is_on_host() const { return kind == Kind::managed || kind == Kind::pinned; }

  Kind kind;
  Context* context;
  Address base;
  std::size_t size;
  std::byte* contents;
  std::uint64_t id;
  IpcHandle handle;
  int opens = 1;
  bool has_synchronous_operations = false;
  Address unflushed_begin = 0, unflushed_end = 0;
};

// Addresses for device memory, with nothing behind them.
Address reserve(std::size_t size);
void unreserve(Address base);
// At a reserved address, if one is given.
Address allocate(Context& context, Kind kind, std::size_t size, Address reserved = 0);
void release(Address base, std::initializer_list<Kind> kinds);
// Null for ordinary host memory.
Allocation* allocation_at(Address address);
// For a kernel or a copy.
std::byte* contents_of(Address address, std::size_t length);
void flush_writes_of_cards();
// Memory that a peer has freed is not free while it is mapped here.
int try_allocate(Context& context, Address* base, std::size_t size);
void measure_memory(std::size_t* free, std::size_t* total);
Status find_range(Address* base, std::size_t* size, Address address);

Status export_memory(IpcHandle* handle, Address base);
Status open_memory(Context& context, Address* base, const IpcHandle& handle);
void close_memory(Context& context, Address base);

// `count` rows of `width` bytes.
Status copy(Stream& stream, Address to, std::size_t to_pitch, Address from, std::size_t from_pitch, std::size_t width,
            std::size_t count);

}  // namespace gpu_double
