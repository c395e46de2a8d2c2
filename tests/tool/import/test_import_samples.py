"""The files that MPE itself wrote, against the figures that its own tools gave."""

import random
import re
from collections import Counter

from mpe_files import SAMPLES, Converter, ImportCase, needs_samples

MERGED = ["communicators", "late-definition", "ring", "small-blocks", "threads", "user-api"]


def sample(name):
    return str(SAMPLES / name.split(".")[-1] / name)


def figures(name):
    return (SAMPLES / "clog2" / f"{name}.expected.txt").read_text()


def true_name(text):
    """The samples' programs call MPI_Comm_split, which MPE2 describes wrongly."""
    return text.replace("MPI_Comm_split_type", "MPI_Comm_split")


def converted(name):
    found = re.findall(r'^(state|event) "(.*)": (\d+)', figures(name), re.MULTILINE)
    return {(kind, text): int(count) for kind, text, count in found}


def figure(name, key):
    return float(re.search(rf"^{key}: (.*)", figures(name), re.MULTILINE)[1])


@needs_samples
class Samples(ImportCase):
    def assert_figures(self, name, ranks, states, messages, times):
        rows = self.rows(sample(name))
        self.assertEqual(self.info(sample(name))["run"]["ranks"], ranks)
        found = Counter(row["name"] for row in rows if row["kind"] == "state")
        self.assertEqual({key: found[key] for key in states}, states)
        self.assertEqual(sum(row["kind"] == "message" for row in rows), messages)
        self.assertAlmostEqual(int(rows[0]["start_ns"]) / 1e9, times[0], delta=5.1e-7)
        last = max(int(row["end_ns"]) for row in rows)
        self.assertAlmostEqual(last / 1e9, times[1], delta=5.1e-7)
        self.assertIn(": ok", self.output("check", sample(name)))
        return rows

    def test_clog2(self):
        for name in *MERGED, "hardcoded-numbers", "spill-rank0":
            with self.subTest(name):
                defined = re.findall(r'defined_state "(.*)":.* starts ([1-9]\d*)', figures(name))
                states = {true_name(text): int(count) for text, count in defined}
                messages = figure(name, "sends") * (2 if name == "spill-rank0" else 1)
                times = figure(name, "first_event_time"), figure(name, "last_event_time")
                ranks = figure(name, "ranks")
                rows = self.assert_figures(name + ".clog2", ranks, states, messages, times)
                self.assertEqual({r["name"] for r in rows if r["kind"] == "state"}, set(states))
                threads = max(int(row["thread"]) for row in rows) + 1
                self.assertEqual(threads, figure(name, "max_threads"))

    def test_the_model_of_the_converter_agrees_with_the_real_one_and_with_us(self):
        for name in MERGED:
            with self.subTest(name):
                model = Converter((SAMPLES / "clog2" / f"{name}.clog2").read_bytes())
                self.assertEqual(model.counts(), converted(name))
                self.assertEqual(len(model.arrows), figure(name, "arrows"))
                rows = self.rows(sample(name + ".clog2"))
                numbers = ["rank", "thread", "start_ns", "end_ns"]
                ours = [(r["kind"], r["name"], *(int(r[key]) for key in numbers)) for r in rows]
                theirs = [(kind, true_name(text), *rest) for kind, text, *rest in model.drawables()]
                self.assertEqual(sorted(r for r in ours if r[0] != "message"), sorted(theirs))
                keys = ["rank", "peer", "tag", "start_ns", "end_ns", "bytes"]
                messages = [[int(r[key]) for key in keys] for r in rows if r["kind"] == "message"]
                arrows = sorted([*arrow[:3], *arrow[4:], arrow[3]] for arrow in model.arrows)
                self.assertEqual(len(messages), len(arrows))
                for at, message in enumerate(sorted(messages)):
                    self.assertEqual(message[:3] + message[5:], arrows[at][:3] + arrows[at][5:])
                    self.assertTrue(message[3] <= arrows[at][3] and message[4] >= arrows[at][4])
        with self.assertRaisesRegex(AssertionError, "two states"):
            Converter((SAMPLES / "clog2" / "hardcoded-numbers.clog2").read_bytes())

    def test_payloads(self):
        texts = self.columns(sample("user-api.clog2"), "name text end_text")
        for k in range(3):
            line = f"a state name that is longer tha - i={k} s=hi h=-3 x=ff E=2.5"
            self.assertEqual(texts.count(line), 2)
        self.assertEqual(texts.count("mark l=1099511627776 X=ff e=0.5 -"), 6)
        texts = self.columns(sample("hardcoded-numbers.clog2"), "name text family")
        self.assertEqual(texts.count("Broadcast start broadcast user"), 6)
        texts = self.columns(sample("ring.clog2"), "name end_text family")
        line = "MPI_Alltoall send_msg_sz/p=16, recv_msg_sz/p=16. collective"
        self.assertEqual(texts.count(line), 4)

    def test_communicators(self):
        path = sample("communicators.clog2")
        arrows = sorted(self.columns(path, "tag rank peer", "message"))
        self.assertEqual(arrows, ["5 2 0", "5 3 1", "6 0 1", "6 2 3"])
        self.assertRegex(self.output("info", path), r"inter +4 +2, 0 \| 3, 1\n")

    def test_clog(self):
        users = dict.fromkeys(["User_Barrier", "User_Broadcast", "User_Compute", "User_Reduce"], 8)
        calls = {"BARRIER": 12, "BCAST": 8, "REDUCE": 8, "RECV": 15, "SEND": 15, "SENDRECV": 24}
        rows = self.assert_figures("fpilog.clog", 4, {**calls, **users}, 39, (0.002091, 0.157824))
        self.assertEqual({r["name"] for r in rows if r["family"] == "user"}, set(users))
        calls = dict.fromkeys(["BARRIER", "RECV", "SEND"], 4)
        self.assert_figures("arrowtest.clog", 4, calls, 4, (0.018806, 0.367551))
        users = dict.fromkeys(["Broadcast", "Compute", "Reduce", "Sync"], 20)
        self.assert_figures("simple.clog", 4, users, 0, (0.299106, 19.034719))
        users = {"VecAXPY": 30, "VecDot": 28, "MatMult": 8}
        rows = self.assert_figures("nesttest.clog", 1, users, 0, (0.037433, 0.275609))
        self.assertEqual(len(rows), 238 / 2)

    def test_alog(self):
        users = dict.fromkeys(["Broadcast", "Compute", "Reduce", "Sync"], 20)
        rows = self.assert_figures("cpilog.alog", 4, users, 0, (0, 2.725711))
        self.assertEqual(len(rows), 160 / 2)
        calls = {"BARRIER": 6, "SEND": 15, "RECV": 15}
        rows = self.assert_figures("srtest.alog", 3, calls, 15, (0, 0.412568))
        self.assertEqual(len(rows), 102 / 2)

    def test_each_comes_back_from_both_exports(self):
        for path in sorted(SAMPLES.glob("*/*.*log*")):
            with self.subTest(path.name):
                self.start("convert", path, "-o", "b.clog2")
                Converter((self.directory / "b.clog2").read_bytes())
                same = "kind name rank thread start_ns end_ns depth peer tag bytes family"
                self.assertEqual(self.columns("b.clog2", same), self.columns(path, same))
                if path.suffix == ".alog":
                    self.assertEqual(self.output("convert", path, "-o", "b.alog"), "")
                    self.assertEqual(self.rows("b.alog"), self.rows(path))

    def test_a_cut_file_gives_only_true_states_and_says_so(self):
        draw = random.Random(6)
        keys = "rank start_ns end_ns flags"
        for name in "small-blocks.clog2", "spill-rank0.clog2", "simple.clog", "cpilog.alog":
            data = (SAMPLES / name.split(".")[-1] / name).read_bytes()
            whole = set(self.columns(sample(name), keys, "state"))
            for size in draw.sample(range(2500, len(data) - 1200), 6):
                with self.subTest(name, size=size):
                    self.write("cut", data[:size])
                    states = self.columns("cut", keys, "state", complaint="cut: cut short at")
                    closed = {state for state in states if "open" not in state}
                    self.assertTrue(closed and closed <= whole, closed - whole)
                    self.assertEqual(self.warnings("cut")["cut_files"], 1)
