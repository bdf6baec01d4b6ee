#include "doctor/card_test.hpp"

#include <rdma/fi_cm.h>

#include <array>
#include <chrono>
#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "transport/ofi/trial.hpp"

namespace weft::doctor {
namespace {

using transport::ofi::Library;

// Long enough that most providers move it by RDMA.
constexpr std::size_t test_message_size = 160 * 1024;

class Station {
 public:
  Station(const Library& library, fi_info& card) : library_(library), trial_(library, card) {
    trial_.open_endpoint();
    library.check(trial_.register_memory(memory_.data(), memory_.size(), region_), "register memory");
  }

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
    const fi_addr_t address = insert(other);
    std::iota(sent(), received(), static_cast<unsigned char>(1));
    std::fill_n(other.received(), test_message_size, 0);
    ++open_operations_;
    ++other.open_operations_;
    retry("receive", [&] {
      return fi_recv(other.trial_.endpoint(), other.received(), test_message_size, other.descriptor(), FI_ADDR_UNSPEC,
                     &other.receive_context_);
    });
    retry("send",
          [&] { return fi_send(trial_.endpoint(), sent(), test_message_size, descriptor(), address, &send_context_); });
    retry("wait", [&] { return open_operations_ + other.open_operations_ > 0 ? -FI_EAGAIN : 0; });
    if (!std::equal(sent(), received(), other.received())) fail(ErrorClass::other, "wrong bytes arrived");
  }

 private:
  unsigned char* sent() { return memory_.data(); }
  unsigned char* received() { return memory_.data() + test_message_size; }
  void* descriptor() const { return fi_mr_desc(region_.get()); }

  fi_addr_t insert(const Station& other) const {
    std::array<char, 256> name{};
    std::size_t length = name.size();
    library_.check(fi_getname(&other.trial_.endpoint()->fid, name.data(), &length), "name an endpoint");
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    if (fi_av_insert(trial_.addresses(), name.data(), 1, &address, 0, nullptr) != 1)
      fail(ErrorClass::other, "libfabric does not take the address");
    return address;
  }

  void poll() {
    fi_cq_msg_entry entry{};
    fi_cq_err_entry failure{};
    const ssize_t result = fi_cq_read(trial_.completions(), &entry, 1);
    if (result == 1) --open_operations_;
    if (result == -FI_EAVAIL && fi_cq_readerr(trial_.completions(), &failure, 0) == 1)
      library_.check(-std::abs(failure.err), "deliver it");
  }

  const Library& library_;
  std::vector<unsigned char> memory_ = std::vector<unsigned char>(2 * test_message_size);
  transport::ofi::Trial trial_;
  transport::ofi::Owned<fid_mr> region_;
  fi_context2 send_context_{}, receive_context_{};
  int open_operations_ = 0;
};

}  // namespace

std::string test_cards(const Library& library, fi_info& first, fi_info& second) {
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
