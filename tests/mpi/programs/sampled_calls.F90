! Spends CPU time in a call that reaches a wrapper, and in one that only a detour sees.
program sampled_calls
    use mpi
    implicit none
    integer :: ierror, step
    integer(kind=MPI_ADDRESS_KIND) :: bound
    logical :: found
    real :: began, now

    call MPI_Init(ierror)
    call cpu_time(began)
    do
        do step = 1, 500
            call MPI_Send(step, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
            call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, ierror)
        end do
        call cpu_time(now)
        if (now - began > 0.25) exit
    end do
    call MPI_Finalize(ierror)
end program
