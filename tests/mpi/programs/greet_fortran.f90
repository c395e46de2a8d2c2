! As greet.c.
subroutine greet() bind(c)
  implicit none
  include 'mpif.h'
  integer :: rank, error, sent, received, to, from
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  sent = 42
  to = merge(1, MPI_PROC_NULL, rank == 0)
  from = merge(0, MPI_PROC_NULL, rank == 1)
  call MPI_Sendrecv(sent, 1, MPI_INTEGER, to, 7, received, 1, MPI_INTEGER, from, 7, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  if (rank == 1) print '(a, i0)', 'received ', received
  call MPI_Finalize(error)
end subroutine

program greet_fortran
  interface
    subroutine greet() bind(c)
    end subroutine
  end interface
  call greet()
end program
