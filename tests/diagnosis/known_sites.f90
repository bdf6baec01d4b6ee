! Two calls of one procedure, which a profile must tell apart though they pass through the same wrapper.
program known_sites
  use mpi_f08
  implicit none
  integer :: round
  call MPI_Init()
  do round = 1, 3
    call MPI_Barrier(MPI_COMM_WORLD)  ! thrice
  end do
  call MPI_Barrier(MPI_COMM_WORLD)  ! once
  call MPI_Finalize()
end program
