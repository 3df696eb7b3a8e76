"""What other programs read: tables with hostile names, folded stacks, and pprof."""
import json
import re
import unicodedata
from collections import Counter

import harness
from harness import SOURCE, needs, workload

FIXTURE = SOURCE / "tests/fixtures/version1.samptop"
# As given, and as shown. The last is cut by the kernel in the middle of a character.
NAMES = {"a) R (b c": "a) R (b c", "x\ny": r"x\x0ay", "\033[7mrev": r"\x1b[7mrev", "=1+1": "=1+1",
         'q,"r";s': 'q,"r";s', "x日本語日本語": r"x日本語日\xe6\x9c"}


def width(text):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in text)


def add_up(pairs):
    """Totals by name, without the zeros."""
    totals = Counter()
    for name, count in pairs:
        totals[name] += int(count)
    return +totals


class Exports(harness.TestCase):
    def estimates(self, event, view="-functions", key="Function"):
        """Our own numbers, by the view's one key."""
        rows = self.rows(FIXTURE, view, "-cl", f"{key},Estimate[{event}]")
        return add_up(row.values() for row in rows)

    def folded(self, result, *args):
        self.samptop("export", result, "--format", "folded", "-o", "folded", "--force", *args)
        lines = (self.tmp / "folded").read_text().splitlines()
        return {path: int(count) for path, count in (line.rsplit(" ", 1) for line in lines)}

    def pprof(self, *args):
        return self.call(["go", "tool", "pprof", *args, "profile"],
                         env={"HOME": str(self.tmp), "GOTOOLCHAIN": "local"}).stdout

    def test_hostile_names_stay_text_in_every_format(self):
        self.samptop("record", "-o", "r", "--", workload("odd_threads"), *NAMES)
        view = ["view", "r", "-threads", "-cl", "Thread,TID,%CPU"]
        shown = set(NAMES.values())

        lines = self.samptop(*view).stdout.splitlines()
        self.assertEqual(len(set(map(width, lines))), 1, lines)
        self.assertLessEqual(shown, {line.split("  ")[0] for line in lines})
        self.assertLessEqual(shown - {"=1+1"} | {"'=1+1"},
                             {row["Thread"] for row in self.rows(*view[1:])})
        self.assertLessEqual(shown, {row["Thread"] for row in
                                     json.loads(self.samptop(*view, "--format", "json").stdout)})
        self.assertLessEqual({name.replace(";", ":") for name in shown},
                             {path.split(";")[1] for path in self.folded("r")})

    def test_folded_stacks_add_up_to_each_functions_estimate(self):
        for event in "cpu-clock", "page-faults":
            paths = self.folded(FIXTURE, "-e", event).items()
            self.assertEqual(add_up((path.split(";")[-1], count) for path, count in paths),
                             self.estimates(event))

    @needs("go")
    def test_pprof_reads_our_totals_labels_and_lines(self):
        self.samptop("export", FIXTURE, "--format", "pprof", "-o", "profile")
        for event, unit in ("cpu-clock", "ns"), ("page-faults", ""):
            options = [f"-sample_index={event}", f"-unit={unit or 'count'}", "-nodefraction=0"]
            top = self.pprof("-top", *options)
            ours = self.estimates(event)
            flat = re.findall(rf"(?m)^ *(\d+){unit} +\S+% +\S+% +\S+ +\S+% +(.*)$", top)
            self.assertEqual(add_up(map(reversed, flat)), ours)
            self.assertIn(f"of {sum(ours.values())}{unit} total", top)

        self.assertRegex(self.pprof("-top"), r"(?m)^File: shares$")
        alpha = self.pprof("-top", "-unit=ns", "-nodefraction=0", "-tagfocus=thread=^alpha$")
        threads = self.estimates("cpu-clock", "-threads", "Thread")
        self.assertIn(f"accounting for {threads['alpha']}ns", alpha)
        self.assertRegex(self.pprof("-tags"), r"process: Total.*\n.*: shares\n")
        self.assertRegex(self.pprof("-top", "-lines"), r"sixty \S*shares\.c:\d+")
        self.assertRegex(self.pprof("-traces"), r"touch_many\n +main\n")


if __name__ == "__main__":
    harness.main()
