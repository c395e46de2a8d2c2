"""Holds includes to the table of folders in doc/architecture.md. Run it from the top folder.

A folder may include the folders that its row lists, and whatever those may include.
"""

import re
import sys
from pathlib import Path
from typing import Optional

ARCHITECTURE = Path("doc/architecture.md")
ROW = re.compile(r"^\| `([\w/-]+)/` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def read_allowed() -> dict[Path, set[Path]]:
    allowed: dict[Path, set[Path]] = {}
    for name, cell in ROW.findall(ARCHITECTURE.read_text()):
        reach = {Path(name)}
        for word in re.findall(r"[\w/-]+", cell):
            used = Path("src", word) if Path("src", word) in allowed else Path(word)
            if used not in allowed:
                sys.exit(f"{ARCHITECTURE}: {name} uses {word}, which is no row above it")
            reach |= allowed[used]
        allowed[Path(name)] = reach
    return allowed


def row_of(file: Path, allowed: dict[Path, set[Path]]) -> Optional[Path]:
    return next((folder for folder in file.parents if folder in allowed), None)


def faults_of(file: Path, allowed: dict[Path, set[Path]]) -> list[str]:
    row = row_of(file, allowed)
    if row is None:
        return [f"{file}: its folder has no row in {ARCHITECTURE}"]
    places = (file.parent, Path("src"), Path())
    headers = [place / name for name in INCLUDE.findall(file.read_text()) for place in places]
    return [
        f"{file}: {row} may not include {header}; see {ARCHITECTURE}"
        for header in headers
        if header.exists() and row_of(header, allowed) not in allowed[row]
    ]


def main() -> int:
    allowed = read_allowed()
    files = [file for top in ("src", "tools", "wrappers") for file in Path(top).rglob("*.[ch]")]
    faults = [fault for file in sorted(files) for fault in faults_of(file, allowed)]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
