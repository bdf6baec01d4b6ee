// Cartesian topologies. Ranks are numbered in row-major order.
#include "mpi/calls.hpp"
#include "mpi/communicators/balanced_factors.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/communicators/reordering.hpp"

namespace weft::mpi {
namespace {

struct Axis {
  int extent;
  bool is_periodic;

  // The coordinate on the axis that `position` stands for, if there is one.
  std::optional<int> wrap(Count position) const {
    if (!is_periodic && (position < 0 || position >= extent)) return std::nullopt;
    return static_cast<int>((position % extent + extent) % extent);
  }
};

class Grid final : public Topology {
 public:
  explicit Grid(std::vector<Axis> given) : Topology(TopologyKind::cart), axes(std::move(given)), strides_(axes.size()) {
    for (int axis = dimensions() - 1; axis >= 0; --axis) {
      strides_[axis] = size_;
      size_ *= axes[axis].extent;
    }
  }

  void find_neighbours(int rank) {
    for (int axis = 0; axis < dimensions(); ++axis)
      for (const int step : {-1, 1}) sources.push_back(shifted(rank, axis, step));
    destinations = sources;
  }

  int dimensions() const { return static_cast<int>(axes.size()); }
  int size() const { return size_; }
  int stride(int axis) const { return strides_[axis]; }
  int coordinate(int rank, int axis) const { return rank / strides_[axis] % axes[axis].extent; }

  int shifted(int rank, int axis, Count distance) const {
    const int from = coordinate(rank, axis);
    const auto to = axes[axis].wrap(from + distance);
    return to ? rank + (*to - from) * strides_[axis] : proc_null;
  }

  const std::vector<Axis> axes;

 private:
  std::vector<int> strides_;
  int size_ = 1;
};

const Grid& grid_of(Handle<Communicator> comm) {
  return static_cast<const Grid&>(topology_of(*comm, TopologyKind::cart));
}

std::vector<Axis> read_axes(const Communicator& parent, int ndims, const Array<int>& dims, const Array<int>& periods) {
  require_not_negative(ndims, "ndims", ErrorClass::dims);
  std::vector<Axis> axes;
  Count size = 1;
  for (int axis = 0; axis < ndims; ++axis) {
    if (dims[axis] <= 0) fail(ErrorClass::dims, "dims[{}] is {} but must be positive", axis, dims[axis]);
    size *= dims[axis];
    if (size > parent.size())
      fail(ErrorClass::arg, "the grid needs {}{} ranks but the communicator has {}",
           axis + 1 < ndims ? "at least " : "", size, parent.size());
    axes.push_back({dims[axis], periods[axis] != 0});
  }
  return axes;
}

messaging::PeerList ranks_for(const Grid& grid, Communicator& parent, bool may_reorder) {
  if (!may_reorder || !can_reorder(parent, grid.size())) return messaging::PeerList::range(0, grid.size());
  std::vector<int> extents(grid.dimensions());
  std::ranges::transform(grid.axes, extents.begin(), &Axis::extent);
  return order_for_grid(parent, extents);
}

void require_room(const Grid& grid, int maxdims) {
  if (maxdims < grid.dimensions())
    fail(ErrorClass::arg, "maxdims is {} but the grid has {} dimensions", maxdims, grid.dimensions());
}

}  // namespace

namespace call {

void cart_create(Process& process, Handle<Communicator> comm, int ndims, Array<int> dims, Array<int> periods,
                 int reorder, Out<Handle<Communicator>> result) {
  result.set({});  // as in MPICH, a grid that does not fit leaves MPI_COMM_NULL
  Communicator& parent = topology_parent(comm);
  const auto grid = std::make_shared<Grid>(read_axes(parent, ndims, dims, periods));
  const messaging::PeerList ranks = ranks_for(*grid, parent, reorder);
  if (const int rank = rank_in_topology(parent, ranks); rank != undefined) grid->find_neighbours(rank);
  result.set(publish_with_topology(process, parent, ranks, grid));
}

void cart_map(Process&, Handle<Communicator> comm, int ndims, Array<int> dims, Array<int> periods, Out<int> rank) {
  Communicator& parent = topology_parent(comm);
  rank.set(rank_in_topology(parent, ranks_for(Grid(read_axes(parent, ndims, dims, periods)), parent, true)));
}

void cart_sub(Process& process, Handle<Communicator> comm, Array<int> remain_dims, Out<Handle<Communicator>> result) {
  const Grid& grid = grid_of(comm);
  std::vector<Axis> kept;
  std::vector<int> ranks{0};
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const bool remains = remain_dims[axis];
    const int own = grid.coordinate(comm->rank(), axis);
    if (remains) kept.push_back(grid.axes[axis]);
    for (const int start : std::exchange(ranks, {}))
      for (int coordinate = remains ? 0 : own; coordinate < (remains ? grid.axes[axis].extent : own + 1); ++coordinate)
        ranks.push_back(start + coordinate * grid.stride(axis));
  }
  const messaging::PeerList members(std::move(ranks));
  const auto part = std::make_shared<Grid>(std::move(kept));
  part->find_neighbours(rank_in_topology(*comm, members));
  result.set(publish_with_topology(process, *comm, members, part));
}

void cartdim_get(Process&, Handle<Communicator> comm, Out<int> ndims) { ndims.set(grid_of(comm).dimensions()); }

void cart_get(Process&, Handle<Communicator> comm, int maxdims, OutArray<int> dims, OutArray<int> periods,
              OutArray<int> coords) {
  const Grid& grid = grid_of(comm);
  require_room(grid, maxdims);
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    dims.set(axis, grid.axes[axis].extent);
    periods.set(axis, grid.axes[axis].is_periodic);
    coords.set(axis, grid.coordinate(comm->rank(), axis));
  }
}

