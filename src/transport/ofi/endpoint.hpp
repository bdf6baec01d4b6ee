// One libfabric endpoint and the objects that it needs. It is not safe for threads.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "transport/ofi/library.hpp"

namespace weft::transport::ofi {

class Endpoint {
 public:
  Endpoint(const Library& library, fi_info& info);

  fid_ep* get() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  const std::string& provider() const { return provider_; }
  std::size_t inject_size() const { return inject_size_; }
  std::size_t largest_message() const { return largest_message_; }
  std::size_t most_open_receives() const { return most_open_receives_; }
  bool binds_memory() const { return registration_mode_ & FI_MR_ENDPOINT; }
  bool has_rdma() const { return has_rdma_; }
  // Otherwise remote access counts from the start of a region.
  bool takes_virtual_addresses() const { return registration_mode_ & FI_MR_VIRT_ADDR; }

  // Addresses are in hexadecimal.
  std::string address() const;
  fi_addr_t insert(const std::string& address);

  // Null if the provider takes unregistered memory for this access.
  Owned<fid_mr> register_memory(const void* first, std::size_t size, std::uint64_t access);

  // Ends all operations. Registrations must be closed before this if it `binds_memory`, and otherwise after.
  void close() { endpoint_.reset(); }

 private:
  const Library& library_;
  const std::string provider_;
  const std::size_t inject_size_, largest_message_, most_open_receives_;
  const int registration_mode_;
  const bool has_rdma_;
  std::uint64_t next_key_ = 1;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
};

inline void* descriptor_of(const Owned<fid_mr>& region) { return region ? fi_mr_desc(region.get()) : nullptr; }

}  // namespace weft::transport::ofi
