"""Results outlive a killed recorder, damage, a full disk, and the binaries that they name."""
import os
import random
import re
import shutil
import subprocess
import time

import harness
from harness import SAMPTOP, SOURCE, as_user, needs, needs_root, wait_until, workload

FIXTURE = SOURCE / "tests/fixtures/version1.samptop"


class Results(harness.TestCase):
    def samples(self, result):
        """Reference samples by function, and what samptop said beside them."""
        done = self.samptop("view", result, "-cl", "Samples[cpu-clock],Function", "--format", "csv")
        rows = (line.split(",", 1) for line in done.stdout.splitlines()[1:])
        return {function: int(count) for count, function in rows}, done.stderr

    def with_bytes(self, data):
        (self.tmp / "changed").write_bytes(data)
        return self.tmp / "changed"

    def with_small_disk(self, script, *args):
        """A command that runs `script` with a disk of 1 MiB of its own as the results folder."""
        if self.call(["unshare", "--mount", "true"], status=None).returncode:
            self.skipTest("needs a mount namespace")
        self.results.mkdir()
        mount = 'mount -t tmpfs -o size=1m tmpfs "$SAMPTOP_DIR" && cd "$SAMPTOP_DIR" || exit\n'
        return ["unshare", "--mount", "sh", "-c", mount + script, SAMPTOP, *args]

    def test_a_result_of_version_1_reads_as_it_always_did(self):
        # Every later release must read this recording of `faults 30000 && shares 3`.
        columns = "Thread,Function,Module,File,Line,Samples[cpu-clock],Events[cpu-clock]"
        rows = self.rows(FIXTURE, "-threads", "-functions", "-lines", "-cl", columns, "--limit", 3)
        self.assertEqual([" ".join(row.values()) for row in rows],
                         ["alpha sixty shares /opt/shares.c 26 1808 1813425808",
                          "beta sixty shares /opt/shares.c 26 1799 1804398799",
                          "beta thirty shares /opt/shares.c 27 905 907715905"])
        folded = self.samptop("export", FIXTURE, "--format", "folded", "-e", "page-faults")
        self.assertIn("faults;main;touch_few 9950\nfaults;main;touch_many 30302\n", folded.stdout)
        self.assertEqual(folded.stderr, "")
        (self.results / "a0").mkdir(parents=True)
        shutil.copy(FIXTURE, self.results / "a0/r0.samptop")
        self.assertRegex(self.samptop("list", "results").stdout,
                         r"a0::r0 +2026-12-25 13:00:35 +5\.1 .* example +cpu-clock,page-faults ")

    def test_the_weights_of_a_result_of_version_2_are_its_events(self):
        result = FIXTURE.with_name("version2.samptop")
        folded = self.samptop("export", result, "--format", "folded",
                              "-e", "sched:sched_stat_sleep")
        # `load` has a weight of 250,000, and 7 samples without one at a SAV of 1000.
        self.assertEqual(folded.stdout, "app;main;add_row 5000000001\napp;main;load 257000\n")
        self.assertEqual(folded.stderr, "")

    def test_a_result_of_version_2_keeps_its_waits_totals_frames_commands_and_code(self):
        def top(name, columns, *options):
            rows = self.rows(FIXTURE.with_name(f"version2-{name}.samptop"), "-cl", columns,
                             *options)
            return " ".join(rows[0].values())

        self.assertEqual(top("waits", "Function,Reason,Holder,Estimate[wait]", "--waits"),
                         "add_row lock loader 2599963680")
        self.assertEqual(top("waits", "Command,Function,Samples[0],Estimate[0]"),
                         "./waits contended 1 fill_buffer 149 767658999")
        self.assertEqual(top("waits", "Function,Samples[0]", "--interpreter", "caller", "--where",
                             "Process=python3"), "square.<locals>.<genexpr> 137")
        self.assertEqual(top("waits", "Function,Samples[0]", "--inline", "--where",
                             "Inlined=parse"), "request 16")
        self.assertEqual(top("waits", "Estimate[0]", "--where", "Function=[not sampled]"),
                         "2542155")
        self.assertEqual(top("code", "Address,Instruction,Samples[0]", "-asm"),
                         "0x122c mov     [0x4040], rdx <sink> 43")

    def test_a_killed_recorder_loses_at_most_two_seconds(self):
        busy = self.start([workload("shares"), 0])
        recorder = self.start([SAMPTOP, "record", "-e", "cpu-clock", "-p", busy.pid, "-o", "r"],
                              stderr=subprocess.DEVNULL)
        wait_until(lambda: "still being recorded" in self.samptop("view", "r", status=None).stderr,
                   "the first interval")
        began_by = time.monotonic()
        time.sleep(3.5)
        recorded = time.monotonic() - began_by
        recorder.kill()
        recorder.wait()
        samples, warning = self.samples("r")
        kept = float(re.search(r"cut short after ([\d.]+) s", warning)[1])
        self.assertGreater(kept, recorded - 2)
        self.assertGreater(samples["sixty"], samples["ten"])

    def test_a_cut_result_gives_its_first_part(self):
        whole, _ = self.samples(FIXTURE)
        data = FIXTURE.read_bytes()
        part, warning = self.samples(self.with_bytes(data[:len(data) // 2]))
        self.assertIn("cut short", warning)
        self.assertTrue(0 < sum(part.values()) < sum(whole.values()))
        self.assertTrue(all(count <= whole[function] for function, count in part.items()))

    def test_a_changed_byte_gives_the_same_rows_and_a_warning(self):
        whole, silence = self.samples(FIXTURE)
        self.assertNotIn("damaged", silence)
        rng = random.Random(1)
        for _ in range(20):
            data = bytearray(FIXTURE.read_bytes())
            data[rng.randrange(12, len(data))] ^= rng.randrange(1, 256)
            mended, warning = self.samples(self.with_bytes(data))
            self.assertEqual(mended, whole)
            self.assertIn("1 changed byte was put right", warning)

    def test_a_newer_result_and_another_file_are_refused(self):
        data = FIXTURE.read_bytes()
        newer = data[:8] + b"\3" + data[9:]
        for changed, message in (newer, "newer samptop"), (b"text", "not a samptop result"):
            done = self.samptop("view", self.with_bytes(changed), status=1)
            self.assertEqual(done.stdout, "")
            self.assertIn(message, done.stderr)

    @needs_root
    @needs("unshare")
    def test_a_full_disk_leaves_earlier_intervals_and_other_results_whole(self):
        # Three pages are left for the first recording, and none for the second.
        script = """
            mkdir a0 && cp "$1" a0/r0.samptop
            head -c $((3 * $(getconf PAGESIZE))) /dev/zero >room
            cat /dev/zero >filler 2>/dev/null
            rm room
            for n in 1 2; do "$0" record -p "$2" 2>../said$n; echo $?; done
            cp -r a0 ../kept"""
        busy = self.start([workload("load"), "forks", 100, 300])
        statuses = self.call(self.with_small_disk(script, FIXTURE, busy.pid))
        self.assertEqual(statuses.stdout.split(), ["1", "1"])
        for said in "said1", "said2":
            self.assertIn("No space left on device", (self.tmp / said).read_text())
        self.assertEqual(sorted(os.listdir(self.tmp / "kept")), ["r0.samptop", "r1.samptop"])
        self.assertEqual((self.tmp / "kept/r0.samptop").read_bytes(), FIXTURE.read_bytes())
        done = self.samptop("view", "kept/r1.samptop", "-processes")
        self.assertIn("load", done.stdout)
        self.assertIn("cut short", done.stderr)

    @needs_root
    @needs("unshare")
    def test_the_live_screen_goes_on_when_a_snapshot_finds_the_disk_full(self):
        busy = self.start([workload("shares"), 0])
        terminal = self.terminal(self.with_small_disk(
            'cat /dev/zero >filler 2>/dev/null; exec "$0" -p "$1"', busy.pid), size=(200, 24))
        terminal.expect("sixty")
        terminal.press("s")
        terminal.expect("No space left on device")
        terminal.press("m")
        terminal.expect(r"^>.* shares$(.*\n)+.*\[modules\]")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)

    def test_recorders_that_start_together_each_get_a_result(self):
        recorders = [self.start([SAMPTOP, "record", "--", workload("shares"), 0.05],
                                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                     for _ in range(3)]
        self.assertEqual([recorder.wait() for recorder in recorders], [0, 0, 0])
        pids = {self.rows(f"a0::r{n}", "-processes", "-cl", "PID")[0]["PID"] for n in range(3)}
        self.assertEqual(len(pids), 3)

    @needs_root
    @needs("setpriv")
    def test_another_user_reads_names_and_lines_after_the_binary_changed(self):
        program = self.public(workload("shares"))
        self.samptop("record", "-o", "r", "--", program, 0.2)
        shutil.copy(workload("faults"), program)
        view = as_user([self.public(SAMPTOP), "view", "r", "-functions", "-lines"])
        self.assertIn("install -m 644", self.call(view, status=1).stderr)
        (self.tmp / "r").chmod(0o644)
        self.assertRegex(self.call(view).stdout, r"(?m)^(?=.*\bsixty\b).*shares\.c +\d+")

    @needs_root
    def test_a_private_activity_is_not_reported_as_missing(self):
        self.samptop("record", "--", "true")
        self.results.chmod(0o755)
        for args in (["view"], ["view", "a0::r0"], ["list", "results"]):
            done = self.call(as_user([self.public(SAMPTOP), *args]), status=1)
            self.assertIn("Permission denied", done.stderr)


if __name__ == "__main__":
    harness.main()
