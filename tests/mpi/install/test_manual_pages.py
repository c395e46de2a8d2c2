"""The installed manual pages and bash completion, held against what --help says."""

import re
import shutil

from harness import PREFIX, MpiTestCase

COMPLETE = """
source "$1"; shift
COMP_WORDS=(mpelog "$@"); COMP_CWORD=$#; COMP_WORDBREAKS=' ='
typed=${COMP_WORDS[-1]}; [[ $typed != = ]] || typed=
$(complete -p mpelog | sed 's/.*-F //; s/ .*//') mpelog "$typed" "${COMP_WORDS[-2]}"
((${#COMPREPLY[@]} == 0)) || printf '%s\\n' "${COMPREPLY[@]}"
"""


def squeezed(text):
    return " ".join(text.split())


class HelpTestCase(MpiTestCase):
    def commands(self):
        found = dict(re.findall(r"(?m)^  (\w+) +(.*)$", self.tool("--help").stdout))
        self.assertLessEqual({"run", "convert", "merge"}, set(found))
        return found

    def formats(self):
        return re.findall(r"(?m)^  ([\w-]+) +\.\w", self.tool("convert", "--help").stdout)


class Pages(HelpTestCase):
    def page(self, name):
        if not shutil.which("man"):
            self.skipTest("man is not installed")
        variables = {"MANWIDTH": "80", "LC_ALL": "C.UTF-8", "MANPATH": PREFIX / "share/man"}
        done = self.execute("man", "--warnings=w", name, env=variables)
        self.assertEqual(done.stderr, "")
        return squeezed(done.stdout)

    def test_each_page_has_all_of_its_help(self):
        for command, summary in self.commands().items():
            page = self.page(f"mpelog-{command}")
            self.assertIn(f"mpelog-{command} - {summary}", page)
            for line in self.tool(command, "--help").stdout.splitlines()[1:]:
                if command == "run" and line.startswith("  -"):
                    parts = re.findall(r"--\S+|MPE_\w+|^  -\w", line)
                else:
                    parts = [] if "short for" in line else [line]
                for part in parts:
                    self.assertIn(squeezed(part), page)
        self.assertEqual(self.page("mpelog-convert").count(".jsonl"), 1)

    def test_the_main_page_has_the_commands_and_the_variables(self):
        page = self.page("mpelog")
        for command, summary in self.commands().items():
            self.assertIn(f"{command} {summary}", page)
            self.assertIn(f"mpelog-{command}(1)", page)
        for variable in re.findall(r"(?m)^  --\S+ +(MPE_\w+)", self.tool("run", "--help").stdout):
            self.assertIn(f"{variable}=", page)
        self.assertIn("MPE's CLOG2, CLOG and ALOG", page)
        self.assertIn("default: $TMPDIR, $TMP, $TEMP or /tmp", page)


class Completion(HelpTestCase):
    def offers(self, *words):
        script = PREFIX / "share/bash-completion/completions/mpelog"
        done = self.execute("bash", "-uc", COMPLETE, "bash", script, *words)
        self.assertEqual(done.stderr, "")
        return sorted(done.stdout.splitlines())

    def test_commands_options_and_formats_are_those_of_the_help(self):
        self.assertEqual(self.offers(""), sorted([*self.commands(), "help"]))
        for command in self.commands():
            text = self.tool(command, "--help").stdout
            options = re.findall(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)", text)
            self.assertEqual(self.offers(command, "--"), sorted(options))
        self.assertIn("csv", self.formats())
        self.assertEqual(self.offers("convert", "a.slog", "--to", ""), sorted(self.formats()))

    def test_each_place_gets_its_own_words(self):
        (self.directory / "my run.slog").touch()
        (self.directory / "more").mkdir()
        (self.directory / "more/app").touch(0o755)
        files = ["more", "my run.slog"]
        for words, expected in [
            (["conv"], ["convert"]),
            (["--v"], ["--version"]),
            (["help", "inf"], ["info"]),
            (["stats", ""], files),
            (["stats", "--json", "my"], ["my run.slog"]),
            (["stats", "--from", ""], []),
            (["stats", "--from", "=", "1s", ""], files),
            (["stats", "--name", "--json", "--mat"], ["--matrix"]),
            (["stats", "--", "--"], []),
            (["convert", "-o", "m"], files),
            (["convert", "--output", "="], files),
            (["convert", "--to", "=", "cs"], ["csv"]),
            (["run", "--merge", "="], ["no", "yes"]),
            (["run", "--clock", "m"], ["monotonic"]),
            (["run", "--alone", "./more/a"], ["./more/app"]),
            (["run", "-o", "out", "--tmp"], ["--tmpdir"]),
            (["run", "./app", "--tmp"], []),
            (["run", "./app", "-o", "x", "m"], files),
            (["nonsense", "--"], []),
        ]:
            self.assertEqual(self.offers(*words), expected, words)
