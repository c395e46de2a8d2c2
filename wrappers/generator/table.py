"""Reads calls.txt, and joins its rows with an MPI's prototypes."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from prototypes import Prototype

CALLS_TXT = Path(__file__).parents[1] / "calls.txt"

_ROW = re.compile(r"([^():]+?)\s*(?:\(([^()]*)\))?:\s*(\w+)(?:;([\w= ]*))?")
_KEY = re.compile(r"\s+(\w+) = (.*)")
_MORE_FACTS = re.compile(r"\s[\w= ]+")
# The nonblocking form of a call on such an object has its "i" in the middle: File_iread.
_OBJECT = re.compile(r"(Buffer|Comm|File|Session)_")

# Parameters that a row has not named are named after their types.
_ROLES_BY_TYPE = {
    "MPI_Comm": "comm",
    "MPI_Win": "window",
    "MPI_File": "file",
    "MPI_Info": "info",
    "MPI_Comm*": "created",
    "MPI_Win*": "created",
    "MPI_File*": "created",
    "MPI_Request*": "request",
    "MPI_Status*": "status",
}


@dataclass
class Row:
    family: str
    patterns: list[str]
    roles: list[str]
    meaning: str
    facts: list[str] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)
    line: int = 0

    @property
    def family_constant(self) -> str:
        return f"MPELOG_FAMILY_{self.family.upper().replace('-', '_')}"

    def forms_of(self, pattern: str) -> dict[str, str]:
        """The globs that a pattern of this row stands for, each with the form that "+" gave it."""
        base = pattern.removeprefix("+")
        if base == pattern:
            return {base: ""}
        if _OBJECT.match(base):
            return {base: "", base.replace("_", "_i", 1): "nonblocking"}
        if self.family == "one-sided":
            return {base: "", f"R{base.lower()}": "nonblocking"}
        return {base: "", f"I{base.lower()}": "nonblocking", f"{base}_init": "persistent"}

    def fits(self, name: str) -> bool:
        globs = (glob for pattern in self.patterns for glob in self.forms_of(pattern))
        return any(fnmatchcase(name.removesuffix("_c"), glob) for glob in globs)


@dataclass(frozen=True)
class Function:
    prototype: Prototype
    row: Row
    arguments: list[str]

    @property
    def name(self) -> str:
        return f"MPI_{self.prototype.name}"

    @property
    def is_persistent(self) -> bool:
        return self.prototype.name.removesuffix("_c").endswith("_init")

    def call(self, prefix: str = "") -> str:
        """In C, the call of one of its variants, such as PMPI_X, with the same arguments."""
        return f"{prefix}{self.name}({', '.join(self.arguments)})"

    def has(self, role: str) -> bool:
        return role in self.arguments

    def role_or(self, role: str, otherwise: str) -> str:
        return role if self.has(role) else otherwise

    @property
    def lacks_meaning(self) -> bool:
        """It takes a buffer, a datatype and somewhere to move them, and is only timed."""
        types = {parameter.type.removesuffix("[]") for parameter in self.prototype.parameters}
        places = {"MPI_Comm", "MPI_Win", "MPI_File", "MPI_Message*"}
        moves_data = {"void*", "MPI_Datatype"} <= types and bool(places & types)
        return moves_data and self.row.meaning == "timed"


def read_rows(path: Path = CALLS_TXT) -> list[Row]:
    rows: list[Row] = []
    family = key = ""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if line.startswith("["):
            family = line.strip("[] ")
        elif rows and (assignment := _KEY.fullmatch(line)):
            key = assignment[1]
            rows[-1].code[key] = assignment[2]
        elif rows and key in rows[-1].code and line[0].isspace():
            rows[-1].code[key] += " " + line.strip()
        elif rows and _MORE_FACTS.fullmatch(line):
            rows[-1].facts += line.split()
        elif row := _ROW.fullmatch(line):
            names, parameters, meaning, facts = row.groups("")
            roles = re.findall(r"\w+", parameters)
            rows.append(Row(family, names.split(), roles, meaning, facts.split(), line=number))
        else:
            raise SystemExit(f"{path}:{number}: expected 'Names (parameters): meaning; facts'")
    return rows


def _name_arguments(prototype: Prototype, row: Row) -> list[str]:
    if len(row.roles) > len(prototype.parameters):
        raise SystemExit(f"MPI_{prototype.name} has fewer parameters than its row names")
    names = list(row.roles)
    for place, parameter in enumerate(prototype.parameters[len(names) :], len(names)):
        role = _ROLES_BY_TYPE.get(parameter.type)
        names.append(role if role and role not in names else f"argument{place}")
    return names


def join(prototypes: list[Prototype], rows: list[Row]) -> list[Function]:
    """The functions that get a wrapper."""
    unlisted = Row("other", [], [], "timed")
    functions = []
    for prototype in prototypes:
        row = next((row for row in rows if row.fits(prototype.name)), unlisted)
        if row.meaning != "unwrapped":
            functions.append(Function(prototype, row, _name_arguments(prototype, row)))
    return functions
