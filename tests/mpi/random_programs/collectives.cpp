// Each rank's input is the pattern of a seed of its own, from which every result follows.
#include "random_programs/program.hpp"

namespace weft::test {

void Program::start_collective() {
  const Form form = forms[common_.one_in(2) ? 0 : common_.between(1, 2)];
  const int kind = common_.between(0, 10), root = draw_rank(), seed = draw_seed(), n = draw_count((1 << 19) / size_);
  const bool is_root = self_ == root, may_stay = common_.one_in(3);
  const auto blocks_from_all = [&](int input_count, int first) {
    Ints all;
    for (int member = 0; member < size_; ++member)
      std::ranges::copy(slice(pattern(seed + member, input_count), first, n), std::back_inserter(all));
    return all;
  };
  const auto sum_of_first = [&](int members, int count) { return sum_of_patterns(sequence(seed, members), count); };

  Unfinished& step = unfinished_.emplace_back();
  step.name = name_of(form) + " collective " + std::to_string(kind) + " of " + std::to_string(n) + " in program " +
              std::to_string(seed_);
  // Returns what to pass as the input. The output starts as a copy of that if the call is in place.
  const auto prepare = [&](int input_count, Ints expected, bool is_in_place = false) -> const void* {
    step.input = pattern(seed + self_, input_count);
    step.expected = std::move(expected);
    step.output = is_in_place ? step.input : blank(step.expected.size());
    return is_in_place ? MPI_IN_PLACE : step.input.data();
  };
  const auto bind = [&]() -> Operation {
    const void* in = nullptr;
    const auto out = [&] { return step.output.data(); };
    switch (kind) {
      case 0: return barrier(form, comm_);
      case 1: prepare(n, pattern(seed + root, n), is_root); return bcast(form, out(), n, MPI_INT, root, comm_);
      case 2:
        in = prepare(n, is_root ? blocks_from_all(n, 0) : Ints());
        return gather(form, in, n, MPI_INT, out(), n, MPI_INT, root, comm_);
      case 3:
        in = prepare(n * size_, slice(pattern(seed + root, n * size_), self_ * n, n));
        return scatter(form, in, n, MPI_INT, out(), n, MPI_INT, root, comm_);
      case 4: in = prepare(n, blocks_from_all(n, 0)); return allgather(form, in, n, MPI_INT, out(), n, MPI_INT, comm_);
      case 5:
        in = prepare(n * size_, blocks_from_all(n * size_, self_ * n), may_stay);
        return alltoall(form, in, n, MPI_INT, out(), n, MPI_INT, comm_);
      case 6:
        in = prepare(n, is_root ? sum_of_first(size_, n) : Ints(), may_stay && is_root);
        return reduce(form, in, out(), n, MPI_INT, MPI_SUM, root, comm_);
      case 7:
        in = prepare(n, sum_of_first(size_, n), may_stay);
        return allreduce(form, in, out(), n, MPI_INT, MPI_SUM, comm_);
      case 8:
        in = prepare(n * size_, slice(sum_of_first(size_, n * size_), self_ * n, n), may_stay);
        return reduce_scatter_block(form, in, out(), n, MPI_INT, MPI_SUM, comm_);
      case 9:
        in = prepare(n, sum_of_first(self_ + 1, n), may_stay);
        return scan(form, in, out(), n, MPI_INT, MPI_SUM, comm_);
      default:
        in = prepare(n, self_ > 0 ? sum_of_first(self_, n) : Ints(), may_stay);
        return exscan(form, in, out(), n, MPI_INT, MPI_SUM, comm_);
    }
  };
  step.operation.emplace(bind()).start();
  compute();
  finish_collectives(common_.between(0, 3));
}

void Program::finish_collectives(std::size_t left_open) {
  for (; unfinished_.size() > left_open; unfinished_.pop_front()) {
    Unfinished& step = unfinished_.front();
    step.operation->wait();
    EXPECT_INTS(slice(step.output, 0, step.expected.size()), step.expected) << step.name;
  }
}

}  // namespace weft::test
