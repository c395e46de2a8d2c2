"""Draws a healthy program: its functions, its communication, and where its ranks run.

A statement is the name of a template in `languages`, its fields, and the statements inside it.
Expressions are Fortran's, with `rank`, `ranks` and `step`. Amounts of work are in microseconds.
"""

import dataclasses

WORK_NAMES = """advect assemble buoyancy chemistry collide deposit diffuse drift eddies fluxes
forces friction gradients hydro kick limiter moisture opacity project push_ions radiation reaction
remesh residual restrict_grid smooth sources stencil stresses tracers update viscosity"""
MPI_NAMES = """agree borders collect couple distribute exchange ghosts global_sum halo neighbours
share swap_faces synchronise transmit"""
SHAPES = ("sendrecv", "ordered", "nonblocking", "allreduce", "broadcast", "solver", "alltoall")
WRAPPED_CALLS = ("sendrecv", "send", "recv", "allreduce", "bcast", "gather", "alltoall", "barrier")
WRAPPER, HELPER = "communicate", "relax"
NEXT, PREVIOUS = "mod(rank + 1, ranks)", "mod(rank + ranks - 1, ranks)"


@dataclasses.dataclass
class Statement:
    template: str
    fields: dict
    body: list


def do(template, *body, **fields):
    return Statement(template, fields, list(body))


def only_if(condition, *body):
    return do("if", *body, condition=condition)


def call(name):
    return do("call", name=name)


