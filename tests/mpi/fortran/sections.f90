! mpi_f08 takes an array section as if it had been copied to adjacent memory.
program sections
  use checks
  use mpi_f08
  implicit none
  integer :: rank, ranks, left, right

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)
  call expect(MPI_SUBARRAYS_SUPPORTED, "MPI_SUBARRAYS_SUPPORTED")
  call every_third_row
  call random_sections
  call components_and_strings
  call collectives
  call persistent_and_partitioned
  call one_sided
  call mistakes
  call MPI_Finalize()

contains
  subroutine every_third_row
    integer, asynchronous :: a(12, 4), got(16)
    type(MPI_Request) :: request

    a = reshape(sequence(1, 48), shape(a))
    call MPI_Sendrecv(a(::3, :), 16, MPI_INTEGER, 0, 0, got, 16, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(got == [a(::3, :)]), "blocking")
    call MPI_Isend(a(2::3, :), 16, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Recv(got, 16, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(got == [a(2::3, :)]), "nonblocking")
    call MPI_Isendrecv(a(12:1:-3, :), 16, MPI_INTEGER, 0, 0, got, 16, MPI_INTEGER, 0, 0, MPI_COMM_SELF, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(got == [a(12:1:-3, :)]), "MPI_Isendrecv, with a negative stride")
    got = -1
    call MPI_Sendrecv(a(::3, :), 15_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, got, 16_MPI_COUNT_KIND, MPI_INTEGER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(got == [3 * sequence(0, 15) + 1, -1]), "a count one short of the section")
  end subroutine

  ! The same numbers on every rank and in every run.
  integer function random(low, high)
    integer, intent(in) :: low, high
    integer(8), save :: state = 1
    state = modulo(state * 48271, 2147483647_8)
    random = low + int(modulo(state, int(high - low + 1, 8)))
  end function

  ! A section and a vector type on both sides, compared with the same call on copies.
  subroutine random_sections
    integer, asynchronous :: a(9, 7, 5), b(9, 7, 5)
    integer :: expected(9, 7, 5), from(3), to(3), by(3), round, d, length, stride, count
    integer, allocatable :: sent(:), received(:)
    type(MPI_Datatype) :: vector
    type(MPI_Request) :: request

    a = reshape(sequence(1000 * rank, size(a)), shape(a))
    do round = 1, 300
      do d = 1, 3
        from(d) = merge(1, random(1, size(a, d)), random(0, 1) == 0)
        to(d) = merge(size(a, d), random(1, size(a, d)), random(0, 1) == 0)
        by(d) = sign(max(1, random(0, 3)), to(d) - from(d))
      end do
      b = -1
      expected = -1
      sent = [a(from(1):to(1):by(1), from(2):to(2):by(2), from(3):to(3):by(3))]
      received = sent * 0 - 1
      length = random(1, 3)
      stride = length + random(0, 2)
      call MPI_Type_vector(2, length, stride, MPI_INTEGER, vector)
      call MPI_Type_commit(vector)
      count = random(0, size(sent) / (stride + length))
      call MPI_Sendrecv(sent, count, vector, right, 0, received, count, vector, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      expected(from(1):to(1):by(1), from(2):to(2):by(2), from(3):to(3):by(3)) = reshape(received, (to - from) / by + 1)

      call MPI_Irecv(b(from(1):to(1):by(1), from(2):to(2):by(2), from(3):to(3):by(3)), count, vector, left, 1, &
                     MPI_COMM_WORLD, request)
      call MPI_Send(a(from(1):to(1):by(1), from(2):to(2):by(2), from(3):to(3):by(3)), count, vector, right, 1, &
                    MPI_COMM_WORLD)
      call MPI_Type_free(vector)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call expect(all(b == expected), "a random section")
    end do
  end subroutine

  subroutine components_and_strings
    type point
      real(8) :: x
      integer :: id
    end type
    type(point), target :: points(4)
    integer, pointer :: ids(:)
    character(len=3) :: words(4)
    class(*), allocatable :: anything

    points = point(0.5d0, rank)
    ids => points%id
    call MPI_Sendrecv_replace(ids, 4, MPI_INTEGER, right, 0, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call expect(all(points%id == left) .and. all(points%x > 0.4d0 .and. points%x < 0.6d0), "one component of an array")
    words = merge(["abc", "def", "ghi", "jkl"], "---", rank == 0)
    call MPI_Bcast(words(::2), 5, MPI_CHARACTER, 0, MPI_COMM_WORLD)
    call expect(rank == 0 .or. all(words == ["abc", "---", "gh-", "---"]), "a count that ends inside an element")

    anything = MPI_COMM_SELF
    call expect(storage_size(anything) == 32, "a handle in a polymorphic variable")
  end subroutine

  subroutine collectives
    integer, asynchronous :: a(6), table(3, ranks)
    type(MPI_Request) :: request

    a = sequence(rank, 6)
    call MPI_Allreduce(MPI_IN_PLACE, a(::2), 3, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
    call expect(all(a(::2) == ranks + [-1, 1, 3]) .and. all(a(2::2) == rank + [1, 3, 5]), "a reduction in place")
    table = -1
    call MPI_Iallgather(a(4:2:-2), 2, MPI_INTEGER, table(::2, :), 2, MPI_INTEGER, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(table(1, :) == sequence(3, ranks)) .and. all(table(3, :) == sequence(1, ranks)) .and. &
                all(table(2, :) == -1), "a nonblocking collective")
    call MPI_Iallreduce(rank, a(::2), 1, MPI_INTEGER, MPI_MIN, MPI_COMM_WORLD, request)
    a(5) = 77
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(a(1) == 0 .and. a(5) == 77, "an element beyond the count may change meanwhile")
  end subroutine

  subroutine persistent_and_partitioned
    integer, asynchronous :: a(3, 4), b(3, 4)
    type(MPI_Request) :: requests(3)
    integer :: round

    call MPI_Allreduce_init(a(2, :), b(2, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1))
    call MPI_Psend_init(a(::2, :), 2, 4_MPI_COUNT_KIND, MPI_INTEGER, right, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(2))
    call MPI_Precv_init(b(::2, :), 4, 2_MPI_COUNT_KIND, MPI_INTEGER, left, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(3))
    do round = 1, 3
      a = reshape(sequence(100 * round, 12), shape(a))
      call MPI_Startall(3, requests)
      call MPI_Pready_range(0, 1, requests(2))
      call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE)
      call expect(all(b(2, :) == ranks * a(2, :)) .and. all(b(::2, :) == a(::2, :)), "each start reads the section")
    end do
    do round = 1, 3
      call MPI_Request_free(requests(round))
    end do
  end subroutine

  subroutine one_sided
    integer, asynchronous :: memory(3), a(6)
    type(MPI_Win) :: win

    memory = 100
    a = sequence(rank, 6)
    call MPI_Win_create(memory, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Get_accumulate(a(::2), 3, MPI_INTEGER, a(2::2), 3, MPI_INTEGER, right, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, &
                            MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call expect(all(memory == left + [100, 102, 104]) .and. all(a(2::2) == 100), "an accumulate")
    call MPI_Win_free(win)
  end subroutine

  subroutine mistakes
    integer :: a(100), code, class

    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Send(a(:6:2), 4, MPI_INTEGER, 0, 0, MPI_COMM_SELF, code)
    call MPI_Error_class(code, class)
    call expect(class == MPI_ERR_COUNT, "a count beyond the section")
    call MPI_Send(a(:6:2), 3, MPI_DATATYPE_NULL, 0, 0, MPI_COMM_SELF, code)
    call MPI_Error_class(code, class)
    call expect(class == MPI_ERR_TYPE, "a section without a datatype")
    call MPI_Comm_attach_buffer(MPI_COMM_SELF, a(::2), 200, code)
    call MPI_Error_class(code, class)
    call expect(class == MPI_ERR_BUFFER, "lending memory that has gaps")
  end subroutine
end program
