#include "mpiexec/pattern.hpp"

#include <ctime>

#include "common/words.hpp"

namespace weft::tools {
namespace {

std::string time_of_day() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm local{};
  char date[32];
  std::strftime(date, sizeof date, "%FT%T", localtime_r(&now.tv_sec, &local));
  return text("{}.{:03}", date, now.tv_nsec / 1'000'000);
}

}  // namespace

std::string fill_in(std::string_view pattern, std::map<char, std::string> fields, std::string_view what) {
  fields['%'] = "%";
  std::string filled;
  for (size_t percent; (percent = pattern.find('%')) != std::string_view::npos; pattern.remove_prefix(percent + 2)) {
    const std::string_view field = pattern.substr(percent, 2);
    if (field.size() < 2 || !fields.contains(field[1])) {
      Words known;
      for (const auto& [letter, value] : fields) known.push_back(text("%{}", letter));
      stop(exit_status::usage, "{} knows {}, but not \"{}\"", what, join(known, ", "), field);
    }
    filled.append(pattern.substr(0, percent)).append(fields[field[1]]);
  }
  return filled.append(pattern);
}

bool has_field(std::string_view pattern, std::string_view letters) {
  for (size_t at = 0; (at = pattern.find('%', at)) < pattern.size() && at + 1 < pattern.size(); at += 2)
    if (letters.find(pattern[at + 1]) != std::string_view::npos) return true;
  return false;
}

std::string fill_in_rank(std::string_view pattern, int rank, int size, const std::string& host) {
  return fill_in(pattern,
                 {{'r', std::to_string(rank)},
                  {'R', text("{:0{}}", rank, std::to_string(size).size())},
                  {'h', host},
                  {'g', "0"},
                  {'t', has_field(pattern, "t") ? time_of_day() : ""}},
                 "a pattern for output");
}

}  // namespace weft::tools
