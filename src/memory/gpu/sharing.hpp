// Lets the other ranks of a node read a GPU's memory, and reads theirs.
//
// Mapping a peer's allocation takes far longer than most copies, so mappings are kept. But a kept mapping holds on to
// memory that its owner has freed, and nobody is told of a free. So an owner lists its shared allocations in the arena,
// and strikes off those that are gone. A reader drops what has been struck off. Each does so before it lists or maps,
// and on a thread four times a second.
#pragma once

#include <future>
#include <list>
#include <thread>

#include "memory/arena.hpp"
#include "memory/gpu/context.hpp"

namespace weft::memory::gpu {

// All that a peer needs to find some bytes of device memory.
struct Shared {
  IpcHandle handle;
  Vendor vendor;
  Offset listing;    // a word that equals `id` while the allocation is listed
  std::uint64_t id;  // of the allocation
  std::int64_t offset;
};

// All but `withdraw` need a Use of the context, and that must have none.
class Sharing {
 public:
  explicit Sharing(Context& context) : context_(context) {}
  Sharing(const Sharing&) = delete;
  ~Sharing() { stop_tidying(); }

  // False if the driver cannot export the bytes, as with managed, pooled and mapped virtual memory.
  bool share(Arena& arena, const std::byte* first, std::int64_t length, Shared& shared);
  // Null if they cannot be mapped. The address holds until the next call.
  const std::byte* open(Arena& arena, const Shared& shared);

  // Strikes everything off, and ends the thread.
  void withdraw();
  // After that. Drops all mappings, and forgets the arena.
  void close();

 private:
  static constexpr std::size_t most_listed = 64, most_mapped = 128;

  using Word = std::atomic<std::uint64_t>;

  struct Listed {
    std::uint64_t id;
    std::byte* base;
    std::size_t size;
    std::optional<IpcHandle> handle;
    std::size_t word;
  };

  struct Mapped {
    bool is_stale() const { return *listing != id; }

    const Word* listing;
    std::uint64_t id;
    std::byte* base;                      // null if the driver refused, so that it is not asked again
    std::shared_ptr<Milestone> last_use;  // once it has been found stale
  };

  void list(std::uint64_t id, const std::byte* first);
  void strike_off_freed();
  void drop_stale();
  void unmap(const Mapped& mapped);
  void unmap_unused(const Mapped& mapped) const;
  void start_tidying();
  void stop_tidying();

  Context& context_;
  Offset words_offset_ = 0;
  Word* words_ = nullptr;
  // The most recently used come first.
  std::list<Listed> listed_;
  std::list<Mapped> mapped_;
  std::promise<void> stop_;
  std::thread tidier_;
};

}  // namespace weft::memory::gpu
