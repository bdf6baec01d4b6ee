#include "bootstrap/launcher.hpp"

#include <cstdlib>
#include <map>

#include "bootstrap/pmi_wire.hpp"

namespace weft::bootstrap {
namespace {

class Singleton final : public Launcher {
 public:
  void put(const std::string& key, const std::string& value) override { values_[key] = value; }
  void fence() override {}
  std::string get(int, const std::string& key) override { return values_.at(key); }
  void finalize() override {}
  void abort(int) override {}
  bool has_died() const override { return false; }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace

std::unique_ptr<Launcher> connect_to_launcher() {
  if (auto launcher = connect_by_pmi_wire()) return launcher;
  return std::make_unique<Singleton>();
}

}  // namespace weft::bootstrap
