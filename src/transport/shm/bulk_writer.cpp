#include "transport/shm/bulk_writer.hpp"

#include <algorithm>
#include <chrono>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace weft::transport::shm {
namespace {

constexpr int timing_period = 16, trial_period = 64;
// The reader pays for a bypass too, by fetching from memory.
constexpr float least_gain = 1.5;

void store(const std::byte* from, std::int64_t length, std::byte* to, [[maybe_unused]] bool bypasses_caches) {
  std::int64_t done = 0;
#if defined(__x86_64__)
  if (bypasses_caches) {
    done = -reinterpret_cast<std::uintptr_t>(to) % 64;
    std::memcpy(to, from, done);
    for (; done + 64 <= length; done += 64)
      for (int part = 0; part < 4; ++part)
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + part,
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + part));
    _mm_sfence();  // a release store does not order these
  }
#endif
  std::memcpy(to + done, from + done, length - done);
}

}  // namespace

void BulkWriter::copy(const std::byte* from, std::int64_t length, std::byte* to) {
  if (++copies_ % timing_period != 0) return store(from, length, to, bypasses_caches_);
  const bool bypasses = bypasses_caches_ != (copies_ % trial_period == 0);
  const auto start = std::chrono::steady_clock::now();
  store(from, length, to, bypasses);
  const float sample = static_cast<float>((std::chrono::steady_clock::now() - start).count()) / length;
  // An interrupt can make a sample too slow, but nothing makes it too fast.
  float& cost = cost_[bypasses];
  cost = cost == 0 ? sample : std::min((cost + sample) / 2, cost * 1.25F);
  bypasses_caches_ = cost_[1] != 0 && cost_[0] > least_gain * cost_[1];
}

}  // namespace weft::transport::shm
