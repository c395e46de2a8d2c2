"""Reads exports back as their viewers do, and compares them with the records they were made of."""

import json
import re
import subprocess
from collections import Counter, defaultdict, namedtuple

PERFETTO_DEPTH = 512
NUMBERS = ["peer", "tag", "comm", "bytes", "inside_ns", "value", "end_value"]
DETAILS = [*NUMBERS, "text", "end_text", "calls", "flags", "site"]


def frozen(*values, details=None, keys=DETAILS):
    """Something to count. The usual number of calls and an empty list of flags are left out."""
    kept = {key: value for key, value in (details or {}).items() if key in keys}
    kept = {key: value for key, value in kept.items() if (key, value) != ("calls", 1)}
    return (*values, json.dumps({k: v for k, v in kept.items() if v != []}, sort_keys=True))


def assert_same(case, found, wanted):
    found, wanted = Counter(found), Counter(wanted)
    case.assertEqual((list(found - wanted)[:5], list(wanted - found)[:5]), ([], []))


def of_kind(records, kind):
    return [r for r in records if r["kind"] == kind]


def is_sent(message):
    return not ("unmatched" in message["flags"] and "posted_ns" in message)


def arrives(message):
    unmatched_send = "unmatched" in message["flags"] and is_sent(message)
    return not unmatched_send and "open" not in message["flags"]


def sender_of(message):
    return message["rank"], message["thread"], message["start_ns"]


def receiver_of(message):
    return message["peer"], message.get("peer_thread", 0), message["end_ns"]


Slice = namedtuple("Slice", "rank thread start_ns end_ns event track")


class Perfetto:
    """Follows trace_processor's JSON importer, and fails where that would drop or turn something.

    Its releases differ in whether the longest slice comes first among those of one instant.
    """

    def __init__(self, text, longest_first=True):
        self.slices, self.arrows, self.counters = [], [], []
        events = json.loads(text)["traceEvents"]
        self.read_names([event for event in events if event["ph"] == "M"])
        for event in events:
            event["ts"] = round(event["ts"] * 1000)
            event["dur"] = round(event.get("dur", 0) * 1000)
            assert event["ts"] >= 0 and event["dur"] >= 0, event
        events.sort(key=lambda event: (event["ts"], -event["dur"] * longest_first))
        self.stacks, self.flows = defaultdict(list), {}
        for event in events:
            if event["ph"] != "M":
                self.take(event)
        assert not self.flows, f"arrows with no end: {self.flows}"

    def read_names(self, events):
        self.names, self.places = {}, {}
        processes = {}
        for event in events:
            assert event["pid"] > 0 and event["tid"] > 0, event
            assert processes.setdefault(event["tid"], event["pid"]) == event["pid"], event
            what, _, field = event["name"].partition("_")
            table = self.names if field == "name" else self.places
            table[what, event["pid" if what == "process" else "tid"]] = event["args"][field]

    def take(self, event):
        track = self.names["thread", event["tid"]]
        rank = int(self.names["process", event["pid"]].split()[1])
        thread = int(re.match(r"thread (\d+)", track)[1])
        stack = self.stacks[event["tid"]]
        flow = event["cat"] if "id" in event else None, event["name"], event.get("id")
        if event["ph"] in "Xi":
            end_ns = event["ts"] + event["dur"]
            self.push(stack, Slice(rank, thread, event["ts"], end_ns, event, track))
        elif event["ph"] == "C":
            ((key, value),) = event["args"].items()
            self.counters.append((rank, int(key.split()[1]), event["ts"], event["name"], value))
        elif event["ph"] == "s":
            assert stack and flow not in self.flows, event
            self.flows[flow] = stack[-1]
        else:
            assert (event["ph"], event["bp"]) == ("f", "e") and stack and flow in self.flows, event
            source = self.flows.pop(flow)
            assert source.start_ns <= stack[-1].start_ns, event
            self.arrows.append((source[:3], stack[-1][:3]))

    def push(self, stack, new):
        def has_ended(old):
            both_are_instants = old.start_ns == old.end_ns == new.end_ns
            return old.end_ns <= new.start_ns and not both_are_instants

        while stack and has_ended(stack[-1]):
            stack.pop()
        assert all(old.end_ns >= new.end_ns for old in stack), f"{new} crosses another"
        assert len(stack) < PERFETTO_DEPTH, f"{new} is too deep"
        stack.append(new)
        self.slices.append(new)

    def message_ends(self, name):
        marks = [s for s in self.slices if (s.event["cat"], s.event["name"]) == ("message", name)]
        return [(mark[:3], message) for mark in marks for message in mark.event["args"]["messages"]]

    def assert_holds(self, case, records, ranks):
        kinds = {"X": "state", "i": "event"}
        keys = [*DETAILS, "completed_ns", "posted_ns", "peer_thread"]
        assert_same(
            case,
            [
                frozen(
                    kinds[e["ph"]], e["name"], e["cat"], *place, details=e.get("args"), keys=keys
                )
                for *place, e, _ in self.slices
                if e["cat"] != "message"
            ],
            [
                frozen(
                    r["kind"],
                    r["name"],
                    r["family"],
                    *sender_of(r),
                    r["end_ns"],
                    details=r,
                    keys=keys,
                )
                for r in records
                if r["kind"] in kinds.values()
            ],
        )
        counters = [(*sender_of(r), r["name"], r["value"]) for r in of_kind(records, "counter")]
        assert_same(case, self.counters, counters)
        messages = of_kind(records, "message")
        keys += ["name", "rank", "end_ns"]
        assert_same(
            case,
            [frozen(at, details=m, keys=keys) for at, m in self.message_ends("send")],
            [frozen(sender_of(m), details=m, keys=keys) for m in messages if is_sent(m)],
        )
        received = [m for m in messages if arrives(m) and m["peer"] in ranks]
        keys = ["rank", "tag", "bytes"]
        assert_same(
            case,
            [frozen(at, details=m, keys=keys) for at, m in self.message_ends("receive")],
            [frozen(receiver_of(m), details=m, keys=keys) for m in received],
        )
        whole = [m for m in received if is_sent(m) and m["start_ns"] <= m["end_ns"]]
        assert_same(case, self.arrows, [(sender_of(m), receiver_of(m)) for m in whole])


