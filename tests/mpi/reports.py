"""What the tool reports about a log, for tests that derive from MpiTestCase."""

import json


def report(case, command, log, *options):
    return json.loads(case.tool(command, log, "--json", *options).stdout)


def warnings_of(case, log):
    return {row["key"]: row["count"] for row in report(case, "info", log)["warnings"]}


def matrix_of(case, log):
    """Messages and bytes by (sender, receiver)."""
    rows = report(case, "stats", log, "--matrix")["matrix"]
    return {(row["sender"], row["receiver"]): (row["messages"], row["bytes"]) for row in rows}
