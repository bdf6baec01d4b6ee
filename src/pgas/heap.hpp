// A rank's shared heap: chunks of the node's arena, each as large as all before it. An address is an offset in the
// arena.
#pragma once

#include <set>

#include "collective/team.hpp"
#include "pgas/ranges.hpp"
#include "remote/exposure.hpp"

namespace weft::pgas {

// Safe for threads.
class Heap {
 public:
  // What the local team knows of each of its chunks. They form a list in the arena.
  struct Chunk {
    memory::Offset older, start;
    std::uint64_t size;
    int owner;
  };

  // Collective over the local team.
  explicit Heap(collective::Team& neighbours);

  // The pages exist when it returns, so a lack of memory is no signal later. Nothing if the node has too little.
  std::optional<memory::Offset> allocate(std::uint64_t size, std::uint64_t alignment);
  std::uint64_t size_of(memory::Offset start);
  void free(memory::Offset start);

  // A chunk includes the address just past its end.
  std::optional<Chunk> chunk_with(const void* address);

  // Registers the block round an address with the network card, if that has not been tried. Its pages then stay.
  remote::Key key_for(memory::Offset address);
  // The same for all the blocks of a buffer, if it lies in this heap.
  void register_blocks_of(const datatype::Buffer& buffer);

  // What has been reserved or, if that is more, this rank's share of the node's memory when it first asked.
  std::uint64_t size();
  std::uint64_t used();

  memory::Arena& arena;
  remote::Exposure exposure{control_, true, &arena};

 private:
  struct Block {
    remote::Key key;
    transport::Lease lease;
  };

  void grow(std::uint64_t least);
  bool populate(memory::Offset start, std::uint64_t size);
  void give_back(memory::Offset start);
  Block try_to_register(memory::Offset start, std::uint64_t size);

  messaging::Engine& engine_;
  const int self_, node_size_;
  remote::Control control_;
  std::atomic<memory::Offset>* newest_chunk_;

  std::mutex mutex_;
  Ranges ranges_;
  std::set<std::uint64_t> populated_, pinned_;  // by the numbers of the granules. None is in both.
  std::map<memory::Offset, Block> blocks_;      // by their starts
  std::uint64_t reserved_ = 0, fair_share_ = 0, unchecked_ = 0;
  std::map<const std::byte*, Chunk> known_chunks_;
  memory::Offset newest_known_ = 0;
};

}  // namespace weft::pgas
