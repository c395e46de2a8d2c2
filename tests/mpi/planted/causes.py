"""Plants causes in a healthy program. Each function adds about `us` to the run, and returns what
the finding must say."""

import dataclasses
import random as random_module
from typing import Optional

from planted.shapes import Program, call, do, only_if


@dataclasses.dataclass
class Answer:
    kind: Optional[str]  # None for a healthy run
    form: str = ""  # for people
    ranks: Optional[list] = None  # None where no rank is more at fault than another
    functions: Optional[list] = None  # any of these is right; None where no code is at fault
    iteration: Optional[int] = None


def _one_rank(program):
    rank = program.random.randrange(program.ranks)
    return [rank], f"rank == {rank}"


def _one_rank_or_all(program):
    # More than two ranks cannot all be busy.
    if program.ranks > 2 or (program.ranks == 2 and program.random.random() < 0.5):
        return _one_rank(program)
    return None, "rank >= 0"


def _add_work(program, us, condition, pace=None):
    """Adds work to a function of every step, or in a new one. Returns who may be blamed for it."""
    pace = pace or ("threads" if program.pace == "threads" else "computes")
    if pace == program.pace and program.random.random() < 0.6:
        name = program.random.choice(program.once_a_step)
        program.once_a_step = [n for n in program.once_a_step if n != name] or [name]
        program.work[name].fields["us"] += f" + merge(1, 0, {condition}) * {us}"
    else:
        name = program.define(program.working(us, pace))
        program.add_to_step(only_if(condition, call(name)))
    return program.holders_of_work(name)


def work(program, us):
    ranks, condition = _one_rank(program)
    return Answer("work", "", ranks, _add_work(program, f"{us / program.steps:.1f}", condition))


def no_processor(program, _):
    random, ranks = program.random, program.ranks
    core = random.randrange(2)
    program.hosts = None  # ranks of two hosts could not share a core
    if program.pace == "threads":
        program.cores = [(core,)]
        return Answer("no_processor", "two threads on one core")
    if ranks <= 2 and (ranks == 1 or random.random() < 0.5):
        program.cores = [(rank,) for rank in range(ranks)]
        program.competitor = core % ranks
        return Answer("no_processor", "another process", [program.competitor])
    if ranks == 3:
        alone = random.randrange(3)
        program.cores = [(1 - core if rank == alone else core,) for rank in range(3)]
        sharing = [rank for rank in range(3) if rank != alone]
        return Answer("no_processor", "two of three ranks on one core", sharing)
    if ranks == 4:
        program.cores = [(0, 1)] * 4
        return Answer("no_processor", "four ranks on two cores")
    program.cores, program.yields = [(core,)] * 2, random.random() < 0.5
    return Answer("no_processor", "both ranks on one core")


def idle_threads(program, us):
    form = program.random.choice(("serial part", "rising loop", "half-empty loop"))
    us_a_step = 1.5 * us / program.steps
    if form == "serial part":
        statement = program.working(f"{us_a_step:.1f}", "computes")
    else:
        statement = program.working(f"{us_a_step * 0.6:.1f}")
        rising = form == "rising loop"
        statement.fields["weight"] = "3.0 * j * j / 4096" if rising else "merge(2, 0, j < 32)"
    name = program.define(statement)
    program.add_to_step(call(name))
    return Answer("idle_threads", form, None, program.holders_of_work(name))


def file_io(program, us):
    random = program.random
    forms = ["write", "write_and_sync", "mpi_write"] + ["read"] * (program.language == "c")
    form, piece = random.choice(forms), random.choice((8, 64, 64, 512))
    ranks, condition = _one_rank_or_all(program)
    every = random.choice((1, 1, 4))
    # Disks differ too much for a set number of pieces.
    limit, batch = f"{us * every / program.steps:.1f}", 1 if form == "write_and_sync" else 32
    pieces = do("for_a_time", do(form, bytes=piece), us=limit, batch=batch)
    if form == "mpi_write":
        program.set_up.insert(0, do("mpi_open"))
        program.clean_up.append(do("mpi_close"))
        name = program.define(pieces)
    else:
        name = program.define(do("open"), pieces, do("close"))
    program.add_to_step(only_if(condition, only_if(f"mod(step, {every}) == 0", call(name))))
    return Answer("file_io", f"{form} of {piece} bytes every {every} steps", ranks, [name])


def page_faults(program, us):
    ranks, condition = _one_rank_or_all(program)
    form = program.random.choice(("touch_pages", "fill_pages"))
    touch = do(form, pages=program.random.choice((128, 256, 512)))
    name = program.define(do("for_a_time", touch, us=f"{us / program.steps:.1f}", batch=1))
    program.add_to_step(only_if(condition, call(name)))
    return Answer("page_faults", form, ranks, [name])


