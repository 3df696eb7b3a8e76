"""Other people's perf.data files, from real counters, against perf's own reading of them.

$SAMPTOP_RECORDINGS has them, with INDEX.tsv (totals by event) and expected/NAME.tsv (by thread
and module). They are not part of the project.
"""
import collections
import csv
import os
import re
import unittest
from pathlib import Path

from harness import TestCase, main

FOLDER = Path(os.environ.get("SAMPTOP_RECORDINGS") or "/nonexistent")
COLUMNS = "Thread,PID,TID,Module,Event,Samples,Events"


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def plain_event(name):
    """perf adds H, for the host, to the names that it makes up."""
    return re.sub(r"(:[a-z]*)H$", r"\1", name).rstrip(":")


def module_of(dso):
    """What samptop calls the module that perf calls `dso`."""
    if dso.startswith("/tmp/perf-"):
        return "[jit]"
    if found := re.fullmatch(r".*/(.*)\.ko(\.\w+)?", dso):
        return f"[{found[1].replace('-', '_')}]"
    return {"[kernel.kallsyms]": "[kernel]", "[unknown]": ""}.get(dso, os.path.basename(dso))


def add_up(entries):
    sums = collections.defaultdict(lambda: (0, 0))
    for key, samples, events in entries:
        if int(samples):
            sums[key] = (sums[key][0] + int(samples), sums[key][1] + int(events))
    return dict(sums)


def expected_key(name, row):
    module = module_of(row["dso"])
    # This file has address 0 for the kernel and for all modules, and perf picks the last of them.
    if name == "simpleperf-lbr-lost.data" and module.startswith("["):
        module = "[kernel]"
    return plain_event(row["event"]), row["pid"], row["tid"], module


def has_name(row):
    """perf makes up :TID after an exit, and takes a thread whose id was gone for the idle task."""
    return row["comm"] != ":" + row["tid"] and (row["tid"] != "0" or row["pid"] == "0")


def own_key(row):
    return plain_event(row["Event"]), row["PID"], row["TID"], row["Module"]


@unittest.skipUnless((FOLDER / "INDEX.tsv").exists(), "SAMPTOP_RECORDINGS names no recordings")
class Recordings(TestCase):
    def rows_of(self, name):
        rows = self.rows(FOLDER / name, "-threads", "-modules", "-cl", COLUMNS)
        return [row for row in rows if row["Samples"]]

    def check(self, name, totals):
        rows = self.rows_of(name)
        stated = [re.fullmatch(r"(.*)=(\d+)/(\d+)", part).groups() for part in totals.split("; ")]
        self.assertEqual(add_up((own_key(row)[0], row["Samples"], row["Events"]) for row in rows),
                         add_up((plain_event(event), *counts) for event, *counts in stated))
        expected = table(FOLDER / "expected" / Path(name).with_suffix(".tsv"))
        self.assertEqual(
            add_up((own_key(row), row["Samples"], row["Events"]) for row in rows),
            add_up((expected_key(name, row), row["samples"], row["period"]) for row in expected))
        # Every sample that has a thread's name from perf has the same one here.
        unmatched = collections.Counter()
        for row in filter(has_name, expected):
            unmatched[expected_key(name, row), row["comm"]] += int(row["samples"])
        for row in rows:
            unmatched[own_key(row), row["Thread"]] -= int(row["Samples"])
        self.assertEqual(+unmatched, {})

    def test_samples_and_events_are_perfs_by_event_thread_and_module(self):
        entries = [entry for entry in table(FOLDER / "INDEX.tsv") if entry["totals"]]
        self.assertTrue(entries)
        for entry in entries:
            with self.subTest(entry["file"]):
                self.check(entry["file"], entry["totals"])

    def test_a_pipe_with_a_hardware_trace_which_perf_cannot_read(self):
        name = "skl-pipe-intel-pt.data"
        rows = self.rows_of(name)
        # The file has 11 records of type PERF_RECORD_SAMPLE.
        self.assertEqual(sum(int(row["Samples"]) for row in rows), 11)
        self.assertEqual({row["Event"] for row in rows}, {"cycles"})
        self.assertEqual(self.samptop("view", FOLDER / name).stderr.count("hardware trace"), 1)

    def test_ratios_come_with_their_events_and_coverage_is_unknown(self):
        for name, cycles, instructions in (("snb-6ev-freq-mux.data", "cycles", "instructions"),
                                           ("skx-pipe-group.data", "cycles:u", "instructions:u")):
            top = self.rows(FOLDER / name, "-processes", "-cl",
                            f"CPI,CPI:low,CPI:high,Events[{cycles}],Events[{instructions}],"
                            f"Coverage[{cycles}],%CPU")[0]
            cpi = int(top[f"Events[{cycles}]"]) / int(top[f"Events[{instructions}]"])
            self.assertAlmostEqual(float(top["CPI"]), cpi, delta=0.01)
            self.assertTrue(float(top["CPI:low"]) < cpi < float(top["CPI:high"] or "inf"), top)
            self.assertEqual((top[f"Coverage[{cycles}]"], top["%CPU"]), ("", ""))


if __name__ == "__main__":
    main()
