// One libfabric domain, with its one endpoint and the objects that this needs. It is not safe for threads.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <optional>

#include "transport/ofi/library.hpp"

namespace weft::transport::ofi {

class Domain {
 public:
  Domain(const Library& library, fi_info& info, bool wants_descriptor = false);

  fid_domain* get() const { return domain_.get(); }
  fid_ep* endpoint() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  std::size_t inject_size() const { return inject_size_; }
  std::int64_t largest_message() const { return largest_message_; }
  std::size_t most_open_receives() const { return most_open_receives_; }
  bool needs_local_registration() const { return registration_mode_ & FI_MR_LOCAL; }
  bool binds_memory() const { return registration_mode_ & FI_MR_ENDPOINT; }
  // Otherwise remote access counts from the start of a region.
  bool takes_virtual_addresses() const { return registration_mode_ & FI_MR_VIRT_ADDR; }

  // Addresses are in hexadecimal.
  std::string address() const;
  fi_addr_t insert(const std::string& address);

  // If there is one, it turns readable when a poll may find something, provided that `may_sleep` was true.
  std::optional<int> descriptor() const { return descriptor_; }
  bool may_sleep();

  // In a job, only the Registry calls it.
  Owned<fid_mr> register_memory(const void* first, std::size_t size, std::uint64_t access,
                                fi_hmem_iface kind = FI_HMEM_SYSTEM, int gpu = 0);

  // Ends all operations. Registrations must be closed before this if it `binds_memory`, and otherwise after.
  void close_endpoint() { endpoint_.reset(); }

 private:
  const Library& library_;
  const std::size_t inject_size_, most_open_receives_;
  const std::int64_t largest_message_;
  const int registration_mode_;
  // Some providers take only 31 bits. After the wrap, a key that is still in use is refused and passed over.
  std::uint32_t next_key_ = INT32_MAX - 4;
  std::optional<int> descriptor_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
};

}  // namespace weft::transport::ofi
