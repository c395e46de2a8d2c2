"""Makes a pytest test of each Check program, which make has built from a test_*.c below here."""

import os
import re
import subprocess
from pathlib import Path

import pytest

TIME_LIMIT_SECONDS = 600


def pytest_collect_file(file_path, parent):
    is_program = file_path.match("test_*.c")
    return CheckSource.from_parent(parent, path=file_path) if is_program else None


class CheckSource(pytest.File):
    def collect(self):
        yield CheckProgram.from_parent(self, name=self.path.stem)


class CheckProgram(pytest.Item):
    def runtest(self):
        name = self.path.relative_to(Path(__file__).parent).with_suffix("")
        program = Path(os.environ["MPELOG_UNIT_DIRECTORY"], name)
        done = subprocess.run(
            ["timeout", "--kill-after=5", str(TIME_LIMIT_SECONDS), program],
            # Check's own limit of four seconds a test would fail sound tests on a busy machine.
            env={"CK_DEFAULT_TIMEOUT": "120", **os.environ, "CK_VERBOSITY": "normal"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        checks = sum(map(int, re.findall(r"Checks: (\d+),", done.stdout)))
        if done.returncode != 0 or checks == 0:
            pytest.fail(f"{program} exited with {done.returncode}:\n{done.stdout}", pytrace=False)
        self.user_properties.append(("checks", checks))

    def reportinfo(self):
        return self.path, 0, self.name
