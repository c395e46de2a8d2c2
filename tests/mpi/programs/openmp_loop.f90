! One parallel region.
program openmp_loop
    use mpi
    implicit none
    integer :: error, i, total
    total = 0
    call MPI_Init(error)
    !$omp parallel do num_threads(2) schedule(dynamic) reduction(+:total)
    do i = 1, 3
        total = total + i
    end do
    print '(i0)', total
    call MPI_Finalize(error)
end program
