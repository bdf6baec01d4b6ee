// Confines libfabric's own cache of registrations to memory whose life Weft controls.
//
// Left alone, the cache learns of freed memory from hooks in the C library, which miss raw system calls, and then
// serves the old pages. Weft gives it a monitor of its own instead, which refuses every range that is not allowed.
#pragma once

#include <cstddef>

#include "transport/ofi/library.hpp"
#include "transport/ofi/traits.hpp"

namespace weft::transport::ofi {

class ProviderCache {
 public:
  explicit ProviderCache(const Library& library) : library_(library) {}
  ProviderCache(const ProviderCache&) = delete;
  // After all domains are closed.
  ~ProviderCache();

  // After the providers have been listed, and before a domain of this one is opened.
  void prepare_for(const Traits& traits);

  // The provider may keep the range pinned until it is forbidden, with the same arguments. That must be done before any
  // of its pages is unmapped or discarded. Ranges may overlap. Both calls are safe for threads.
  void allow(const void* first, std::size_t length);
  void forbid(const void* first, std::size_t length);

  // Whether the provider may serve other memory from a cache that Weft could neither confine nor switch off.
  bool may_be_stale() const { return may_be_stale_; }

 private:
  const Library& library_;
  bool may_be_stale_ = false;
};

}  // namespace weft::transport::ofi
