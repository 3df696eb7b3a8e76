"""`record` and `-b`: COMMAND, signals, files, rotation and unattended snapshots."""
import json
import signal
import subprocess

import harness
from harness import SAMPTOP, wait_until, workload


class Recording(harness.TestCase):
    def names(self):
        return self.samptop("list", "results", "--names").stdout.split()

    def functions(self, *args):
        return {row["Function"] for row in self.rows(*args, "-cl", "Function,Samples")}

    def record_in_background(self, *args, **options):
        """Starts a recording, and waits until it has saved samples of `sixty`."""
        recorder = self.start([SAMPTOP, "record", *args], stderr=subprocess.PIPE, **options)
        wait_until(lambda: "sixty" in self.samptop("view", status=None).stdout, "saved samples")
        return recorder


class Command(Recording):
    def test_it_keeps_its_output_and_gives_its_status(self):
        done = self.samptop("record", "--", "sh", "-c", "echo out; exit 7", status=7)
        self.assertEqual(done.stdout, "out\n")
        self.assertIn(f"{self.results}/a0/r0.samptop", done.stderr)
        self.assertEqual((self.results / "a0/r0.samptop").stat().st_mode & 0o777, 0o600)
        self.samptop("record", "--", "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)

    def test_it_inherits_no_blocked_signals_and_no_descriptors(self):
        def inherited(*prefix):
            masks = self.call([*prefix, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]).stdout
            # Signals 32 and 33 are the C library's own, which sets them up for any second thread.
            return ([int(mask, 16) & ~(3 << 31) for mask in masks.split()[1::2]],
                    self.call([*prefix, "ls", "/proc/self/fd"]).stdout)

        self.assertEqual(inherited(SAMPTOP, "record", "--"), inherited())

    def test_one_that_cannot_run_leaves_no_result(self):
        done = self.samptop("record", "--", "no-such-program", status=1)
        self.assertIn("cannot run no-such-program", done.stderr)
        self.assertEqual(self.names(), [])

    def test_it_is_ended_when_the_time_is_up(self):
        self.samptop("record", "-t", "0.5", "--", workload("shares"))
        self.assertIn("sixty", self.functions())

    def test_the_screen_keeps_its_samples_and_prints_its_output_afterwards(self):
        terminal = self.terminal([SAMPTOP, "--", workload("shares"), "0.5"])
        terminal.expect("ended with status 0")
        terminal.expect(r"alpha +sixty")
        self.assertNotRegex(terminal.screen(), r"sixty \d\.\d{3}")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)
        terminal.expect(r"^sixty \d\.\d{3}")


