import csv
import io
import random
import resource

from logs import Log, ToolCase, example, record

HEADER = (
    "kind,name,rank,thread,start_ns,end_ns,depth,calls,peer,tag,comm,bytes,value,text,flags,"
    "family,peer_thread,posted_ns,completed_ns,inside_ns,end_value,end_text,site\r\n"
)


class Csv(ToolCase):
    def rows(self, *arguments):
        text = self.output("convert", "a.slog", "--to", "csv", *arguments)
        self.assertTrue(text.startswith(HEADER))
        return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))

    def test_each_record_is_a_row_and_what_is_absent_is_empty(self):
        expected = [
            {
                **dict.fromkeys(HEADER.strip().split(","), ""),
                **{key: str(value) for key, value in r.items()},
                "flags": " ".join(r["flags"]),
                "family": "send" if r["name"].startswith("MPI_") else "user",
            }
            for r in example().records
        ]
        self.assertEqual(self.rows(), expected)

    def test_filters(self):
        rows = self.rows("--from", "0.35us", "--until", "500ns", "--ranks", "1")
        self.assertEqual([row["name"] for row in rows], ["MPI_Recv", "solve"])
        rows = self.rows("--name", "MPI_[RT]*", "--name", "mark")
        self.assertEqual([row["name"] for row in rows], ["MPI_Recv", "MPI_Test", "mark"])
        self.assertEqual(self.rows("--ranks", "1", "--name", "mark"), [])

    def test_numbers_of_every_length(self):
        draw = random.Random(1)
        values = [10**power + step for power in range(19) for step in (-1, 0, 1)]
        values += [draw.getrandbits(draw.randint(1, 63)) for _ in range(3000)] + [2**63 - 1]
        values += [-value for value in values] + [-(2**63)]
        self.save(Log([record("event", "e", 0, at, value=v) for at, v in enumerate(values)]))
        self.assertEqual([row["value"] for row in self.rows()], list(map(str, values)))

    def test_texts_survive_and_formulas_stay_text(self):
        plain = ['a,"b"', "two\r\nlines", " é=1", "\udcff", "x" * 100000]
        formulas = ["=1+1", "+1", "-1", "@A1", "\tx", "\rx", ' =A("b",1)']
        texts = plain + formulas
        self.save(
            Log([record("state", t, 0, at, text=t, end_text=t) for at, t in enumerate(texts)])
        )
        for key in "name", "text", "end_text":
            self.assertEqual([row[key] for row in self.rows()], plain + ["'" + f for f in formulas])

    def test_the_ending_gives_the_format_and_a_link_stays_a_link(self):
        (self.directory / "old").write_text("old")
        (self.directory / "b.CSV").symlink_to("old")
        self.assertEqual(self.output("convert", "a.slog", "-o", "b.CSV"), "")
        written = (self.directory / "old").read_bytes().decode()
        self.assertEqual(written, self.output("convert", "a.slog", "--to", "csv", "-o", "-"))

    def test_the_input_is_never_overwritten(self):
        (self.directory / "link.csv").symlink_to("a.slog")
        for name in "./a.slog", "link.csv":
            self.assertIn(name, self.refusal(1, "convert", "a.slog", "--to=csv", "-o", name))
        self.assertEqual((self.directory / "a.slog").read_bytes(), example().to_bytes())

    def test_a_failed_write_leaves_the_older_file(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        (self.directory / "a.csv").write_text("old")
        line = self.refusal(1, "convert", "a.slog", "-o", "a.csv", preexec_fn=limit)
        self.assertIn("a.csv: File too large", line)
        self.assertEqual((self.directory / "a.csv").read_text(), "old")
        self.assertEqual(len(list(self.directory.iterdir())), 2)
        self.assertIn("no/a.csv", self.refusal(1, "convert", "a.slog", "-o", "no/a.csv"))
