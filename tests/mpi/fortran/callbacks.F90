! Procedures that MPI calls, and attributes, which C and Fortran share.
module user_procedures
  use, intrinsic :: iso_c_binding
  use checks
#include "binding.inc"
  integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40
  integer(MPI_ADDRESS_KIND) :: deleted = 0
  integer :: handled = MPI_SUCCESS

  interface
    integer(c_int) function c_get_attr(comm, key, value, found) bind(C, name="MPI_Comm_get_attr")
      import
      integer(c_int), value :: comm, key
      type(c_ptr) :: value
      integer(c_int) :: found
    end function
    integer(c_int) function c_set_attr(comm, key, value) bind(C, name="MPI_Comm_set_attr")
      import
      integer(c_int), value :: comm, key
      type(c_ptr), value :: value
    end function
  end interface

contains
  subroutine add_state(comm, key, extra_state, value, copy, is_copied, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: extra_state, value, copy
    logical :: is_copied
    call expect(comm == MPI_COMM_WORLD .and. key /= MPI_KEYVAL_INVALID, "what is copied")
    copy = value + extra_state
    is_copied = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, extra_state, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(MPI_ADDRESS_KIND) :: value, extra_state
    call expect(comm /= MPI_COMM_NULL .and. key /= MPI_KEYVAL_INVALID .and. extra_state == large, "what is deleted")
    deleted = value
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code, ierror
    call expect(comm == MPI_COMM_SELF, "the handler's communicator")
    call MPI_Error_class(code, handled, ierror)
  end subroutine

  ! It does not commute.
  subroutine keep_first(in, inout, length, datatype)
    integer :: length
    HANDLE(MPI_Datatype) :: datatype
#ifdef MPI_F08
    type(c_ptr), value :: in, inout
    integer, pointer :: from(:), to(:)
    call c_f_pointer(in, from, [length])
    call c_f_pointer(inout, to, [length])
    to = from
#else
    integer :: in(length), inout(length)
    inout = in
#endif
    call expect(datatype == MPI_INTEGER, "the operation's datatype")
  end subroutine

  subroutine query_request(extra_state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    STATUS(status)
    integer :: ierror
    FIELD(status, MPI_TAG) = int(extra_state)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, ierror)
  end subroutine

  subroutine free_request(extra_state, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
    deleted = extra_state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel_request(extra_state, is_complete, ierror)
    integer(MPI_ADDRESS_KIND) :: extra_state
    logical :: is_complete
    integer :: ierror
    if (.not. is_complete) deleted = -extra_state
    ierror = MPI_SUCCESS
  end subroutine
end module

program callbacks
  use user_procedures
  implicit none
  integer :: rank, ierror

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call attributes
#ifndef OPEN_MPI
  call attributes_and_c
#endif
  call operation_and_handler
  call generalised_request
  call MPI_Finalize(ierror)

contains
  subroutine attributes
    HANDLE(MPI_Comm) :: copy
    integer :: added, kept, dropped
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found

    call MPI_Comm_create_keyval(add_state, note_deletion, added, large, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, kept, large, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, large, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, added, large + 1, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, kept, -large, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, dropped, large, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Comm_get_attr(copy, kept, value, found, ierror)
    call expect(found .and. value == -large, "MPI_COMM_DUP_FN")
    call MPI_Comm_get_attr(copy, dropped, value, found, ierror)
    call expect(.not. found, "MPI_COMM_NULL_COPY_FN")
    call MPI_Comm_free(copy, ierror)
    call expect(deleted == 2 * large + 1, "the user's copy and deletion")

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
    call expect(found .and. value >= 32767 .and. value <= huge(0), "MPI_TAG_UB is a value")
#ifndef MPI_F08
    block
      integer :: old_key, narrow(2)
      call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, old_key, 0, ierror)
      call MPI_Attr_put(MPI_COMM_SELF, old_key, -5, ierror)
      call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
      narrow = 9
      call MPI_Attr_get(copy, old_key, narrow(1), found, ierror)
      call MPI_Comm_get_attr(copy, old_key, value, found, ierror)
      call expect(all(narrow == [-5, 9]) .and. value == -5, "MPI-1's attributes are default integers")
      call MPI_Comm_free(copy, ierror)
    end block
#endif
  end subroutine

  subroutine attributes_and_c
    integer :: key, c_found
    integer, target, save :: of_c
    integer(MPI_ADDRESS_KIND) :: value
    integer(MPI_ADDRESS_KIND), pointer :: stored
    type(c_ptr) :: address
    logical :: found

    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, large, ierror)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, large + 2, ierror)
    ierror = c_get_attr(VALUE_OF(MPI_COMM_SELF), key, address, c_found)
    call c_f_pointer(address, stored)
    call expect(c_found == 1 .and. stored == large + 2, "C gets the address of Fortran's number")
    ierror = c_set_attr(VALUE_OF(MPI_COMM_SELF), key, c_loc(of_c))
    call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, found, ierror)
    call expect(value == transfer(c_loc(of_c), value), "Fortran gets C's address as a number")
  end subroutine

  subroutine operation_and_handler
    HANDLE(MPI_Op) :: op
    HANDLE(MPI_Errhandler) :: handler
    integer :: result(2), code, length
    character(len=MPI_MAX_ERROR_STRING) :: text

    call MPI_Op_create(keep_first, .false., op, ierror)
    call MPI_Allreduce([rank + 4, rank + 8], result, 2, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
    call expect(all(result == [4, 8]), "the user's operation")
    call MPI_Op_free(op, ierror)

    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, ierror)
    call MPI_Send(result, 2, MPI_INTEGER, 99, 0, MPI_COMM_SELF, code)
    call MPI_Error_string(code, text, length, ierror)
    call expect(handled == MPI_ERR_RANK .and. code /= MPI_SUCCESS, "the user's error handler")
    call expect(length == len_trim(text) .and. index(text, "99") > 0, "the error's text")
  end subroutine

  subroutine generalised_request
    HANDLE(MPI_Request) :: request
    STATUS(status)
    integer(MPI_ADDRESS_KIND), volatile :: state
    integer :: count

    state = 42
    call MPI_Grequest_start(query_request, free_request, cancel_request, state, request, ierror)
    state = 0
    call MPI_Cancel(request, ierror)
    call expect(deleted == -42, "the cancelling callback")
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    call expect(FIELD(status, MPI_TAG) == 42 .and. count == 3 .and. deleted == 42, "the other two callbacks")
  end subroutine
end program
