#include "doctor/card_test.hpp"

#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "transport/ofi/domain.hpp"
#include "transport/ofi/provider_cache.hpp"

namespace weft::doctor {
namespace {

using transport::ofi::Library;

// Long enough that most providers move it by RDMA.
constexpr std::size_t test_message_size = 160 * 1024;

class Station {
 public:
  Station(const Library& library, fi_info& card)
      : library_(library),
        domain_(library, card),
        region_(domain_.register_memory(memory_.data(), memory_.size(), FI_SEND | FI_RECV)) {}

  // The station must not be destroyed if this fails, since operations are still open.
  void send_to(Station& other) {
    const auto patience = std::chrono::seconds(std::min<std::int64_t>(settings::host_timeout.number(), 10));
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const auto retry = [&](const char* action, auto call) {
      for (ssize_t result = call(); result != 0; result = call()) {
        if (result != -FI_EAGAIN) library_.check(result, action);
        if (std::chrono::steady_clock::now() > deadline)
          fail(ErrorClass::other, "none arrived in {} s", patience.count());
        poll();
        other.poll();
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    };
    const fi_addr_t address = domain_.insert(other.domain_.address());
    std::iota(sent(), received(), static_cast<unsigned char>(1));
    std::fill_n(other.received(), test_message_size, 0);
    ++open_operations_;
    ++other.open_operations_;
    retry("receive", [&] {
      return fi_recv(other.domain_.endpoint(), other.received(), test_message_size, other.descriptor(), FI_ADDR_UNSPEC,
                     &other.receive_context_);
    });
    retry("send", [&] {
      return fi_send(domain_.endpoint(), sent(), test_message_size, descriptor(), address, &send_context_);
    });
    retry("wait", [&] { return open_operations_ + other.open_operations_ > 0 ? -FI_EAGAIN : 0; });
    if (!std::equal(sent(), received(), other.received())) fail(ErrorClass::other, "wrong bytes arrived");
  }

 private:
  unsigned char* sent() { return memory_.data(); }
  unsigned char* received() { return memory_.data() + test_message_size; }
  void* descriptor() const { return fi_mr_desc(region_.get()); }

  void poll() {
    fi_cq_msg_entry entry{};
    fi_cq_err_entry failure{};
    const ssize_t result = fi_cq_read(domain_.completions(), &entry, 1);
    if (result == 1) --open_operations_;
    if (result == -FI_EAVAIL && fi_cq_readerr(domain_.completions(), &failure, 0) == 1)
      library_.check(-std::abs(failure.err), "deliver it");
  }

  const Library& library_;
  std::vector<unsigned char> memory_ = std::vector<unsigned char>(2 * test_message_size);
  transport::ofi::Domain domain_;
  transport::ofi::Owned<fid_mr> region_;
  fi_context2 send_context_{}, receive_context_{};
  int open_operations_ = 0;
};

}  // namespace

std::string test_cards(const Library& library, fi_info& first, fi_info& second) {
  transport::ofi::ProviderCache cache(library);
  cache.prepare_for(transport::ofi::traits_of(first.fabric_attr->prov_name));
  std::array<std::unique_ptr<Station>, 2> stations;
  try {
    stations[0] = std::make_unique<Station>(library, first);
    if (&first != &second) stations[1] = std::make_unique<Station>(library, second);
    stations[0]->send_to(stations[1] ? *stations[1] : *stations[0]);
    if (stations[1]) stations[1]->send_to(*stations[0]);
    return {};
  } catch (const Error& error) {
    for (std::unique_ptr<Station>& station : stations) std::ignore = station.release();
    return error.what();
  }
}

}  // namespace weft::doctor
