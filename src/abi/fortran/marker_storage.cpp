// The variables that stand for Fortran's special addresses, under the ABI's names and with its sizes. Only their
// addresses matter.

// Were a common block not in .data, the linker would give each library that names it a copy of its own.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define MARKER(variable, symbol, bytes) alignas(64) [[gnu::section(".data")]] char variable[bytes] asm(symbol)

#ifdef OPEN_MPI
MARKER(bottom, "mpi_fortran_bottom_", 4);
MARKER(in_place, "mpi_fortran_in_place_", 4);
MARKER(status_ignore, "mpi_fortran_status_ignore_", 24);
MARKER(statuses_ignore, "mpi_fortran_statuses_ignore_", 24);
MARKER(errcodes_ignore, "mpi_fortran_errcodes_ignore_", 4);
MARKER(argv_null, "mpi_fortran_argv_null_", 1);
MARKER(argvs_null, "mpi_fortran_argvs_null_", 1);
MARKER(unweighted, "mpi_fortran_unweighted_", 4);
MARKER(weights_empty, "mpi_fortran_weights_empty_", 4);
MARKER(buffer_automatic, "mpi_fortran_buffer_automatic_", 4);
#else
MARKER(bottom_in_place_and_status, "mpipriv1_", 28);
MARKER(statuses_and_error_codes, "mpipriv2_", 24);
MARKER(argument_lists_and_list, "mpiprivc_", 2);
MARKER(unweighted, "mpifcmb5_", 4);
MARKER(weights_empty, "mpifcmb9_", 4);
MARKER(buffer_automatic, "mpifcmba_", 4);

MARKER(f08_bottom, "MPIR_F08_MPI_BOTTOM", 4);
MARKER(f08_in_place, "MPIR_F08_MPI_IN_PLACE", 4);
MARKER(f08_status, "MPIR_F08_MPI_STATUS_IGNORE_OBJ", 20);
MARKER(f08_statuses, "MPIR_F08_MPI_STATUSES_IGNORE_OBJ", 20);
MARKER(f08_error_codes, "__mpi_f08_link_constants_MOD_mpi_errcodes_ignore", 4);
MARKER(f08_argument_list, "__mpi_f08_link_constants_MOD_mpi_argv_null", 1);
MARKER(f08_argument_lists, "__mpi_f08_link_constants_MOD_mpi_argvs_null", 1);
MARKER(f08_unweighted, "__mpi_f08_link_constants_MOD_mpi_unweighted", 4);
MARKER(f08_weights_empty, "__mpi_f08_link_constants_MOD_mpi_weights_empty", 4);
MARKER(f08_buffer_automatic, "__mpi_f08_link_constants_MOD_mpi_buffer_automatic", 4);
#endif
