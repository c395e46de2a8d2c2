"""Pickled and plain messages and a collective through mpi4py, on 2 ranks."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers = array("i", [world.rank + 1] * 5)
if world.rank == 0:
    world.send({"answer": 42}, dest=1, tag=1)
    world.Isend(numbers, dest=1, tag=2).Wait()
else:
    print("received", world.recv(source=MPI.ANY_SOURCE)["answer"])
    world.Recv(numbers, source=0, tag=2)
world.Allreduce(MPI.IN_PLACE, numbers)
