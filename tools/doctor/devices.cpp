// The checks of the networks and the GPUs.
#include <sys/resource.h>

#include "base/random.hpp"
#include "base/wording.hpp"
#include "bootstrap/environment.hpp"
#include "doctor/findings.hpp"
#include "memory/gpu/drivers.hpp"
#include "transport/ofi/providers.hpp"

namespace weft::doctor {
namespace {

using memory::gpu::Vendor;
using transport::ofi::uses_ip;

void check_providers(Findings& findings, const transport::ofi::Library& library, Verdict if_none) {
  const transport::ofi::Providers providers(library);
  std::string problems;
  const std::vector<std::string> usable = providers.usable(problems);
  const std::string chosen = bootstrap::variable("FI_PROVIDER");
  if (!problems.empty())
    findings.push_back({"network", Verdict::problem, "a fast network cannot be used: " + problems,
                        text("Name the system's own libfabric in {}, and run inside a job of the batch system.",
                             settings::libfabric.name)});
  if (usable.empty())
    return findings.push_back(
        {"network", if_none,
         chosen.empty() ? "it has no usable provider" : "it has no usable provider within FI_PROVIDER=" + chosen,
         text("Unset FI_PROVIDER, or name another libfabric in {}.", settings::libfabric.name)});
  findings.push_back({"network", Verdict::ok,
                      text("of the providers {}, Weft would choose {}: the fastest that {}", join(usable, ", "),
                           usable[0], chosen.empty() ? "opens here" : text("FI_PROVIDER={} allows", chosen))});
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  if (!uses_ip(usable[0]) && locked.rlim_cur != RLIM_INFINITY)
    findings.push_back({"network", Verdict::problem, "locked memory is limited, and the card locks what it sends",
                        "Run `ulimit -l unlimited`, or ask for that as the batch system's default."});
  if (!uses_ip(usable[0])) return;
  providers.ip_addresses(usable[0], true);  // fails if there is none
  if (problems.empty() && chosen.empty())
    findings.push_back({"network", Verdict::note, "there is no fast network card, so hosts talk over IP"});
}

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

void check_network(Findings& findings, bool is_needed) {
  const Verdict if_none = is_needed ? Verdict::fatal : Verdict::problem;
  const transport::ofi::ProviderSetup setup(random_number(), 0, 1);
  std::optional<transport::ofi::Library> library;
  try {
    library.emplace();
    findings.push_back(
        {"network", Verdict::ok,
         text("libfabric {}.{}, from {}", library->major_version(), library->minor_version(), library->path())});
    check_providers(findings, *library, if_none);
  } catch (const Error& error) {
    if (library)
      findings.push_back({"network", if_none, error.what(), "Check FI_PROVIDER and FI_TCP_IFACE."});
    else
      findings.push_back(
          {"network", if_none, text("there is no libfabric, so a job cannot span hosts: {}", error.what()),
           text("Install libfabric, load its module, or name its file in {}.", settings::libfabric.name)});
  }
}

void check_gpus(Findings& findings) {
  if (!settings::gpu.enabled())
    return findings.push_back({"GPUs", Verdict::note, text("not used, as {} asks", settings::gpu.name)});
  memory::gpu::Drivers drivers([](const std::string& message) { throw Error(ErrorClass::other, message); });
  for (const Vendor vendor : {Vendor::cuda, Vendor::hip}) check_gpus_of(findings, drivers, vendor);
}

}  // namespace weft::doctor
