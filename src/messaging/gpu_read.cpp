#include "messaging/gpu_read.hpp"

namespace weft::messaging {

using memory::gpu::Chunk;

GpuRead::GpuRead(Outbox& outbox, Callbacks& callbacks, int peer, const Buffer& space, const Piece& piece)
    : outbox_(outbox),
      callbacks_(callbacks),
      peer_(peer),
      endpoint_(*outbox.route_to(peer).endpoint),
      gpu_(*datatype::Gpu::of(space)),
      space_(space),
      piece_(piece) {
  if (endpoint_.capabilities.reaches_gpus) direct_ = region_on_gpu(space, piece.range);
  if (direct_) lease_ = endpoint_.register_memory(*direct_, transport::Rights::read_into);
  if (lease_) awaited_.emplace(gpu_.context);
}

void GpuRead::start_part() {
  const Range range{next_, lease_ ? piece_.range.end : std::min(piece_.range.end, next_ + Chunk::size)};
  Part& part = parts_.emplace_back(Part{range, lease_ ? nullptr : std::make_unique<Chunk>(gpu_.context)});
  transport::Region here = lease_ ? *direct_ : region_of(gpu_, *part.chunk, range.length());
  here.registration = lease_.get();
  endpoint_.start({transport::RemoteAccess::Direction::get, peer_, here, piece_.region.at(next_ - piece_.range.begin)},
                  callbacks_.add([&part] { part.has_come = true; }));
  next_ = range.end;
}

bool GpuRead::advance() {
  constexpr std::size_t most_open_parts = 4;
  if (awaited_ && !awaited_->is_reached()) return false;
  awaited_.reset();
  if (outbox_.has_lost(peer_)) next_ = piece_.range.end;
  if (next_ == piece_.range.end && parts_.empty()) return true;
  for (; !parts_.empty() && parts_.front().has_come; parts_.pop_front())
    if (const auto& [range, chunk, _] = parts_.front(); chunk)
      gpu_.stage(datatype::Direction::unpack, space_, range.begin, range.length(), *chunk);
  while (next_ < piece_.range.end && parts_.size() < most_open_parts) start_part();
  if (!parts_.empty()) return false;
  // The card's completion can overtake its writes to the GPU. Work that is given to the GPU afterwards cannot.
  const datatype::Gpu::Use use(gpu_.context, datatype::Gpu::Order::as_posted);
  if (lease_) gpu_.context.driver.flush_writes_of_cards();
  awaited_.emplace(gpu_.context);
  return false;
}

}  // namespace weft::messaging
