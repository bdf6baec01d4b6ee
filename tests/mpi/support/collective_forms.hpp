// Lets one check run a collective in its blocking, nonblocking and persistent forms.
#pragma once

#include <type_traits>

#include "support/world.hpp"

namespace weft::test {

enum class Form { blocking, nonblocking, persistent };

inline constexpr Form forms[] = {Form::blocking, Form::nonblocking, Form::persistent};

inline std::string name_of(Form form) {
  return form == Form::blocking ? "Blocking" : form == Form::nonblocking ? "Nonblocking" : "Persistent";
}

// A collective bound to its arguments. It can be run many times, which restarts a persistent request.
class Operation {
 public:
  explicit Operation(std::function<void(MPI_Request*)> begin, MPI_Request request = MPI_REQUEST_NULL)
      : begin_(std::move(begin)), request_(request) {}
  Operation(Operation&& other) noexcept
      : begin_(std::move(other.begin_)), request_(std::exchange(other.request_, MPI_REQUEST_NULL)) {}
  ~Operation() {
    if (request_ != MPI_REQUEST_NULL) MPI_Request_free(&request_);
  }

  void start() { begin_(&request_); }
  bool test() {
    int done = 0;
    MPI_Test(&request_, &done, MPI_STATUS_IGNORE);
    return done;
  }
  void wait() { MPI_Wait(&request_, MPI_STATUS_IGNORE); }
  void run() {
    start();
    wait();
  }

 private:
  std::function<void(MPI_Request*)> begin_;
  MPI_Request request_;
};

template <class... Parameters>
class Collective {
 public:
  using Nonblocking = std::type_identity_t<int (*)(Parameters..., MPI_Request*)>;
  using Persistent = std::type_identity_t<int (*)(Parameters..., MPI_Info, MPI_Request*)>;

  constexpr Collective(int (*blocking)(Parameters...), Nonblocking nonblocking, Persistent persistent)
      : blocking_(blocking), nonblocking_(nonblocking), persistent_(persistent) {}

  Operation operator()(Form form, Parameters... arguments) const {
    if (form == Form::persistent) return Operation(MPI_Start, post(persistent_, arguments..., MPI_INFO_NULL));
    return Operation([=, *this](MPI_Request* request) {
      form == Form::blocking ? blocking_(arguments...) : nonblocking_(arguments..., request);
    });
  }

 private:
  int (*blocking_)(Parameters...);
  Nonblocking nonblocking_;
  Persistent persistent_;
};

inline constexpr Collective barrier{MPI_Barrier, MPI_Ibarrier, MPI_Barrier_init};
inline constexpr Collective bcast{MPI_Bcast, MPI_Ibcast, MPI_Bcast_init};
inline constexpr Collective gather{MPI_Gather, MPI_Igather, MPI_Gather_init};
inline constexpr Collective gatherv{MPI_Gatherv, MPI_Igatherv, MPI_Gatherv_init};
inline constexpr Collective scatter{MPI_Scatter, MPI_Iscatter, MPI_Scatter_init};
inline constexpr Collective scatterv{MPI_Scatterv, MPI_Iscatterv, MPI_Scatterv_init};
inline constexpr Collective allgather{MPI_Allgather, MPI_Iallgather, MPI_Allgather_init};
inline constexpr Collective allgatherv{MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init};
inline constexpr Collective alltoall{MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init};
inline constexpr Collective alltoallv{MPI_Alltoallv, MPI_Ialltoallv, MPI_Alltoallv_init};
inline constexpr Collective alltoallw{MPI_Alltoallw, MPI_Ialltoallw, MPI_Alltoallw_init};
inline constexpr Collective reduce{MPI_Reduce, MPI_Ireduce, MPI_Reduce_init};
inline constexpr Collective allreduce{MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init};
inline constexpr Collective reduce_scatter{MPI_Reduce_scatter, MPI_Ireduce_scatter, MPI_Reduce_scatter_init};
inline constexpr Collective reduce_scatter_block{MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
                                                 MPI_Reduce_scatter_block_init};
inline constexpr Collective scan{MPI_Scan, MPI_Iscan, MPI_Scan_init};
inline constexpr Collective exscan{MPI_Exscan, MPI_Iexscan, MPI_Exscan_init};
inline constexpr Collective neighbor_allgather{MPI_Neighbor_allgather, MPI_Ineighbor_allgather,
                                               MPI_Neighbor_allgather_init};
inline constexpr Collective neighbor_allgatherv{MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
                                                MPI_Neighbor_allgatherv_init};
inline constexpr Collective neighbor_alltoall{MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall,
                                              MPI_Neighbor_alltoall_init};
inline constexpr Collective neighbor_alltoallv{MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
                                               MPI_Neighbor_alltoallv_init};
inline constexpr Collective neighbor_alltoallw{MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
                                               MPI_Neighbor_alltoallw_init};

}  // namespace weft::test
