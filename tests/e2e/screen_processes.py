"""Processes by name, with their users and command lines; and the screen's table from -b."""
import os
import pwd
import shutil
import subprocess

import harness
from harness import SAMPTOP, needs_root, workload

USER = pwd.getpwuid(os.geteuid()).pw_name


@needs_root
class Processes(harness.TestCase):
    def start_named(self, name, program="shares", *args):
        """Starts a workload under a name that no other process has."""
        path = self.tmp / name
        if not path.exists():
            shutil.copy(workload(program), path)
        return self.start([path, 0, *args], stdout=subprocess.DEVNULL).pid

    def setUp(self):
        super().setUp()
        self.name = f"w{os.getpid()}"

    def test_a_name_stands_for_all_its_processes_which_programs_adds_up(self):
        pids = {str(self.start_named(self.name)) for _ in range(2)}
        self.start_named(self.name + "x")
        self.samptop("record", "-t", 1, "-p", self.name)
        processes = self.rows("-processes", "-cl", "PID,Samples[cpu-clock]")
        self.assertEqual({row["PID"] for row in processes}, pids)
        samples = sum(int(row["Samples[cpu-clock]"]) for row in processes)
        self.assertEqual(self.rows("-programs", "-cl", "Process,Samples[cpu-clock]"),
                         [{"Process": self.name, "Samples[cpu-clock]": str(samples)}])
        screen = self.terminal([SAMPTOP, "-r", "-programs"])
        screen.expect(rf"^>.* {self.name}\*2$")
        screen.press("Enter")
        screen.expect(rf"{self.name} > processes.*\n.*\n>.* {self.name}\n.* {self.name}\n\n")

    def test_a_name_may_be_longer_than_the_kernel_keeps_and_a_wrong_one_is_refused(self):
        name = self.name + "-with-a-long-name"
        pid = self.start_named(name)
        self.samptop("record", "-t", 0.5, "-p", name)
        self.assertEqual(self.rows("-processes", "-cl", "PID"), [{"PID": str(pid)}])
        self.assertIn(f"did you mean {name[:15]}?",
                      self.samptop("record", "-p", name[:15].upper(), status=2).stderr)
        self.assertIn("not a pid", self.samptop("record", "-p", "0", status=2).stderr)

    def test_a_result_has_command_lines_only_when_asked(self):
        pid = self.start_named(self.name, "shares", "secret\033[7m")
        for options, user, command in [
                ([], "", ""),
                (["--save", "commands"], USER, rf"{self.tmp / self.name} 0 secret\x1b[7m")]:
            self.samptop("record", "-t", 0.5, "-p", pid, *options)
            self.assertEqual(self.rows("-processes", "-cl", "User,Command"),
                             [{"User": user, "Command": command}])

    def test_the_screen_shows_the_command_line_and_its_snapshot_keeps_it_only_when_asked(self):
        pid = self.start_named(self.name, "shares", "secret")
        for number, options in enumerate([[], ["--save", "commands"]]):
            screen = self.terminal([SAMPTOP, "-p", pid, *options], size=(140, 24))
            screen.expect(rf"samples\.  {self.name}\[{pid}\] {USER}  \S+ 0 secret$")
            screen.press("p")
            screen.expect(rf"^>.* {pid} +{USER} +{self.name} +\S+ 0 secret$")
            screen.press("s")
            screen.expect(f"Saved a0::r{number}")
            screen.press("q")
            commands = {row["Command"] for row in self.rows("-cl", "Command")}
            self.assertEqual(commands, {f"{self.tmp / self.name} 0 secret" if options else ""})

    def test_the_kernels_functions_below_a_function_add_up_to_its_time(self):
        self.samptop("record", "-t", 1, "-p", self.start_named(self.name, "faults"))
        samples = "Samples[cpu-clock]"
        [charged] = self.rows("--kernel", "caller", "--where", "Function=touch_many",
                              "-cl", f"{samples},%Kern")
        below = self.rows("--where", "UserFunction=touch_many", "-cl", f"Module,Function,{samples}")
        self.assertEqual(sum(int(row[samples]) for row in below), int(charged[samples]))
        self.assertLessEqual({row["Function"] for row in below if row["Module"] == self.name},
                             {"touch_many"})
        self.assertGreater(float(charged["%Kern"]), 50)

    def test_batch_is_brief_on_a_terminal_or_when_asked(self):
        batch = ["-b", "-n", 1, "-d", 0.5, "-p", self.start_named(self.name, "faults")]
        brief = self.samptop(*batch, "--brief").stdout
        self.assertRegex(brief, r"\n *%CPU +Samples +%Kern .*Thread +Function(.*\n)+.*touch_many")
        self.assertLessEqual(max(map(len, brief.splitlines())), 80)
        self.assertNotIn("[k]", brief)
        self.assertIn("%Selection", self.samptop(*batch).stdout)
        self.assertRegex(self.samptop(*batch, "--brief", "-processes", "-modules", "--limit", 1,
                                      "--sort", "Samples[page-faults]").stdout,
                         rf"PID +Process +Module\n.* {self.name} +{self.name}\n$")
        self.assertIn("leave out", self.samptop(*batch, "--brief", "-cl", "PID", status=2).stderr)
        self.terminal([SAMPTOP, *batch, "--kernel", "show"], size=(80, 10)).expect(
            r"^samptop .*\n *%CPU(.*\n)+\(\d+ more rows")
        self.terminal([SAMPTOP, *batch, "--format", "table"], size=(200, 500)).expect("%Selection")


if __name__ == "__main__":
    harness.main()
