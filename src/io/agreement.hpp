// How a file's ranks keep in step when one of them fails: it notes the failure, goes on, and tells all at the next
// agreement.
#pragma once

#include <span>

#include "collective/team.hpp"

namespace weft::io {

using collective::Call;
using collective::Task;

// Runs `action` unless `failure` holds one already, and keeps there what it throws.
template <class Action>
void attempt(std::optional<Error>& failure, const Action& action) try {
  if (!failure) action();
} catch (const Error& error) {
  failure = error;
} catch (const std::bad_alloc&) {
  failure.emplace(ErrorClass::no_mem, "out of memory");
}

// Replaces each of `minima` by the least that any rank has, and each of `sums` by the sum of all, in one allreduce.
// Afterwards all ranks have failed, or none.
Task agree(Call call, std::span<std::int64_t> minima = {}, std::span<std::int64_t> sums = {});
// Also fails unless all ranks have the same `value`.
Task agree_on(Call call, std::int64_t value, const char* name);

// Replaces the value by its sum over the lower ranks.
Task add_up_below(Call call, std::int64_t& value);

}  // namespace weft::io
