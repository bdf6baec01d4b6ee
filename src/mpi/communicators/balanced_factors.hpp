// The arithmetic of MPI_Dims_create.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <vector>

namespace weft::mpi {

// Splits a number into factors whose largest and smallest differ least, by a branch-and-bound search of its divisors.
// As in MPICH, a tie goes to the split with the larger smallest factor, then the larger second smallest, and so on.
class BalancedFactors {
 public:
  // The factors come largest first. `number` and `count` must be positive.
  static std::vector<int> of(int number, int count) {
    BalancedFactors search(number);
    search.extend(number, std::min(count, more_than_any_int_has));
    std::reverse(search.best_.begin(), search.best_.end());
    search.best_.resize(count, 1);
    return std::move(search.best_);
  }

 private:
  static constexpr int more_than_any_int_has = 31;  // of prime factors

  explicit BalancedFactors(int number) {
    for (int prime = 2; number > 1; ++prime) {
      if (prime > number / prime) prime = number;
      if (number % prime != 0) continue;
      primes_.push_back(prime);
      const std::size_t known = divisors_.size();
      for (; number % prime == 0; number /= prime)
        for (std::size_t i = 0; i < known; ++i) divisors_.push_back(divisors_[divisors_.size() - known] * prime);
    }
    std::sort(divisors_.begin(), divisors_.end());
  }

  // Exact up to INT_MAX, and otherwise some larger number.
  static std::int64_t power(std::int64_t base, int exponent) {
    std::int64_t result = 1;
    for (; exponent > 0 && result <= INT_MAX; --exponent) result *= base;
    return result;
  }

  int largest_prime_of(int divisor) const {
    const auto found = std::find_if(primes_.rbegin(), primes_.rend(), [&](int prime) { return divisor % prime == 0; });
    return found == primes_.rend() ? 1 : *found;
  }

  // What no factor may exceed if a split that starts with `smallest` is to beat the best so far.
  int limit_to_win(int smallest) const { return best_.empty() ? INT_MAX : best_.back() - best_.front() + smallest - 1; }

  // Tries the ways to follow `chosen_`, which rises, with `count` factors of `rest`.
  void extend(int rest, int count) {
    if (count == 0) {
      best_ = chosen_;
      return;
    }
    const int largest_prime = largest_prime_of(rest), lowest = chosen_.empty() ? 1 : chosen_.back();
    auto next = std::partition_point(divisors_.rbegin(), divisors_.rend(),
                                     [&](int divisor) { return power(divisor, count) > rest; });
    for (; next != divisors_.rend() && *next >= lowest; ++next) {
      const int factor = *next;
      if (rest % factor != 0) continue;
      const int limit = limit_to_win(chosen_.empty() ? factor : chosen_.front());
      // Smaller factors would leave even more for the others.
      if (std::max(factor, largest_prime) > limit || power(limit, count - 1) < rest / factor) break;
      chosen_.push_back(factor);
      extend(rest / factor, count - 1);
      chosen_.pop_back();
    }
  }

  std::vector<int> primes_, divisors_{1}, chosen_, best_;
};

}  // namespace weft::mpi
