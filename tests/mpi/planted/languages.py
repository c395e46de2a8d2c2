"""Writes a program in C or Fortran, from a template for each statement."""

import textwrap

from planted.shapes import HELPER, WRAPPED_CALLS, WRAPPER, do, only_if

# Each turn needs the result of the last, so its time depends little on the compiler or the caches.
TURNS_A_US = {"multiply": 450, "cosine": 50, "helper": 450}

# The arguments of each MPI call, in which the languages differ only by the fields in capitals.
_BUFFERS = "outgoing, {count}, REAL, incoming, {count}, REAL"
_MPI_CALLS = {
    "sendrecv": [
        "Sendrecv(outgoing, {count}, REAL, {to}, 0, incoming, {count}, REAL, {source}, 0, WORLD, "
        "MPI_STATUS_IGNORE"
    ],
    "send": ["Send(outgoing, {count}, REAL, {to}, 0, WORLD"],
    "recv": ["Recv(incoming, {count}, REAL, {source}, 0, WORLD, MPI_STATUS_IGNORE"],
    "allreduce": ["Allreduce(outgoing, incoming, {count}, REAL, MPI_SUM, WORLD"],
    "bcast": ["Bcast(outgoing, {count}, REAL, 0, WORLD"],
    "gather": [f"Gather({_BUFFERS}, 0, WORLD"],
    "alltoall": [f"Alltoall({_BUFFERS}, WORLD"],
    "barrier": ["Barrier(WORLD"],
    "start": [
        "Irecv(incoming, {count}, REAL, mod(rank + ranks - 1, ranks), 1, WORLD, FIRST",
        "Isend(outgoing, {count}, REAL, mod(rank + 1, ranks), 1, WORLD, SECOND",
    ],
    "waitall": ["Waitall(2, requests, MPI_STATUSES_IGNORE"],
    "mpi_open": [
        'File_open(WORLD, "shared.dat", MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, HANDLE'
    ],
    "mpi_write": [
        "File_write_at(shared, OFFSET, outgoing, {bytes} / 8, REAL, MPI_STATUS_IGNORE",
    ],
    "mpi_close": ["File_close(HANDLE"],
}


def _mpi_templates(form, **words):
    templates = {}
    for name, calls in _MPI_CALLS.items():
        text = "\n".join(form.format(call) for call in calls).replace("WORLD", "MPI_COMM_WORLD")
        for word, meaning in words.items():
            text = text.replace(word, meaning)
        templates[name] = text
    return templates


# A function ends with a store, so that its last call does not become a jump.
C = {
    **_mpi_templates(
        "MPI_{});",
        REAL="MPI_DOUBLE",
        FIRST="&requests[0]",
        SECOND="&requests[1]",
        HANDLE="&shared",
        OFFSET="(rank * 1024 + k % 1024) * {bytes}",
    ),
    "file": """\
#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define mod(a, b) ((a) % (b))
#define merge(a, b, condition) ((condition) ? (a) : (b))
int rank, ranks, step, file;
double outgoing[4 * {doubles}], incoming[4 * {doubles}];
volatile double result;
char path[32], *volatile fresh;
MPI_Request requests[2];
MPI_File shared;
{functions}
int main(int argc, char **argv) {{
    int provided;
    memset(outgoing, 0, sizeof outgoing);
    memset(incoming, 0, sizeof incoming);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    sprintf(path, "rank%d.dat", rank);
{body}
    MPI_Finalize();
}}""",
    "function": "{linkage}void {name}({parameters}) {{\n{body}\n    result = 0;\n}}",
    "parameter": "int {name}",
    "call": "{name}();",
    "wrapped": WRAPPER + "({operation}, {count}, {to}, {source});",
    "if": "if ({condition}) {{\n{body}\n}}",
    "steps": "for (step = 0; step < {times}; step++) {{\n{body}\n}}",
    "repeat": "for (int k = 0; k < {times}; k++) {{\n{body}\n}}",
    "for_a_time": "double end = MPI_Wtime() + {us} * 1e-6;\n"
    "for (int k = 0; k % {batch} || MPI_Wtime() < end; k++) {{\n{body}\n}}",
    "parallel": "#pragma omp parallel for schedule(static)\n"
    "for (int j = 0; j < 64; j++) {{\n{body}\n}}",
    "turns": "double x = 1;\n"
    "for (int i = 0, n = {turns}; i < n; i++)\n    x = {next};\nresult = x;",
    "helper": HELPER + "({turns});",
    "sleep": "usleep({us});",
    "print": 'printf("step %d\\n", step);',
    "open": "file = open(path, O_RDWR | O_CREAT, 0600);\n"
    "result = pwrite(file, outgoing, 1, 65535);",
    "write": "result = write(file, outgoing, {bytes});",
    "write_and_sync": "result = write(file, outgoing, {bytes});\nfsync(file);",
    "read": "result = pread(file, incoming, {bytes}, k % 128 * {bytes});",
    "close": "close(file);",
    # malloc gives a block of this size back to the kernel when it is freed.
    "touch_pages": "fresh = malloc(40 << 20);\nfor (int i = 0; i < {pages}; i++)\n"
    "    fresh[4096 * i] = 1;\nfree(fresh);",
    "fill_pages": "fresh = malloc(40 << 20);\nmemset(fresh, 1, 4096 * {pages});\nfree(fresh);",
}