Event = namedtuple("Event", "type rank thread ns text details location")


def with_polls_joined(states):
    """Runs of polls that overlap or touch all get the times of their whole stretch."""
    stretches = []
    for state in sorted(states, key=lambda state: state[1:5]):
        name, rank, thread, start_ns, end_ns, details = state
        if "inside_ns" not in details:
            yield state
            continue
        if not stretches or stretches[-1][0] != (rank, thread) or stretches[-1][2] < start_ns:
            stretches.append([(rank, thread), start_ns, end_ns, []])
        stretches[-1][2] = max(stretches[-1][2], end_ns)
        stretches[-1][3].append((name, details))
    for place, start_ns, end_ns, runs in stretches:
        yield from ((name, *place, start_ns, end_ns, details) for name, details in runs)


def field(text, key):
    """What follows the key in a line of otf2-print, as a number or text."""
    found = re.search(rf'\b{key}: (?:"(.*?)" <\d+>|(-?\d+)\b|(\w+))', text)
    return int(found[2]) if found[2] else found[3] or found[1]


class Otf2:
    """What otf2-print shows of an archive that it accepts."""

    def __init__(self, anchor):
        self.show("--silent", anchor)
        text = self.show("--show-all", anchor)
        assert "INVALID" not in text, re.search(".*INVALID.*", text)[0]
        head, _, body = text.partition("=== Events")
        self.definitions = defaultdict(dict)
        for kind, number, rest in re.findall(r"(?m)^([A-Z_]+) +(\d+)  (.*)", head):
            self.definitions[kind][int(number)] = rest
        self.clock = re.search("CLOCK_PROPERTIES +(.*)", head)[1]
        self.places = {
            number: (int(field(rest, "Group").split()[2]), int(re.search(r"\d+", rest)[0]))
            for number, rest in self.definitions["LOCATION"].items()
        }
        self.events = []
        pattern = r"(?m)^([A-Z_]+) +(\d+) +(\d+) *(.*)(?:\n +ADDITIONAL ATTRIBUTES: (.*))?"
        for kind, location, ns, rest, more in re.findall(pattern, body):
            pairs = re.findall(r'\("(\w+)" <\d+>; \w+; (?:"(.*?)" <\d+>|(-?\d+))\)', more)
            details = {key: int(number) if number else text for key, text, number in pairs}
            details["flags"] = details.get("flags", "").split()
            if "site" in details:
                details["site"] = f"{details['site']:#018x}"
            place = self.places[int(location)]
            self.events.append(Event(kind, *place, int(ns), rest, details, int(location)))

    @staticmethod
    def show(option, anchor):
        command = ["otf2-print", "-Werror", option, anchor]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def of_type(self, *types):
        return [event for event in self.events if event.type in types]

    def states(self):
        stacks = defaultdict(list)
        for event in self.of_type("ENTER", "LEAVE"):
            if event.type == "ENTER":
                stacks[event.location].append(event)
                continue
            enter = stacks[event.location].pop()
            assert enter.text == event.text, f"{event} leaves {enter}"
            details = {**event.details, **enter.details}
            yield frozen(field(event.text, "Region"), *enter[1:4], event.ns, details=details)
        assert not any(stacks.values()), stacks

    def message_ends(self, starting_type, *types):
        """Gives each event, its partner's world rank, and the other time of its request."""
        others = {(e.rank, field(e.text, "Request")): e.ns for e in self.of_type(starting_type)}
        for event in self.of_type(*types):
            # otf2-print itself follows the communicator from the partner's number to its location.
            location = re.match(r'\w+: \d+ \(".*?" <(\d+)>\)', event.text)[1]
            is_request = "Request:" in event.text
            other = others.pop((event.rank, field(event.text, "Request"))) if is_request else None
            envelope = field(event.text, "Tag"), field(event.text, "Length")
            yield event, self.places[int(location)][0], envelope, other

    def assert_holds(self, case, records, ranks):
        counts = Counter(event.location for event in self.events)
        for number, rest in self.definitions["LOCATION"].items():
            case.assertEqual(field(rest, "Events"), counts[number])
        first, length = field(self.clock, "Offset"), field(self.clock, "Length")
        case.assertTrue(all(first <= event.ns < first + length for event in self.events))
        states = of_kind(records, "state")
        wanted = [frozen(r["name"], *sender_of(r), r["end_ns"], details=r) for r in states]
        assert_same(case, with_polls_joined(self.states()), with_polls_joined(wanted))
        assert_same(
            case,
            [
                frozen(field(e.text, "Value"), *e[1:4], details=e.details)
                for e in self.of_type("PARAMETER_STRING")
            ],
            [frozen(r["name"], *sender_of(r), details=r) for r in of_kind(records, "event")],
        )
        reading = re.compile(r'\("(.*)" <\d+>; INT64; (-?\d+)\)')
        assert_same(
            case,
            [(*e[1:4], *reading.search(e.text).groups()) for e in self.of_type("METRIC")],
            [(*sender_of(r), r["name"], str(r["value"])) for r in of_kind(records, "counter")],
        )
        inside = [m for m in of_kind(records, "message") if min(m["rank"], m["peer"]) >= 0]
        self.assert_messages(case, inside, ranks, {(*sender_of(r), r["end_ns"]) for r in states})

    def assert_messages(self, case, messages, ranks, calls):
        sends = self.message_ends("MPI_ISEND_COMPLETE", "MPI_SEND", "MPI_ISEND")
        assert_same(
            case,
            [frozen(event[1:4], *rest, details=event.details) for event, *rest in sends],
            [
                frozen(
                    sender_of(m),
                    m["peer"],
                    (m["tag"], m["bytes"]),
                    m.get("completed_ns"),
                    details=m,
                    keys=["flags"],
                )
                for m in messages
                if is_sent(m)
            ],
        )
        wanted = defaultdict(list)
        for m in messages:
            if arrives(m) and m["peer"] in ranks:
                wanted[receiver_of(m), m["rank"], (m["tag"], m["bytes"])].append(m["posted_ns"])
        found = list(self.message_ends("MPI_IRECV_REQUEST", "MPI_RECV", "MPI_IRECV"))
        assert_same(
            case,
            [(event[1:4], *rest) for event, *rest, _ in found],
            [key for key, postings in wanted.items() for _ in postings],
        )
        for event, sender, envelope, posted_ns in found:
            postings = wanted[event[1:4], sender, envelope]
            if posted_ns is None:
                in_one_call = [(*event[1:3], ns, event.ns) in calls for ns in postings]
                case.assertTrue(event.ns in postings or any(in_one_call), event)
            else:
                case.assertIn(posted_ns, postings)
