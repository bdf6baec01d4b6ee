#include "transport/ofi/trial.hpp"

#include <rdma/fi_ext.h>
#include <sys/mman.h>

namespace weft::transport::ofi {
namespace {

// Turns an Owned into the argument through which libfabric returns an object.
template <class T>
class Into {
 public:
  explicit Into(Owned<T>& owner) : owner_(owner) {}
  ~Into() { owner_.reset(object_); }
  T** operator*() { return &object_; }

 private:
  Owned<T>& owner_;
  T* object_ = nullptr;
};

}  // namespace

Trial::Trial(const Library& library, fi_info& card) : library_(library), card_(card) {
  cache_.prepare_for(traits_of(card.fabric_attr->prov_name));
  library.check(library.open_fabric(card.fabric_attr, *Into(fabric_)), "open the fabric");
  library.check(fi_domain(fabric_.get(), &card, *Into(domain_), nullptr), "open the network card");
}

void Trial::open_endpoint() {
  fi_av_attr table{.type = card_.domain_attr->av_type};
  fi_cq_attr queue{.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_NONE};
  int result = fi_av_open(domain_.get(), &table, *Into(addresses_), nullptr);
  if (result == 0) result = fi_cq_open(domain_.get(), &queue, *Into(completions_), nullptr);
  if (result == 0) result = fi_endpoint(domain_.get(), &card_, *Into(endpoint_), nullptr);
  if (result == 0) result = fi_ep_bind(endpoint(), &addresses_->fid, 0);
  if (result == 0) result = fi_ep_bind(endpoint(), &completions_->fid, FI_TRANSMIT | FI_RECV);
  if (result == 0) result = fi_enable(endpoint());
  library_.check(result, "open an endpoint");
}

int Trial::register_memory(void* first, std::size_t size, Owned<fid_mr>& region) {
  int result = fi_mr_reg(domain_.get(), first, size, FI_SEND | FI_RECV, 0, 1, 0, *Into(region), nullptr);
  if (!endpoint_ || !(card_.domain_attr->mr_mode & FI_MR_ENDPOINT)) return result;
  if (result == 0) result = fi_mr_bind(region.get(), &endpoint_->fid, 0);
  return result == 0 ? fi_mr_enable(region.get()) : result;
}

bool Trial::can_pin(std::size_t size) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  Owned<fid_mr> region;
  const bool is_pinned = register_memory(memory, size, region) == 0;
  region.reset();
  munmap(memory, size);
  return is_pinned;
}

bool Trial::emulates_rdma() const {
  if (card_.fabric_attr->prov_name != std::string_view("efa")) return false;
  // FI_OPT_EFA_EMULATED_READ, which older headers lack. A library that lacks it has RDMA off.
  constexpr int emulated_read = FI_OPT_EFA_RNR_RETRY + 1;
  bool is_emulated = true;
  std::size_t size = sizeof is_emulated;
  return fi_getopt(&endpoint_->fid, FI_OPT_ENDPOINT, emulated_read, &is_emulated, &size) != 0 || is_emulated;
}

}  // namespace weft::transport::ofi
