#include "io/two_phase.hpp"

#include <algorithm>
#include <cstring>

#include "collective/collectives.hpp"
#include "collective/exchange.hpp"
#include "datatype/transfer.hpp"
#include "io/block_writer.hpp"

namespace weft::io {
namespace {

using collective::Exchange;
using datatype::Buffer;

constexpr std::int64_t none = INT64_MAX;
// A round ends early where a rank would otherwise stage more bytes or list more blocks than this.
constexpr std::int64_t most_bytes_in_round = 32 << 20, most_blocks_in_round = 1 << 19;

// The offset of the access's byte that is `distance` ahead.
std::int64_t offset_ahead(const FileAccess& access, std::int64_t distance) {
  return distance < access.remaining ? access.view->offset_of(access.position + distance) : none;
}

std::int64_t most_in_round(const FileAccess& access) {
  if (access.remaining == 0) return 0;
  const std::int64_t block = access.remaining / access.view->blocks_in(access.remaining);
  return std::min(block, most_bytes_in_round / most_blocks_in_round) * most_blocks_in_round;
}

// Copies the rows' blocks to or from packed bytes.
template <datatype::Direction direction>
void copy_rows(const std::vector<Row>& rows, const std::byte* window, const std::byte* packed) {
  datatype::Program block;
  for (const Row& row : rows) {
    block.root.size = block.unit.size = row.length;
    datatype::transfer<direction>(block, datatype::address_of(window + row.offset), row.stride, 0,
                                  row.count * row.length, datatype::address_of(packed));
    packed += row.count * row.length;
  }
}

// Finds out whether aggregators would help.
Task survey(Call call, const Plan& plan, const FileAccess& access, bool& aggregates) {
  const Aggregation wish = access.is_read() ? plan.hints.reads : plan.hints.writes;
  const bool takes_part = access.remaining > 0;
  const std::int64_t begin = offset_ahead(access, 0);
  const std::int64_t end = takes_part ? offset_ahead(access, access.remaining - 1) + 1 : 0;
  const std::int64_t own_blocks = takes_part ? access.view->blocks_in(access.remaining) : 0;
  std::array bounds{begin, -end, takes_part ? access.remaining / own_blocks : none};
  std::array<std::int64_t, 3> totals{};
  if (takes_part) totals = {access.remaining, own_blocks, end - begin};
  co_await agree(call, bounds, totals);
  aggregates = !call.run.failure && bounds[0] != none && wish != Aggregation::disable && call.team.size() > 1;
  if (!aggregates || wish == Aggregation::enable) co_return;
  const auto [bytes, blocks, spans] = totals;
  aggregates = !plan.is_long(bounds[2]) &&
               plan.gains_from_aggregators({access.is_read(), bytes, blocks, spans, -bounds[1] - bounds[0]});
}

}  // namespace

struct TwoPhase::Round {
  Call call;
  const Plan& plan;
  bool is_read;
  std::int64_t place;   // this rank's among the aggregators, or their number
  std::int64_t offset;  // of its window
};

namespace {

// In the background it lets other operations have their turn between its steps.
Task finish_alone(Call call, Storage& storage, const Plan& plan, FileAccess& access) {
  const std::int64_t most = call.run.is_blocking ? INT64_MAX : FileAccess::background_step;
  while (access.remaining > 0 && !call.run.failure) {
    attempt(call.run.failure, [&] { access.step_alone(storage, plan, most); });
    if (access.remaining > 0 && !call.run.is_blocking)
      co_await call.until([has_paused = false]() mutable { return std::exchange(has_paused, true); });
  }
}

}  // namespace

Task TwoPhase::run(Call call, const Plan& plan, FileAccess& access) {
  std::optional<Error>& failure = call.run.failure;
  if (access.remaining > 0 && !access.view->ascends(access.position, access.remaining))
    co_await finish_alone(call, storage_, plan, access);
  bool aggregates = false;
  co_await survey(call, plan, access, aggregates);
  if (failure) co_return;
  if (!aggregates) {
    co_await finish_alone(call, storage_, plan, access);
  } else if (!access.is_read()) {
    co_await run_rounds(call, plan, access);
  } else {
    // Only one rank asks for the size, which on a parallel file system costs a message to each server.
    std::int64_t size = 0;
    if (call.team.rank() == 0) attempt(failure, [&] { size = storage_.size(); });
    co_await collective::broadcast(call, Buffer::of(size), 0);
    const std::int64_t wanted = access.remaining;
    if (wanted > 0) access.remaining = access.view->length_before(size, access.position, wanted);
    const bool is_short = access.remaining < wanted;
    co_await run_rounds(call, plan, access);
    if (is_short) attempt(failure, [&] { access.cut_short(); });
  }
  co_await agree(call);
}

Task TwoPhase::run_rounds(Call call, const Plan& plan, FileAccess& access) {
  std::optional<Error>& failure = call.run.failure;
  const std::int64_t size = plan.window_size, count = std::ssize(plan.aggregators);
  const std::int64_t place = std::ranges::find(plan.aggregators, call.team.rank()) - plan.aggregators.begin();
  if (place < count)
    attempt(failure, [&] {
      window_.reserve(size);
      packed_.reserve(size);
    });
  std::vector<std::int64_t> visitors;
  // Where a round that follows so many bytes must begin, and where it must end at the latest.
  const auto bounds_after = [&](std::int64_t length) {
    return std::array{offset_ahead(access, length), offset_ahead(access, length + most_in_round(access))};
  };
  std::array bounds = bounds_after(0);
  co_await agree(call, bounds);
  if (failure) co_return;
  // A rank that fails goes on to the next agreement, after which all stop.
  while (bounds[0] != none) {
    const std::int64_t first = bounds[0] / size, end = std::clamp(bounds[1] / size, first + 1, first + count);
    const Round round{call, plan, access.is_read(), place, (first + (place + count - first % count) % count) * size};

    const std::int64_t length =
        access.remaining > 0 ? access.view->length_before(end * size, access.position, access.remaining) : 0;
    std::vector<Share> shares;
    if (length > 0) attempt(failure, [&] { shares = cut_into_shares(round, access, length); });
    visitors.assign(count, 0);
    for (const Share& share : shares) visitors[share.aggregator] = share.aggregator != place;
    bounds = bounds_after(length);
    co_await agree(call, bounds, visitors);
    if (failure) break;
    co_await trade(round, shares, place < count ? visitors[place] : 0);
    attempt(failure, [&] { access.advance(length); });
  }
  write_window(call);
}

std::vector<TwoPhase::Share> TwoPhase::cut_into_shares(const Round& round, FileAccess& access, std::int64_t length) {
  const View& view = *access.view;
  const std::int64_t size = round.plan.window_size;
  const std::byte* bytes = access.stage(length);
  std::vector<Share> shares;
  for (std::int64_t done = 0; done < length; done += shares.back().notice.bytes) {
    const std::int64_t position = access.position + done, window = view.offset_of(position) / size;
    const std::int64_t origin = window * size, taken = view.length_before(origin + size, position, length - done);
    Share& share = shares.emplace_back(Share{.aggregator = window % std::ssize(round.plan.aggregators),
                                             .data = Buffer::contiguous(bytes + done, taken)});
    view.for_each_row(position, taken, [&share, origin](const Row& row) {
      share.rows.emplace_back(row).offset -= origin;
      share.notice.blocks += row.count;
    });
    share.notice.rank = round.call.team.rank();
    share.notice.rows = std::ssize(share.rows);
    share.notice.bytes = taken;
    share.notice.begin = share.rows.front().offset;
    share.notice.end = view.offset_of(position + taken - 1) + 1 - origin;
  }
  return shares;
}

// A kernel lets one writer at a time into a file. So on one node every other aggregator puts off its write until the
// next round's messages are on their way, and then writes while its neighbours collect theirs.
Task TwoPhase::trade(const Round& round, const std::vector<Share>& shares, std::int64_t visitors) {
  const Call call = round.call;
  const bool is_staggered = round.plan.is_local && !round.is_read;
  Exchange notices({call.run, *notice_team_}), rows({call.run, *row_team_}), data(call);
  const Share* own = nullptr;
  for (const Share& share : shares) {
    if (share.aggregator == round.place) {
      own = &share;
      continue;
    }
    const int peer = call.team.members()[round.plan.aggregators[share.aggregator]];
    notices.send(peer, Buffer::of(share.notice));
    rows.send(peer, Buffer::of_all(share.rows), is_staggered);
    round.is_read ? data.receive(peer, share.data) : data.send(peer, share.data, is_staggered);
  }
  write_window(call);
  if (own || visitors > 0) co_await serve(round, own, visitors);
  if (is_staggered && round.place % 2 == 0) write_window(call);
  co_await notices.finish();
  co_await rows.finish();
  co_await data.finish();
  if (!is_staggered) write_window(call);
}

// The aggregator's side of the exchange.
Task TwoPhase::serve(const Round& round, const Share* own, std::int64_t visitors) {
  const Call call = round.call;
  const messaging::PeerList& members = call.team.members();
  // These outlive the exchanges, whose messages point into them.
  std::vector<Notice> notices(visitors);
  std::vector<Share> batch;
  Exchange incoming_notices({call.run, *notice_team_}), incoming_rows({call.run, *row_team_}), data(call);
  for (Notice& notice : notices) incoming_notices.receive(messaging::any, Buffer::of(notice));
  co_await incoming_notices.finish();

  Notice all = own ? own->notice : Notice{.begin = none};
  for (const Notice& notice : notices)
    all = {0,
           0,
           all.bytes + notice.bytes,
           std::min(all.begin, notice.begin),
           std::max(all.end, notice.end),
           all.blocks + notice.blocks};
  const bool is_dense = all.end - all.begin <= all.bytes + all.blocks * round.plan.call_cost;
  if (!round.is_read) {
    coverage_.clear(all.end);
    unwritten_ = round.offset;
  } else if (is_dense) {
    read(round, all.begin, all.end - all.begin, window_.data() + all.begin);
  }

  // Shares may overlap, so they are taken in batches that fit a window.
  for (auto notice = notices.begin(); notice != notices.end();) {
    batch.clear();
    for (std::int64_t used = 0; notice != notices.end() && used + notice->bytes <= round.plan.window_size; ++notice) {
      batch.push_back({round.place, *notice, std::vector<Row>(notice->rows),
                       Buffer::contiguous(packed_.data() + used, notice->bytes)});
      incoming_rows.receive(members[notice->rank], Buffer::of_all(batch.back().rows));
      if (!round.is_read) data.receive(members[notice->rank], batch.back().data);
      used += notice->bytes;
    }
    co_await incoming_rows.finish();
    if (!round.is_read) co_await data.finish();
    for (const Share& share : batch) {
      round.is_read ? gather(round, share.rows, is_dense, share.data.base) : scatter(share.rows, share.data.base);
      if (round.is_read) data.send(members[share.notice.rank], share.data);
    }
    co_await data.finish();
  }
  if (own) round.is_read ? gather(round, own->rows, is_dense, own->data.base) : scatter(own->rows, own->data.base);
}

void TwoPhase::scatter(const std::vector<Row>& rows, const std::byte* packed) {
  copy_rows<datatype::Direction::unpack>(rows, window_.data(), packed);
  for (const Row& row : rows) coverage_.add(row);
}

void TwoPhase::gather(const Round& round, const std::vector<Row>& rows, bool is_window_read, std::byte* packed) {
  if (is_window_read) return copy_rows<datatype::Direction::pack>(rows, window_.data(), packed);
  for (const Row& row : rows)
    for (std::int64_t block = 0; block < row.count; ++block, packed += row.length)
      read(round, row.offset + block * row.stride, row.length, packed);
}

// The file's end can lie within the range only if another program has cut it meanwhile.
void TwoPhase::read(const Round& round, std::int64_t offset, std::int64_t length, std::byte* bytes) const {
  std::int64_t found = 0;
  attempt(round.call.run.failure, [&] { found = storage_.read(round.offset + offset, length, bytes); });
  std::memset(bytes + found, 0, length - found);
}

void TwoPhase::write_window(Call call) {
  const std::optional<std::int64_t> origin = std::exchange(unwritten_, std::nullopt);
  if (!origin) return;
  attempt(call.run.failure, [&] {
    BlockWriter writer(storage_);
    coverage_.for_each_run([&](std::int64_t offset, std::int64_t length) {
      writer.add(*origin + offset, length, window_.data() + offset);
    });
    writer.finish();
  });
}

}  // namespace weft::io
