#include "mpi/datatypes/signature.hpp"

#include <algorithm>
#include <utility>

#include "base/release.hpp"

namespace weft::mpi {
namespace {

[[noreturn]] void fail_overflow(Count left, char operation, Count right) {
  fail(ErrorClass::count, "a size or displacement of {} {} {} bytes does not fit in 64 bits", left, operation, right);
}

}  // namespace

Signature Signature::scalar(const BasicType& basic, Count bytes, Count external_bytes) {
  auto pattern = std::make_shared<Pattern>();
  pattern->amount = {bytes, 1, external_bytes};
  pattern->basic = &basic;
  return {1, std::move(pattern)};
}

Signature Signature::sequence(std::vector<Signature> parts, const BasicType* basic) {
  if (parts.empty()) return {};
  if (parts.size() == 1) return parts.front();
  auto pattern = std::make_shared<Pattern>();
  for (const Signature& part : parts)
    for (const Unit unit : {&Amount::bytes, &Amount::elements, &Amount::external_bytes})
      pattern->amount.*unit += part.total(unit);
  pattern->basic = basic;
  pattern->parts = std::move(parts);
  return {1, std::move(pattern)};
}

Count Signature::total(Unit unit) const { return pattern ? count * pattern->amount.*unit : 0; }

std::optional<Count> Signature::convert(Count amount, Unit from, Unit to) const {
  Count converted = 0;
  for (const Pattern* current = pattern.get(); amount > 0;) {
    if (!current) return std::nullopt;
    converted = checked_sum(converted, checked_product(amount / current->amount.*from, current->amount.*to));
    amount %= current->amount.*from;
    const std::vector<Signature>& parts = std::exchange(current, nullptr)->parts;
    for (const Signature& part : parts) {
      if (amount < part.total(from)) {
        current = part.pattern.get();
        break;
      }
      amount -= part.total(from);
      converted = checked_sum(converted, part.total(to));
    }
  }
  return converted;
}

Pattern::~Pattern() {
  for (Signature& part : parts) release_without_recursion(std::move(part.pattern));
}

ScalarRows::ScalarRows(const Signature& signature, Count count) {
  if (signature.pattern && count > 0) pending_.push_back({signature.pattern.get(), signature.count * count});
  descend();
}

Count ScalarRows::take(Count most) {
  const Count taken = std::min(most, pending_.back().count);
  if ((pending_.back().count -= taken) == 0) pending_.pop_back();
  descend();
  return taken;
}

void ScalarRows::descend() {
  while (!pending_.empty() && !pending_.back().pattern->parts.empty()) {
    const std::vector<Signature>& parts = pending_.back().pattern->parts;
    if (--pending_.back().count == 0) pending_.pop_back();
    std::for_each(parts.rbegin(), parts.rend(), [&](const Signature& part) {
      pending_.push_back({part.pattern.get(), part.count});
    });
  }
}

Count checked_sum(Count left, Count right) {
  Count sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) fail_overflow(left, '+', right);
  return sum;
}

Count checked_difference(Count left, Count right) {
  Count difference = 0;
  if (__builtin_sub_overflow(left, right, &difference)) fail_overflow(left, '-', right);
  return difference;
}

Count checked_product(Count left, Count right) {
  Count product = 0;
  if (__builtin_mul_overflow(left, right, &product)) fail_overflow(left, '*', right);
  return product;
}

}  // namespace weft::mpi
