"""Reads pictures as a person would: by their axis, their rows and their legend."""

import gzip
import re
from decimal import Decimal
from xml.etree import ElementTree

from logs import ATTRIBUTE, REGION, Log, ToolCase, record

WAIT, SEND_COLOR, WAIT_COLOR = 5, "#2772d5", "#c6300b"
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}


def numbers(element, *keys):
    return [float(element.get(key)) for key in keys]


def covers(rect, x, y):
    left, top, width, height = numbers(rect, "x", "y", "width", "height")
    return left <= x < left + width and top <= y < top + height


class Picture:
    def __init__(self, text):
        self.root = ElementTree.fromstring(text)
        *ticks, title = self.parts("time", "text")
        unit, base = re.fullmatch(r"time \((\w+)(?: after (\S+) s)?\)", title.text).groups()
        self.base = int(Decimal(base or 0) * 10**9)
        self.ticks = [(float(tick.text) * UNITS[unit], float(tick.get("x"))) for tick in ticks]
        self.rows = [numbers(row, "y", "height") for row in self.parts("rows", "rect")]

    def parts(self, group, tag):
        return self.root.findall(f"*[@class='{group}']//{{*}}{tag}")

    def texts(self, group):
        return [text.text for text in self.parts(group, "text")]

    def x(self, ns):
        (first_ns, first_x), (last_ns, last_x) = self.ticks[0], self.ticks[-1]
        return first_x + (last_x - first_x) * (ns - self.base - first_ns) / (last_ns - first_ns)

    def y(self, row, part=0.5):
        return self.rows[row][0] + self.rows[row][1] * part

    def fills(self, ns, row, part=0.5, group="states"):
        """From the lowest layer up."""
        place = self.x(ns), self.y(row, part)
        return [rect.get("fill") for rect in self.parts(group, "rect") if covers(rect, *place)]

    def shares(self, ns, top, height, group="shares"):
        """The part of a row's height in which each colour is seen."""
        reached = {}
        for path in self.parts(group, "path"):
            if not (start := re.match(r"M(\S+) ([\d.]+)V", path.get("d"))):
                continue
            x, level = float(start[1]), float(start[2])
            for move, to in re.findall(r"([HV])([\d.]+)", path.get("d")):
                if move == "V":
                    level = float(to)
                    continue
                if x <= self.x(ns) < float(to) and top <= level < top + height:
                    reached[path.get("fill")] = (top + height - level) / height
                x = float(to)
        levels = [*reached.values(), 0]
        return {fill: round(levels[at] - levels[at + 1], 2) for at, fill in enumerate(reached)}


def crowded():
    """Of each 4 ns, rank 0 sends for 1, and waits for 2 or, after 4,000 ns, for 1."""
    records = [record("state", "MPI_Send", 0, at, at + 1) for at in range(0, 8000, 4)]
    records += [
        record("state", "MPI_Wait", 0, at + 1, at + (3 if at < 4000 else 2))
        for at in range(0, 8000, 4)
    ]
    records += [record("state", "MPI_Wait", 1, 5000, 8960, flags=["open"])]
    return Log(records, end_ns=8960, families={"MPI_Wait": WAIT})


