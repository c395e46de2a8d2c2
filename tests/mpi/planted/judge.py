"""Compares the first finding of `mpelog analyze` with the right answer."""

import json
import subprocess

ANSWER, LOG = "answer.json", "solver.slog"
GOAL = 0.95  # the share of runs that must be right


def read_answer(folder):
    return json.loads((folder / ANSWER).read_text())


def _function_error(answer, finding):
    found = finding.get("cause_function")
    name = (found or "").removeprefix("model::")
    if not answer["lines"]:
        name = name.removesuffix("_")  # only debugging information tells that it is Fortran's
    if name not in answer["functions"]:
        return f"cause_function is {found}, not {' or '.join(answer['functions'])}"
    if answer["lines"]:
        site = finding.get("cause_site")
        file, _, line = (site or "").rpartition(":")
        first, last = answer["lines"][name]
        if file != answer["source"] or not line.isdigit() or not first <= int(line) <= last:
            return f"cause_site is {site}, not in {name} ({answer['source']}:{first}-{last})"
    return None


def error_in(findings, answer):
    """What is wrong with the findings, or None."""
    if not findings:
        return "no finding" if answer["kind"] else None
    first = findings[0]
    if not answer["kind"] or first.get("cause_kind") != answer["kind"]:
        return f"found {first.get('cause_kind')} ({first['share']:.0%}): {first['title']}"
    if answer["ranks"] and sorted(first["caused_by"]) != answer["ranks"]:
        return f"caused_by is {first['caused_by']}, not {answer['ranks']}"
    if answer["iteration"] is not None and first.get("iteration") != answer["iteration"]:
        return f"iteration is {first.get('iteration')}, not {answer['iteration']}"
    return _function_error(answer, first) if answer["functions"] else None


def judge(tool, folder):
    """What is wrong with the tool's diagnosis of the log in a folder, or None."""
    command = [tool, "analyze", folder / LOG, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    if done.returncode != 0:
        return f"analyze ended with {done.returncode}: {done.stderr.strip()}"
    return error_in(json.loads(done.stdout)["findings"], read_answer(folder))
