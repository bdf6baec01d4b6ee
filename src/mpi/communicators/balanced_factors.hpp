// The arithmetic of MPI_Dims_create.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <vector>

namespace weft::mpi {

// Splits a number into factors whose largest and smallest differ least, by a branch-and-bound search of its divisors.
// A tie goes to the larger smallest factor, as in MPICH, and then to the first split in lexicographic order.
class BalancedFactors {
 public:
  // The factors come largest first. `number` and `count` must be positive.
  static std::vector<int> of(int number, int count) {
    BalancedFactors search(number);
    search.extend(number, std::min(count, more_than_any_int_has));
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

  // What every factor must reach for a split that starts with `largest` to replace the best so far.
  int least_factor_to_win(int largest) const {
    if (best_.empty()) return 1;
    return largest == best_.front() ? best_.back() + 1 : best_.back() + (largest - best_.front());
  }

  // Tries the ways to follow `chosen_` with `count` factors of `rest`.
  void extend(int rest, int count) {
    if (count == 0) {
      best_ = chosen_;
      return;
    }
    const int lowest = largest_prime_of(rest), highest = chosen_.empty() ? rest : std::min(rest, chosen_.back());
    auto next = std::partition_point(divisors_.begin(), divisors_.end(),
                                     [&](int divisor) { return divisor < lowest || power(divisor, count) < rest; });
    for (; next != divisors_.end() && *next <= highest; ++next) {
      const int factor = *next;
      if (rest % factor != 0) continue;
      const int needed = least_factor_to_win(chosen_.empty() ? factor : chosen_.front());
      if (power(needed, count - 1) > rest / factor) break;  // larger factors leave even less for the others
      if (factor < needed) continue;
      chosen_.push_back(factor);
      extend(rest / factor, count - 1);
      chosen_.pop_back();
    }
  }

  std::vector<int> primes_, divisors_{1}, chosen_, best_;
};

}  // namespace weft::mpi
