"""Logs with regions, attributes, counters and samples."""

import json

from logs import ATTRIBUTE, COUNTER, REGION, SAMPLE, Log, ToolCase, record

PROCESS, NESTED, GLOBAL = 12, 256, 512
ATTRIBUTES = {
    "step": ("int", 0),
    "phase": ("string", NESTED),
    "dt": ("double", 0),
    "mode": ("string", PROCESS),
    "hot": ("bool", 0),
    "size": ("int", GLOBAL),
}


def state(name, start_ns, end_ns, rank=0, **more):
    return record("state", name, rank, start_ns, end_ns, **more)


def reading(name, ns, value, rank=0, **more):
    return record("counter", name, rank, ns, value=value, **more)


def sample(ns, site, cpu_ns, rank=0):
    return record("event", "cputime", rank, ns, site=site, value=cpu_ns)


def family_of(r):
    if r["name"] in ATTRIBUTES or r["name"] == "snapshot" or "#" in r["name"]:
        return ATTRIBUTE
    if r["kind"] == "counter":
        return COUNTER
    return SAMPLE if r["name"] == "cputime" else REGION


def annotated(records, callers=None, **options):
    """Site n is at offset n of the module "app", which has no file."""
    families = {r["name"]: family_of(r) for r in records if not r["name"].startswith("MPI_")}
    log = Log(records, families=families, **options)
    log.tables["attribute"] = [
        {"name": name, "type": type, "properties": bits, "value": "64" if bits == GLOBAL else ""}
        for name, (type, bits) in ATTRIBUTES.items()
    ]
    log.tables["site"] = [
        {"id": site, "caller": caller, "offset": site, "module": "app"}
        for site, caller in (callers or {}).items()
    ]
    return log


def name_sites(log, functions):
    """Site n is in functions[n], or in a list of functions that are inlined into the next. Its
    line is n, and "f@PATH" puts the function into another file than app.c."""
    log.tables["symbol"] = []
    for row in log.tables["site"]:
        row["build_id"] = "ab"
        names = functions.get(row["id"], [])
        for level, name in enumerate([names] if isinstance(names, str) else names):
            function, _, file = name.partition("@")
            place = {"function": function, "file": file or "/src/app.c", "line": row["id"]}
            log.tables["symbol"].append({**row, **place, "level": level})
    return log


def paths_of(nodes, *keys):
    """The figures of each node of a tree, by its labels with "/" between them."""
    paths = [""]
    for node in nodes[1:]:
        paths.append(f"{paths[node['parent']]}/{node['label']}")
    return {paths[at]: tuple(node[key] for key in keys) for at, node in enumerate(nodes)}


class ProfileCase(ToolCase):
    def stats(self, *arguments):
        done = self.start("stats", "a.slog", "--json", *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.note = done.stderr.decode()
        return json.loads(done.stdout)

    def figures(self, key, *arguments, kind="state"):
        return {
            (*row.get("by", {}).values(), row["name"]): row[key]
            for row in self.stats(*arguments)["names"]
            if row["kind"] == kind
        }