class Ending(Recording):
    def test_each_signal_finishes_the_result(self):
        pid = self.start([workload("shares")]).pid
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            self.env["SAMPTOP_DIR"] = str(self.tmp / number.name)
            recorder = self.record_in_background(
                "-p", pid, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
            recorder.send_signal(number)
            self.assertIn("saved a0::r0", recorder.communicate()[1])
            self.assertEqual(recorder.returncode, 0)
            self.assertEqual(self.rows("results", command="list")[0]["State"], "whole")

    def test_a_signal_is_passed_on_to_the_command(self):
        recorder = self.record_in_background("--", workload("shares"))
        recorder.terminate()
        self.assertEqual(recorder.wait(), 128 + signal.SIGTERM)

    def test_it_ends_with_the_last_process_it_watches(self):
        watched = self.start([workload("shares")])
        recorder = self.record_in_background("-p", watched.pid)
        watched.kill()
        watched.wait()
        self.assertEqual(recorder.wait(harness.PATIENCE), 0)

    def test_a_terminal_gets_a_progress_line(self):
        terminal = self.terminal([SAMPTOP, "record", "-p", self.start([workload("shares")]).pid])
        terminal.expect(r"recording: .* samples")
        terminal.press("C-c")
        self.assertEqual(terminal.status(), 0)
        self.assertNotIn("recording:", terminal.screen())


class Files(Recording):
    def test_an_existing_file_is_replaced_only_with_force_and_only_by_a_result(self):
        target = self.tmp / "mine"
        target.write_text("precious")
        self.samptop("record", "--", "true")
        for args in (["record", "-o", target, "-t", "0.1"], ["export", "--format", "folded", "-o", target]):
            self.assertIn("--force", self.samptop(*args, status=1).stderr)
        self.samptop("record", "-o", target, "--force", "--", "no-such-program", status=1)
        self.samptop("export", "--format", "folded", "-e", "nope", "-o", target, "--force", status=2)
        self.assertEqual(target.read_text(), "precious")
        self.samptop("record", "-o", target, "--force", "--", workload("shares"), "0.2")
        self.assertIn("sixty", self.functions(target))
        self.assertEqual(sorted(path.name for path in self.tmp.iterdir()), ["mine", "results"])

    def test_force_does_not_follow_a_link(self):
        (self.tmp / "victim").write_text("precious")
        (self.tmp / "link").symlink_to("victim")
        self.samptop("record", "-o", "link", "--force", "--", "true", status=1)
        self.assertEqual((self.tmp / "victim").read_text(), "precious")

    def test_the_list_describes_each_result(self):
        self.samptop("record", "-e", "page-faults", "-t", "0.5", "--", "sleep", "60")
        self.samptop("record", "--activity", "other", "--", "true")
        first, second = self.rows("results", command="list")
        self.assertEqual((first["Result"], second["Result"]), ("a0::r0", "other::r0"))
        self.assertIn("page-faults", first["Events"])
        self.assertEqual(first["Watched"], "sleep 60")
        self.assertGreaterEqual(float(first["Seconds"]), 0.5)

    def test_rotation_keeps_the_newest_and_deletes_only_its_own(self):
        self.samptop("record", "--", "true")
        # The timer alone never floods, which would end an interval early and leave a last result
        # too short to be worth an older one.
        recorder = self.start([SAMPTOP, "record", "-e", "cpu-clock", "--rotate", "1", "--keep", "2",
                               "--", workload("shares")], stderr=subprocess.DEVNULL)
        wait_until((self.results / "a0/r4.samptop").exists, "the fourth result")
        recorder.terminate()
        recorder.wait()
        kept, older, newest = self.names()
        self.assertEqual(kept, "a0::r0")
        self.assertEqual(int(older[5:]) + 1, int(newest[5:]))
        self.assertIn("sixty", self.functions(older))


class Spikes(Recording):
    def test_a_spike_is_saved_once_and_calm_is_not(self):
        script = f"read go; {workload('faults')} 200000; read go"
        batch = self.start([SAMPTOP, "-b", "-d", "0.5", "-w", "2", "-e", "page-faults", "--snapshot-when",
                            "Events[page-faults]>20000", "--", "sh", "-c", script],
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assertIn("window", batch.stdout.readline())
        self.assertEqual(self.names(), [])
        print(file=batch.stdin, flush=True)
        wait_until(self.names, "a snapshot")
        self.assertIn("in touch_many", batch.communicate("\n")[1])
        self.assertEqual(self.names(), ["a0::r0"])
        self.assertIn("touch_many", self.functions())


class Batch(Recording):
    def test_it_prints_as_many_tables_as_asked(self):
        pid = self.start([workload("shares")]).pid
        text = self.samptop("-b", "-n", "3", "-d", "0.3", "-p", pid, "-threads").stdout
        self.assertEqual(text.count("samptop  "), 3)
        self.assertRegex(text, rf"alpha +shares +\d+ +{pid} ")

    def test_a_commands_output_stays_out_of_the_tables(self):
        done = self.samptop("-b", "-d", "300", "-lines", "--format", "json", "--", workload("shares"), "0.3")
        top = json.loads(done.stdout)[0]
        self.assertEqual(top["Function"], "sixty")
        self.assertTrue(top["File"].endswith("shares.c"))
        self.assertIn("sixty 0.", done.stderr)

    def test_without_a_terminal_the_screens_become_tables(self):
        self.assertIn("sixty", self.samptop("--", workload("shares"), "0.3").stdout)
        self.samptop("record", "--", workload("shares"), "0.2")
        self.assertIn("sixty", self.samptop("-r").stdout)


if __name__ == "__main__":
    harness.main()
