#include "transport/ofi/domain.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>
#include <array>

#include "base/hex.hpp"

namespace weft::transport::ofi {
namespace {

template <class T, class Open>
Owned<T> open(const Library& library, const char* action, Open call) {
  T* object = nullptr;
  library.check(call(&object), action);
  return Owned<T>(object);
}

}  // namespace

Domain::Domain(const Library& library, fi_info& info, bool wants_descriptor)
    : library_(library),
      inject_size_(info.tx_attr->inject_size),
      most_open_receives_(info.rx_attr->size),
      largest_message_(std::min<std::size_t>(info.ep_attr->max_msg_size, INT64_MAX)),
      registration_mode_(info.domain_attr->mr_mode) {
  fi_av_attr table{.type = info.domain_attr->av_type};
  fi_cq_attr queue{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  fabric_ = open<fid_fabric>(library, "open the fabric",
                             [&](auto made) { return library.open_fabric(info.fabric_attr, made); });
  domain_ = open<fid_domain>(library, "open the network card",
                             [&](auto made) { return fi_domain(fabric_.get(), &info, made, nullptr); });
  addresses_ = open<fid_av>(library, "make an address table",
                            [&](auto made) { return fi_av_open(domain_.get(), &table, made, nullptr); });
  completions_ = open<fid_cq>(library, "make a completion queue", [&](auto made) {
    if (wants_descriptor && fi_cq_open(domain_.get(), &queue, made, nullptr) == 0) return 0;
    // A vendor's build may lack what the provider's source has.
    wants_descriptor = false;
    queue.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(domain_.get(), &queue, made, nullptr);
  });
  endpoint_ = open<fid_ep>(library, "make an endpoint",
                           [&](auto made) { return fi_endpoint(domain_.get(), &info, made, nullptr); });
  library.check(fi_ep_bind(endpoint(), &addresses_->fid, 0), "bind the address table");
  library.check(fi_ep_bind(endpoint(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind the completion queue");
  library.check(fi_enable(endpoint()), "enable the endpoint");
  if (int number = -1; wants_descriptor && fi_control(&completions_->fid, FI_GETWAIT, &number) == 0)
    descriptor_ = number;
}

bool Domain::may_sleep() {
  fid* queue = &completions_->fid;
  return fi_trywait(fabric_.get(), &queue, 1) == 0;
}

std::string Domain::address() const {
  std::array<char, 256> bytes;
  std::size_t length = bytes.size();
  library_.check(fi_getname(&endpoint_->fid, bytes.data(), &length), "name the endpoint");
  return to_hex({bytes.data(), length});
}

fi_addr_t Domain::insert(const std::string& address) {
  const std::string bytes = from_hex(address);
  fi_addr_t entry = FI_ADDR_NOTAVAIL;
  const int inserted = fi_av_insert(addresses_.get(), bytes.data(), 1, &entry, 0, nullptr);
  library_.check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "use a peer's address");
  return entry;
}

Owned<fid_mr> Domain::register_memory(const void* first, std::size_t size, std::uint64_t access, fi_hmem_iface kind,
                                      int gpu) {
  const iovec bytes{const_cast<void*>(first), size};
  fi_mr_attr on_gpu{.mr_iov = &bytes, .iov_count = 1, .access = access, .iface = kind};
  if (kind == FI_HMEM_CUDA) on_gpu.device.cuda = gpu;
  auto region = open<fid_mr>(library_, "register memory (is the limit of `ulimit -l` too low?)", [&](auto made) {
    int result = -FI_ENOKEY;
    for (int tries = 0; result == -FI_ENOKEY && tries < 1 << 20; ++tries) {
      const std::uint64_t key = on_gpu.requested_key = next_key_++ % (1U << 31);
      result = kind == FI_HMEM_SYSTEM ? fi_mr_reg(get(), first, size, access, 0, key, 0, made, nullptr)
                                      : fi_mr_regattr(get(), &on_gpu, 0, made);
    }
    return result;
  });
  if (binds_memory()) {
    library_.check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "bind registered memory");
    library_.check(fi_mr_enable(region.get()), "enable registered memory");
  }
  return region;
}

}  // namespace weft::transport::ofi