def slow_iteration(program, us):
    step = program.random.randrange(2, program.steps - 1)
    ranks, condition = _one_rank_or_all(program)
    pace = "sleeps" if program.random.random() < 0.2 else None
    functions = _add_work(program, f"{us:.1f}", f"merge(step, -1, {condition}) == {step}", pace)
    # No sample is taken of a thread that sleeps.
    return Answer("slow_iteration", pace or "", ranks, None if pace else functions, step)


def slowing_down(program, us):
    ranks, condition = _one_rank_or_all(program)
    steps = program.steps
    form, growth = program.random.choice(
        (("linear", f"2.0 * step / {steps}"), ("quadratic", f"3.0 * step * step / {steps**2}"))
    )
    functions = _add_work(program, f"{1.3 * us / steps:.1f} * {growth}", condition)
    return Answer("slowing_down", form, ranks, functions)


def small_messages(program, us):
    mpi, count = program.mpi, program.random.choice((1, 1, 2, 8))
    form = program.random.choice(("one way", "there and back", "sendrecv"))
    if form == "one way":
        sender = program.random.randrange(2)
        body = [only_if(f"rank == {sender}", mpi("send", count))]
        body += [only_if(f"rank == {1 - sender}", mpi("recv", count))]
    elif form == "there and back":
        body = [only_if("rank == 0", mpi("send", count), mpi("recv", count))]
        body += [only_if("rank == 1", mpi("recv", count), mpi("send", count))]
    else:
        body = [mpi("sendrecv", count)]
    us_each = {"one way": 0.25, "there and back": 0.9, "sendrecv": 0.55}[form]
    times = round(us / program.steps / us_each)
    name = program.define(do("repeat", *body, times=times), communicates=True)
    program.add_to_step(call(name))
    return Answer("small_messages", form, None, [name])


def slow_host(program, us):
    program.use_two_hosts()
    host = program.random.randrange(2)
    more = us / (program.step_us * program.steps)
    for statement in program.work.values():
        amount = statement.fields["us"]
        statement.fields["us"] = f"({amount}) * (1 + merge(1, 0, rank / 2 == {host}) * {more:.2f})"
    return Answer("slow_host", "", [2 * host, 2 * host + 1])


def transfer(program, us):
    operation = program.random.choice(("sendrecv", "sendrecv", "alltoall", "allreduce"))
    program.doubles = program.random.choice((1, 2, 4)) * 2**16
    bytes_a_us = 4000
    times = max(1, round(us / program.steps * bytes_a_us / (8 * program.doubles)))
    loop = do("repeat", program.mpi(operation, program.doubles), times=times)
    name = program.define(loop, communicates=True)
    program.add_to_step(call(name))
    return Answer("transfer", operation, None, [name])


def serialisation(program, us):
    mpi = program.mpi
    inner = program.define(program.working(f"{us / program.steps:.1f}"))
    receive_first, receive_last = (
        only_if("rank > 0", mpi("recv")),
        only_if("rank == 0", mpi("recv")),
    )
    outer = program.define(receive_first, call(inner), mpi("send"), receive_last, communicates=True)
    program.add_to_step(call(outer))
    return Answer("serialisation", "", None, [outer, *program.holders_of_work(inner)])


# The paces and numbers of ranks in which a cause can be planted, and be the only one.
TWO = [("computes", 2)]
SEVERAL = TWO * 4 + [("sleeps", 3), ("sleeps", 4), ("turns", 4)]
ANY = SEVERAL + [("computes", 1)]
THREADS = [("threads", 1)]
SETTINGS = {
    work: SEVERAL,
    no_processor: TWO * 4 + [("computes", 1), ("computes", 3), ("computes", 4)] + THREADS,
    idle_threads: THREADS,
    file_io: ANY,
    page_faults: ANY,
    slow_iteration: ANY + THREADS,
    slowing_down: ANY + THREADS,
    small_messages: TWO,
    slow_host: [("turns", 4)],
    transfer: TWO,
    serialisation: TWO,
}
LESSER_CAUSES = (work, file_io, page_faults, slow_iteration, small_messages)


def draw_healthy(seed):
    random = random_module.Random(f"healthy {seed}")
    program = Program(random, *random.choice(ANY + THREADS), random.uniform(0.5, 0.8))
    return program, Answer(None)


def draw_planted(seed):
    """Consecutive seeds go through all the kinds. One in three has a second, smaller cause."""
    random = random_module.Random(f"planted {seed}")
    cause = list(SETTINGS)[seed % len(SETTINGS)]
    setting, seconds = random.choice(SETTINGS[cause]), random.uniform(0.3, 0.45)
    program = Program(random, *setting, seconds)
    lesser = [other for other in LESSER_CAUSES if other != cause and setting in SETTINGS[other]]
    if cause == no_processor and small_messages in lesser:
        lesser.remove(small_messages)  # each message would cost a time slice
    is_pair = lesser and random.random() < 1 / 3
    us = 1e6 * seconds * random.uniform(1 if is_pair else 0.5, 1.4)
    answer = cause(program, us)
    if is_pair:
        answer.form += f" with some {random.choice(lesser)(program, us / 6).kind}"
    return program, answer
