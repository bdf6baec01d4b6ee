#include "transport/shm/bulk_writer.hpp"

#include <algorithm>
#include <chrono>

#include "base/prefetch.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#include <emmintrin.h>
#endif

namespace weft::transport::shm {
namespace {

// A trial of the slower way is dear: one in 64 copies made an exchange of 8 KiB a twentieth slower.
constexpr int timing_period = 16, trial_period = 256;
// The reader pays for a bypass too, by fetching from memory.
constexpr float least_gain = 1.5;

constexpr std::int64_t line = memory::cache_line, least_timed_length = 4096;

// On AMD's processors a plain copy is up to a quarter faster than one whose lines were claimed.
bool claims_help() {
#if defined(__x86_64__)
  static const bool is_amd = [] {
    unsigned vendor = 0;
    __get_cpuid_max(0, &vendor);
    return vendor == signature_AMD_ebx;
  }();
  return !is_amd;
#else
  return true;
#endif
}

// Stores take their lines one after another, and prefetches all at once. That saves a seventh at 1 KiB.
void claim_lines(std::byte* first, std::int64_t length) {
  for (std::int64_t position = 0; position < length; position += line) prefetch_for_write(first + position);
}

// Claiming each piece while the one before is copied makes a stream of 16 KiB messages a seventh faster.
void store_with_claims(const std::byte* from, std::int64_t length, std::byte* to) {
  constexpr std::int64_t piece = 1024;
  for (std::int64_t done = 0; done < length; done += piece) {
    if (done + piece < length) claim_lines(to + done + piece, std::min(piece, length - done - piece));
    std::memcpy(to + done, from + done, std::min(piece, length - done));
  }
}

void store(const std::byte* from, std::int64_t length, std::byte* to, [[maybe_unused]] bool bypasses_caches) {
#if defined(__x86_64__)
  if (bypasses_caches) {
    std::int64_t done = -reinterpret_cast<std::uintptr_t>(to) % line;
    std::memcpy(to, from, done);
    for (; done + line <= length; done += line)
      for (int part = 0; part < 4; ++part)
        _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + part,
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + part));
    _mm_sfence();  // a release store does not order these
    std::memcpy(to + done, from + done, length - done);
    return;
  }
#endif
  if (claims_help())
    store_with_claims(from, length, to);
  else
    copy_bytes(to, from, length);
}

}  // namespace

void BulkWriter::pack_lines(const datatype::Buffer& data, std::int64_t position, std::int64_t length,
                            std::byte* shared) {
  if (length >= least_timed_length && data.is_contiguous()) return copy(data.base + position, length, shared);
  if (length < least_timed_length && claims_help()) claim_lines(shared, length);
  data.pack(position, length, shared);
}

bool BulkWriter::is_quicker(std::int64_t length, float nanoseconds) {
  if (cost_[bypasses_caches_] * static_cast<float>(length) < nanoseconds) return true;
  if (++refusals_ % timing_period != 0) return false;
  copies_ |= timing_period - 1;
  return true;
}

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
