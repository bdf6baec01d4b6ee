// Passes a descriptor from one rank to the others on its node, over a Unix socket that has no file.
#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "bootstrap/launcher.hpp"

namespace weft::bootstrap {

class Handover {
 public:
  explicit Handover(Launcher& launcher);

  // The socket's name and a random key. Whoever shows the key, and is the same user, gets the descriptor.
  const std::string& ticket() const { return ticket_; }
  // Returns when `count` ranks have been served.
  void serve(int descriptor, int count) const;

  static Descriptor fetch(Launcher& launcher, const std::string& ticket);

 private:
  Descriptor socket_;
  std::string ticket_;
};

}  // namespace weft::bootstrap
