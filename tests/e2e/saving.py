"""Recording never costs a result: rotation, full disks, folders that vanish, and slips."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import SAMPTOP, as_user, needs_root, wait_until, workload

FOREVER = ["--", "sleep", "1000"]
# Has a row that is past this from its first interval on.
SPIKE = ["-d", "0.2", "-w", "1", "--snapshot-when", "%CPU >= 1%"]


class Saving(harness.TestCase):
    def names(self):
        return self.samptop("list", "results", "--names").stdout.split()

    def background(self, *args, **options):
        return self.start([SAMPTOP, *args], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          **options)

    def recording(self, result, *args):
        """Starts `record`, and waits until `result` can be read."""
        recorder = self.background("record", *args)
        wait_until(lambda: self.samptop("view", result, status=None).returncode == 0, result)
        return recorder

    def ending(self, process, status):
        """What a process has said when it has ended with this status."""
        said = process.communicate(timeout=harness.PATIENCE)[1]
        self.assertEqual(process.returncode, status, said)
        return said

    def rotated_results(self, count):
        for _ in range(count):
            self.samptop("record", "--rotate", "1h", "--", "true")
        return self.names()


class Rotation(Saving):
    def test_the_last_moment_is_no_result_of_its_own(self):
        # The timer alone never floods, so that the intervals end on whole seconds.
        said = self.samptop("record", "-e", "cpu-clock", "--rotate", "1", "--keep", "2", "-t", "3",
                            *FOREVER).stderr
        results = self.rows("results", command="list")
        self.assertEqual([row["State"] for row in results], ["whole", "whole"])
        self.assertGreater(min(float(row["Seconds"]) for row in results), 0.5)
        self.assertIn("deleted a0::r0", said)

    def test_nothing_is_deleted_until_the_new_result_is_whole(self):
        old = self.rotated_results(2)
        recorder = self.recording("a0::r2", "--rotate", "1h", "--keep", "1", *FOREVER)
        wait_until(lambda: float(self.rows("results", command="list")[-1]["Seconds"]) > 1,
                   "a second of samples")
        self.assertEqual(self.names(), [*old, "a0::r2"])
        recorder.terminate()
        self.assertIn("deleted the 2 oldest rotated results, up to a0::r1",
                      self.ending(recorder, 128 + signal.SIGTERM))
        self.assertEqual(self.names(), ["a0::r2"])

    def test_a_command_that_cannot_run_deletes_nothing(self):
        old = self.rotated_results(2)
        self.samptop("record", "--rotate", "1h", "--keep", "1", "--", "no-such-program", status=1)
        self.assertEqual(self.names(), old)

    def test_a_size_that_lacks_its_unit_deletes_nothing(self):
        old = self.rotated_results(2)
        for size in ("500", "1.5", "20000"):
            done = self.samptop("record", "--rotate", "1", "-t", "1", "--keep-size", size,
                                *FOREVER, status=2)
            self.assertIn(f"{size}M", done.stderr)
        self.assertEqual(self.names(), old)

    def test_limits_that_cannot_be_met_are_named(self):
        said = self.samptop("record", "--rotate", "0.1", "-t", "0.3", "--keep-size", "50B",
                            *FOREVER).stderr
        self.assertEqual(said.count("more than --keep-size"), 1, said)
        self.assertIn("--rotate acts as 1.0 s", said)


class Vanishing(Saving):
    def test_a_result_whose_folder_is_removed_is_not_called_saved(self):
        recorder = self.recording("a0::r0", *FOREVER)
        shutil.rmtree(self.results)
        said = self.ending(recorder, 1)
        self.assertIn("r0.samptop was deleted", said)
        self.assertNotIn("saved", said)

    def test_nor_is_one_that_is_removed_at_the_last_moment(self):
        script = "until test -s out; do sleep 0.05; done; rm out"
        said = self.samptop("record", "-o", "out", "--", "sh", "-c", script, status=1).stderr
        self.assertIn("out was deleted", said)
        self.assertNotIn("saved", said)

    def test_a_series_goes_on_after_its_folder_is_removed(self):
        recorder = self.recording("a0::r0", "--rotate", "1h", *FOREVER)
        shutil.rmtree(self.results)
        wait_until(self.names, "the next result")
        recorder.terminate()
        self.assertRegex(self.ending(recorder, 128 + signal.SIGTERM),
                         "(?s)was deleted.*saved a0::r0")
        self.assertEqual(self.rows("results", command="list")[0]["State"], "whole")

    def test_a_result_that_is_moved_is_saved_where_it_went(self):
        recorder = self.recording("a0::r0", *FOREVER)
        moved = (self.results / "a0/r0.samptop").rename(self.tmp / "mine").resolve()
        recorder.terminate()
        self.assertIn(f"saved {moved} (", self.ending(recorder, 128 + signal.SIGTERM))
        self.assertEqual(self.samptop("view", moved).stderr, "")

    def test_a_recorder_that_is_killed_has_not_replaced_the_old_file(self):
        (self.tmp / "good").write_text("precious")
        recorder = self.background("record", "--force", "-o", "good", *FOREVER)
        wait_until(lambda: any(self.samptop("view", part, status=None).returncode == 0
                               for part in self.tmp.glob("good.*")), "the new file")
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.wait()
        self.assertEqual((self.tmp / "good").read_text(), "precious")

    @needs_root
    def test_too_few_threads_leave_no_empty_result(self):
        # A user of this test's own, since the limit counts all of a user's threads.
        uid = 2_000_000 + os.getpid()
        self.results.mkdir()
        os.chown(self.results, uid, uid)
        program = self.public(SAMPTOP)

        def record(*prefix):
            return self.call(as_user([*prefix, program, "record", "--", "true"], uid), status=None,
                             env={"LSAN_OPTIONS": "detect_leaks=0"})

        if record().returncode:
            self.skipTest("ordinary users may not sample here")
        runs = [record("prlimit", "--core=0", f"--nproc={limit}") for limit in range(2, 9)]
        self.assertIn("ulimit -u", "".join(run.stderr for run in runs))
        self.assertNotIn("unreadable", [row["State"] for row in
                                        self.rows("results", command="list")])


@needs_root
class SmallDisk(Saving):
    """The results folder is a small tmpfs, in a mount namespace that lasts as long as the test."""

    def setUp(self):
        super().setUp()
        self.results.mkdir()
        script = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && exec sleep 1000'
        holder = self.start(["unshare", "--mount", "sh", "-c", script, self.results],
                            stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            self.skipTest("cannot mount a tmpfs here")
        self.inside = ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt", f"--wdns={self.tmp}"]
        self.disk = Path(f"/proc/{holder.pid}/root{self.results}")

    def samptop(self, *args, **options):
        return self.call([*self.inside, SAMPTOP, *args], **options)

    def background(self, *args, **options):
        return self.start([*self.inside, SAMPTOP, *args], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, **options)

    def fill(self):
        with open(self.disk / "filler", "wb", buffering=0) as filler:
            with self.assertRaisesRegex(OSError, "No space"):
                while True:
                    filler.write(bytes(1 << 16))

    def refused_at_the_start(self, cause):
        for args in (["record"], ["record", "-o", "results/new"], ["-b", *SPIKE],
                     ["record", "-o", "elsewhere", *SPIKE[2:]]):
            with self.subTest(args=args):
                self.assertIn(cause, self.samptop(*args, "--", "touch", "ran", status=1).stderr)
                self.assertEqual([path.name for path in self.tmp.iterdir()], ["results"])
                self.assertEqual(self.names(), [])

    def test_a_full_disk_is_an_error_before_anything_runs(self):
        self.fill()
        self.refused_at_the_start("No space left")

    def test_so_is_a_read_only_one(self):
        self.call([*self.inside, "mount", "-o", "remount,ro", self.results])
        self.refused_at_the_start("Read-only")

    def test_force_keeps_the_old_file_on_a_disk_that_is_full(self):
        self.samptop("record", "--", workload("shares"), "0.1")
        (self.disk / "good").write_text("precious")
        self.fill()
        for args in (["record", "-t", "0.1"], ["export", "--format", "folded"]):
            done = self.samptop(*args, "--force", "-o", "results/good", status=1)
            self.assertIn("No space left", done.stderr)
            self.assertEqual((self.disk / "good").read_text(), "precious")
            self.assertEqual(list(self.disk.glob("good.*")), [])

    def test_and_on_one_that_fills_up_which_is_named_with_the_fate_of_the_command(self):
        (self.disk / "good").write_text("precious")
        recorder = self.background("record", "--force", "-o", "results/good", "-w", "0.1", "-g",
                                   "--", workload("shares"))
        part, = wait_until(lambda: [path for path in self.disk.glob("good.*") if self.samptop(
            "view", f"results/{path.name}", status=None).returncode == 0], "the new file")
        self.fill()
        said = self.ending(recorder, 1)
        for words in ("No space left", "results/good stays as it was",
                      f"saved only a part, as results/{part.name}",
                      "shares was still running, so samptop ended it"):
            self.assertIn(words, said)
        self.assertEqual((self.disk / "good").read_text(), "precious")
        self.samptop("view", f"results/{part.name}")

    def test_a_series_that_fills_the_disk_deletes_nothing(self):
        old = self.rotated_results(2)
        recorder = self.recording("a0::r2", "--rotate", "1h", "--keep", "1", "-w", "0.1", "-g",
                                  "--", workload("shares"))
        self.fill()
        self.assertIn("No space left", self.ending(recorder, 1))
        self.assertEqual(self.names(), [*old, "a0::r2"])

    def test_a_snapshot_that_fails_later_fails_the_run(self):
        script = f"touch ready; read go; exec {workload('shares')} 0.5"
        batch = self.background("-b", *SPIKE, "--where", "Function=sixty", "--", "sh", "-c", script,
                                stdin=subprocess.PIPE)
        wait_until((self.tmp / "ready").exists, "the command")
        self.fill()
        said = self.ending(batch, 1)
        self.assertRegex(said, "Nothing was saved: .*No space left")
        self.assertEqual(self.names(), [])


class Descriptors(Saving):
    EXPORT = ["export", harness.SOURCE / "tests/fixtures/version1.samptop", "--format", "folded"]

    def test_dev_stdout_may_be_a_file_that_is_appended_to(self):
        folded = self.samptop(*self.EXPORT).stdout
        self.assertIn(" ", folded)
        for path in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"):
            with tempfile.TemporaryFile("a+") as file:
                print("before", file=file, flush=True)
                self.assertEqual(self.start([SAMPTOP, *self.EXPORT, "-o", path],
                                            stdout=file).wait(), 0)
                file.seek(0)
                self.assertEqual(file.read(), "before\n" + folded)

    def test_a_result_can_go_there_too(self):
        self.call(["sh", "-c", '"$0" record -o /dev/stdout -- true >result', SAMPTOP])
        self.assertEqual(self.samptop("view", "result").stderr, "")

    def test_a_descriptor_that_was_not_handed_over_is_refused(self):
        for fd in (3, 4, 99):
            self.assertIn("Bad file descriptor", self.samptop(
                "record", "-o", f"/dev/fd/{fd}", "--", "true", status=1).stderr)

    def test_an_export_does_not_replace_its_own_result(self):
        result = Path(shutil.copy(self.EXPORT[1], self.tmp))
        done = self.samptop("export", result, "--format", "folded", "--force", "-o", result.name,
                            status=2)
        self.assertIn("the result itself", done.stderr)
        self.assertEqual(result.read_bytes(), self.EXPORT[1].read_bytes())


if __name__ == "__main__":
    harness.main()
