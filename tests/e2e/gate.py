"""record --repeat, the brief diff, and diff --fail-above."""
import json
import re
import signal
import subprocess

import harness
from harness import SAMPTOP, wait_until, workload


class Gate(harness.TestCase):
    def repeat(self, activity, runs, *times, options=()):
        return self.samptop("record", "--repeat", runs, "--activity", activity, *options, "--",
                            workload("phases"), *times)

    def saved(self):
        return self.samptop("list", "results", "--names").stdout.split()

    def test_a_slower_function_fails_and_is_named(self):
        self.repeat("old", 4, 100, 100, 0)
        self.repeat("new", 4, 100, 250, 0)
        self.assertEqual(self.saved(), [f"{name}::r{run}" for name in ("new", "old")
                                        for run in range(4)])
        lines = self.samptop("diff", "old", "new", "--fail-above", "10%",
                             status=3).stdout.splitlines()
        total = re.match(r"CPU time +(\d+)ms -> +(\d+)ms", lines[0])
        # Both include the program's start.
        self.assertGreater(int(total[1]), 190)
        self.assertAlmostEqual(int(total[2]) - int(total[1]), 150, delta=40)
        self.assertRegex(lines[-1], r"^FAIL: CPU time .* 10%\. Regressed: render \(\+1\d\dms\)")
        self.assertIn("PASS", self.samptop("diff", "old", "new", "--fail-above=900").stdout)

        as_json = self.samptop("diff", "old", "new", "--fail-above", "10%", "--format", "json",
                               status=3)
        json.loads(as_json.stdout)
        self.assertIn("FAIL: CPU time", as_json.stderr)

        one = self.samptop("diff", "old::r0", "new::r0", "--fail-above", "10%").stdout
        self.assertIn("too few runs to tell (1 old, 1 new)", one)
        self.assertIn("may be chance", one)

        screen = self.terminal([SAMPTOP, "diff", "old::r0", "new::r0"])
        self.assertEqual(screen.status(), 0)
        screen.expect(r"\ACPU time .*\nelapsed .*\n\n.*Delta.*\n.* \+1\d\dms .*  render$")
        self.assertRegex(self.samptop("diff", "old::r0", "new::r0").stdout, r"\AFunction ")

    def test_a_longer_sleep_fails_and_is_named_with_waits(self):
        self.repeat("old", 3, 20, 0, 50, options=["--waits"])
        self.repeat("new", 3, 20, 0, 900, options=["--waits"])
        done = self.samptop("diff", "old", "new", "--waits", "--fail-above", "50%", status=3)
        self.assertRegex(done.stdout, r"FAIL: elapsed time .* Regressed: settle, sleep")

    def test_a_failing_command_ends_the_series(self):
        done = self.samptop("record", "--repeat", 3, "--", "sh", "-c", "exit 7", status=7)
        self.assertIn("run 1 of 3", done.stderr)
        self.assertEqual(self.saved(), ["a0::r0"])
        self.assertIn("already has 1 result", self.repeat("a0", 1, 1, 1, 0).stderr)

    def test_a_signal_ends_the_series(self):
        recorder = self.start([SAMPTOP, "record", "--repeat", 3, "--", "sh", "-c",
                               "trap 'exit 0' TERM; touch begun; while :; do sleep 0.1; done"],
                              stderr=subprocess.DEVNULL)
        wait_until((self.tmp / "begun").exists, "the first run")
        recorder.send_signal(signal.SIGTERM)
        recorder.wait(harness.PATIENCE)
        self.assertEqual(self.saved(), ["a0::r0"])

    def test_wrong_usage_names_the_way_out(self):
        for args, message in (
                (["record", "--repeat", 2], "-- COMMAND"),
                (["record", "--repeat", 2, "-o", "x", "--", "true"], "--activity"),
                (["record", "--repeat", 2, "--rotate", 1, "--", "true"], "--rotate"),
                (["diff", "a", "b", "--fail-above", "-3"], "percentage"),
                (["diff", "a", "b", "c", "--fail-above", "5%"], "OLD and NEW")):
            self.assertIn(message, self.samptop(*args, status=2).stderr)
        self.assertIn("nothing", self.samptop("diff", "nothing", "b", "--fail-above", "5%",
                                              status=1).stderr)


if __name__ == "__main__":
    harness.main()
