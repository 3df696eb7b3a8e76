"""What a user meets on real counters, on the emulated PMU: with one and two kinds of core, on Linux
6.1 and 6.12, with and without root, beside a watchdog, and where a cloud filters an event."""
import csv
import functools
import json
import shlex
import unittest

import vm
from harness import main

# As many as there are general counters, and all of them count in the emulator.
INSTRUCTIONS = ["instructions", "instructions:u", "r8", "r8:u"]
CYCLES = ["r11", "r11:u"]
FILTERED = "[ratio LLC]\nformula = 1000 * [r37] / [instructions]\n[group llc]\nratios = LLC, CPI\n"


def guest(script, user=False, watchdog=False):
    """Makes a test of a method that is given the CompletedProcess of this script."""
    if user:
        script = f"as-user sh -ec {shlex.quote(script)}"
    if watchdog:
        script = f"counted watchdog sh -ec {shlex.quote(script)}"

    def decorate(method):
        @functools.wraps(method)
        def test(self):
            done = self.outcomes[script]
            try:
                self.assertEqual(done.returncode, 0)
                method(self, done)
            except Exception as failure:
                raise AssertionError(f"from\n{script}\n{done.stdout}{done.stderr}") from failure
        test.script = script
        return test
    return decorate


def view(columns, options=""):
    """A command that prints the last result's rows of the workload, and then an empty line."""
    return f"samptop view --where Module=counted {options} -cl '{columns}' --format csv; echo\n"


def tables(done):
    return [list(csv.DictReader(text.splitlines())) for text in done.stdout.split("\n\n")[:-1]]


def row_of(function, table):
    (row,) = (row for row in table if row["Function"] == function)
    return row


def on_each_cpu(from_cpu_0=False):
    """A script that samples six events on each CPU, from that CPU or from the first.

    Emulated CPUs take long turns, so only one may be busy at a time. From another CPU, that
    holds once samptop has started up, and only without root, which reads the kernel's symbols."""
    events = INSTRUCTIONS + CYCLES
    columns = ",".join(f"Estimate[{event}],Samples[{event}]" for event in ["cycles", *events])
    return (f"for mask in $(seq $(nproc --all)); do taskset {1 if from_cpu_0 else '$mask'} "
            f"samptop record -F $HZ -e {','.join(events)} -- "
            f'sh -c "sleep {1.2 if from_cpu_0 else 0}; taskset $mask counted repeat 50"\n'
            + view(f"CPU,CPI,Coverage[instructions],{columns}", "-cpu --where Function=hot")
            + "done")


def with_filtered_event():
    columns = "Function,CPI,LLC,Estimate[r37],Estimate[r0],Estimate[major-faults]"
    return (f"printf %s {shlex.quote(FILTERED)} >llc.ini\n"
            "samptop record --config llc.ini -F $HZ --group llc -e r0,major-faults -- "
            f"counted spin 0.3\n{view(columns)}")


class Machine:
    """Boots once for all its chosen tests. These hold on every machine."""

    two_pmus = False
    chosen = {}

    def __init__(self, name="runTest"):
        super().__init__(name)
        if hasattr(test := getattr(self, name, None), "script"):
            self.chosen.setdefault(type(self), []).append(test.script)

    @classmethod
    def setUpClass(cls):
        scripts = cls.chosen[cls]
        # With two CPUs, the emulator loses samples that come faster than the kernel's tick.
        hz = 200 if cls.two_pmus else 1000
        cls.outcomes = dict(zip(scripts, vm.run_each(
            [f"export HZ={hz}; {script}" for script in scripts],
            kernel=cls.kernel, two_pmus=cls.two_pmus, timeout=900)))

    def check_ratio(self, measured, truth):
        """Two emulated CPUs count each other's instructions, so only one has exact counts."""
        self.assertGreater(measured, 0)
        if not self.two_pmus:
            self.assertAlmostEqual(measured / truth, 1, delta=0.15)

    def check_each_cpu(self, done):
        """Returns each CPU's coverage of instructions."""
        self.assertNotIn("cpu-clock", done.stderr)
        table = [row for rows in tables(done) for row in rows]
        self.assertCountEqual([row["CPU"] for row in table], "01" if self.two_pmus else "0")
        for row in table:
            self.assertGreater(int(row["Samples[cycles]"]), 25)
            self.check_ratio(float(row["CPI"]), 2)
            for event in INSTRUCTIONS + CYCLES:
                self.assertGreater(int(row[f"Samples[{event}]"]), 10, event)
                self.check_ratio(float(row["Estimate[cycles]"]) / float(row[f"Estimate[{event}]"]),
                                 2 if event in INSTRUCTIONS else 1)
        return [float(row["Coverage[instructions]"]) for row in table]

    @guest(on_each_cpu())
    def test_root_gets_a_full_set_on_each_cpu(self, done):
        self.assertGreater(min(self.check_each_cpu(done)), 85)

    @guest(on_each_cpu(), user=True)
    def test_a_user_gets_a_full_set_on_each_cpu(self, done):
        self.assertGreater(min(self.check_each_cpu(done)), 85)

    @guest(on_each_cpu(), watchdog=True)
    def test_beside_a_watchdog_events_take_turns_for_root(self, done):
        self.assertLess(max(self.check_each_cpu(done)), 75)

    @guest(on_each_cpu(from_cpu_0=True), user=True, watchdog=True)
    def test_beside_a_watchdog_events_take_turns_for_a_user_on_any_cpu(self, done):
        self.assertLess(max(self.check_each_cpu(done)), 75)

    def check_counters(self, done, usable):
        found = [line for line in done.stdout.splitlines() if "usable counter" in line]
        self.assertEqual(len(found), 2 if self.two_pmus else 1)
        for line in found:
            self.assertRegex(line, rf"^ok +PMU +armv8.*: {usable} usable counters")

    DOCTOR = "for cpu in $(seq $(nproc --all)); do taskset $cpu samptop doctor; done"

    @guest(DOCTOR)
    def test_doctor_finds_all_counters_from_any_cpu(self, done):
        self.check_counters(done, 6)

    @guest(DOCTOR, user=True, watchdog=True)
    def test_doctor_finds_a_user_one_less_beside_a_watchdog(self, done):
        self.check_counters(done, 5)

    def check_filtered(self, done):
        row = row_of("hot", tables(done)[0])
        self.assertEqual((row["Estimate[r37]"], row["LLC"]), ("", ""))
        self.assertEqual((row["Estimate[r0]"], row["Estimate[major-faults]"]), ("0", "0"))
        self.check_ratio(float(row["CPI"]), 2)
        self.assertRegex(done.stderr, r"never count.*r37")
        self.assertNotRegex(done.stderr, r"never count.*(r0|major-faults)")

    @guest(with_filtered_event())
    def test_a_filtered_event_is_unknown_and_a_rare_one_is_0_for_root(self, done):
        self.check_filtered(done)

    @guest(with_filtered_event(), user=True)
    def test_a_filtered_event_is_unknown_and_a_rare_one_is_0_for_a_user(self, done):
        self.check_filtered(done)

    @guest(f"printf %s {shlex.quote(FILTERED)} >llc.ini; samptop doctor --config llc.ini")
    def test_doctor_names_a_filtered_event(self, done):
        self.assertRegex(done.stdout, r"r37.*never count|never count.*r37")

    @guest("samptop record -e cycles:ppp -- counted spin 0.1")
    def test_precision_that_arm_accepts_and_ignores_gets_a_note(self, done):
        self.assertRegex(done.stderr, r"cycles:ppp .*skid")


