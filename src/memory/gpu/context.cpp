#include "memory/gpu/context.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <thread>

namespace weft::memory::gpu {

Context::Context(Driver& driver, Site site) : driver(driver), site(site) {
  const Use use(*this);
  for (Stream* stream : {&own_stream_, &stream_of_sends_})
    driver.require(driver.common.make_stream(stream, unordered), "make a stream");
  driver.require(driver.common.make_stream(&follower_, ordered_after_default_stream), "make a stream");
  fence_ = make_event();
  driver.require(driver.common.allocate(&witness_, 1), "allocate device memory");
  witness_id_ = driver.find(witness_).value().id;
}

Context::Use::Use(Context& context, Order order) : context_(context) {
  context.mutex_.lock();
  if (context.depth_++ > 0) return;
  context.previous_site_ = context.driver.enter(context.site);
  context.previous_capture_mode_ = context.driver.set_capture_mode(relaxed_capture);
  context.must_follow_ = order == Order::after_default_stream;
  context.stream_ = order == Order::at_once ? context.stream_of_sends_ : context.own_stream_;
}

Context::Use::Use(Context& context, Stream stream) : Use(context, Order::as_posted) { context.stream_ = stream; }

Context::Use::~Use() {
  if (--context_.depth_ == 0) {
    context_.driver.set_capture_mode(context_.previous_capture_mode_);
    context_.driver.leave(context_.previous_site_);
  }
  context_.mutex_.unlock();
}

bool Context::has(const std::byte* address, std::uint64_t id) const {
  if (id == id_of_chunks()) return is_alive();
  const auto allocation = driver.find(address);
  return allocation && allocation->id == id;
}

Event Context::make_event() const {
  Event event = nullptr;
  driver.require(driver.common.make_event(&event, event_without_timing), "make an event");
  return event;
}

Stream Context::stream() {
  if (must_follow_) follow_default_stream();
  return stream_;
}

void Context::wait_for_default_stream() {
  std::optional<Milestone> milestone;
  {
    const Use use(*this, follower_);
    milestone.emplace(*this);
  }
  while (!milestone->is_reached()) std::this_thread::yield();
}

void Context::follow_default_stream() {
  must_follow_ = false;
  driver.require(driver.common.record_event(fence_, follower_), "record an event");
  driver.require(driver.common.wait_in_stream(stream_, fence_, 0), "follow the program's default stream");
}

void Context::copy(std::byte* to, const std::byte* from, std::int64_t length) {
  driver.require(driver.copy(to, from, length, stream()), "copy a GPU buffer");
}

// Drivers refuse rows that go backwards, overlap or lie far apart, and may refuse others.
void Context::copy(const Rows& rows) {
  const auto is_usual = [&](std::uint64_t pitch) {
    return std::cmp_greater_equal(pitch, rows.width) && pitch <= INT_MAX;
  };
  if (rows.count > 1 && is_usual(rows.to_pitch) && is_usual(rows.from_pitch) &&
      driver.succeeds(driver.copy_rows(rows, stream())))
    return;
  for (std::int64_t row = 0; row < rows.count; ++row)
    copy(rows.to + static_cast<std::int64_t>(row * rows.to_pitch),
         rows.from + static_cast<std::int64_t>(row * rows.from_pitch), rows.width);
}

void Context::wait() { driver.require(driver.common.wait_for_stream(stream()), "finish work on a GPU buffer"); }

void Context::wait_for_both_streams() {
  for (const Stream each : {own_stream_, stream_of_sends_})
    driver.require(driver.common.wait_for_stream(each), "finish work on a GPU buffer");
}

std::byte* Context::allocate(std::int64_t size) {
  std::byte* bytes = nullptr;
  return driver.succeeds(driver.common.allocate(&bytes, size)) ? bytes : nullptr;
}

std::byte* Context::pin(std::size_t size) {
  const Use use(*this);
  std::byte* bytes = nullptr;
  driver.require(driver.common.allocate_pinned(&bytes, size, portable_and_mapped), "pin host memory");
  return bytes;
}

// Freeing pinned memory would wait for the whole GPU.
std::byte* Context::take_pinned(std::int64_t size) {
  std::unique_lock lock(spares_mutex_);
  if (const auto spare = spare_pinned_.extract(std::bit_ceil<std::uint64_t>(size))) return spare.mapped();
  lock.unlock();
  return pin(std::bit_ceil<std::uint64_t>(size));
}

void Context::give_back_pinned(std::byte* bytes, std::int64_t size) {
  const std::lock_guard lock(spares_mutex_);
  spare_pinned_.emplace(std::bit_ceil<std::uint64_t>(size), bytes);
}

Milestone::Milestone(Context& context) : context_(context) {
  const Context::Use use(context, Context::Order::as_posted);
  const std::lock_guard lock(context.spares_mutex_);
  if (context.spare_events_.empty()) context.spare_events_.push_back(context.make_event());
  event_ = context.spare_events_.back();
  context.spare_events_.pop_back();
  context.driver.require(context.driver.common.record_event(event_, context.stream()), "record an event");
}

Milestone::~Milestone() {
  const std::lock_guard lock(context_.spares_mutex_);
  context_.spare_events_.push_back(event_);
}

Chunk::Chunk(Context& context) : context_(context) {
  if (take_spare()) {
    wait();
    return;
  }
  const Context::Use use(context);
  pinned_ = {context.pin(size), context.make_event(), false};
}

bool Chunk::take_spare() {
  constexpr std::size_t most_chunks = 64;
  const std::lock_guard lock(context_.spares_mutex_);
  std::deque<Context::Pinned>& spares = context_.spare_chunks_;
  if (!spares.empty() && spares.back().is_lent)
    spares.back().is_lent = !context_.driver.has_passed(spares.back().event);
  const bool has_one = !spares.empty() && (!spares.back().is_lent || context_.chunk_count_ >= most_chunks);
  context_.chunk_count_ += !has_one;
  if (!has_one) return false;
  pinned_ = spares.back();
  spares.pop_back();
  return true;
}

Chunk::~Chunk() {
  const std::lock_guard lock(context_.spares_mutex_);
  pinned_.is_lent ? context_.spare_chunks_.push_front(pinned_) : context_.spare_chunks_.push_back(pinned_);
}

void Chunk::lend() {
  context_.driver.require(context_.driver.common.record_event(pinned_.event, context_.stream()), "record an event");
  pinned_.is_lent = true;
}

void Chunk::wait() {
  if (!std::exchange(pinned_.is_lent, false)) return;
  const Context::Use use(context_);
  context_.driver.require(context_.driver.common.wait_for_event(pinned_.event), "copy a GPU buffer");
}

Lease::Lease(Context& context, std::int64_t size) : context_(context) {
  constexpr std::int64_t alignment = 256;
  if (size > workspace_size) return;
  size = std::max<std::int64_t>((size + alignment - 1) / alignment, 1) * alignment;
  const Context::Use use(context);
  if (!context.workspace_) context.workspace_ = context.allocate(workspace_size);
  std::int64_t start = 0;
  for (const auto& [begin, end] : context.leases_) {
    if (begin - start >= size) break;
    start = end;
  }
  if (!context.workspace_ || start + size > workspace_size) return;
  context.leases_[start] = start + size;
  bytes_ = context.workspace_ + start;
}

Lease::~Lease() {
  if (!bytes_) return;
  const std::lock_guard lock(context_.mutex_);
  context_.leases_.erase(bytes_ - context_.workspace_);
}

}  // namespace weft::memory::gpu
