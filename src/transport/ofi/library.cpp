#include "transport/ofi/library.hpp"

#include <link.h>

#include <cstring>

#include "base/error.hpp"
#include "transport/ofi/gpu_place.hpp"
#include "transport/ofi/traits.hpp"

namespace weft::transport::ofi {
namespace {

// The oldest that a Cray system is likely to have is 1.11. Asking for 1.9 gives every version the same structures.
// Asked for less than 1.18, efa leaves RDMA off on older cards, and aborts on a newer one that lacks it.
constexpr std::uint32_t api_version = FI_VERSION(1, 9), efa_api_version = FI_VERSION(1, 18);

// How many libraries the process has loaded so far.
unsigned long long count_loads() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* result) {
        *static_cast<unsigned long long*>(result) = object->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// Only Weft's first load can tell.
bool was_loaded_by_another(unsigned long long loads_before) {
  static const bool answer = count_loads() == loads_before;
  return answer;
}

}  // namespace

Library::Library()
    : loads_before_(count_loads()),
      file_(settings::libfabric,
            {"libfabric.so.1", "/opt/cray/libfabric/*/lib64/libfabric.so.1", "/opt/amazon/efa/lib*/libfabric.so.1"}),
      was_loaded_(was_loaded_by_another(loads_before_)),
      getinfo_(file_.find<decltype(fi_getinfo)>("fi_getinfo", "FABRIC_1.3")),
      dupinfo_(file_.find<decltype(fi_dupinfo)>("fi_dupinfo", "FABRIC_1.3")),
      freeinfo_(file_.find<decltype(fi_freeinfo)>("fi_freeinfo", "FABRIC_1.3")),
      fabric_(file_.find<decltype(fi_fabric)>("fi_fabric", "FABRIC_1.1")),
      strerror_(file_.find<const char*(int)>("fi_strerror", "FABRIC_1.0")),
      version_(file_.find<decltype(fi_version)>("fi_version", "FABRIC_1.0")) {}

Library::InfoList Library::find_endpoints(const std::string& provider) const {
  InfoList found(nullptr, freeinfo_);
  const Traits& traits = traits_of(provider);
  // A host without GPUs does not ask for them, since some providers then inject less.
  const auto ask_for = [&](std::uint32_t version, std::uint64_t caps) {
    if (!found && traits.may_reach_gpus && may_move_gpu_memory())
      found = ask_for_endpoints(provider, version, caps | FI_HMEM);
    if (!found) found = ask_for_endpoints(provider, version, caps);
  };
  if (provider == "efa" && version_() >= efa_api_version) ask_for(efa_api_version, FI_RMA);
  if (traits.has_hardware_atomics) ask_for(api_version, FI_RMA | FI_ATOMIC);
  if (!provider.empty()) ask_for(api_version, FI_RMA);
  if (!found) found = ask_for_endpoints(provider, api_version, 0);
  return found;
}

// No ordering is asked for, since not every provider has any. Packets carry their own numbers.
Library::InfoList Library::ask_for_endpoints(const std::string& provider, std::uint32_t version,
                                             std::uint64_t more_caps) const {
  const InfoList hints(dupinfo_(nullptr), freeinfo_);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_TAGGED | more_caps;
  if (!provider.empty()) hints->fabric_attr->prov_name = strdup(provider.c_str());
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  if (more_caps & FI_HMEM) hints->domain_attr->mr_mode |= FI_MR_HMEM;
  fi_info* found = nullptr;
  const int result = getinfo_(version, nullptr, nullptr, 0, hints.get(), &found);
  if (result != -FI_ENODATA) check(result, "list the networks");
  return {found, freeinfo_};
}

fid* Library::open_registration_cache() const {
  using Open = int(std::uint32_t, const char*, void*, std::size_t, std::uint64_t, fid**, void*);
  fid* cache = nullptr;
  if (takes_monitors())
    file_.find<Open>("fi_open", "FABRIC_1.5")(FI_VERSION(1, 13), "mr_cache", nullptr, 0, 0, &cache, nullptr);
  return cache;
}

void Library::check(long result, const char* action) const {
  if (result < 0)
    fail(result == -FI_ENOMEM ? ErrorClass::no_mem : ErrorClass::other, "libfabric cannot {}: {}", action,
         describe(result));
}

}  // namespace weft::transport::ofi
