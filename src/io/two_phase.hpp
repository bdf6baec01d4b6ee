// Collective access. Where the ranks' blocks are short and lie among each other, a few aggregators access the file in
// whole windows and trade the bytes with the others. Elsewhere each rank does its own.
//
// The work goes in rounds. A round starts at the first window that any rank still needs, and gives each aggregator
// at most one. One allreduce tells the aggregators how many ranks will come, and all where the next round starts.
// A rank describes its share of a window as rows of evenly spaced blocks, and trades the bytes packed.
#pragma once

#include "io/access.hpp"
#include "io/agreement.hpp"
#include "io/coverage.hpp"

namespace weft::io {

class TwoPhase {
 public:
  TwoPhase(collective::Team& team, Storage& storage)
      : storage_(storage), notice_team_(team.make_persistent_team()), row_team_(team.make_persistent_team()) {}

  // If any rank fails, or had failed before, all do.
  Task run(Call call, const Plan& plan, FileAccess& access);

 private:
  // What an aggregator first learns of a rank's share. Offsets count from the window's start.
  struct Notice {
    std::int64_t rank, rows, bytes, begin, end, blocks;
  };
  struct Share {
    std::int64_t aggregator;  // its place in the plan
    Notice notice;
    std::vector<Row> rows;
    datatype::Buffer data;
  };
  struct Round;

  Task run_rounds(Call call, const Plan& plan, FileAccess& access);
  static std::vector<Share> cut_into_shares(const Round& round, FileAccess& access, std::int64_t length);
  Task trade(const Round& round, const std::vector<Share>& shares, std::int64_t visitors);
  Task serve(const Round& round, const Share* own, std::int64_t visitors);
  void scatter(const std::vector<Row>& rows, const std::byte* packed);
  void gather(const Round& round, const std::vector<Row>& rows, bool is_window_read, std::byte* packed);
  void read(const Round& round, std::int64_t offset, std::int64_t length, std::byte* bytes) const;
  void write_window(Call call);

  Storage& storage_;
  // Notices come from any rank, so they and the rows that follow them need envelopes of their own.
  const std::unique_ptr<collective::Team> notice_team_, row_team_;
  Pages window_, packed_;
  Coverage coverage_;
  std::optional<std::int64_t> unwritten_;  // the window's offset, while it holds bytes that the file lacks
};

}  // namespace weft::io
