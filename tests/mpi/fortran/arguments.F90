! Every kind of argument that Fortran passes otherwise than C, apart from callbacks and sections.
program arguments
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
  use checks
#include "binding.inc"
  integer :: rank, ranks, left, right, ierror, provided
  HANDLE(MPI_Comm) :: world, parent

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
  call expect(ierror == MPI_SUCCESS .and. provided >= MPI_THREAD_FUNNELED, "the thread level")
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank, ierror)
  call MPI_Comm_size(world, ranks, ierror)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  call MPI_Comm_get_parent(parent, ierror)
  if (parent /= MPI_COMM_NULL) then
    call report_to_parent
  else
    call statuses_and_indices
    call strings
    call logicals_and_weights
    call logicals_of_intel
    call addresses
    call windows
#ifndef OPEN_MPI
    call sessions
#endif
    call spawning
  end if
  call MPI_Finalize(ierror)

contains
  subroutine statuses_and_indices
    HANDLE(MPI_Request) :: requests(3)
    STATUS(status)
    STATUSES(statuses, 3)
    integer, volatile :: got(3)
    integer :: index, indices(3), count
    logical :: flag

    call MPI_Sendrecv([rank, 7], 2, MPI_INTEGER, right, 5, got, 3, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &
                      status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    call expect(all(got(:2) == [left, 7]) .and. count == 2, "a message")
    call expect(FIELD(status, MPI_SOURCE) == left .and. FIELD(status, MPI_TAG) == 5, "its status")

    requests = MPI_REQUEST_NULL
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, ierror)
    call expect(index == MPI_UNDEFINED, "no index from MPI_Waitany")
    call MPI_Testany(3, requests, index, flag, status, ierror)
    call expect(flag .and. index == MPI_UNDEFINED, "no index from MPI_Testany")
    call MPI_Waitsome(3, requests, count, indices, MPI_STATUSES_IGNORE, ierror)
    call expect(count == MPI_UNDEFINED, "no indices")

    call MPI_Irecv(got(1), 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, requests(1), ierror)
    call MPI_Irecv(got(2), 1, MPI_INTEGER, 0, 2, MPI_COMM_SELF, requests(2), ierror)
    call MPI_Irecv(got(3), 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF, requests(3), ierror)
    call MPI_Testany(3, requests, index, flag, status, ierror)
    call expect(.not. flag .and. index == MPI_UNDEFINED, "nothing is complete")
    call MPI_Ssend(20, 1, MPI_INTEGER, 0, 2, MPI_COMM_SELF, ierror)
    call MPI_Waitany(3, requests, index, MPI_STATUS_IGNORE, ierror)
    call expect(index == 2 .and. requests(2) == MPI_REQUEST_NULL, "an index counts from 1")
    call MPI_Ssend(10, 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, ierror)
    call MPI_Ssend(30, 1, MPI_INTEGER, 0, 3, MPI_COMM_SELF, ierror)
    call MPI_Waitsome(3, requests, count, indices, statuses, ierror)
    call expect(count == 2 .and. all(indices(:2) == [1, 3]), "indices count from 1")
    call expect(FIELD_AT(statuses, 2, MPI_TAG) == 3 .and. all(got == [10, 20, 30]), "an array of statuses")
    call expect(FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0, "MPI_STATUS_IGNORE is not written")
  end subroutine

  subroutine strings
    HANDLE(MPI_Info) :: info
    character(len=MPI_MAX_OBJECT_NAME) :: name
    character(len=4) :: short(2)
    integer :: length
    logical :: found

    call MPI_Comm_set_name(world, "  the world   ", ierror)
    name = repeat("x", len(name))
    call MPI_Comm_get_name(world, name, length, ierror)
    call expect(name == "  the world" .and. length == 11, "a name keeps only its leading blanks")

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, "  key ", "  a long value  ", ierror)
    call MPI_Info_get_nthkey(info, 0, name, ierror)
    call expect(name == "key", "a key loses its blanks")
