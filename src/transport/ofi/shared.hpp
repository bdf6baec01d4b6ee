// What all the devices and lanes of a process share.
#pragma once

#include "transport/ofi/directory.hpp"
#include "transport/ofi/mailbox.hpp"
#include "transport/ofi/registry.hpp"

namespace weft::transport::ofi {

struct Shared {
  // Collective over the job.
  Shared(bootstrap::Launcher& launcher, const Placement& placement, std::function<void()> ask_for_poll)
      : self(placement.self()),
        job_size(placement.size()),
        outlives_failures(launcher.failure_log() != nullptr),
        ask_for_poll(std::move(ask_for_poll)),
        selection(launcher, placement),
        traits(selection.traits()),
        directory(launcher) {}

  // Whether the provider is a core one under that layer, as in "tcp;ofi_rxm".
  bool has_layer(std::string_view layer) const {
    return std::string_view(selection.info().fabric_attr->prov_name).ends_with(layer);
  }

  const int self, job_size;
  const bool outlives_failures;
  // Called when packets are held back until the next poll, which must then be soon.
  const std::function<void()> ask_for_poll;
  Selection selection;
  const Traits& traits;
  Directory directory;
  MemoryFacts memory;
  std::array<Mailbox, lane_count> mailboxes;
  std::atomic<bool> is_winding_down = false;  // peers may have left, and failures are ignored
};

}  // namespace weft::transport::ofi
