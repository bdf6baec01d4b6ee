// libfabric, opened at run time. All but a few of its functions are inline calls through its objects' tables.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/shared_library.hpp"

namespace weft::transport::ofi {

class Library {
 public:
  using InfoList = std::unique_ptr<fi_info, void (*)(fi_info*)>;

  Library();

  const std::string& path() const { return file_.path(); }
  int major_version() const { return static_cast<int>(FI_MAJOR(version_())); }
  int minor_version() const { return static_cast<int>(FI_MINOR(version_())); }

  // The reliable datagram endpoints that can do what Weft needs, of one provider or of all. Null if there is none.
  // Those of one provider have RMA if it has that, and atomics if its card has them.
  InfoList find_endpoints(const std::string& provider = "") const;
  int open_fabric(fi_fabric_attr* attributes, fid_fabric** fabric) const {
    return fabric_(attributes, fabric, nullptr);
  }

  // 1.13 takes one too, but deadlocks with it.
  bool takes_monitors() const { return version_() >= FI_VERSION(1, 14); }
  // The object that imports a monitor of memory, or null.
  fid* open_registration_cache() const;
  // libfabric reads most variables once. If the program had loaded it, it may have read them before Weft set any.
  bool may_have_started_before() const { return was_loaded_; }

  // `code` may have either sign.
  std::string describe(long code) const { return strerror_(static_cast<int>(code < 0 ? -code : code)); }
  // Fails with "cannot <action>" if `result` is an error.
  void check(long result, const char* action) const;

 private:
  InfoList ask_for_endpoints(const std::string& provider, std::uint32_t version, std::uint64_t more_caps) const;

  const unsigned long long loads_before_;
  SharedLibrary file_;
  const bool was_loaded_;
  decltype(&fi_getinfo) getinfo_;
  decltype(&fi_dupinfo) dupinfo_;
  decltype(&fi_freeinfo) freeinfo_;
  decltype(&fi_fabric) fabric_;
  const char* (*strerror_)(int);
  decltype(&fi_version) version_;
};

struct Close {
  template <class T>
  void operator()(T* object) const {
    fi_close(&object->fid);
  }
};

template <class T>
using Owned = std::unique_ptr<T, Close>;

}  // namespace weft::transport::ofi
