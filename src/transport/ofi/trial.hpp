// A card that is opened only to see whether it works.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "transport/ofi/provider_cache.hpp"

namespace weft::transport::ofi {

class Trial {
 public:
  // Opens the domain.
  Trial(const Library& library, fi_info& card);
  void open_endpoint();

  fid_ep* endpoint() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  fid_av* addresses() const { return addresses_.get(); }

  // The result is libfabric's. The region is for messages, and bound if the endpoint is open and wants that.
  int register_memory(void* first, std::size_t size, Owned<fid_mr>& region);
  // Whether the card may pin that many bytes.
  bool can_pin(std::size_t size);
  // efa has RDMA in hardware only on some cards.
  bool emulates_rdma() const;

 private:
  const Library& library_;
  fi_info& card_;
  ProviderCache cache_{library_};
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
};

}  // namespace weft::transport::ofi
