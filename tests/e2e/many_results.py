"""An activity as one timeline, the sum of several results, and recording into a pipe."""
import gzip
import json
import os
import re
import subprocess

import harness
from harness import BUILD, SAMPTOP, needs, needs_root, workload


class Synthetic(harness.TestCase):
    def make_result(self, name, scenario, later=0, host="testhost"):
        """It begins `later` seconds after 2026-01-01 14:00."""
        path = self.results / f"{name.replace('::', '/')}.samptop"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.call([BUILD / "tests/support/make_result", scenario, path, later, host])
        return path

    def hashing(self, *args):
        """The samples and %CPU of the busiest function."""
        row, = self.rows(*args, "--where", "Function=hash_rows", "-cl", "Samples[cycles],%CPU")
        return tuple(map(float, row.values()))


class Activity(Synthetic):
    def setUp(self):
        super().setUp()
        # A minute each, at 23:58, 23:59 and 00:03.
        self.paths = [self.make_result(f"night::r{number}", "before", 60 * minute)
                      for number, minute in [(8, 598), (9, 599), (10, 603)]]

    def test_its_name_stands_for_all_its_results(self):
        self.assertEqual(self.hashing("night"), (3 * 48000, 80))
        self.assertEqual(self.hashing("Night"), (3 * 48000, 80))
        self.assertEqual(self.hashing("night", "--from", "23:59:30", "--to", "00:03:15"),
                         (36000, 80))
        self.assertEqual(self.hashing("night", "--from", "2026-01-02"), (48000, 80))
        self.assertIn("has a gap from", self.samptop("view", "night", "--from", "00:01", "--to",
                                                     "00:02", status=2).stderr)

    def test_what_named_one_result_still_does(self):
        self.assertEqual(self.hashing(), (48000, 80))
        self.assertEqual(self.hashing("--activity", "night"), (48000, 80))
        (self.tmp / "night").write_bytes(self.paths[0].read_bytes())
        self.assertEqual(self.hashing("night"), (48000, 80))

    def test_diff_and_export_take_it(self):
        row, = self.rows("night::r8", "night", "--where", "Function=hash_rows", "-cl",
                         "Samples[cycles]:change", command="diff")
        self.assertEqual(float(*row.values()), 200)
        folded = self.samptop("export", "night", "--format", "folded", "--where",
                              "Function=hash_rows").stdout
        self.assertEqual(int(folded.split()[-1]), 3 * 96 * 10**9)
        self.assertIn("the result itself", self.samptop(
            "export", "night", "--format", "folded", "--force", "-o", self.paths[1],
            status=2).stderr)

    def test_a_damaged_result_costs_only_its_own_stretch(self):
        self.paths[1].write_bytes(bytes(5000))
        self.assertEqual(self.hashing("night"), (2 * 48000, 80))
        self.assertRegex(self.samptop("view", "night").stderr,
                         r"warning: .*r9.samptop is not a samptop result.*left out")

    def test_the_screen_opens_at_a_time_and_steps_over_the_gap(self):
        screen = self.terminal([SAMPTOP, "-r", "night", "--from", "23:59:50"])
        screen.expect(r"REPLAY night.* 23:59:55")
        screen.expect(r"23:59:50 .*[^-╌](-{10,}|╌{10,})[^-╌].* 00:04:00")
        screen.press("]", "]")
        screen.expect(r" 00:03:05(.*\n)+> *80.0 .*hash_rows")
        screen.type("T00:01\r")
        screen.expect("Nothing was recorded")
        screen.press("}")
        screen.expect(r" 00:04:00 .*1m(.*\n)+night::r10")
        screen.press("+", "+")
        screen.expect(r"gaps? 3m(.*\n)+> *80.0 .*hash_rows")

    def test_a_gap_within_a_column_is_a_cut(self):
        self.make_result("day::r0", "hour")
        self.make_result("day::r1", "hour", 3750)
        self.make_result("day::r2", "hour", 7350)
        self.terminal([SAMPTOP, "-r", "day", "--from", "14:30"]).expect(
            r"14:30:00 [^╎|]+[╎|][^╎|]+ 17:02:30")

    def test_a_window_that_is_saved_into_it_does_not_count_twice(self):
        screen = self.terminal([SAMPTOP, "-r", "night", "--activity", "night"])
        screen.expect("hash_rows")
        screen.press("s")
        screen.expect("Saved night::r11")
        self.assertEqual(self.hashing("night"), (3 * 48000, 80))
        self.assertIn("night::r11 repeats 5.0 s that night::r10",
                      self.samptop("view", "night").stderr)


