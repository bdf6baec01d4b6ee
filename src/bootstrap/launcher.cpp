#include "bootstrap/launcher.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/signals.hpp"
#include "bootstrap/environment.hpp"
#include "bootstrap/handover.hpp"
#include "bootstrap/pmi2.hpp"
#include "bootstrap/pmi_wire.hpp"
#include "bootstrap/pmix.hpp"

namespace weft::bootstrap {
namespace {

class Singleton final : public Launcher {
 public:
  void put(const std::string& key, const std::string& value) override { values_[key] = value; }
  void fence() override {}
  std::string get(int, const std::string& key) override { return values_.at(key); }
  std::vector<int> find_nodes() override { return {0}; }
  void finalize() override {}
  void abort(int) override {}
  bool has_died() const override { return false; }

 private:
  std::map<std::string, std::string> values_;
};

enum class Route { none, wire, pmix, pmi2 };

// A way to connect counts for more than what a resource manager says, which may describe another launcher's helpers.
Route offered_route() {
  if (is_pmi_wire_offered()) return Route::wire;
  if (is_unclaimed(pmix_task)) return Route::pmix;
  return is_unclaimed(pals_task) || is_unclaimed(alps_task) ? Route::pmi2 : Route::none;
}

Route chosen_route(const std::string& choice) {
  if (choice == "auto") return offered_route();
  if (choice == "pmix") return Route::pmix;
  if (choice == "pmi2") return Route::pmi2;
  if (!is_pmi_wire_offered())
    fail(ErrorClass::other, "{} is wire, but the launcher set neither PMI_FD nor PMI_PORT", settings::pmi.name);
  return Route::wire;
}

std::unique_ptr<Launcher> stand_alone() {
  if (const auto job = find_announcement(); job && job->size != 1)
    refuse(job->rank, text("{} with no PMI, so they cannot find each other. {}. To run each alone, set {}=off",
                           job->summary(), job->advice, settings::pmi.name));
  return std::make_unique<Singleton>();
}

std::unique_ptr<Launcher> connect_by(Route route) {
  if (route == Route::wire) return connect_by_pmi_wire();
  const SignalKeeper keeper;
  return route == Route::pmix ? connect_by_pmix() : connect_by_pmi2();
}

}  // namespace

Descriptor Launcher::share_file(Descriptor file, int leader, int others) {
  if (identity_.rank != leader) {
    fence();
    return Handover::fetch(*this, get(leader, "arena"));
  }
  const Handover handover(*this);
  put("arena", handover.ticket());
  fence();
  handover.serve(file.number(), others);
  return file;
}

void Launcher::set_place(int rank, int size) {
  if (rank < 0 || rank >= size) fail(ErrorClass::other, "the launcher calls this process rank {} of {}", rank, size);
  identity_.rank = rank;
  identity_.size = size;
}

void Launcher::set_surroundings(int application_number, int universe_size) {
  identity_.application_number = std::max(0, application_number);
  identity_.universe_size = std::max(identity_.size, universe_size);
}

const char* offered_protocol() {
  constexpr std::array names{"", "the PMI-1 wire", "PMIx", "libpmi2"};
  const std::string choice = settings::pmi.choice();
  return names.at(static_cast<int>(choice == "off" || is_child_of_rank() ? Route::none : chosen_route(choice)));
}

std::unique_ptr<Launcher> connect_to_launcher() {
  const std::string choice = settings::pmi.choice();
  if (choice == "off" || is_child_of_rank()) return std::make_unique<Singleton>();
  const Route route = chosen_route(choice);
  if (route == Route::none) return stand_alone();
  auto launcher = connect_by(route);
  claim_tasks();
  return launcher;
}

}  // namespace weft::bootstrap
