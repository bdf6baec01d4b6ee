// MPICH's MPIX_Stream, through which MPI calls take their places among the work on one of the program's GPU streams.
//
// A callback on the GPU's stream hands each call to a thread, and holds the stream until that has made it. A callback
// may not use the GPU, and work that it waits for may not either. So the calls are made on host memory: the stream
// itself copies a buffer to pinned memory before the call, or from there after it.
#pragma once

#include "datatype/gpu/gpu.hpp"
#include "mpi/process.hpp"

namespace weft::mpi {

class Stream {
 public:
  // Without a driver it is not a GPU's, and nothing can be put on it.
  Stream(Process& process, memory::gpu::Driver* driver, memory::gpu::Stream stream);
  Stream(const Stream&) = delete;
  ~Stream();

  bool is_a_gpus() const { return driver_ != nullptr; }
  // Returns at once. If `step` throws, the job ends with a message that starts with `name`.
  void enqueue(const char* name, std::function<void()> step);

  // A buffer's packed bytes in host memory.
  class Staged {
   public:
    // The stream copies them there, unless the buffer is host memory already.
    Staged(Stream& stream, const datatype::Buffer& buffer);
    // For a buffer that will be written whole.
    Staged(Stream& stream, const datatype::Buffer& buffer, std::nullopt_t);
    Staged(const Staged&) = delete;
    ~Staged();

    const datatype::Buffer& on_host() const { return on_host_; }
    // Has the stream copy them back.
    void copy_back() const { copy(datatype::Direction::unpack); }

   private:
    void copy(datatype::Direction direction) const;

    Stream& stream_;
    const datatype::Buffer buffer_;
    datatype::Buffer on_host_;
  };

 private:
  struct Worker;

  memory::gpu::Driver* const driver_;
  const memory::gpu::Stream stream_;
  std::shared_ptr<Worker> worker_;
  // That of its buffers. Each context has a default stream of its own, and the calls must go where the copies went.
  std::atomic<memory::gpu::Context*> context_ = nullptr;
};

}  // namespace weft::mpi
