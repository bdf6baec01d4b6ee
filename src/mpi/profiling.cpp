#include "mpi/profiling.hpp"

#include <cstdio>
#include <filesystem>

#include "base/settings.hpp"
#include "bootstrap/environment.hpp"
#include "collective/collectives.hpp"
#include "collective/exchange.hpp"
#include "mpi/process.hpp"
#include "profile/files.hpp"

namespace weft::mpi {
namespace {

using collective::Buffer;

std::string output_path(const settings::Setting& setting, const bootstrap::Identity& identity) {
  if (setting.text().empty()) return "";
  std::filesystem::path path = std::filesystem::absolute(setting.text());
  // A spawned job inherits the setting.
  if (!bootstrap::variable(bootstrap::parent_variable).empty())
    path.replace_extension(text("{}{}", getpid(), path.extension().string()));
  if (identity.rank != 0) return path;
  if (std::filesystem::is_directory(path))
    fail(ErrorClass::other, "{} is {}, which is a folder", setting.name, path.string());
  if (access((std::filesystem::exists(path) ? path : path.parent_path() / ".").c_str(), W_OK) != 0)
    fail_with_errno(text("write {} for {}", path.string(), setting.name));
  return path;
}

collective::Task hand_in(collective::Call call, const std::string& bytes) {
  std::size_t size = bytes.size();
  collective::Exchange exchange(call);
  exchange.send(0, Buffer::of(size));
  exchange.send(0, Buffer::contiguous(bytes.data(), static_cast<std::int64_t>(size)));
  co_await exchange.finish();
}

// One rank at a time, so that only one timeline is in memory.
collective::Task collect(collective::Call call, const std::function<void(const profile::Measurements&)>& take) {
  collective::Exchange exchange(call);
  for (int rank = 1; rank < call.team.size(); ++rank) {
    std::size_t size = 0;
    exchange.receive(rank, Buffer::of(size));
    co_await exchange.finish();
    std::string bytes(size, '\0');
    exchange.receive(rank, Buffer::contiguous(bytes.data(), static_cast<std::int64_t>(size)));
    co_await exchange.finish();
    take(Coder::decode<profile::Measurements>(bytes));
  }
}

// The job's own work is done, and is not spoilt by a file that cannot be written.
void write_or_warn(const std::function<void()>& write) try { write(); } catch (const Error& error) {
  std::fputs(text("weft: {}\n", error.what()).c_str(), stderr);
}

}  // namespace

Profiling::Profiling(Process& process, const bootstrap::Identity& identity)
    : profile_path_(output_path(settings::profile, identity)),
      timeline_path_(output_path(settings::timeline, identity)) {
  if (profile_path_.empty() && timeline_path_.empty()) return;
  if (!process.recorder)
    process.recorder = std::make_unique<profile::Recorder>(identity.rank, identity.size, !timeline_path_.empty());
  recorder_ = process.recorder.get();
}

// The team is its own, since the program may have revoked the world's.
void Profiling::finish(collective::Resources& collectives) const try {
  if (!recorder_) return;
  const transport::Placement& placement = collectives.engine.node().placement();
  collective::Team world(collectives, messaging::recovery_context, messaging::Traffic::collective, 0,
                         messaging::PeerList::range(0, placement.size()), placement.self());
  profile::Measurements own = recorder_->finish();
  own.uses_network = world.engine().transports().has_endpoints();
  if (world.rank() == 0) {
    profile::Summary summary(world.size());
    std::optional<profile::Timeline> timeline;
    if (!timeline_path_.empty()) timeline.emplace(timeline_path_);
    const std::function take = [&](const profile::Measurements& measured) {
      summary.add(measured);
      if (timeline) timeline->add(measured);
    };
    take(own);
    world.run([&](collective::Call call) { return collect(call, take); });
    if (timeline) write_or_warn([&] { timeline->finish(); });
    if (!profile_path_.empty()) write_or_warn([&] { write_profile(profile_path_, summary); });
  } else {
    const std::string bytes = Coder::encode(std::move(own));
    world.run([&](collective::Call call) { return hand_in(call, bytes); });
  }
  world.run(collective::barrier);
} catch (const Error& error) {
  if (error.error_class() != ErrorClass::proc_failed) throw;
  if (collectives.engine.self() == 0)
    std::fputs(text("weft: no profile is written, since {}\n", error.what()).c_str(), stderr);
}

}  // namespace weft::mpi