_FORTRAN_LOCALS = "    integer :: i, j, k, ierror\n    double precision :: x, until\n"
FORTRAN = {
    **_mpi_templates(
        "call MPI_{}, ierror)",
        REAL="MPI_DOUBLE_PRECISION",
        FIRST="requests(1)",
        SECOND="requests(2)",
        HANDLE="shared",
        OFFSET="int((rank * 1024 + mod(k, 1024)) * {bytes}, MPI_OFFSET_KIND)",
    ),
    "file": """\
module model
use mpi
use iso_c_binding
implicit none
integer :: rank, ranks, step, requests(2), shared
double precision :: outgoing(4 * {doubles}), incoming(4 * {doubles})
double precision, volatile :: result
double precision, allocatable, volatile :: fresh(:)
character(32) :: path
interface
    subroutine usleep(us) bind(c)
        integer, value :: us
    end subroutine
    subroutine fsync(descriptor) bind(c)
        integer, value :: descriptor
    end subroutine
end interface
{before}
{functions}
{after}
program main
    use model
"""
    + _FORTRAN_LOCALS
    + """\
    outgoing = 0
    incoming = 0
    call MPI_Init_thread(MPI_THREAD_FUNNELED, i, ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
    write (path, '(a, i0, a)') 'rank', rank, '.dat'
{body}
    call MPI_Finalize(ierror)
end program""",
    "function": "subroutine {name}({parameters})\n{uses}{declarations}"
    + _FORTRAN_LOCALS
    + "{body}\n    result = 0\nend subroutine",
    "parameter": "{name}",
    "call": "call {name}()",
    "wrapped": f"call {WRAPPER}" + "({operation}, {count}, {to}, {source})",
    "if": "if ({condition}) then\n{body}\nend if",
    "steps": "do step = 0, {times} - 1\n{body}\nend do",
    "repeat": "do k = 1, {times}\n{body}\nend do",
    "for_a_time": "until = MPI_Wtime() + {us} * 1d-6\ndo k = 0, huge(k) - 1\n"
    "    if (mod(k, {batch}) == 0) then\n        if (MPI_Wtime() >= until) exit\n    end if\n"
    "{body}\nend do",
    "parallel": "!$omp parallel do schedule(static) private(i, x)\ndo j = 0, 63\n{body}\nend do",
    "turns": "x = 1\ndo i = 1, int({turns})\n    x = {next}\nend do\nresult = x",
    "helper": f"call {HELPER}" + "(int({turns}))",
    "sleep": "call usleep(int({us}))",
    "print": "print *, 'step', step",
    "open": "open (10, file=path, access='stream')",
    "write": "write (10) outgoing(1:{bytes} / 8)\nflush (10)",
    "write_and_sync": "write (10) outgoing(1:{bytes} / 8)\nflush (10)\ncall fsync(fnum(10))",
    "close": "close (10)",
    "touch_pages": "allocate (fresh(5 * 2**20))\n"
    "fresh(1:512 * {pages}:512) = 1\ndeallocate (fresh)",
    "fill_pages": "allocate (fresh(5 * 2**20))\nfresh(1:512 * {pages}) = 1\ndeallocate (fresh)",
}


def _computing(us, kernel, constant):
    turns = f"({us}) * {TURNS_A_US[kernel]}"
    if kernel == "helper":
        return do("helper", turns=turns)
    step = f"cos(x) + {constant}" if kernel == "cosine" else f"x * 0.999 + {constant}"
    return do("turns", turns=turns, next=step)


def _work(pace, us, weight, **kernel):
    if pace == "sleeps":
        return [do("sleep", us=us)]
    if pace == "threads":
        return [do("parallel", _computing(f"({us}) * {weight} / 32", **kernel))]
    if pace == "turns":
        sleep, compute = do("sleep", us=f"({us}) * 0.6"), _computing(f"({us}) * 0.4", **kernel)
        return [only_if("mod(rank, 2) == 0", sleep), compute, only_if("mod(rank, 2) == 1", sleep)]
    return [_computing(us, **kernel)]


def _block(templates, statements):
    parts = []
    for statement in statements:
        if statement.template == "work":
            parts.append(_block(templates, _work(**statement.fields)))
        else:
            body = textwrap.indent(_block(templates, statement.body), "    ")
            parts.append(templates[statement.template].format(body=body, **statement.fields))
    return "\n".join(parts)


def _function(program, templates, name, statements, parameters=()):
    return templates["function"].format(
        name=name,
        body=textwrap.indent(_block(templates, statements), "    "),
        parameters=", ".join(templates["parameter"].format(name=each) for each in parameters),
        declarations="".join(f"    integer :: {each}\n" for each in parameters),
        linkage="static " if program.in_module else "",
        uses="" if program.in_module else "    use model\n",
    )


def write_source(program):
    """Returns the text, and the first and last line of each function."""
    templates = C if program.language == "c" else FORTRAN
    helper = [do("turns", turns="amount", next="x * 0.998 + 0.25")]
    texts = {HELPER: _function(program, templates, HELPER, helper, ["amount"])}
    if program.is_wrapped:
        fields = {"count": "length", "to": "receiver", "source": "sender"}
        cases = [only_if(f"what == {at}", do(n, **fields)) for at, n in enumerate(WRAPPED_CALLS)]
        texts[WRAPPER] = _function(program, templates, WRAPPER, cases, ["what", *fields.values()])
    for name, statements in program.functions.items():
        texts[name] = _function(program, templates, name, statements)

    main = [*program.set_up, do("steps", *program.step, times=program.steps), *program.clean_up]
    source = templates["file"].format(
        doubles=program.doubles,
        functions="\n".join(texts.values()),
        body=textwrap.indent(_block(templates, main), "    "),
        before="contains" if program.in_module else "end module",
        after="end module" if program.in_module else "",
    )
    lines = {}
    for name, text in texts.items():
        first = source[: source.index(text)].count("\n") + 1
        lines[name] = [first, first + text.count("\n")]
    return source + "\n", lines
