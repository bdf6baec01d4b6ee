! A file is the one handle that Fortran must convert, and a data representation has callbacks of its own.
module doubling
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
#include "binding.inc"
  HANDLE(MPI_File) :: failed
contains
  subroutine scale_for_file(in_memory, datatype, count, in_file, position, extra_state, ierror)
    HANDLE(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
#ifdef MPI_F08
    type(c_ptr), value :: in_memory, in_file
    integer, pointer :: from(:), to(:)
    call c_f_pointer(in_memory, from, [position + count])
    call c_f_pointer(in_file, to, [count])
    to = int(extra_state) * from(position + 1:)
#else
    integer :: in_memory(position + count), in_file(count)
    in_file = int(extra_state) * in_memory(position + 1:)
#endif
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine extent_in_file(datatype, extent, extra_state, ierror)
    HANDLE(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state
    integer :: ierror
    extent = 4
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER .and. extra_state == 2)
  end subroutine

  subroutine note_file(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    if (code /= MPI_SUCCESS) failed = file
  end subroutine
end module

program files
  use checks
  use doubling
#ifdef __INTEL_COMPILER
  use ifport, only: getpid
#endif
  implicit none
  HANDLE(MPI_File) :: file
  HANDLE(MPI_Errhandler) :: handler
  HANDLE(MPI_Datatype) :: etype, filetype
  integer(MPI_OFFSET_KIND) :: start
  integer, asynchronous :: values(6)
  integer :: rank, ranks, ierror, job
  character(len=64) :: name
  character(len=MPI_MAX_DATAREP_STRING) :: representation

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  job = getpid()
  call MPI_Bcast(job, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
  write (name, "('fortran file ', i0)") job
  call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL, ierror)
  call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &
                     file, ierror)

  call MPI_Register_datarep("doubled ", MPI_CONVERSION_FN_NULL, scale_for_file, extent_in_file, 2_MPI_ADDRESS_KIND, ierror)
  call MPI_File_set_view(file, 12_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, "doubled", MPI_INFO_NULL, ierror)
  call MPI_File_get_view(file, start, etype, filetype, representation, ierror)
  call expect(start == 12 * rank .and. etype == MPI_INTEGER .and. representation == "doubled", "the view")
  call MPI_File_write_all(file, sequence(rank, 3), 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
  values = -1
  call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, values, 3, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
  call expect(all(values == [2 * sequence(rank, 3), -1, -1, -1]), "converted on the way out only")

#if defined(MPI_F08) && !defined(OPEN_MPI) && !defined(__INTEL_COMPILER)
  call MPI_File_set_view(file, 12_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, "external32", MPI_INFO_NULL)
  values = sequence(rank, 6)
  call MPI_File_write_at_all(file, 0_MPI_OFFSET_KIND, values(5:1:-2), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
  call MPI_File_read_all_begin(file, values(2::2), 3, MPI_INTEGER)
  call MPI_File_read_all_end(file, values(2::2), MPI_STATUS_IGNORE)
  call expect(all(values == rank + [0, 4, 2, 2, 4, 0]), "sections, also in a split collective")
#endif

  call MPI_File_create_errhandler(note_file, handler, ierror)
  call MPI_File_set_errhandler(file, handler, ierror)
  failed = MPI_FILE_NULL
  call MPI_File_seek(file, -1_MPI_OFFSET_KIND, MPI_SEEK_SET, ierror)
  call expect(ierror /= MPI_SUCCESS .and. failed == file, "the handler gets the file")
  call MPI_File_close(file, ierror)
  call expect(file == MPI_FILE_NULL, "a closed file")
  call MPI_Finalize(ierror)
end program
