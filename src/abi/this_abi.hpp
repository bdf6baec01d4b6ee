// The facts of the ABI whose mpi.h this is compiled against.
#pragma once

#include "abi/values.hpp"
#include "base/families.hpp"
#include "mpi/arguments.hpp"

namespace weft::abi {

enum class Family { mpich, standard, open_mpi };

// Tools choose an ABI by the start of the version text, so that is the text of the release which Weft was held against.
#if defined(OPEN_MPI)
inline constexpr Family family = Family::open_mpi;
inline constexpr char library_version[] =
    "Open MPI v" WEFT_OPEN_MPI_RELEASE " and v4.1 (their ABI), Weft " WEFT_VERSION;
inline constexpr std::array abi_version{-1, -1};
#elif defined(MPI_ABI_VERSION)
inline constexpr Family family = Family::standard;
inline constexpr char library_version[] = "Weft " WEFT_VERSION;
inline constexpr std::array abi_version{MPI_ABI_VERSION, MPI_ABI_SUBVERSION};
#else
inline constexpr Family family = Family::mpich;
inline constexpr char library_version[] =
    "MPICH Version:      " WEFT_MPICH_RELEASE "\nMPICH's ABI, provided by Weft " WEFT_VERSION;
static_assert(std::string_view(MPICH_VERSION) == WEFT_MPICH_RELEASE);
inline constexpr std::array abi_version{-1, -1};
#endif

inline constexpr mpi::Abi this_abi{
    .version = abi_version,
    .mpi_version = {MPI_VERSION, MPI_SUBVERSION},
    .library_version = library_version,
    .has_bare_classes = family == Family::open_mpi,
    .proc_null = MPI_PROC_NULL,
    .any_source = MPI_ANY_SOURCE,
    .default_darg = MPI_DISTRIBUTE_DFLT_DARG,
    .orders = EnumValues<mpi::Order>::all,
    .distributions = EnumValues<mpi::Distribution>::all,
    .flavors = EnumValues<mpi::Flavor>::all,
    .unified_model = MPI_WIN_UNIFIED,
};

// MPICH's constant does not count the terminator.
inline constexpr int info_key_room = MPI_MAX_INFO_KEY + (family == Family::mpich);

}  // namespace weft::abi
