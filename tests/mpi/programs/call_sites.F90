! A comment "site: NAME" marks a line for the tests.
#if !defined(ROUNDS)
#define ROUNDS 3
#endif
program call_sites
#if defined(USES_F08)
  use mpi_f08
#else
  use mpi
#endif
  implicit none
  integer :: ierror, round, value, total
  logical :: found
  integer(kind=MPI_ADDRESS_KIND) :: bound

  call MPI_Init(ierror) ! site: init
  value = 1
  do round = 1, ROUNDS
    call MPI_Barrier(MPI_COMM_WORLD, ierror) ! site: thrice
    call meet() ! site: path
    call MPI_Allreduce(value, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror) ! site: sum
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, ierror) ! site: attribute
  end do
  call MPI_Finalize(ierror) ! site: finalize

contains

  subroutine meet()
    call MPI_Barrier(MPI_COMM_WORLD, ierror) ! site: inner
    value = value + 1
  end subroutine
end program