#ifndef OPEN_MPI
    short = "keep"
    length = 100
    call MPI_Info_get_string(info, "other", length, short(1), found, ierror)
    call expect(.not. found .and. length == 100 .and. short(1) == "keep", "a key that is absent")
    length = 0
    call MPI_Info_get_string(info, "key", length, short(1), found, ierror)
    call expect(found .and. length == 12 .and. short(1) == "keep", "only the length")
    call MPI_Info_get_string(info, "key", length, short(1), found, ierror)
    call expect(length == 12 .and. all(short == ["a lo", "keep"]), "a value is cut to its variable")
#endif
    call MPI_Info_get(info, "key", 6, name, found, ierror)
    call expect(name == "a long", "a value is cut to the length that is given")
    call MPI_Info_free(info, ierror)
    call expect(info == MPI_INFO_NULL, "a freed handle")
  end subroutine

  ! There -1 is true, and the negation of Weft's true is -2.
  subroutine logicals_of_intel
    HANDLE(MPI_Comm) :: grid, row
    integer :: bits(2), dims(2), coords(2), kept
    logical :: no_yes(2), got(2)
    equivalence (bits, no_yes)

    bits = [-2, -1]
    call MPI_Allreduce(no_yes, got, 2, MPI_LOGICAL, MPI_LOR, world, ierror)
    if (ranks > 1) call expect(all(got .eqv. [.false., .true.]), "a reduction of Intel's logicals")
    call MPI_Cart_create(world, 2, [ranks, 1], no_yes, no_yes(1), grid, ierror)
    call MPI_Cart_get(grid, 2, dims, got, coords, ierror)
    call expect(all(got .eqv. [.false., .true.]), "an array of Intel's logicals")
    call MPI_Cart_sub(grid, no_yes, row, ierror)
    call MPI_Cartdim_get(row, kept, ierror)
    call expect(kept == 1, "the dimensions that Intel's logicals keep")
    call MPI_Comm_free(row, ierror)
    call MPI_Comm_free(grid, ierror)
  end subroutine

  subroutine logicals_and_weights
    HANDLE(MPI_Comm) :: comm
    integer :: dims(2), coords(2), in, out, sources(1), destinations(1), weights(2)
    logical :: periods(2), weighted, any_first

    call MPI_Cart_create(world, 2, [ranks, 1], [.true., .false.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
    call expect(all(periods .eqv. [.true., .false.]) .and. all(coords == [rank, 0]), "an array of logicals")
    call MPI_Comm_free(comm, ierror)
    call MPI_Allreduce(rank == 0, any_first, 1, MPI_LOGICAL, MPI_LOR, world, ierror)
    call expect(any_first .eqv. .true., "a reduction of logicals")

    call MPI_Dist_graph_create_adjacent(world, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, MPI_INFO_NULL, &
                                        .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, in, out, weighted, ierror)
    call expect(in == 1 .and. .not. weighted, "MPI_UNWEIGHTED")
    call MPI_Comm_free(comm, ierror)
    call MPI_Dist_graph_create_adjacent(world, 1, [left], [3], 1, [right], [4], MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors(comm, 1, sources, weights(1:1), 1, destinations, weights(2:2), ierror)
    call expect(all([sources, destinations, weights] == [left, right, 3, 4]), "weights")
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine addresses
    HANDLE(MPI_Datatype) :: absolute
    integer(MPI_ADDRESS_KIND) :: places(2)
    integer, volatile :: values(5)
    integer :: got(2), bytes
    type(c_ptr) :: detached
    character, save :: space(1000)
    double precision :: start

    start = MPI_Wtime()
    values = sequence(10 * rank, 5)
    call MPI_Get_address(values(2), places(1), ierror)
    places(2) = MPI_Aint_add(places(1), 12_MPI_ADDRESS_KIND)
    call MPI_Type_create_hindexed_block(2, 1, places, MPI_INTEGER, absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
#ifdef OPEN_MPI
    call MPI_Buffer_attach(space, size(space), ierror)
#else
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
#endif
    call MPI_Bsend(MPI_BOTTOM, 1, absolute, right, 0, world, ierror)
    call MPI_Recv(got, 2, MPI_INTEGER, left, 0, world, MPI_STATUS_IGNORE, ierror)
    call MPI_Buffer_detach(detached, bytes, ierror)
    call expect(all(got == 10 * left + [1, 4]), "MPI_BOTTOM and MPI_BUFFER_AUTOMATIC")
    call MPI_Type_free(absolute, ierror)
    call expect(MPI_Wtime() >= start .and. MPI_Wtick() > 0 .and. MPI_Wtick() < 1, "the clock")
#ifndef MPI_F08
    call MPI_Type_hindexed(2, [1, 1], [-4, 8], MPI_INTEGER, absolute, ierror)
    call MPI_Type_lb(absolute, got(1), ierror)
    call MPI_Type_extent(absolute, got(2), ierror)
    call expect(all(got == [-4, 16]), "MPI-1's addresses are default integers")
    call MPI_Type_free(absolute, ierror)
#endif
#ifndef MPIF_H
    call MPI_Sizeof(places, bytes, ierror)
    call expect(bytes == 8, "MPI_Sizeof")
#endif
  end subroutine

  subroutine windows
    HANDLE(MPI_Win) :: win
    type(c_ptr) :: base
    integer, pointer, volatile :: memory(:)
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found

    call MPI_Win_allocate(8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, world, base, win, ierror)
    call c_f_pointer(base, memory, [2])
    memory = -1
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(rank, 1, MPI_INTEGER, right, 1_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call expect(all(memory == [-1, left]), "a put")
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
    call expect(found .and. value == transfer(base, value), "MPI_WIN_BASE")
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
    call expect(value == 8, "MPI_WIN_SIZE")
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
    call expect(value == MPI_WIN_FLAVOR_ALLOCATE, "MPI_WIN_CREATE_FLAVOR")
    call MPI_Win_free(win, ierror)
  end subroutine

#ifndef OPEN_MPI
  subroutine sessions
    HANDLE(MPI_Session) :: session
    character(len=MPI_MAX_PSET_NAME_LEN) :: name
    integer :: length

    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierror)
    length = len(name)
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name, ierror)
    call expect(name == "mpi://WORLD" .and. length == 11, "the name of a process set")
    call MPI_Session_finalize(session, ierror)
  end subroutine
#endif

  subroutine spawning
    HANDLE(MPI_Comm) :: children
    character(len=4096) :: commands(2)
    character(len=8) :: lists(2, 3)
    integer :: codes(2)

    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, world, children, MPI_ERRCODES_IGNORE, ierror)
    call expect_reports(children, [" "])
    lists(1, :) = [character(len=8) :: " a b", "c", ""]
    lists(2, :) = [character(len=8) :: "d", "", "unread"]
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, lists, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, world, children, &
                                 codes, ierror)
    call expect(all(codes == MPI_SUCCESS), "the codes of a spawn")
    call expect_reports(children, ["a b|c|", "d|    "])
  end subroutine

  subroutine expect_reports(children, expected)
    HANDLE(MPI_Comm) :: children
    character(len=*) :: expected(:)
    character(len=16) :: report
    integer :: child

    do child = 0, merge(size(expected) - 1, -1, rank == 0)
      call MPI_Recv(report, len(report), MPI_CHARACTER, child, 0, children, MPI_STATUS_IGNORE, ierror)
      call expect(report == expected(child + 1), "a child's arguments: " // report)
    end do
    call MPI_Comm_disconnect(children, ierror)
  end subroutine

  subroutine report_to_parent
    character(len=16) :: report, word
    integer :: i, length

    report = ""
    do i = 1, command_argument_count()
      call get_command_argument(i, word, length)
      report = trim(report) // word(:length) // "|"
    end do
    call MPI_Send(report, len(report), MPI_CHARACTER, 0, 0, parent, ierror)
    call MPI_Comm_disconnect(parent, ierror)
  end subroutine
end program
