#include "abi/fortran/markers.hpp"

#include <dlfcn.h>

#include <initializer_list>

#ifndef OPEN_MPI
// Profilers that wrap MPICH's Fortran procedures compare arguments with these.
extern "C" {
int MPIR_F_NeedInit = 0;
void *MPIR_F_MPI_BOTTOM, *MPIR_F_MPI_IN_PLACE, *MPIR_F_MPI_UNWEIGHTED, *MPIR_F_MPI_WEIGHTS_EMPTY;
void *MPIR_F_MPI_BUFFER_AUTOMATIC, *MPI_F_ERRCODES_IGNORE, *MPI_F_ARGV_NULL, *MPI_F_ARGVS_NULL;
void mpirinitf_() {}
}
#endif

namespace weft::fortran {
namespace {

// A program or library that was linked with another MPI defines the common blocks itself, and the loader picks a copy.
// If that copy is in a library that was opened with RTLD_LOCAL, the next such library would use its own, which nothing
// here could recognise. So a library of nothing but markers is made global: a marker is then either the copy that was
// picked before, or the one that all later libraries get.
struct Copies {
  char *before, *after;
};

class Marker {
 public:
  Marker(const char* common_block, int offset, const char* f08_variable)
      : common_block_(common_block), offset_(offset), f08_variable_(f08_variable) {}
  explicit Marker(const char* of_every_binding) : Marker(of_every_binding, 0, of_every_binding) {}

  void look_up(char* Copies::*when) {
    in_common_.*when = static_cast<char*>(dlsym(RTLD_DEFAULT, common_block_)) + offset_;
    in_f08_.*when = static_cast<char*>(dlsym(RTLD_DEFAULT, f08_variable_));
  }

  bool is_at(const void* address) const {
    return address == in_common_.before || address == in_common_.after || address == in_f08_.before ||
           address == in_f08_.after;
  }
  void* in_common() const { return in_common_.before; }
  void* in_f08() const { return in_f08_.before; }

 private:
  const char* common_block_;
  int offset_;
  const char* f08_variable_;
  Copies in_common_{}, in_f08_{};
};

struct Markers {
#ifdef OPEN_MPI
  Marker bottom{"mpi_fortran_bottom_"};
  Marker in_place{"mpi_fortran_in_place_"};
  Marker status{"mpi_fortran_status_ignore_"};
  Marker statuses{"mpi_fortran_statuses_ignore_"};
  Marker error_codes{"mpi_fortran_errcodes_ignore_"};
  Marker argument_list{"mpi_fortran_argv_null_"};
  Marker argument_lists{"mpi_fortran_argvs_null_"};
  Marker unweighted{"mpi_fortran_unweighted_"};
  Marker weights_empty{"mpi_fortran_weights_empty_"};
  Marker automatic{"mpi_fortran_buffer_automatic_"};
#else
  Marker bottom{"mpipriv1_", 0, "MPIR_F08_MPI_BOTTOM"};
  Marker in_place{"mpipriv1_", 4, "MPIR_F08_MPI_IN_PLACE"};
  Marker status{"mpipriv1_", 8, "MPIR_F08_MPI_STATUS_IGNORE_OBJ"};
  Marker statuses{"mpipriv2_", 0, "MPIR_F08_MPI_STATUSES_IGNORE_OBJ"};
  Marker error_codes{"mpipriv2_", 20, "__mpi_f08_link_constants_MOD_mpi_errcodes_ignore"};
  Marker argument_lists{"mpiprivc_", 0, "__mpi_f08_link_constants_MOD_mpi_argvs_null"};
  Marker argument_list{"mpiprivc_", 1, "__mpi_f08_link_constants_MOD_mpi_argv_null"};
  Marker unweighted{"mpifcmb5_", 0, "__mpi_f08_link_constants_MOD_mpi_unweighted"};
  Marker weights_empty{"mpifcmb9_", 0, "__mpi_f08_link_constants_MOD_mpi_weights_empty"};
  Marker automatic{"mpifcmba_", 0, "__mpi_f08_link_constants_MOD_mpi_buffer_automatic"};
#endif

  Markers() {
    look_up(&Copies::before);
    dlopen(MARKER_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    look_up(&Copies::after);
    MPI_F_STATUS_IGNORE = static_cast<MPI_Fint*>(status.in_common());
    MPI_F_STATUSES_IGNORE = static_cast<MPI_Fint*>(statuses.in_common());
    MPI_F08_STATUS_IGNORE = static_cast<MPI_F08_status*>(status.in_f08());
    MPI_F08_STATUSES_IGNORE = static_cast<MPI_F08_status*>(statuses.in_f08());
#ifndef OPEN_MPI
    MPIR_F_MPI_BOTTOM = bottom.in_common();
    MPIR_F_MPI_IN_PLACE = in_place.in_common();
    MPIR_F_MPI_UNWEIGHTED = unweighted.in_common();
    MPIR_F_MPI_WEIGHTS_EMPTY = weights_empty.in_common();
    MPIR_F_MPI_BUFFER_AUTOMATIC = automatic.in_common();
    MPI_F_ERRCODES_IGNORE = error_codes.in_common();
    MPI_F_ARGV_NULL = argument_list.in_common();
    MPI_F_ARGVS_NULL = argument_lists.in_common();
#endif
  }

  void look_up(char* Copies::*when) {
    for (Marker* marker : {&bottom, &in_place, &status, &statuses, &error_codes, &argument_lists, &argument_list,
                           &unweighted, &weights_empty, &automatic})
      marker->look_up(when);
  }
};

const Markers markers;

}  // namespace

void* buffer(void* address) {
  return markers.in_place.is_at(address) ? MPI_IN_PLACE : markers.bottom.is_at(address) ? MPI_BOTTOM : address;
}

void* attached_buffer(void* address) { return markers.automatic.is_at(address) ? MPI_BUFFER_AUTOMATIC : address; }

// Programs mix the two up, as they may in C.
MPI_Status* statuses(MPI_Status* address) {
  return markers.status.is_at(address) || markers.statuses.is_at(address) ? MPI_STATUS_IGNORE : address;
}

int* error_codes(int* address) { return markers.error_codes.is_at(address) ? MPI_ERRCODES_IGNORE : address; }

int* weights(int* address) {
  if (markers.unweighted.is_at(address)) return MPI_UNWEIGHTED;
  return markers.weights_empty.is_at(address) ? MPI_WEIGHTS_EMPTY : address;
}

bool means_no_arguments(const char* address) {
  return markers.argument_list.is_at(address) || markers.argument_lists.is_at(address);
}

void* detached_buffer(void* c_address) {
  return c_address == MPI_BUFFER_AUTOMATIC ? markers.automatic.in_f08() : c_address;
}

}  // namespace weft::fortran
