// Reduction operations.
#pragma once

#include "datatype/reducer.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {

class Op final : public Object {
 public:
  // MPI_REPLACE and MPI_NO_OP have no reduction.
  Op(const char* name, std::optional<datatype::Reduction> reduction)
      : name_(name),
        reduction_(reduction),
        is_commutative_(reduction.has_value()),
        is_no_op_(name == std::string_view("MPI_NO_OP")) {}
  Op(UserFunction function, bool is_commutative) : function_(std::move(function)), is_commutative_(is_commutative) {}

  const char* name() const { return name_; }
  bool is_commutative() const { return is_commutative_; }
  bool is_users() const { return static_cast<bool>(function_); }
  bool is_no_op() const { return is_no_op_; }
  const std::optional<datatype::Reduction>& reduction() const { return reduction_; }

  // Fails if the reduction does not apply to the type.
  datatype::ReductionKernel kernel_for(const BasicType& basic) const;
  // Fails if the operation does not apply to the type. The result is valid as long as both of them live.
  datatype::Reducer reducer(Datatype& type) const;
  // inout = in op inout, in the user's own memory.
  void apply(const void* in, void* inout, Count count, Datatype& type) const;

 private:
  const char* name_ = "the user's operation";
  std::optional<datatype::Reduction> reduction_;
  UserFunction function_;
  bool is_commutative_, is_no_op_ = false;
};

void define_ops(Process& process);

}  // namespace weft::mpi