class Program:
    """Needs two cores, whatever the machine has, so that a seed means the same everywhere.

    `pace` says how the work is done: by computing, in one thread a rank or in two `threads`; by
    sleeping, as when a device does it; or in `turns`, where one of the two ranks of a core computes
    while the other sleeps.
    """

    def __init__(self, random, pace, ranks, seconds):
        self.random, self.pace, self.ranks = random, pace, ranks
        self.language = random.choice(("c", "f90"))
        self.in_module = random.random() < 0.5
        self.has_lines = random.random() < 0.9
        self.flags = [
            random.choice(("-O1", "-O2", "-O2", "-O3")),
            "-g" if self.has_lines else "-g0",
        ]
        if not self.has_lines or random.random() < 0.85:
            self.flags.append("-fno-inline")
        self.shape = random.choice(SHAPES if ranks > 1 else ("allreduce", "solver"))
        self.is_wrapped = random.random() < 0.35
        self.steps = random.randint(20, 40 if pace in ("sleeps", "turns") else 80)
        self.step_us = seconds * 1e6 / self.steps
        self.jitter = random.choice((0, 0, 0.01, 0.03))
        self.functions = {}  # callees come before their callers
        self.work = {}  # for each function that works in every step, its statement
        self.set_up, self.step, self.clean_up = [], [], []
        self.doubles = 1024  # the size of the buffers
        self._names, self._mpi_names = WORK_NAMES.split(), MPI_NAMES.split()
        random.shuffle(self._names)
        random.shuffle(self._mpi_names)
        self._place()
        self._draw_step()
        self._draw_extras()

    def _place(self):
        self.environment, self.competitor = {}, None
        self.yields = self.ranks > 2
        self.cores = [(0, 1)] * self.ranks
        if self.pace == "threads":
            self.flags.append("-fopenmp")
            self.environment["OMP_NUM_THREADS"] = "2"
            policy = self.random.choice((None, None, "active", "passive"))
            self.environment["OMP_WAIT_POLICY"] = policy
            self.environment["OMP_PROC_BIND"] = self.random.choice((None, "true", "true"))
        elif self.pace == "turns":
            self.cores = [(rank // 2,) for rank in range(self.ranks)]
        elif self.pace == "computes" and self.random.random() < 0.75:
            self.cores = [(rank,) for rank in range(self.ranks)]
        self.hosts = None
        if self.ranks > 1 and self.random.random() < 0.2:
            self.use_two_hosts()

    def use_two_hosts(self):
        names = [f"node{number}" for number in self.random.sample(range(10, 99), 2)]
        self.hosts = [names[2 * rank // self.ranks] for rank in range(self.ranks)]

    def define(self, *body, communicates=False):
        name = (self._mpi_names if communicates else self._names).pop()
        self.functions[name] = list(body)
        return name

    def mpi(self, operation, count=1, to=NEXT, source=PREVIOUS):
        fields = {"count": count, "to": to, "source": source}
        if self.is_wrapped:
            return do("wrapped", operation=WRAPPED_CALLS.index(operation), **fields)
        return do(operation, **fields)

    def working(self, us, pace=None):
        """A statement that takes about `us`, which is an expression."""
        kernel = self.random.choice(("multiply", "multiply", "cosine", "helper"))
        # A constant of its own keeps the compiler from merging equal functions.
        constant = f"{self.random.uniform(0.1, 0.2):.6f}"
        fields = {"us": us, "kernel": kernel, "constant": constant, "weight": "1"}
        return do("work", pace=pace or self.pace, **fields)

    def _work_calls(self, count, share, repeats=1):
        weights = [self.random.uniform(1, 3) for _ in range(count)]
        calls = []
        for weight in weights:
            us = f"{self.step_us * share * weight / sum(weights) / repeats:.1f}"
            if self.jitter:
                us += f" * (1 + {self.jitter} * sin(1.7 * step + 2.3 * rank + {weight:.2f}))"
            statement = self.working(us)
            name = self.define(statement)
            self.work[name] = statement
            calls.append(call(name))
        return calls

    def _communication(self, *body):
        if self.random.random() < 0.3:
            return list(body)
        return [call(self.define(*body, communicates=True))]

    def _draw_step(self):
        """A step ends in MPI, since work after that could as well be the start of the next."""
        random, mpi, talk = self.random, self.mpi, self._communication
        count = random.choice((1, 16, 100, 400))
        first = self._work_calls(random.randint(1, 3), 0.6)
        repeats = random.randint(2, 4) if self.shape == "solver" else 1
        second = self._work_calls(random.randint(1, 2), 0.4, repeats)
        self.once_a_step = [statement.fields["name"] for statement in first]
        forth, back = mpi("sendrecv", count), mpi("sendrecv", count, PREVIOUS, NEXT)
        if self.shape == "sendrecv":
            self.step = [*first, *talk(forth, back), *second, *talk(mpi("allreduce"))]
        elif self.shape == "ordered":
            even = only_if("mod(rank, 2) == 0", mpi("send", count), mpi("recv", count))
            odd = only_if("mod(rank, 2) == 1", mpi("recv", count), mpi("send", count))
            self.step = [*first, *second, *talk(even, odd)]
        elif self.shape == "nonblocking":
            self.step = [*first, *talk(do("start", count=count)), *second, *talk(do("waitall"))]
            self.step += talk(mpi("allreduce")) if random.random() < 0.5 else []
        elif self.shape == "allreduce":
            between = talk(mpi("allreduce", count)) if random.random() < 0.5 else []
            self.step = [*first, *between, *second, *talk(mpi("allreduce"))]
        elif self.shape == "broadcast":
            self.step = [*talk(mpi("bcast", count)), *first, *second, *talk(mpi("gather", count))]
        elif self.shape == "solver":
            inner = do("repeat", *second, *talk(mpi("allreduce")), times=repeats)
            self.step = [*first, *talk(forth), inner, *talk(mpi("allreduce", 3))]
        else:
            self.step = [*first, *talk(mpi("alltoall", count)), *second, *talk(mpi("barrier"))]

    def _draw_extras(self):
        """What real programs also do, and what costs too little to be a finding."""
        random = self.random
        if random.random() < 0.6:
            prepare = self.define(self.working(f"{random.uniform(5e3, 25e3):.1f}"))
            self.set_up += [self.mpi("bcast", 8), call(prepare)]
        self.set_up.append(self.mpi("barrier"))
        if random.random() < 0.3:
            report = [self.mpi("allreduce", 2), only_if("rank == 0", do("print"))]
            every = random.choice((5, 10))
            self.step.append(only_if(f"mod(step, {every}) == 0", *self._communication(*report)))
        if random.random() < 0.5:
            self.clean_up.append(self.mpi("gather"))

    def add_to_step(self, statement):
        """Puts a statement before one of the step's calls that work."""
        before = self.step.index(call(self.random.choice(self.once_a_step)))
        self.step.insert(before, statement)

    def holders_of_work(self, name):
        """The functions that may be blamed for the work of the function `name`."""
        kernels = [statement.fields.get("kernel") for statement in self.functions[name]]
        return [name, HELPER] if "helper" in kernels else [name]
