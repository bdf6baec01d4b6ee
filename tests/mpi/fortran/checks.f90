! What the Fortran tests share. It does not use MPI, so that it suits every binding.
module checks
  implicit none
contains
  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(len=*), intent(in) :: what
    if (.not. condition) error stop "failed: " // what
  end subroutine

  function sequence(first, length)
    integer, intent(in) :: first, length
    integer :: sequence(length), i
    sequence = [(first + i, i = 0, length - 1)]
  end function
end module