class Pictures(ToolCase):
    def draw(self, *options):
        return Picture(self.output("convert", "a.slog", "--to", "svg", *options))

    def assert_near(self, found, expected):
        self.assertEqual(len(found), len(expected))
        for at, number in enumerate(expected):
            self.assertAlmostEqual(found[at], number, delta=0.05)

    def test_states_lie_at_their_times_inside_their_parents(self):
        picture = self.draw()
        self.assertEqual(picture.texts("ranks"), ["0:0", "1:0", "1:1", "rank:thread"])
        [solve] = picture.fills(101, 0)
        for ns, fills in (99, []), (199, [solve]), (201, [solve, SEND_COLOR]), (301, [solve]):
            self.assertEqual(picture.fills(ns, 0), fills, ns)
        self.assertEqual(picture.fills(250, 0, 0.1), [solve])
        self.assertEqual(picture.fills(250, 1, 0.1), [SEND_COLOR])
        legend = picture.parts("legend", "rect")
        self.assertEqual([rect.get("fill") for rect in legend[:2]], [solve, SEND_COLOR])
        self.assertEqual(
            picture.texts("legend")[:3], ["solve", "MPI_Recv, MPI_Test, MPI_Send", "mark"]
        )
        [event] = picture.parts("events", "path")
        self.assert_near([float(event.get("d")[1:].split()[0])], [picture.x(700)])

    def test_open_unmatched_and_folded_records_look_different(self):
        picture = self.draw()
        self.assertEqual(picture.fills(600, 1)[1:], ["url(#open)"])
        self.assertNotEqual(picture.fills(500, 0, 0.8)[-1], SEND_COLOR)
        self.assertEqual(picture.fills(500, 0, 0.9)[-1], SEND_COLOR)
        whole, unmatched = picture.parts("messages", "line")
        self.assert_near(
            numbers(whole, "x1", "y1", "x2", "y2"),
            [picture.x(200), picture.y(0), picture.x(350), picture.y(1)],
        )
        self.assertEqual(whole.get("marker-end"), "url(#head)")
        self.assertEqual(unmatched.get("marker-end"), "url(#cross)")
        self.assertEqual(
            picture.texts("legend")[3:], ["message", "unmatched", "open state", "polls"]
        )

    def test_filters_choose_the_window_the_rows_and_the_names(self):
        picture = self.draw("--from=250ns", "--until=300ns")
        [arrow] = picture.parts("messages", "line")
        thirds = [picture.y(0) + (picture.y(1) - picture.y(0)) * n / 3 for n in (1, 2)]
        self.assert_near(
            numbers(arrow, "x1", "x2", "y1", "y2"), [picture.x(250), picture.x(300), *thirds]
        )
        self.assertIsNone(arrow.get("marker-end"))
        picture = self.draw("--ranks=1", "--name=MPI_S*")
        self.assertEqual(picture.texts("ranks")[:-1], ["1:0", "1:1"])
        self.assertEqual([picture.fills(ns, 0) for ns in (200, 600, 810)], [[], [], [SEND_COLOR]])
        incoming = picture.parts("messages", "line")[0]
        self.assert_near(numbers(incoming, "y1", "y2"), [picture.y(0, 0), picture.y(0)])
        for options in ["--from=5s"], ["--until=0", "--name=mark"], ["--name=faults", "--ranks=0"]:
            self.assertRegex(self.draw(*options).texts("legend")[0], "^Nothing")
        self.assertIn(
            "last rank is 1", self.refusal(1, "convert", "a.slog", "--to=svg", "--ranks=7")
        )

    def test_a_message_that_runs_backwards_into_the_window_is_drawn(self):
        ends = {"peer": 1, "peer_thread": 0, "posted_ns": 0, "bytes": 8, "flags": ["ambiguous"]}
        message = record("message", "MPI_Send", 0, 900, 100, **ends)
        self.save(Log([record("state", "MPI_Send", 0, 800, 950), message]))
        picture = self.draw("--until=500ns")
        [arrow] = picture.parts("messages", "line")
        self.assert_near(numbers(arrow, "x1", "x2"), [picture.x(500), picture.x(100)])
        self.assertIn("ambiguous", picture.texts("legend"))

    def test_a_nanosecond_can_be_seen_a_year_into_a_run(self):
        year = 31_536_000_123_456_789
        self.save(Log([record("state", "MPI_Send", 0, year + 4, year + 5)], end_ns=2 * year))
        picture = self.draw(f"--from={year}ns", f"--until={year + 10}ns")
        self.assertEqual(picture.texts("time")[-1], "time (ns after 31536000.123456 s)")
        [box, _] = picture.parts("states", "rect")
        left, right = picture.x(year + 4), picture.x(year + 5)
        self.assert_near(numbers(box, "x", "width"), [left, right - left])
        self.assertEqual(picture.parts("rows", "rect")[1].get("fill"), "url(#no-log)")
        [tick] = self.draw().parts("states", "rect")
        self.assertEqual(numbers(tick, "width"), [1])

    def test_zoomed_out_heights_are_shares_of_time(self):
        self.save(crowded())
        picture = self.draw("--size=640")
        for ns, waits in (1000, 0.5), (6000, 0.25):
            shares = picture.shares(ns, *picture.rows[0])
            self.assertEqual(shares, {SEND_COLOR: 0.25, WAIT_COLOR: waits})
        self.assertEqual(picture.shares(8500, *picture.rows[0]), {})
        self.assertEqual(picture.shares(6000, *picture.rows[1]), {WAIT_COLOR: 1})
        self.assertIn("steps of up to 16 ns", picture.texts("legend")[-1])

    def test_zoomed_out_a_state_that_never_ended_is_hatched(self):
        log = crowded()
        log.tables["warning"] = [{"key": "open_states", "text": "", "count": 1}]
        self.save(log)
        picture = self.draw("--size=640")
        fills = [
            picture.fills(ns, row, group="shares") for ns, row in ((4900, 1), (5100, 1), (5100, 0))
        ]
        self.assertEqual(fills, [[], ["url(#open)"], []])

    def test_many_ranks_share_rows_whose_colours_mix(self):
        records = [
            record("state", "MPI_Send", rank, 0, 40 if rank < 512 or rank % 2 else 20)
            for rank in range(1024)
        ]
        self.save(Log(records, ranks=1024, end_ns=50))
        picture = self.draw()
        self.assertEqual(len(picture.rows), 256)
        self.assertIn("A row has up to 4 ranks.", picture.texts("legend"))
        half = "#" + "".join(
            f"{(channel + 0xF2 + 1) // 2:02x}" for channel in bytes.fromhex(SEND_COLOR[1:])
        )
        for ns, row, fills in (30, 127, [SEND_COLOR]), (30, 128, [half]), (45, 0, []):
            self.assertEqual(picture.fills(ns, row, group="shares"), fills)
        strip = numbers(picture.parts("sum", "rect")[0], "y", "height")
        self.assertEqual(picture.shares(30, *strip, group="sum"), {SEND_COLOR: 0.75})

    def test_counters_and_attributes_get_tracks(self):
        records = [
            record("counter", "heap", 0, at, value=value) for at, value in ((0, 5), (500, 25))
        ]
        records += [record("counter", "heap", 0, 1000, value=10)]
        records += [record("state", "phase", 1, 100, 400, text="warm")]
        self.save(Log(records, families={"phase": ATTRIBUTE}))
        picture = self.draw()
        self.assertEqual(
            picture.texts("tracks"), ["heap, rank 0: 5 to 25", "phase, rank 1", "warm"]
        )
        points = list(map(float, picture.parts("tracks", "path")[0].get("d")[1:].split()[:6]))
        self.assert_near(points[::2], [picture.x(ns) for ns in (0, 500, 1000)])
        low, high, last = points[1::2]
        self.assertGreater(low, high)
        self.assert_near([last], [low + (high - low) / 4])
        self.assertEqual(picture.parts("states", "rect"), [])

    def test_any_name_stays_text(self):
        names = {
            "</script><img src=x onerror=…>": "</script><img src=x onerror=…>",
            "a&amp;]]>\"'%s": "a&amp;]]>\"'%s",
            "\x01\n\udcff\udcc3\uffff": "\\x01\\n\\xff\\xc3\ufffd",
        }
        for name, shown in names.items():
            records = [record("state", name, 0, 0, 900), record("counter", name, 0, 5, value=1)]
            self.save(Log(records))
            picture = self.draw()
            self.assertEqual(picture.texts("states") + picture.texts("legend")[:1], [shown] * 2)
            self.assertEqual(picture.texts("tracks"), [f"{shown}, rank 0: 1"])

    def test_the_pixels_bound_the_file_and_hold_all_of_it(self):
        names = [f"{at} " + "ü<" * 300 for at in range(600)]
        records = [record("state", name, at % 8, at, at + 8) for at, name in enumerate(names)]
        records += [record("counter", name, 0, 5, value=1) for name in names[:80]]
        self.save(Log(records, ranks=8, families=dict.fromkeys(names, REGION)))
        for size, pixels in ("400x300", [400, 300]), (" 900 × 500 px", [900, 500]):
            picture = self.draw("--size", size)
            self.assertEqual(numbers(picture.root, "width", "height"), pixels)
            self.assertLess(len(ElementTree.tostring(picture.root)), 150_000)
            for text in picture.parts("legend", "text"):
                self.assertLess(float(text.get("y")), pixels[1])
            self.assertIn("Some tracks are left out.", picture.texts("legend"))
            self.assertTrue(any(text.endswith(" more names") for text in picture.texts("legend")))

    def test_the_ending_chooses_it_and_bad_sizes_are_refused(self):
        self.output("convert", "a.slog", "-o", "a.SVG.gz")
        unpacked = gzip.decompress((self.directory / "a.SVG.gz").read_bytes())
        self.assertEqual(unpacked.decode(), self.output("convert", "a.slog", "--to=svg"))
        for size in "", "399", "800x299", "8193x600", "800x", "8cm", "800x600x2", "-800":
            self.assertIn(
                "400x300", self.refusal(2, "convert", "a.slog", "--to=svg", f"--size={size}")
            )
        self.assertIn("for svg", self.refusal(2, "convert", "a.slog", "--to=csv", "--size=800"))
