#include "support/world.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace weft::test {
namespace {

int pattern_value(std::uint32_t seed, std::uint32_t index) {
  const std::uint32_t mixed = (seed + 1) * 0x9e3779b1U + index * 0x85ebca6bU;
  return static_cast<int>((mixed ^ (mixed >> 15)) * 0xc2b2ae35U >> 10);
}

}  // namespace

void locate_in_world() {
  rank = ask(MPI_Comm_rank, world);
  ranks = ask(MPI_Comm_size, world);
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;
}

MPI_Status wait_for(MPI_Request request) { return ask<MPI_Status>(MPI_Wait, &request); }

void wait_for_all(Requests& requests) { MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE); }

Ints blank(int count) { return Ints(count, untouched); }

Ints pattern(int seed, int count) { return sum_of_patterns({seed}, count); }

Ints sum_of_patterns(const Ints& seeds, int count) {
  Ints sum(count);
  for (int seed : seeds)
    for (int i = 0; i < count; ++i) sum[i] += pattern_value(seed, i);
  return sum;
}

Ints sequence(int first, int count, int step) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = first + i * step;
  return values;
}

Ints slice(const Ints& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

void overwrite(Ints& buffer, const Ints& values, int first) {
  if (first + values.size() > buffer.size()) throw std::length_error("the values do not fit the buffer");
  std::copy(values.begin(), values.end(), buffer.begin() + first);
}

std::string first_difference(const Ints& actual, const Ints& expected) {
  using std::to_string;
  if (actual == expected) return "";
  if (actual.size() != expected.size())
    return "there are " + to_string(actual.size()) + " values instead of " + to_string(expected.size());
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return "value " + to_string(got - actual.begin()) + " of " + to_string(actual.size()) + " is " + to_string(*got) +
         " instead of " + to_string(*wanted);
}

void send_pattern(int seed, int count, int destination, int tag, MPI_Comm comm) {
  MPI_Send(pattern(seed, count).data(), count, MPI_INT, destination, tag, comm);
}

Ints receive_ints(int count, int source, int tag, MPI_Comm comm) {
  Ints values = blank(count);
  MPI_Recv(values.data(), count, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
  return values;
}

bool message_waits(int tag) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, world, &found, MPI_STATUS_IGNORE);
  return found;
}

int sum_over(MPI_Comm comm, int value) {
  int sum = untouched;
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum;
}

Ints world_ranks_of(MPI_Group group) {
  Ints members(ask(MPI_Group_size, group));
  MPI_Group_translate_ranks(group, members.size(), sequence(0, members.size()).data(), Group(MPI_Comm_group, world),
                            members.data());
  return members;
}

Ints members_of(MPI_Comm comm) { return world_ranks_of(Group(MPI_Comm_group, comm)); }

Ints remote_members_of(MPI_Comm comm) { return world_ranks_of(Group(MPI_Comm_remote_group, comm)); }

Comm uneven_intercommunicator() {
  const bool in_first_group = rank % 3 == 0;
  const Comm local(MPI_Comm_split, world, in_first_group, rank);
  return Comm(MPI_Intercomm_create, local, 0, world, in_first_group ? 1 : 0, 99);
}

std::string error_text(int code) {
  char text[MPI_MAX_ERROR_STRING];
  const int length = ask(MPI_Error_string, code, text);
  return std::string(text, length);
}

std::string info_value(MPI_Info info, const char* key) {
  char value[MPI_MAX_INFO_VAL + 1];
  int capacity = sizeof value;
  return ask(MPI_Info_get_string, info, key, &capacity, value) ? value : "";
}

void sleep_milliseconds(int milliseconds) { usleep(1000 * milliseconds); }

long process_kibibytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field + ":")) return std::stol(line.substr(field.size() + 1));
  throw std::runtime_error("/proc/self/status has no " + field);
}

long progress_thread_sleeps() {
  const std::string field = "voluntary_ctxt_switches:";
  long sleeps = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string line;
    if (!std::getline(status, line) || !line.ends_with("weft:helper")) continue;
    while (std::getline(status, line))
      if (line.starts_with(field)) sleeps += std::stol(line.substr(field.size()));
  }
  return sleeps;
}

}  // namespace weft::test
