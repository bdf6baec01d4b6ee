#include "machine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>
#include <thread>

namespace gpu_double {
namespace {

constexpr std::size_t address_space = std::size_t{8} << 30, alignment = 512;

std::mutex mutex;
const char* current_call = "";
thread_local bool is_callback = false;
std::map<std::string_view, long> counters;
std::uint64_t last_work = 0, last_id = 0;
std::map<Address, std::size_t> reservations;
std::map<Address, Allocation> allocations;

std::byte* map(std::size_t size, int protection, int descriptor) {
  void* memory =
      mmap(nullptr, size, protection, descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, descriptor, 0);
  require(memory != MAP_FAILED, "the double cannot map memory");
  return static_cast<std::byte*>(memory);
}

Address first_device_address() {
  static const auto first = reinterpret_cast<Address>(map(address_space, PROT_NONE, -1));
  return first;
}

ino_t inode_of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

void forget(const Allocation& allocation) {
  munmap(allocation.contents, allocation.size);
  if (allocation.kind == Kind::imported)
    --counter("mappings");
  else if (!allocation.is_on_host())
    close(allocation.handle.descriptor);
  if (!allocation.is_on_host() && allocation.kind != Kind::mapped) unreserve(allocation.base);
  allocations.erase(Address{allocation.base});
}

bool is_host(Address address) {
  const Allocation* allocation = allocation_at(address);
  return !allocation || allocation->kind == Kind::pinned;
}

}  // namespace

std::byte* contents_of(Address address, std::size_t length) {
  const Allocation* allocation = allocation_at(address);
  if (!allocation) {
    require(address - first_device_address() >= address_space, "a copy uses device memory that is not allocated");
    return reinterpret_cast<std::byte*>(address);
  }
  require(address + length <= allocation->base + allocation->size, "a copy runs past the end of an allocation");
  require(address >= allocation->unflushed_end || address + length <= allocation->unflushed_begin,
          "what a card has written must be flushed before it is used");
  return allocation->contents + (address - allocation->base);
}

void flush_writes_of_cards() {
  for (auto& [base, allocation] : allocations) allocation.unflushed_begin = allocation.unflushed_end = 0;
}

void violation(const std::string& what) {
  std::fprintf(stderr, "GPU double: %s: %s\n", current_call, what.c_str());
  std::abort();
}

bool has_fault(const char* name) {
  const char* fault = std::getenv("GPU_DOUBLE_FAULT");
  return fault && std::strcmp(fault, name) == 0;
}

long& counter(const char* name) { return counters[name]; }

// A driver frees its state when the process exits. The fault "slow_exit" gives a thread time to call it after that.
bool has_exited = false;
const struct AtExit {
  ~AtExit() {
    std::unique_lock lock(mutex);
    has_exited = true;
    lock.unlock();
    if (has_fault("slow_exit")) usleep(600'000);
  }
} at_exit;

Call::Call(const char* name) : lock_(mutex) {
  current_call = name;
  require(!has_exited, "the driver has been shut down");
  ++counter(name);
  require(!is_callback, "a callback must not use the GPU");
}

std::uint64_t Stream::put(std::function<void()> action) {
  waiting.push_back({++last_work, std::move(action)});
  return last_work;
}

void Stream::finish(std::uint64_t last) {
  const Stream* const default_stream = &context.streams.front();
  while (is_in_callback || (!waiting.empty() && waiting.front().number <= last)) {
    if (is_in_callback) {
      mutex.unlock();
      std::this_thread::yield();
      mutex.lock();
      continue;
    }
    const Work work = std::move(waiting.front());
    waiting.pop_front();
    for (Stream& other : context.streams)
      if (is_blocking && other.is_blocking && (this == default_stream) != (&other == default_stream))
        other.finish(work.number);
    work.action();
  }
}

// Other threads go on meanwhile.
void Stream::add_callback(void (*callback)(Stream*, int, void*), void* argument) {
  put([=, this] {
    is_in_callback = is_callback = true;
    mutex.unlock();
    callback(this, success, argument);
    mutex.lock();
    is_in_callback = is_callback = false;
  });
}

Status query(Event& event) {
  if (event.stream && ++event.queries < 3) return not_ready;
  event.context.wait_for(&event);
  return has_fault("failing_copies") ? illegal_address : success;
}

Context::Context(int device) : device(device) {
  ++counter("contexts");
  make_stream(0);
}

Stream& Context::own(Stream* stream) {
  require(!stream || &stream->context == this, "the stream is not of the current context");
  return stream ? *stream : streams.front();
}

Event& Context::own(Event* event) const {
  require(event && &event->context == this, "the event is not of the current context");
  return *event;
}

Stream* Context::make_stream(unsigned flags) {
  require(flags <= 1, "unknown flags");
  return &streams.emplace_back(Stream{*this, flags == 0});
}

Event* Context::make_event(unsigned flags) {
  require(flags <= 3, "unknown flags");
  return &events.emplace_back(Event{*this});
}

void Context::record(Event* event, Stream* stream) {
  own(event).stream = &own(stream);
  event->work = event->stream->put([] {});
  event->queries = 0;
}

void Context::wait_in(Stream* stream, Event* event) {
  if (own(event).stream) own(stream).put([awaited = *event] { awaited.stream->finish(awaited.work); });
}

void Context::wait_for(Event* event) const {
  if (own(event).stream) event->stream->finish(event->work);
}

Status Context::wait_for(Stream* stream) {
  own(stream).finish();
  if (!stream) ++counter("waits for all streams");
  // The tests that meet this fault make no stream.
  return has_fault("failing_copies") && stream ? illegal_address : success;
}

void Context::finish() {
  for (Stream& stream : streams) stream.finish();
}

void Context::destroy() {
  finish();
  for (auto next = allocations.begin(); next != allocations.end();)
    if (const Allocation& allocation = next++->second; allocation.context == this) forget(allocation);
  is_alive = false;
}

Address reserve(std::size_t size) {
  size = (size / alignment + 1) * alignment;
  Address base = first_device_address();
  for (const auto& [taken, length] : reservations) {
    if (taken - base >= size) break;
    base = taken + length;
  }
  require(base + size <= first_device_address() + address_space, "the double is out of device addresses");
  reservations[base] = size;
  return base;
}

void unreserve(Address base) { require(reservations.erase(base) == 1, "the address is not reserved"); }

Address allocate(Context& context, Kind kind, std::size_t size, Address reserved) {
  require(size > 0, "the size is zero");
  Allocation made{.kind = kind, .context = &context, .size = size, .id = ++last_id};
  const int file = made.is_on_host() ? -1 : memfd_create("gpu double", MFD_CLOEXEC);
  require(made.is_on_host() || ftruncate(file, size) == 0, "the double cannot make a file");
  made.contents = map(size, PROT_READ | PROT_WRITE, file);
  made.base = made.is_on_host() ? reinterpret_cast<Address>(made.contents) : reserved ? reserved : reserve(size);
  made.handle = {getpid(), file, inode_of(file), made.base, size};
  allocations.emplace(made.base, made);
  return made.base;
}

void release(Address base, std::initializer_list<Kind> kinds) {
  const auto found = allocations.find(base);
  require(found != allocations.end() && std::ranges::count(kinds, found->second.kind), "this call cannot free that");
  found->second.context->finish();
  forget(found->second);
}

Allocation* allocation_at(Address address) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return address - allocation.base < allocation.size ? &allocation : nullptr;
}

int try_allocate(Context& context, Address* base, std::size_t size) {
  if (size > address_space) return out_of_memory;
  *base = allocate(context, Kind::device, size);
  return success;
}

void measure_memory(std::size_t* free, std::size_t* total) {
  *free = *total = address_space;
  for (const auto& [base, allocation] : allocations) *free -= allocation.is_on_host() ? 0 : allocation.size;
}

Status find_range(Address* base, std::size_t* size, Address address) {
  const Allocation* allocation = allocation_at(address);
  if (!allocation) return not_found;
  *base = allocation->base;
  *size = allocation->size;
  return success;
}

// The handle stands for the whole allocation, whichever of its addresses was given.
Status export_memory(IpcHandle* handle, Address base) {
  const Allocation* allocation = allocation_at(base);
  if (!allocation || allocation->kind != Kind::device) return invalid_value;
  *handle = allocation->handle;
  return success;
}

Status open_memory(Context& context, Address* base, const IpcHandle& handle) {
  ++counter("opens");
  if (handle.owner == getpid()) return invalid_context;
  if (has_fault("no_ipc")) return invalid_handle;
  for (auto& [address, old] : allocations) {
    if (old.kind != Kind::imported || old.handle.owner != handle.owner || old.context != &context) continue;
    if (old.handle.inode == handle.inode) {
      ++old.opens;
      *base = address;
      return success;
    }
    if (old.handle.base < handle.base + handle.size && handle.base < old.handle.base + old.size) return already_mapped;
  }
  const std::string path = "/proc/" + std::to_string(handle.owner) + "/fd/" + std::to_string(handle.descriptor);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  require(inode_of(file) == handle.inode, "the handle is of memory that has been freed");
  *base = reserve(handle.size);
  allocations.emplace(*base, Allocation{Kind::imported, &context, *base, handle.size,
                                        map(handle.size, PROT_READ | PROT_WRITE, file), ++last_id, handle});
  close(file);
  ++counter("mappings");
  return success;
}

void close_memory(Context& context, Address base) {
  const auto found = allocations.find(base);
  require(found != allocations.end() && found->second.kind == Kind::imported && found->second.context == &context,
          "the current context has not opened that");
  if (--found->second.opens == 0) forget(found->second);
}

Status copy(Stream& stream, Address to, std::size_t to_pitch, Address from, std::size_t from_pitch, std::size_t width,
            std::size_t count) {
  if (count > 1 && (std::min(to_pitch, from_pitch) < width || std::max(to_pitch, from_pitch) > INT_MAX))
    return invalid_value;
  if (width == 0 || count == 0) return success;
  ++counter("copies");
  if (is_host(to) || is_host(from)) counter("host bytes") += width * count;
  stream.put([=] {
    std::byte* const first = contents_of(to, (count - 1) * to_pitch + width);
    const std::byte* const source = contents_of(from, (count - 1) * from_pitch + width);
    require(count > 1 || to + width <= from || from + width <= to, "a copy overlaps itself");
    for (std::size_t row = 0; row < count; ++row) std::memcpy(first + row * to_pitch, source + row * from_pitch, width);
  });
  return success;
}

}  // namespace gpu_double

