#include "bootstrap/pmix.hpp"

#include <pmix.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "bootstrap/daemon.hpp"
#include "bootstrap/environment.hpp"
#include "bootstrap/node_map.hpp"

// Only the header's types and constants are used. Its macros call into the library, which is not linked.
#define WEFT_PMIX(name) library_.find<decltype(PMIx_##name)>("PMIx_" #name)

namespace weft::bootstrap {
namespace {

SharedLibrary open_library() try { return load_libpmix(); } catch (const Error& error) {
  refuse(variable("PMIX_RANK").empty() ? 0 : number_in_variable("PMIX_RANK"), error.what());
}

// Slurm offers "munge,native", and a libpmix built without munge then complains on every rank.
void prefer_native_security() {
  if (("," + variable("PMIX_SECURITY_MODE") + ",").find(",native,") != std::string::npos)
    setenv("PMIX_MCA_psec", "native", 0);
}

pmix_info_t flag(std::string_view name) {
  pmix_info_t info{};
  name.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

struct Release {
  void operator()(void* memory) const { std::free(memory); }
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_STRING) std::free(value->data.string);
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};

template <class Object>
using Owned = std::unique_ptr<Object, Release>;

class Pmix final : public Launcher {
 public:
  Pmix() {
    prefer_native_security();
    check(WEFT_PMIX(Init)(&self_, nullptr, 0), "reach the launcher");
    daemon_.let_siblings_copy();
    set_place(static_cast<int>(self_.rank), number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE));
    set_surroundings(number(self_.rank, PMIX_APPNUM), number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE));
  }

  void put(const std::string& key, const std::string& value) override {
    // PMIx 5 and 6 would compress a long string, and hand it out so.
    pmix_value_t bytes{PMIX_BYTE_OBJECT};
    bytes.data.bo = {const_cast<char*>(value.c_str()), value.size() + 1};
    check(WEFT_PMIX(Put)(PMIX_GLOBAL, own_key(key).c_str(), &bytes), "publish a value");
    check(WEFT_PMIX(Commit)(), "publish a value");
  }

  // Always over the whole job, and collecting: that is the one form that every server has.
  void fence() override {
    const pmix_proc_t everyone = process(PMIX_RANK_WILDCARD);
    const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
    check(WEFT_PMIX(Fence)(&everyone, 1, &collect, 1), "wait for the other ranks");
  }

  std::string get(int rank, const std::string& key) override {
    const pmix_proc_t owner = process(rank);
    pmix_value_t* found = nullptr;
    check(WEFT_PMIX(Get)(&owner, own_key(key).c_str(), nullptr, 0, &found),
          text("get the \"{}\" of rank {}", key, rank));
    return string_in(Owned<pmix_value_t>(found));
  }

  std::vector<int> find_nodes() override {
    if (number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE) == identity_.size) return std::vector<int>(identity_.size);
    auto nodes = parse_process_mapping(string_in(attribute(PMIX_RANK_WILDCARD, PMIX_ANL_MAP)), identity_.size);
    if (!nodes) nodes = resolve_nodes();
    return nodes ? std::move(*nodes) : find_nodes_by_exchange(*this);
  }

  void finalize() override { check(WEFT_PMIX(Finalize)(nullptr, 0), "take leave of the launcher"); }
  void abort(int exit_status) override { WEFT_PMIX(Abort)(exit_status, "", nullptr, 0); }
  bool has_died() const override { return daemon_.has_died(); }

 private:
  // Other libraries in the process may use the same store.
  static std::string own_key(const std::string& key) { return "weft." + key; }

  static std::string string_in(const Owned<pmix_value_t>& value) {
    if (value && value->type == PMIX_BYTE_OBJECT) return value->data.bo.bytes;
    return value && value->type == PMIX_STRING && value->data.string ? value->data.string : "";
  }

  void check(pmix_status_t status, std::string_view action) const {
    if (status != PMIX_SUCCESS)
      fail(ErrorClass::other, "cannot {} through {}: {}", action, library_.path(), WEFT_PMIX(Error_string)(status));
  }

  pmix_proc_t process(pmix_rank_t rank) const {
    pmix_proc_t result = self_;
    result.rank = rank;
    return result;
  }

  // Null, without waiting, if the launcher did not give it at the start.
  Owned<pmix_value_t> attribute(pmix_rank_t rank, const char* key) const {
    const pmix_proc_t owner = process(rank);
    const pmix_info_t optional = flag(PMIX_OPTIONAL);
    pmix_value_t* found = nullptr;
    return Owned<pmix_value_t>(WEFT_PMIX(Get)(&owner, key, &optional, 1, &found) == PMIX_SUCCESS ? found : nullptr);
  }

  // Zero if absent. Servers disagree on whether these are signed.
  int number(pmix_rank_t rank, const char* key) const {
    const auto value = attribute(rank, key);
    if (!value) return 0;
    return value->type == PMIX_UINT32 ? static_cast<int>(value->data.uint32)
           : value->type == PMIX_INT  ? value->data.integer
                                      : 0;
  }

  // One query a node. The names are only the launcher's labels.
  std::optional<std::vector<int>> resolve_nodes() const {
    char* list = nullptr;
    if (WEFT_PMIX(Resolve_nodes)(self_.nspace, &list) != PMIX_SUCCESS || !list) return std::nullopt;
    std::istringstream names(Owned<char>(list).get());
    std::vector<int> nodes(identity_.size, -1);
    int node = 0;
    for (std::string name; std::getline(names, name, ','); ++node) {
      pmix_proc_t* found = nullptr;
      std::size_t count = 0;
      if (WEFT_PMIX(Resolve_peers)(name.c_str(), self_.nspace, &found, &count) != PMIX_SUCCESS) continue;
      const Owned<pmix_proc_t> local_ranks(found);
      for (std::size_t i = 0; i < count; ++i)
        if (found[i].rank < nodes.size()) nodes[found[i].rank] = node;
    }
    if (std::count(nodes.begin(), nodes.end(), -1) > 0) return std::nullopt;
    return number_by_first_rank(std::move(nodes));
  }

  SharedLibrary library_ = open_library();
  Daemon daemon_ = Daemon::that_set(pmix_task.front());
  pmix_proc_t self_{};
};

}  // namespace

SharedLibrary load_libpmix() {
  std::vector<std::string> candidates{"libpmix.so.2"};
  for (const std::string& prefix : {variable("PMIX_INSTALL_PREFIX"), variable("CRAY_PMI_PREFIX")})
    if (!prefix.empty()) candidates.push_back(prefix + "/lib*/libpmix.so.2");
  candidates.insert(candidates.end(), {"/opt/pmix/lib*/libpmix.so.2", "/opt/pmix/*/lib*/libpmix.so.2",
                                       "/opt/ibm/spectrum_mpi/jsm_pmix/lib/libpmix.so.2"});
  return {settings::pmix_library, candidates};
}

std::unique_ptr<Launcher> connect_by_pmix() { return std::make_unique<Pmix>(); }

}  // namespace weft::bootstrap