def short_tasks(count, microseconds):
    return (f"samptop record -- counted brief {count} {microseconds}\n"
            + view("Function,CPI,CPI:low,CPI:high", "--kernel caller"))


class OnePmu(Machine):
    """For what needs exact counts. These tests are slow, so each runs on one kernel."""

    def check_short_tasks(self, done):
        row = row_of("brief", tables(done)[0])
        cpi, low, high = (float(row[name]) for name in ("CPI", "CPI:low", "CPI:high"))
        if abs(cpi / 2 - 1) > 0.1:
            self.assertTrue(0.75 * cpi <= low <= 2 <= high <= 1.25 * cpi)

    def check_selftest(self, done):
        checks = json.loads(done.stdout)["checks"]
        self.assertEqual([check for check in checks if check["Verdict"] == "wrong"], [])
        right = {(check["Run"], check["Name"]) for check in checks if check["Verdict"] == "right"}
        self.assertLessEqual({(run, name) for run in ("alone", "rotated")
                              for name in ("instructions", "CPI", "page-faults")}, right)


class OnePmuOnLinux61(OnePmu, unittest.TestCase):
    kernel = "6.1"

    @guest(short_tasks(600, 1500), user=True)
    def test_a_user_gets_the_cpi_of_tasks_of_1500_us(self, done):
        self.check_short_tasks(done)

    @guest("samptop record -- counted seize 1\n" + "".join(
        view("Function,%CPU,Samples[cycles],Samples[cpu-clock]", part)
        for part in ("--to 1", "--from 2", "")))
    def test_time_and_order_hold_on_both_sides_of_a_change_of_reference(self, done):
        before, after, whole = tables(done)
        self.assertGreater(int(row_of("hot", before)["Samples[cycles]"]), 200)
        self.assertEqual(row_of("hot", after)["Samples[cycles]"], "")
        self.assertGreater(int(row_of("hot", after)["Samples[cpu-clock]"]), 100)
        # Part of the first second passes before the workload starts.
        for table, least in (before, 50), (after, 90), (whole, 75):
            self.assertEqual([row["Function"] for row in table[:2]], ["hot", "warm"])
            hot, warm = (float(row["%CPU"]) for row in table[:2])
            self.assertAlmostEqual(100 * hot / (hot + warm), 75, delta=5)
            self.assertTrue(least < hot + warm < 103)

    @guest("samptop selftest -t 6 --format json")
    def test_selftest_passes_for_root(self, done):
        self.check_selftest(done)


class OnePmuOnLinux612(OnePmu, unittest.TestCase):
    kernel = "6.12"

    @guest(short_tasks(1000, 700), user=True)
    def test_a_user_gets_the_cpi_of_tasks_of_700_us(self, done):
        self.check_short_tasks(done)

    @guest("samptop selftest -t 6 --format json", user=True)
    def test_selftest_passes_for_a_user(self, done):
        self.check_selftest(done)


class TwoPmusOnLinux61(Machine, unittest.TestCase):
    kernel = "6.1"
    two_pmus = True


class TwoPmusOnLinux612(Machine, unittest.TestCase):
    kernel = "6.12"
    two_pmus = True


if __name__ == "__main__":
    main()
