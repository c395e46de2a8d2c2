! The same calls through mpif.h, the mpi module (-DMODULE) or mpi_f08 (-DF08), on 2 ranks.
#if defined(F08)
#define HANDLE(kind) type(kind)
#define STATUS_OF(name) type(MPI_Status) :: name
#define TAG_IN(status) status%MPI_TAG
#else
#define HANDLE(kind) integer
#define STATUS_OF(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_IN(status) status(MPI_TAG)
#endif

program fortran_calls
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#endif
    implicit none
#if !defined(F08) && !defined(MODULE)
    include 'mpif.h'
#endif
    integer :: rank, other, ranks, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    other = 1 - rank
    call indices()
    call special_constants()
    call calls_that_bindings_add_to()
    call attributes()
    call MPI_Finalize(error)

contains

    subroutine indices()
        HANDLE(MPI_Request) :: requests(3)
        STATUS_OF(status)
        integer :: place, done, places(3), sent(2)
        integer, volatile :: received(2)
        sent = 7
        requests = MPI_REQUEST_NULL
        call MPI_Irecv(received, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &
                       requests(2), error)
        call MPI_Send(sent, 2, MPI_INTEGER, other, 5, MPI_COMM_WORLD, error)
        call MPI_Waitany(3, requests, place, status, error)
        call show('waitany', [place, TAG_IN(status), received(2)])
        call MPI_Irecv(received, 2, MPI_INTEGER, other, 6, MPI_COMM_WORLD, requests(3), error)
        call MPI_Send(sent, 1, MPI_INTEGER, other, 6, MPI_COMM_WORLD, error)
        call MPI_Waitsome(3, requests, done, places, MPI_STATUSES_IGNORE, error)
        call show('waitsome', [done, places(1)])
    end subroutine

    subroutine special_constants()
        HANDLE(MPI_Datatype) :: absolute
        integer(MPI_ADDRESS_KIND) :: address(1)
        integer, volatile :: numbers(3)
        numbers = rank + 1
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, numbers, 1, MPI_INTEGER, &
                           MPI_COMM_WORLD, error)
        call show('in_place', numbers(1:2))
        call MPI_Get_address(numbers, address(1), error)
        call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute, error)
        call MPI_Type_commit(absolute, error)
        call MPI_Bcast(MPI_BOTTOM, 1, absolute, 1, MPI_COMM_WORLD, error)
        call MPI_Type_free(absolute, error)
        call show('bottom', numbers)
        call MPI_Recv(numbers, 1, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE, error)
    end subroutine

    subroutine calls_that_bindings_add_to()
        HANDLE(MPI_Comm) :: ring, part
        HANDLE(MPI_Datatype) :: types(2)
        HANDLE(MPI_Request) :: request
        integer :: sent(8), received(8), place, none(2)
        sent = rank
        received = -1
        types = MPI_INTEGER
        none = 0
        call MPI_Gatherv(sent, 1, MPI_INTEGER, received, [1, 1], [0, 1], MPI_INTEGER, 0, &
                         MPI_COMM_WORLD, error)
        call MPI_Alltoallw(sent, [1, 1], [0, 4], types, received, [1, 1], [0, 4], types, &
                           MPI_COMM_WORLD, error)
        call MPI_Ialltoallw(sent, none, none, types, received, none, none, types, MPI_COMM_SELF, &
                            request, error)
        call MPI_Wait(request, MPI_STATUS_IGNORE, error)
        call MPI_Sendrecv(sent(1:8:2), 4, MPI_INTEGER, other, 7, received(1:8:2), 4, MPI_INTEGER, &
                          other, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call MPI_Sendrecv(sent(1:8:3), 3, MPI_INTEGER, other, 8, received(1:8:3), 3, MPI_INTEGER, &
                          other, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call show('section', [received(7) + rank, received(8)])
        call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., ring, error)
        call MPI_Cart_rank(ring, [3], place, error)
        call MPI_Cart_sub(ring, [.true.], part, error)
        call show('cart', [place])
    end subroutine

    subroutine attributes()
        integer :: key
        integer(MPI_ADDRESS_KIND) :: stored, tag_limit
        logical :: found
        stored = 1234
        call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, stored, &
                                    error)
        call MPI_Comm_set_attr(MPI_COMM_WORLD, key, stored, error)
        stored = 0
        call MPI_Comm_get_attr(MPI_COMM_WORLD, key, stored, found, error)
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, tag_limit, found, error)
        call show('attributes', [int(stored), int(tag_limit)])
    end subroutine

    subroutine show(title, numbers)
        character(*), intent(in) :: title
        integer, intent(in) :: numbers(:)
        if (rank == 0) print '(a, *(1x, i0))', title, numbers
    end subroutine

end program