class Fleet(Synthetic):
    def setUp(self):
        super().setUp()
        self.paths = [self.make_result("a::r0", "before", 0, "db1"),
                      self.make_result("b::r0", "before", 30, "db2")]

    def test_hosts_add_up_and_combine_with_other_rows(self):
        self.assertEqual(self.hashing(*self.paths), (2 * 48000, 160))
        self.assertEqual(self.hashing(*self.paths, "--where", "Host=db2"), (48000, 80))
        rows = self.rows(*self.paths, "-hosts", "-functions", "--where", "Function=hash_rows",
                         "--where", "Event=cycles")
        self.assertEqual(sorted(list(row.items())[0] for row in rows),
                         [("Host", "db1"), ("Host", "db2")])
        self.assertNotIn("Host", self.rows(self.paths[0], "-processes")[0])
        self.assertIn("Host", self.rows(*self.paths, "-processes")[0])

    def test_pprof_labels_samples_with_their_host(self):
        self.samptop("export", *self.paths, "--format", "pprof", "-o", "fleet.pb.gz")
        profile = gzip.decompress((self.tmp / "fleet.pb.gz").read_bytes())
        for text in (b"\x04host", b"\x03db1", b"\x03db2"):
            self.assertIn(text, profile)

    def test_a_report_has_the_processes_and_cpus_of_all_hosts(self):
        short = self.make_result("c::r0", "short", 900, "db3")
        cpus = sum(float(row["%CPU"])
                   for row in self.rows(*self.paths, short, "-hosts", "-cl", "%CPU"))
        report = " ".join(self.samptop("report", *self.paths, short).stdout.split())
        self.assertIn("in 6 processes, on 3 hosts with 6 CPUs", report)
        self.assertAlmostEqual(float(re.search(r"or (\S+) CPUs", report)[1]), cpus / 100,
                               delta=0.01)
        self.assertIn("14:15:00",
                      self.samptop("report", *self.paths, short, "--from", "14:10").stdout)

    def test_a_report_of_one_host_names_that_host_in_every_format(self):
        def report(form):
            return self.samptop("report", *self.paths, "--where", "Host=db2", "--format",
                                form).stdout

        self.assertIn("on db2 with 2 CPUs", " ".join(report("text").split()))
        self.assertEqual(json.loads(report("json"))["host"], "db2")
        self.assertRegex(report("html"), r'(?s)"host":"db2".*"machine":\{[^}]*"cpus":2,')

    def test_a_name_that_is_wrong_is_an_error(self):
        self.assertIn("there is no file nowhere",
                      self.samptop("view", *self.paths, "nowhere", status=1).stderr)


class Recorded(harness.TestCase):
    @needs_root
    @needs("unshare", "hostname")
    def test_a_fleet_is_gathered_through_pipes(self):
        for host in ("web1", "web2"):
            done = self.call(["unshare", "--uts", "sh", "-c", 'hostname $0; "$@" | cat >$0', host,
                              SAMPTOP, "record", "-o", "-", "--", "sh", "-c", 'echo said; "$@"',
                              "sh", workload("load"), "busy", "1", "0.5"])
            self.assertRegex(done.stderr, r"(?s)said\n.*saved to standard output")
        self.assertFalse((self.tmp / "-").exists())
        columns = ("-hosts", "-cl", "Host,Estimate,%CPU")
        alone = [row for host in ("web1", "web2") for row in self.rows(host, *columns)]
        self.assertCountEqual(self.rows("web1", "web2", *columns), alone)
        self.assertNotIn("damaged", self.samptop("view", "web1", "web2").stderr)

    def test_a_terminal_gets_no_result(self):
        screen = self.terminal([SAMPTOP, "record", "-o", "-", "--", "touch", self.tmp / "ran"])
        self.assertEqual(screen.status(), 2)
        screen.expect("cannot go to a terminal")
        self.assertFalse((self.tmp / "ran").exists())

    def test_a_pipe_that_is_closed_ends_the_recording(self):
        reading, writing = os.pipe()
        os.close(reading)
        recorder = self.start([SAMPTOP, "record", "-o", "-", "--", "sleep", "600"], stdout=writing,
                              stderr=subprocess.PIPE)
        os.close(writing)
        self.assertIn("cannot write standard output: Broken pipe",
                      recorder.communicate(timeout=harness.PATIENCE)[1])
        self.assertEqual(recorder.returncode, 1)

    def test_an_activity_includes_the_result_being_written(self):
        self.samptop("record", "--activity", "live", "--", "true")
        self.start([SAMPTOP, "record", "--activity", "live", "--", workload("load"), "busy", "1",
                    "60"],
                   stderr=subprocess.DEVNULL)
        harness.wait_until(lambda: "load" in self.samptop("view", "live", "-processes").stdout,
                           "the second result")
        self.assertNotIn("live/r1", self.samptop("view", "live").stderr)


if __name__ == "__main__":
    harness.main()
