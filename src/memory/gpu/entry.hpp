// An entry point of a GPU vendor's library.
#pragma once

#include <functional>

namespace weft::memory::gpu {

using Status = int;  // zero is success

// Makes a call on another thread, where making it on this one would change what the program sees.
class Shield {
 public:
  virtual bool is_needed(bool may_fail) = 0;
  virtual Status run(const std::function<Status()>& call) = 0;

 protected:
  ~Shield() = default;
};

template <class Function>
struct Entry;

template <class... Parameters>
struct Entry<Status(Parameters...)> {
  Status operator()(Parameters... arguments) const {
    return shield && shield->is_needed(may_fail) ? shield->run([&] { return function(arguments...); })
                                                 : function(arguments...);
  }
  explicit operator bool() const { return function != nullptr; }

  Status (*function)(Parameters...) = nullptr;
  Shield* shield = nullptr;
  bool may_fail = false;  // in a job that goes on
};

}  // namespace weft::memory::gpu
