"""Completion, by pressing Tab in real shells."""
import os
import re

import harness
from harness import BUILD, SOURCE, needs, workload

COMPLETION = SOURCE / "contrib/completion"


class Completion:
    """What both shells must do."""

    def setUp(self):
        super().setUp()
        self.env.update(PATH=f"{BUILD}:{self.env['PATH']}", HOME=str(self.tmp))
        self.shell = self.terminal(self.argv, size=(160, 24))
        self.shell.type(f"cd; PS1='> '; {self.load}; clear\n")
        self.shell.expect(r"\A>$")

    def completes(self, typed, added):
        self.shell.press("C-u", "C-l")
        self.shell.expect(r"\A>\s*\Z")
        self.shell.type(f"samptop {typed}\t")
        self.shell.expect(r"\A> samptop " + re.escape(typed + added) + " ?$")

    def record(self, *options):
        if self.samptop("record", "-e", "cpu-clock", *options, "--", workload("load"), "busy", "1",
                        "0.1", status=None).returncode and os.geteuid():
            self.skipTest("needs the right to sample")

    def test_commands(self):
        self.completes("rec", "ord")
        self.completes("doc", "tor")
        self.completes("imp", "ort")
        self.completes("list gro", "ups")

    def test_each_command_has_its_own_options(self):
        self.completes("--snapshot-w", "hen")
        self.completes("record --keep-s", "ize")
        self.completes("import --sym", "fs")
        self.completes("view -threa", "ds")
        self.completes("view -column-l", "ayout")

    def test_events_groups_and_ratios(self):
        self.completes("-e page-fau", "lts")
        self.completes("record -e cpu-clock,context-sw", "itches")
        self.completes("--group os,gen", "eral")
        self.completes("--group=gen", "eral")
        self.completes("--ratio MinF", "lt/ms")

    def test_fixed_choices(self):
        self.completes("--call-graph d", "warf")
        self.completes("view --format j", "son")
        self.completes("export --format p", "prof")

    def test_results_and_their_columns(self):
        self.record("--activity", "nightly")
        self.completes("view nigh", "tly")
        self.completes("-r nightly:", ":r0")
        self.completes("diff nightly::r0 nightly::r", "0")
        self.completes("view -cl Samples,Estim", "ate")

    def test_files_and_the_command_to_watch(self):
        (self.tmp / "before.samptop").touch()
        self.completes("view bef", "ore.samptop")
        self.completes("record -o bef", "ore.samptop")
        self.completes("record -- mkfif", "o")


class Bash(Completion, harness.TestCase):
    argv = ["bash", "--norc", "--noprofile"]
    load = f"source '{COMPLETION}/samptop'"


@needs("zsh")
class Zsh(Completion, harness.TestCase):
    argv = ["zsh", "-f"]
    load = f"fpath=('{COMPLETION}' $fpath); bindkey -e; autoload compinit; compinit -u -D"


if __name__ == "__main__":
    harness.main()
