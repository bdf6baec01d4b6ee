#include "io/agreement.hpp"

#include <algorithm>

#include "collective/collectives.hpp"

namespace weft::io {
namespace {

using datatype::Buffer;
using datatype::Reduction;

datatype::Reducer reducer_for(Reduction reduction) {
  return {sizeof(std::int64_t), datatype::find_kernel(reduction, datatype::Representation::int64)};
}

Task combine(Call call, std::span<std::int64_t> values, Reduction reduction) {
  const datatype::Reducer reducer = reducer_for(reduction);
  const Buffer all = Buffer::contiguous(values.data(), values.size_bytes());
  co_await collective::allreduce(call, all, all, reducer);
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

Task agree(Call call, std::span<std::int64_t> values) {
  std::array<std::int64_t, 4> all{call.run.failure ? call.team.rank() : call.team.size()};
  std::ranges::copy(values, all.begin() + 1);
  co_await combine(call, all, Reduction::min);
  std::copy_n(all.begin() + 1, values.size(), values.begin());
  if (all[0] < call.team.size()) co_await spread_failure(call, static_cast<int>(all[0]));
}

Task agree_on(Call call, std::int64_t value, const char* name) {
  std::array bounds{value, ~value};
  co_await agree(call, bounds);
  if (bounds[0] != ~bounds[1]) call.fail_later(ErrorClass::not_same, text("the ranks differ in {}", name));
}

Task add_up(Call call, std::span<std::int64_t> values) { return combine(call, values, Reduction::sum); }

Task add_up_below(Call call, std::int64_t& value) {
  const datatype::Reducer reducer = reducer_for(Reduction::sum);
  const std::int64_t own = std::exchange(value, 0);
  co_await collective::scan(call, Buffer::of(own), Buffer::of(value), reducer, false);
}

}  // namespace weft::io