void cart_coords(Process&, Handle<Communicator> comm, int rank, int maxdims, OutArray<int> coords) {
  const Grid& grid = grid_of(comm);
  checked_node(rank, grid.size(), "rank");
  require_room(grid, maxdims);
  for (int axis = 0; axis < grid.dimensions(); ++axis) coords.set(axis, grid.coordinate(rank, axis));
}

void cart_rank(Process&, Handle<Communicator> comm, Array<int> coords, Out<int> result) {
  const Grid& grid = grid_of(comm);
  int rank = 0;
  for (int axis = 0; axis < grid.dimensions(); ++axis) {
    const auto coordinate = grid.axes[axis].wrap(coords[axis]);
    if (!coordinate)
      fail(ErrorClass::arg, "coords[{}] is {} but that dimension has {} ranks and is not periodic", axis, coords[axis],
           grid.axes[axis].extent);
    rank += *coordinate * grid.stride(axis);
  }
  result.set(rank);
}

void cart_shift(Process&, Handle<Communicator> comm, int direction, int disp, Out<int> source, Out<int> destination) {
  const Grid& grid = grid_of(comm);
  if (direction < 0 || direction >= grid.dimensions())
    fail(ErrorClass::arg, "direction is {} but the grid has {} dimensions", direction, grid.dimensions());
  source.set(grid.shifted(comm->rank(), direction, -Count{disp}));
  destination.set(grid.shifted(comm->rank(), direction, disp));
}

void dims_create(Process&, int nnodes, int ndims, InOutArray<int> dims) {
  if (nnodes <= 0) fail(ErrorClass::arg, "nnodes is {} but must be positive", nnodes);
  require_not_negative(ndims, "ndims", ErrorClass::dims);
  std::vector<int> open_axes;
  int rest = nnodes;
  for (int axis = 0; axis < ndims; ++axis) {
    const int extent = dims[axis];
    if (extent < 0) fail(ErrorClass::dims, "dims[{}] is {} but must not be negative", axis, extent);
    if (extent == 0)
      open_axes.push_back(axis);
    else if (rest % extent == 0)
      rest /= extent;
    else
      fail(ErrorClass::dims,
           "nnodes is {}, which is not a multiple of {}, the product of the given dims up to dims[{}]", nnodes,
           Count{nnodes / rest} * extent, axis);
  }
  if (open_axes.empty()) {
    if (rest != 1) fail(ErrorClass::dims, "nnodes is {} but the product of dims is {}", nnodes, nnodes / rest);
    return;
  }
  const std::vector<int> extents = BalancedFactors::of(rest, static_cast<int>(open_axes.size()));
  for (std::size_t i = 0; i < extents.size(); ++i) dims.set(open_axes[i], extents[i]);
}

}  // namespace call
}  // namespace weft::mpi
