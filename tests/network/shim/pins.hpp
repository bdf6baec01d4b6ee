// Pinned memory, and libfabric's cache of it.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "shim.hpp"

namespace shim {

// Bytes that count against the limit on locked memory while it exists.
class Charge {
 public:
  // Null if they do not fit.
  static std::unique_ptr<Charge> make(std::size_t size);
  ~Charge();

 private:
  explicit Charge(std::size_t size) : size_(size) {}

  std::size_t size_;
};

// Holds on to some of the pages that a range has now, and can tell later whether the range still has them.
class Pin {
 public:
  Pin(const char* begin, const char* end, std::unique_ptr<Charge> charge);
  ~Pin();

  // A pin for one operation need not hold pages.
  void hold_pages();
  bool covers(const char* first, std::size_t length) const { return begin <= first && first + length <= end; }
  void check_use(const char* first, std::size_t length) const;

  const char *const begin, *const end;

 private:
  std::string read_held_pages() const;

  std::unique_ptr<Charge> charge_;
  std::vector<const char*> samples_;
  int pipe_ = -1, forks_before_ = 0;
};

// A domain's. It keeps nothing unless it has been started.
class Cache {
 public:
  // At the first listing.
  static void read_variables();
  static fid* open_for_import();

  ~Cache();
  // Returns libfabric's error if the provider cannot do without it.
  int start(const Profile& profile);

  // Returns libfabric's error, or 0.
  int pin(const void* first, std::size_t length, bool for_writing, std::shared_ptr<Pin>& pin);
  void forget(const char* begin, const char* end);

 private:
  enum class Monitor { none, own, imported };
  static inline Monitor default_monitor = Monitor::none;
  static int import(fid*, fid* monitor, std::uint64_t);

  Monitor monitor_ = Monitor::none;
  std::list<std::shared_ptr<Pin>> entries_;
};

}  // namespace shim
