#include "io/agreement.hpp"

#include <algorithm>
#include <cstring>

#include "collective/collectives.hpp"

namespace weft::io {
namespace {

using datatype::Buffer;

struct Tally {
  std::int64_t least = INT64_MAX, sum = 0;
};

void combine(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) {
  for (std::size_t at = 0; at < count * sizeof(Tally); at += sizeof(Tally)) {
    Tally one, other;
    std::memcpy(&one, left + at, sizeof one);
    std::memcpy(&other, right + at, sizeof other);
    const Tally both{std::min(one.least, other.least), one.sum + other.sum};
    std::memcpy(out + at, &both, sizeof both);
  }
}

Task spread_failure(Call call, int root) {
  struct {
    ErrorClass error_class;
    std::array<char, 512> message;
  } report{};
  if (call.team.rank() == root) {
    report.error_class = call.run.failure->error_class();
    std::string_view(call.run.failure->what()).copy(report.message.data(), report.message.size() - 1);
  }
  co_await collective::broadcast(call, Buffer::of(report), root);
  call.fail_later(report.error_class, text("on rank {}: {}", root, report.message.data()));
}

}  // namespace

Task agree(Call call, std::span<std::int64_t> minima, std::span<std::int64_t> sums) {
  // A rank that has failed may know of fewer values, so small agreements are all of one size.
  std::vector<Tally> all(std::max({minima.size() + 1, sums.size(), std::size_t{4}}));
  if (call.run.failure) all[0].least = call.team.rank();
  for (std::size_t index = 0; index < minima.size(); ++index) all[index + 1].least = minima[index];
  for (std::size_t index = 0; index < sums.size(); ++index) all[index].sum = sums[index];
  const datatype::Reducer reducer{sizeof(Tally), combine};
  co_await collective::allreduce(call, Buffer::of_all(all), Buffer::of_all(all), reducer);
  for (std::size_t index = 0; index < minima.size(); ++index) minima[index] = all[index + 1].least;
  for (std::size_t index = 0; index < sums.size(); ++index) sums[index] = all[index].sum;
  if (all[0].least < call.team.size()) co_await spread_failure(call, static_cast<int>(all[0].least));
}

Task agree_on(Call call, std::int64_t value, const char* name) {
  std::array bounds{value, ~value};
  co_await agree(call, bounds);
  if (bounds[0] != ~bounds[1]) call.fail_later(ErrorClass::not_same, text("the ranks differ in {}", name));
}

Task add_up_below(Call call, std::int64_t& value) {
  const datatype::Reducer reducer{sizeof value,
                                  datatype::find_kernel(datatype::Reduction::sum, datatype::Representation::int64)};
  const std::int64_t own = std::exchange(value, 0);
  co_await collective::scan(call, Buffer::of(own), Buffer::of(value), reducer, false);
}

}  // namespace weft::io
