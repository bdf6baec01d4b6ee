#include "transport/ofi/library.hpp"

#include <link.h>

#include <cstdlib>

#include "base/error.hpp"

namespace weft::transport::ofi {
namespace {

// The oldest that a Cray system is likely to have is 1.11. Asking for 1.9 gives every version the same structures.
constexpr std::uint32_t api_version = FI_VERSION(1, 9);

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

ProviderSetup::ProviderSetup(std::uint64_t job_number, int resident, int resident_count) {
  set_default("IPATH_NO_BACKTRACE", "1");
  set_default("HFI_NO_BACKTRACE", "1");

  // Without a cache no registration can go stale, and nothing has to hook the allocator to find out.
  // cxi does not open with a named monitor and no cache, nor opx with the monitor disabled.
  if (!std::getenv("FI_MR_CACHE_MONITOR")) set_default("FI_MR_CACHE_MAX_COUNT", "0");
  // Over TCP the default takes more than 100 MB in each rank. A queue that all peers share needs its length.
  if (!std::getenv("FI_OFI_RXM_USE_SRX")) set_default("FI_OFI_RXM_MSG_RX_SIZE", "128");
  // Otherwise Slingshot ends a rank whose card has no room for more early packets.
  set_default("FI_CXI_RX_MATCH_MODE", "hybrid");

  // Omni-Path's providers keep jobs apart by this, and share a card's contexts by the other two.
  std::string uuid = text("{:08x}-0000-4000-8000-{:012x}", job_number >> 32, job_number & UINT32_MAX);
  for (const char* name : {"FI_PSM2_UUID", "FI_PSM3_UUID"}) set_default(name, uuid);
  std::erase(uuid, '-');  // opx takes only digits
  set_default("FI_OPX_UUID", uuid);
  set_default("MPI_LOCALRANKID", std::to_string(resident));
  set_default("MPI_LOCALNRANKS", std::to_string(resident_count));
}

ProviderSetup::~ProviderSetup() {
  for (const char* name : defaults_) unsetenv(name);
}

void ProviderSetup::set_default(const char* name, const std::string& value) {
  if (std::getenv(name)) return;
  setenv(name, value.c_str(), 0);
  defaults_.push_back(name);
}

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

// No ordering is asked for, since not every provider has any. Packets carry their own numbers.
Library::InfoList Library::find_endpoints() const {
  const InfoList hints(dupinfo_(nullptr), freeinfo_);
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_TAGGED | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  fi_info* found = nullptr;
  int result = getinfo_(api_version, nullptr, nullptr, 0, hints.get(), &found);
  hints->caps &= ~FI_RMA;
  if (result == -FI_ENODATA) result = getinfo_(api_version, nullptr, nullptr, 0, hints.get(), &found);
  if (result != -FI_ENODATA) check(result, "list the networks");
  return {found, freeinfo_};
}

fid* Library::open_registration_cache() const try {
  using Open = int(std::uint32_t, const char*, void*, std::size_t, std::uint64_t, fid**, void*);
  fid* cache = nullptr;
  if (takes_monitors())
    file_.find<Open>("fi_open", "FABRIC_1.5")(FI_VERSION(1, 13), "mr_cache", nullptr, 0, 0, &cache, nullptr);
  return cache;
} catch (const Error&) {
  return nullptr;
}

void Library::check(long result, const char* action) const {
  if (result < 0)
    fail(result == -FI_ENOMEM ? ErrorClass::no_mem : ErrorClass::other, "libfabric cannot {}: {}", action,
         describe(result));
}

}  // namespace weft::transport::ofi
