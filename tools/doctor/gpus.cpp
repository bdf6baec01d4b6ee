// The checks of the GPUs.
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
  if (const int count = driver->count_devices(); count > 0)
    return findings.push_back({area, Verdict::ok, counted(count, "device")});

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

}  // namespace

void check_gpus(Findings& findings) {
  if (!settings::gpu.enabled())
    return findings.push_back({"GPUs", Verdict::note, text("not used, as {} asks", settings::gpu.name)});
  memory::gpu::Drivers drivers([](const std::string& message) { throw Error(ErrorClass::other, message); });
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip}) check_gpus_of(findings, drivers, vendor);
}

}  // namespace weft::doctor
