"""JIT code is named from files that come late, tell of moves, or are another process's."""
from pathlib import Path

import harness
from harness import NOBODY, SAMPTOP, needs, needs_root, workload

# Each `run` is 150 samples.
RUN = 150


class JitFiles(harness.TestCase):
    def assert_runs(self, steps, *right_answers, before=()):
        """Checks how many of the runs go to each function of JIT code."""
        done = self.samptop("record", "-e", "cpu-clock:sa=1000003", "--",
                            *before, workload("compiler"), *steps.split())
        for path in done.stdout.split():
            Path(path).unlink(missing_ok=True)
        rows = self.rows("-functions", "--kernel", "caller", "-cl", "Function,Samples[cpu-clock]")
        samples = {row["Function"]: int(row["Samples[cpu-clock]"]) for row in rows}
        runs = {name: round(count / RUN) for name, count in samples.items() if count > RUN / 2}
        self.assertIn(runs, right_answers, samples)

    def test_a_map_written_at_the_exit_names_what_was_already_saved(self):
        self.assert_runs("anonymous run sleep run map late", {"late": 2})

    def test_a_jitdump_names_each_sample_by_the_code_of_its_time(self):
        self.assert_runs("anonymous load first run load second run move run",
                         {"first": 1, "second": 2})

    def test_a_jitdump_that_is_flushed_late_gives_no_sample_a_later_name(self):
        """A resolver that lags finds the file whole, and then knows the right name."""
        self.assert_runs("hold anonymous load alone run anonymous load first run sleep "
                         "load second", {"alone": 1, "[jit]": 1}, {"alone": 1, "first": 1})

    def test_code_in_any_kind_of_file_is_named(self):
        self.assert_runs("memfd map a run shm map b run file map c run", {"a": 1, "b": 1, "c": 1})

    def test_a_child_has_its_parents_names_and_its_own(self):
        self.assert_runs("anonymous map parents fork run anonymous map own run fork run",
                         {"parents": 1, "own": 2})

    @needs("setarch")
    def test_the_map_of_the_program_before_an_exec_names_only_that(self):
        fixed = ["setarch", "--addr-no-randomize"]
        if self.call([*fixed, "true"], status=None).returncode:
            self.skipTest("cannot switch off address randomization")
        self.assert_runs("anonymous map old run exec anonymous run", {"old": 1, "[jit]": 1}, fixed)

    @needs_root
    def test_a_process_may_change_its_user_before_it_writes_its_map(self):
        self.assert_runs(f"anonymous run user {NOBODY} map late sleep", {"late": 1})

    def test_the_screens_history_takes_late_names(self):
        compiler = self.start([workload("compiler"), "anonymous", *["run"] * 2000])
        path = Path(f"/tmp/perf-{compiler.pid}.map")
        self.addCleanup(path.unlink, missing_ok=True)
        terminal = self.terminal([SAMPTOP, "-p", compiler.pid])
        terminal.expect(r"^>.*\[jit\]")
        terminal.press("Space")
        terminal.expect("PAUSED")
        path.write_text("1 7fffffffffffffff all_of_it\n")

        def is_named():
            terminal.press("f")
            terminal.expect(r"^>(.*\n)+.*\[functions\]")
            named = "all_of_it" in terminal.screen()
            terminal.press("o")
            return named
        harness.wait_until(is_named, terminal.screen)
        terminal.expect(r"PAUSED(.*\n)+>.*all_of_it(.*\n)+.*\[overview\]")
        terminal.expect_gone(r"\[jit\] ")


if __name__ == "__main__":
    harness.main()
