"""--by, --where and --tree against a count of each nanosecond, on seeded logs that cross freely."""

import random
from collections import Counter, defaultdict

from annotated import ATTRIBUTES, ProfileCase, annotated, paths_of, state
from logs import in_order, record

END = 400
OUTSIDE = "(outside MPI)"
KEYS = ["calls", "inclusive_ns", "exclusive_ns", "bytes"]
QUESTIONS = [
    (["step"], []),
    (["region", "mode"], []),
    ([], [("phase", "x")]),
    (["phase", "step"], [("region", "a")]),
    (["size"], [("mode", "y"), ("step", 1)]),
]


def random_records(seed, ranks):
    chance = random.Random(seed)
    records = []
    for rank in ranks:
        starts = iter(chance.sample(range(END - 1), 75))
        for thread in [0, 1] * 34 + [2] * 7:
            start = next(starts)
            end = min(start + chance.choice([1, 5, 20, 60, 200]), END)
            name = "mode" if thread == 2 else chance.choice(["a", "b", "step", "phase", "MPI_Send"])
            more = {"step": {"value": chance.randrange(3)}, "MPI_Send": {"bytes": start}}.get(
                name, {"text": chance.choice("xy")}
            )
            records.append(state(name, start, end, rank, thread=thread, **more))
            if name == "MPI_Send":
                place = {"thread": thread, "peer": 0, "bytes": 3}
                records.append(record("message", name, rank, start, min(end + 30, END), **place))
    return in_order(records)


def shown(r):
    return r["name"] if r["name"] in ("a", "b") else r.get("value", r.get("text"))


def key_of(r):
    return "region" if r["name"] in ("a", "b") else r["name"]


class Model:
    def __init__(self, records):
        self.records, self.open = records, defaultdict(list)
        self.threads = {(r["rank"], r["thread"]) for r in records}
        for r in records:
            for ns in range(r["start_ns"], r["end_ns"] if r["kind"] == "state" else 0):
                self.open[r["rank"], r["thread"], ns].append(r)

    def group(self, moment, by, where):
        held = self.open.get((moment[0], 2, moment[2]), []) + self.open.get(moment, [])
        pairs = [("size", 64)] + [(key_of(r), shown(r)) for r in held]
        return tuple(map(dict(pairs).get, by)) if all(pair in pairs for pair in where) else None

    def amounts(self, by, where, window):
        """Yields the group, the record, the states around it, the key and the amount."""
        for r in self.records:
            moment = r["rank"], r["thread"], r["start_ns"]
            group = self.group(moment, by, where)
            if group is not None and r["start_ns"] <= window[1] and r["end_ns"] >= window[0]:
                yield group, r, self.open.get(moment, []), "calls", 1
                yield group, r, self.open.get(moment, []), "bytes", r.get("bytes", 0)
        for moment in [(*thread, ns) for thread in self.threads for ns in range(END)]:
            held = self.open.get(moment, [])
            group = self.group(moment, by, where)
            if group is not None and window[0] <= moment[2] < window[1]:
                yield group, {"rank": moment[0]}, held, "time", 1

    def rows(self, by, where, window):
        rows = defaultdict(lambda: defaultdict(Counter))
        for group, r, held, key, amount in self.amounts(by, where, window):
            if key != "time":
                rows[(*group, r["kind"], r["name"])][key][r["rank"]] += amount
                continue
            for name in {each["name"] for each in held}:
                rows[(*group, "state", name)]["inclusive_ns"][r["rank"]] += 1
            owner = [OUTSIDE, *(each["name"] for each in held if each["name"] not in ATTRIBUTES)][
                -1
            ]
            rows[(*group, "state", owner)]["exclusive_ns"][r["rank"]] += 1
            if owner != "MPI_Send":
                rows[(*group, "state", OUTSIDE)]["inclusive_ns"][r["rank"]] += 1
        return {
            key: row
            for key, row in rows.items()
            if row["calls"] or row["exclusive_ns"] or not by or OUTSIDE in key
        }

    def paths(self, by, where, window):
        paths = defaultdict(lambda: defaultdict(Counter))
        for group, r, held, key, amount in self.amounts(by, where, window):
            nested = [each for each in held if each["name"] not in ("step", "mode")]
            if key != "time" and not (nested and nested[-1] is r):
                continue
            nested = nested or [{"name": OUTSIDE}]
            labels = [
                f"(no {name})" if group[at] is None else f"{name}={group[at]}"
                for at, name in enumerate(by)
            ]
            labels += [each["text"] if each["name"] == "phase" else each["name"] for each in nested]
            for size in range(len(labels) + 1):
                path = paths["".join(f"/{label}" for label in labels[:size])]
                path["inclusive_ns"][r["rank"]] += key == "time"
            path["exclusive_ns" if key == "time" else key][r["rank"]] += amount
        return {"": paths[""], **paths}


def spreads(row, ranks):
    by_rank = [[row[key][rank] for rank in range(ranks)] for key in KEYS]
    return [(sum(each), min(each), round(sum(each) / ranks, 6), max(each)) for each in by_rank]


def stated(row):
    return [
        (row[key], row["least"][key], round(row["mean"][key], 6), row["most"][key])
        if key in row
        else (0, 0, 0, 0)
        for key in KEYS
    ]


class AgainstTheModel(ProfileCase):
    def compare(self, model, ranks, by, where, window):
        arguments = [f"--by={key}" for key in by] + [f"--where={k}={v}" for k, v in where]
        arguments += [f"--from={window[0]}ns", f"--until={window[1]}ns"]
        stats = self.stats(*arguments)
        found = {
            (*row.get("by", {}).values(), row.get("kind", "state"), row["name"]): stated(row)
            for row in stats["names"] + stats["outside_mpi"]
        }
        wanted = {key: spreads(row, ranks) for key, row in model.rows(by, where, window).items()}
        self.assertEqual(found, wanted)
        nodes = [{**node, "all": stated(node)} for node in self.stats("--tree", *arguments)["tree"]]
        paths = model.paths(by, where, window)
        self.assertEqual(
            paths_of(nodes, "all"), {path: (spreads(row, ranks),) for path, row in paths.items()}
        )

    def test_groups_selections_and_windows(self):
        for seed, ranks, used in (1, 2, [0, 1]), (2, 3, [0, 1, 2]), (3, 130, [0, 1, 129]):
            records = random_records(seed, used)
            self.save(annotated(records, ranks=ranks, end_ns=END))
            model = Model(records)
            self.compare(model, ranks, [], [], (0, END))
            for by, where in QUESTIONS:
                for window in (0, END), (130, 290):
                    with self.subTest(seed=seed, by=by, where=where, window=window):
                        self.compare(model, ranks, by, where, window)
