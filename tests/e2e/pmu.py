"""Sampling on hardware counters: on the emulated PMU, and on this machine's own if it has one.

The emulated CPU takes two cycles for each instruction. For a real one, the workload tells."""
import csv
import subprocess

import vm
from harness import SAMPTOP, TestCase, main, needs_root, workload

COLUMNS = "Function,CPI,Coverage[cycles],Coverage[instructions],Samples[cycles]"


def record(options="", columns=COLUMNS, seconds=1, before=""):
    """A script that prints the row of the workload's hot function.

    Many events share the default rate, and a second then gives each some hundred samples. That
    leaves the CPI a deviation of 6%, in which no fault would show. With -F it is under 1%."""
    options = options and f"-F 2000 {options}"
    return (f"{before}samptop record -o result {options} -- counted spin {seconds} && "
            f"samptop view result --where Function=hot -cl '{columns}' --format csv")


class Checks:
    """What must hold on any PMU. `fillers` are events that each need a general counter."""

    def measure(self, script, **options):
        done = self.shell(f"counted cpi && {script}", **options)
        truth, *table = done.stdout.splitlines()
        (row,) = csv.DictReader(table)
        self.assertGreater(int(row["Samples[cycles]"]), 200)
        self.assertAlmostEqual(float(row["CPI"]) / self.true_cpi(float(truth)), 1,
                               delta=self.tolerance)
        return row, done.stderr

    def test_the_default_shows_cpi(self):
        self.measure(record())

    def test_cpi_holds_with_14_events_rotating(self):
        events = ",".join(["cycles", "instructions", *self.fillers[:12]])
        row, _ = self.measure(record(f"-e {events}", seconds=2))
        self.assertGreater(float(row["Coverage[cycles]"]), 95)
        self.assertLess(float(row["Coverage[instructions]"]), 60)

    def test_instructions_are_repeated_in_each_set_that_divides_by_them(self):
        ratios = " ".join(f"--ratio 'R{i}=[{event}]/[instructions]'"
                          for i, event in enumerate(self.fillers[:12]))
        row, _ = self.measure(record(f"-e instructions {ratios}",
                                     f"{COLUMNS},Coverage[{self.fillers[0]}]"))
        self.assertGreater(float(row["Coverage[instructions]"]), 95)


class Emulated(Checks, TestCase):
    fillers = [f"r{code:x}" for code in range(0x40, 0x4c)]
    tolerance = 0.05
    shell = staticmethod(vm.run)

    def true_cpi(self, counted):
        self.assertAlmostEqual(counted, 2, delta=0.01)
        return 2

    def test_six_events_are_packed_into_one_set(self):
        row, _ = self.measure(record(f"-e instructions,{','.join(self.fillers[:5])}"))
        self.assertGreater(float(row["Coverage[instructions]"]), 99)

    def test_a_counter_that_is_held_makes_sets_smaller(self):
        row, _ = self.measure(record(f"-e instructions,{','.join(self.fillers[:5])}",
                                     before="counted hold 0 && "))
        self.assertAlmostEqual(float(row["Coverage[instructions]"]), 50, delta=10)

    def test_a_counter_that_is_taken_later_brings_a_new_plan(self):
        script = record(f"-e instructions,{','.join(self.fillers[:5])}", seconds=2,
                        before="counted hold 0.35 && ")
        row, _ = self.measure(script)
        self.assertAlmostEqual(float(row["Coverage[instructions]"]), 55, delta=15)

    def test_a_cpu_that_libpfm_lacks_shows_cpi(self):
        self.measure(record(), cpu="cortex-a76")

    def test_an_ordinary_user_gets_cpi_with_rotation(self):
        script = record(f"-e instructions,{','.join(self.fillers[:8])}")
        row, notes = self.measure(f'as-user sh -c "{script}"')
        self.assertLess(float(row["Coverage[instructions]"]), 70)
        self.assertIn("hidden", notes)


@needs_root
class Native(Checks, TestCase):
    # A real CPU's speed varies from one run to the next.
    tolerance = 0.2
    fillers = [f"{event}{mode}" for mode in ("", ":u", ":k", ":uk")
               for event in ("branches", "branch-misses", "cache-misses")]

    def setUp(self):
        super().setUp()
        if subprocess.run([workload("counted"), "cpi"], capture_output=True).returncode:
            self.skipTest("this machine has no PMU")

    def shell(self, script):
        return self.call(["sh", "-c", script], env={
            "PATH": f"{SAMPTOP.parent}:{workload('counted').parent}:{self.env['PATH']}"})

    def true_cpi(self, counted):
        return counted


if __name__ == "__main__":
    main()
