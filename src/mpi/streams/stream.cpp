#include "mpi/streams/stream.hpp"

#include <condition_variable>

#include "base/signals.hpp"
#include "datatype/gpu/strided_copies.hpp"
#include "mpi/error_handler.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/streams/table.hpp"

namespace weft::mpi {

using datatype::Buffer;
using datatype::Gpu;

// It outlives its Stream, whose last owner may be a step.
struct Stream::Worker {
  struct Step {
    std::shared_ptr<Worker> worker;
    const char* name;
    std::function<void()> action;
    memory::gpu::Status status = 0;
  };

  // On a thread of the driver's.
  static void hand_over(memory::gpu::Stream /*stream*/, memory::gpu::Status status, void* erased) {
    const std::unique_ptr<Step> step(static_cast<Step*>(erased));
    Worker& worker = *step->worker;
    step->status = status;
    std::unique_lock lock(worker.mutex);
    worker.next = step.get();
    worker.has_changed.notify_all();
    worker.has_changed.wait(lock, [&] { return worker.next != step.get(); });
  }

  void serve(Process& process, const memory::gpu::Driver& driver) {
    for (std::unique_lock lock(mutex);; next = nullptr) {
      has_changed.notify_all();
      has_changed.wait(lock, [this] { return next || is_closed; });
      if (!next) return;
      lock.unlock();
      try {
        driver.require(next->status, "finish the work before a call on a stream");
        std::exchange(next->action, nullptr)();
      } catch (const std::exception& error) {
        end_job(process, 1, text("{}: {}", next->name, describe(error).what()));
      }
      lock.lock();
    }
  }

  std::mutex mutex;
  std::condition_variable has_changed;
  Step* next = nullptr;
  bool is_closed = false;
};

Stream::Stream(Process& process, memory::gpu::Driver* driver, memory::gpu::Stream stream)
    : driver_(driver), stream_(stream), worker_(std::make_shared<Worker>()) {
  if (!driver) return;
  std::thread thread = start_thread([worker = worker_, &process, driver] { worker->serve(process, *driver); });
  // It makes calls of the program's, so the search for deadlocks must not take it for a helper.
  pthread_setname_np(thread.native_handle(), "weft:stream");
  thread.detach();
}

Stream::~Stream() {
  const std::lock_guard lock(worker_->mutex);
  worker_->is_closed = true;
  worker_->has_changed.notify_all();
}

void Stream::enqueue(const char* name, std::function<void()> step) {
  auto owned = std::make_unique<Worker::Step>(Worker::Step{worker_, name, std::move(step)});
  std::optional<Gpu::Use> use;
  if (memory::gpu::Context* const context = context_) use.emplace(*context, stream_);
  if (const memory::gpu::Status status = driver_->common.add_callback(stream_, Worker::hand_over, owned.get(), 0))
    fail(ErrorClass::other, "cannot put the call on its stream: {}", driver_->describe(status));
  std::ignore = owned.release();
}

Stream::Staged::Staged(Stream& stream, const Buffer& buffer, std::nullopt_t)
    : stream_(stream), buffer_(buffer), on_host_(buffer) {
  if (buffer.device()) on_host_ = Buffer::contiguous(Gpu::of(buffer)->context.take_pinned(buffer.size), buffer.size);
}

Stream::Staged::Staged(Stream& stream, const Buffer& buffer) : Staged(stream, buffer, std::nullopt) {
  copy(datatype::Direction::pack);
}

Stream::Staged::~Staged() {
  if (buffer_.device()) Gpu::of(buffer_)->context.give_back_pinned(on_host_.base, on_host_.size);
}

// Loading a kernel, or its table, could wait for the whole GPU, and so for calls that are yet to be enqueued.
void Stream::Staged::copy(datatype::Direction direction) const {
  if (!buffer_.device()) return;
  memory::gpu::Context& context = Gpu::of(buffer_)->context;
  // Both vendors name the default streams 0, 1 and 2.
  if (memory::gpu::Context* first = nullptr; reinterpret_cast<std::uintptr_t>(stream_.stream_) <= 2 &&
                                             !stream_.context_.compare_exchange_strong(first, &context) &&
                                             first != &context)
    fail(ErrorClass::buffer, "the buffers of the calls on a default stream must all lie on one GPU");
  const Gpu::Use use(context, stream_.stream_);
  datatype::start_strided_copies(context, direction, buffer_.layout->program().covering(buffer_.size, buffer_.extent),
                                 datatype::address_of(buffer_.base), 0, buffer_.size,
                                 datatype::address_of(on_host_.base));
}

int Streams::add(std::shared_ptr<Stream> stream) {
  const std::lock_guard lock(mutex_);
  const int handle = (streams_.empty() ? null : streams_.rbegin()->first) + 1;
  streams_[handle] = std::move(stream);
  return handle;
}

std::shared_ptr<Stream> Streams::find(int handle) {
  const std::lock_guard lock(mutex_);
  if (handle == null) return nullptr;
  if (!streams_.contains(handle)) fail(ErrorClass::arg, "{:#x} is not a stream", handle);
  return streams_.at(handle);
}

void Streams::remove(int handle) {
  const std::shared_ptr<Stream> last = find(handle);
  if (!last) fail(ErrorClass::arg, "the stream is MPIX_STREAM_NULL");
  const std::lock_guard lock(mutex_);
  streams_.erase(handle);
}

}  // namespace weft::mpi