extern "C" long gpu_double_count(const char* name) {
  const gpu_double::Call call(__func__);
  const auto found = gpu_double::counters.find(name);
  return found == gpu_double::counters.end() ? 0 : found->second;
}

// Returns the allocation's id, or zero for memory that the GPUs do not know.
extern "C" std::uint64_t gpu_double_register(gpu_double::Address address, std::size_t length, bool is_said_to_be_on_gpu,
                                             bool needs_synchronous_operations) {
  using namespace gpu_double;
  const Call call(__func__);
  const Allocation* allocation = allocation_at(address);
  require(is_said_to_be_on_gpu == (allocation && allocation->kind != Kind::pinned),
          "a card must be told the kind of memory");
  if (!allocation) return 0;
  require(allocation->kind != Kind::managed, "managed memory moves, and cannot be registered");
  require(address + length <= allocation->base + allocation->size, "a registration runs past the end of an allocation");
  require(!is_said_to_be_on_gpu || !needs_synchronous_operations || allocation->has_synchronous_operations,
          "memory that a card reaches must have synchronous operations");
  ++counter("registrations");
  return allocation->id;
}

// Where the card finds those bytes.
extern "C" std::byte* gpu_double_access(gpu_double::Address address, std::size_t length, std::uint64_t id,
                                        bool is_write) {
  using namespace gpu_double;
  const Call call(__func__);
  Allocation* allocation = allocation_at(address);
  require(allocation && allocation->id == id, "a registration must not be used after its memory was freed");
  counter("card bytes") += length;
  if (is_write && !allocation->is_on_host()) {
    allocation->unflushed_begin = address;
    allocation->unflushed_end = address + length;
  }
  return allocation->contents + (address - allocation->base);
}
