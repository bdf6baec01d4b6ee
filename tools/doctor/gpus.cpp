// The checks of the GPUs.
#include "doctor/gpus.hpp"
#include "base/settings.hpp"
#include "base/wording.hpp"
#include "doctor/findings.hpp"
#include "memory/gpu/drivers.hpp"

namespace weft::doctor {
namespace {

using memory::gpu::Vendor;

void check_gpus_of(Findings& findings, memory::gpu::Drivers& drivers, Vendor vendor) {
  const bool is_cuda = vendor == Vendor::cuda;
  const char *const area = is_cuda ? "NVIDIA GPUs" : "AMD GPUs", *const library = is_cuda ? "libcuda" : "libamdhip64";
  memory::gpu::Driver* const driver = drivers.load(vendor);
  if (!driver && !memory::gpu::is_loaded(vendor))
    return findings.push_back({area, Verdict::note, text("none: there is no {}", library)});
  if (!driver)
    return findings.push_back({area, Verdict::problem,
                               text("{} lacks functions that Weft needs: it is a stub, or too old", library),
                               "Let the loader find the real driver's library, or update the driver."});
  if (const int count = driver->count_devices(); count > 0) {
    findings.push_back(
        {area, Verdict::ok,
         text("{}. Within a host the bytes of each {}", counted(count, "device"),
              settings::gpu_ipc.enabled() ? "go straight to another GPU"
                                          : text("pass through the host, as {} asks", settings::gpu_ipc.name))});
    if (!driver->has_compiler())
      findings.push_back(
          {area, Verdict::problem,
           "there is no hiprtc, so derived datatypes take a copy for each row, and reductions run on the host",
           "Install ROCm's libhiprtc beside libamdhip64."});
    return;
  }

  // The vendors agree on the second.
  constexpr memory::gpu::Status stub_library = 34, no_device = 100;
  const memory::gpu::Status status = driver->start_status();
  if (status == 0 || status == no_device)
    findings.push_back({area, Verdict::note, text("none: {} finds no device", library),
                        "If there is one, ask the batch system for it."});
  else if (is_cuda && status == stub_library)
    findings.push_back({area, Verdict::problem,
                        "libcuda is the toolkit's stub and not a driver, so only host memory works",
                        "Take the toolkit's stubs folder out of LD_LIBRARY_PATH."});
  else
    findings.push_back({area, Verdict::problem, text("{} does not start: {}", library, driver->describe(status)),
                        "Check that the library and the kernel's driver are of one version."});
}

// Returns why it fails, if it does.
std::string try_to_register(const transport::ofi::Library& library, fi_info& card, memory::gpu::Driver& driver,
                            int ordinal) {
  constexpr std::size_t size = 2 << 20;
  std::string failure;
  std::byte* first = nullptr;
  const memory::gpu::Site previous = driver.enter(driver.open_device(ordinal));
  try {
    driver.require(driver.common.allocate(&first, size), "allocate device memory");
    driver.open_to_cards(first);
    transport::ofi::ProviderCache cache(library);
    cache.prepare_for(transport::ofi::traits_of(card.fabric_attr->prov_name));
    transport::ofi::Domain domain(library, card);
    domain.register_memory(first, size, FI_READ | FI_REMOTE_READ,
                           driver.vendor == Vendor::cuda ? FI_HMEM_CUDA : FI_HMEM_ROCR, ordinal);
  } catch (const Error& error) {
    failure = text("the card refuses its memory ({})", error.what());
  }
  if (first) driver.common.free(first);
  driver.leave(previous);
  return failure;
}

}  // namespace

void check_ways_from_gpus(Findings& findings, const transport::ofi::Library& library, fi_info& card, bool has_rdma) {
  if (!settings::gpu.enabled()) return;
  memory::gpu::Drivers drivers([](const std::string& message) { throw Error(ErrorClass::other, message); });
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip}) {
    memory::gpu::Driver* const driver = drivers.load(vendor);
    for (int ordinal = 0; driver && ordinal < driver->count_devices(); ++ordinal) {
      const std::string provider = card.fabric_attr->prov_name;
      const std::string obstacle = !has_rdma ? text("{} has no RDMA in hardware", provider)
                                   : !settings::gpu_direct.enabled()
                                       ? text("{} asks for that", settings::gpu_direct.name)
                                   : !(card.caps & FI_HMEM) ? text("{} does not offer FI_HMEM here", provider)
                                                            : try_to_register(library, card, *driver, ordinal);
      const char* const area = vendor == Vendor::cuda ? "NVIDIA GPUs" : "AMD GPUs";
      if (obstacle.empty())
        findings.push_back(
            {area, Verdict::ok, text("between hosts, the card reads and writes GPU {} itself", ordinal)});
      else
        findings.push_back({area, Verdict::note,
                            text("between hosts, the bytes of GPU {} pass through host memory: {}", ordinal, obstacle),
                            has_rdma ? "Use a libfabric that was built for these GPUs, and load the vendor's "
                                       "peer-memory module or a kernel with dmabuf."
                                     : ""});
    }
  }
}

void check_gpus(Findings& findings) {
  if (!settings::gpu.enabled())
    return findings.push_back({"GPUs", Verdict::note, text("not used, as {} asks", settings::gpu.name)});
  memory::gpu::Drivers drivers([](const std::string& message) { throw Error(ErrorClass::other, message); });
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip}) check_gpus_of(findings, drivers, vendor);
}

}  // namespace weft::doctor
