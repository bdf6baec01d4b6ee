// What Weft holds on one GPU: a stream, pinned host memory to stage bytes in, and some device memory.
// It is made when the first buffer on that GPU is seen, and kept until the process ends.
//
// The stream waits for what the program had put on the default stream when it made its call, and for nothing else.
// Sends have waited for that themselves, and so have a second stream, which a later receive cannot hold up.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "memory/gpu/driver.hpp"

namespace weft::memory::gpu {

class Context {
 public:
  Context(Driver& driver, Site site);

  // Whether work is put behind the default stream's; or has been already, by `follow_default_stream`; or need not be,
  // after `wait_for_default_stream`.
  enum class Order { after_default_stream, as_posted, at_once };

  // Makes the context this thread's, and this thread the only one in it. They may nest, and the outermost one's order
  // holds.
  class Use {
   public:
    explicit Use(Context& context, Order order = Order::after_default_stream);
    // Puts the work on one of the program's streams instead.
    Use(Context& context, Stream stream);
    Use(const Use&) = delete;
    ~Use();

   private:
    Context& context_;
  };

  // For what needs no call that depends on the context.
  std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  // False once the program has reset the GPU, which destroys all that is here. The site may then be used again.
  bool is_alive() const { return has(witness_, witness_id_); }
  // Whether the address is still in that allocation.
  bool has(const std::byte* address, std::uint64_t id) const;
  // The id that stands for all pinned chunks. They go only with a reset.
  std::uint64_t id_of_chunks() const { return ~witness_id_; }

  // False where a driver gives every allocation the same id.
  bool tells_apart(const Allocation& allocation) const { return allocation.id != witness_id_; }

  // The caller must have no Use, and no lock that a call on one of the program's streams could need.
  void wait_for_default_stream();

  // All that follows needs a Use.

  // These only put work on the stream.
  void follow_default_stream();
  void copy(std::byte* to, const std::byte* from, std::int64_t length);
  void copy(const Rows& rows);
  void launch(Kernel kernel, std::int64_t threads, std::span<const std::uint64_t> arguments) {
    driver.launch(kernel, threads, arguments, stream());
  }

  void wait();
  void wait_for_both_streams();
  // Null if the GPU is full.
  std::byte* allocate(std::int64_t size);

  // These two need no Use. Pinned memory of any size, which is kept for the next that needs as much.
  std::byte* take_pinned(std::int64_t size);
  void give_back_pinned(std::byte* bytes, std::int64_t size);

  Driver& driver;
  const Site site;

 private:
  friend class Chunk;
  friend class Lease;
  friend class Milestone;

  struct Pinned {
    std::byte* bytes;
    Event event;
    bool is_lent;
  };

  Stream stream();
  Event make_event() const;
  std::byte* pin(std::size_t size);

  std::recursive_mutex mutex_;
  int depth_ = 0;
  bool must_follow_ = false;
  Site previous_site_ = 0;
  int previous_capture_mode_ = 0;
  // The second has no work. It waits for the default stream, which an event on the default stream itself would make
  // wait for all the program's other streams.
  Stream own_stream_ = nullptr, follower_ = nullptr, stream_of_sends_ = nullptr, stream_ = nullptr;
  Event fence_ = nullptr;
  std::byte* witness_ = nullptr;  // an allocation that a reset takes with it
  std::uint64_t witness_id_ = 0;
  std::mutex spares_mutex_;
  std::deque<Pinned> spare_chunks_;  // at the back those that are not lent, and then those lent longest
  std::vector<Event> spare_events_;
  std::multimap<std::uint64_t, std::byte*> spare_pinned_;  // by size
  std::size_t chunk_count_ = 0;
  std::byte* workspace_ = nullptr;
  std::map<std::int64_t, std::int64_t> leases_;  // the start and the end of each, in the workspace
};

// The moment at which the stream has done the work that it has now.
class Milestone {
 public:
  explicit Milestone(Context& context);
  Milestone(const Milestone&) = delete;
  ~Milestone();

  // Never waits, even for another thread that is in the context.
  bool is_reached() const { return context_.driver.has_passed(event_); }

 private:
  Context& context_;
  Event event_ = nullptr;
};

// Pinned host memory, which the GPU reads and writes by itself. Pinning is slow, so chunks are used again.
class Chunk {
 public:
  static constexpr std::int64_t size = 512 << 10;

  // It waits only if the GPU is behind with many others.
  explicit Chunk(Context& context);
  Chunk(const Chunk&) = delete;
  // The GPU may still be using it.
  ~Chunk();

  std::byte* bytes() const { return pinned_.bytes; }
  // The last work on the stream uses the bytes. Needs a Use.
  void lend();
  bool is_back() { return !(pinned_.is_lent = pinned_.is_lent && !context_.driver.has_passed(pinned_.event)); }
  void wait();

 private:
  bool take_spare();

  Context& context_;
  Context::Pinned pinned_{};
};

// A part of the context's workspace. That is one allocation of device memory, so peers map it only once.
class Lease {
 public:
  static constexpr std::int64_t workspace_size = 64 << 20;

  // Empty if there is no room. It is aligned for any use.
  Lease(Context& context, std::int64_t size);
  Lease(Lease&& other) noexcept : context_(other.context_), bytes_(std::exchange(other.bytes_, nullptr)) {}
  ~Lease();

  explicit operator bool() const { return bytes_ != nullptr; }
  std::byte* bytes() const { return bytes_; }

 private:
  Context& context_;
  std::byte* bytes_ = nullptr;
};

}  // namespace weft::memory::gpu
