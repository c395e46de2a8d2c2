"""Reads the functions that an MPI declares, from its own mpi.h."""

import re
import shlex
import subprocess
from dataclasses import dataclass

_TYPE_WORDS = {"const", "void", "char", "int", "long", "unsigned", "double", "float", "size_t"}
_DECLARATION = re.compile(r"(\w+)\s+PMPI_(\w+)\s*\(([^()]*)\)")


@dataclass(frozen=True)
class Parameter:
    base: str  # "const MPI_Request", "void *"
    brackets: str  # "[]", or nothing

    def declare(self, name: str) -> str:
        return f"{self.base}{'' if self.base.endswith('*') else ' '}{name}{self.brackets}"

    @property
    def type(self) -> str:
        """Without const and with no blanks: "MPI_Request*", "int[]"."""
        return re.sub(r"\bconst\b|\s", "", self.base) + self.brackets


@dataclass(frozen=True)
class Prototype:
    name: str  # without "MPI_"
    result: str
    parameters: tuple[Parameter, ...]
    is_variadic: bool


def _parameter(text: str) -> Parameter:
    head, bracket, tail = text.partition("[")
    head = " ".join(head.split())
    last_word = re.search(r"\w+$", head)
    if last_word and last_word[0] not in _TYPE_WORDS and not last_word[0].startswith("MPI_"):
        head = head[: last_word.start()].strip()
    return Parameter(head, (bracket + tail).strip())


def parse(header: str) -> list[Prototype]:
    """The PMPI_ functions of a preprocessed header, sorted by name."""
    found = {}
    for result, name, listed in _DECLARATION.findall(header):
        texts = [text.strip() for text in listed.split(",")]
        parameters = tuple(_parameter(text) for text in texts if text not in ("", "void", "..."))
        found[name] = Prototype(name, result, parameters, "..." in texts)
    return [found[name] for name in sorted(found)]


def of_installed_mpi(mpicc: str) -> list[Prototype]:
    command = [*shlex.split(mpicc), "-std=c11", "-E", "-P", "-x", "c", "-"]
    done = subprocess.run(
        command, input="#include <mpi.h>\n", stdout=subprocess.PIPE, text=True, check=True
    )
    return parse(done.stdout)
