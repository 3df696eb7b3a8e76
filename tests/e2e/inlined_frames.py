"""Inlined functions as frames and the cost of call sites, from a real build to every front end."""
import collections
import re

import building
import harness
from harness import needs

SOURCE = (building.PROGRAMS / "request.c").read_text().splitlines()


def line_of(mark):
    return next(number for number, text in enumerate(SOURCE, 1) if f"/* {mark} */" in text)


class Request(building.TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.build("a", "-fno-omit-frame-pointer", source="request.c")

    def record_and_remove(self, *args):
        result = self.record("-F", 1000, *args, "--", self.program, building.SPIN_MS)
        self.program.unlink()
        return result

    def by(self, columns, measure, *args, command="view"):
        """A measure by the values of some columns, joined with spaces."""
        counts = collections.Counter()
        for row in self.rows(*args, "--kernel", "hide", "-cl", f"{columns},{measure}",
                             command=command):
            *key, count = row.values()
            counts[" ".join(key).strip()] += int(count)
        return counts


@needs("gcc")
class Tables(Request):
    def test_rows_and_call_sites_add_up_without_the_binary(self):
        result = self.record_and_remove("--call-graph", "dwarf")
        samples, total = "Samples[cpu-clock]", "Samples[cpu-clock]:total"
        own = self.by("Function,Inlined", samples, result, "--inline")
        parse, render, copy = own["request parse"], own["request render"], own["copy"]
        self.assertGreater(min(parse, render, copy), sum(own.values()) / 20, own)
        self.assertEqual(self.by("Function", samples, result)["request"],
                         own["request"] + parse + render)

        lines = self.by("Function,Line", total, result, "-lines")
        self.assertEqual(lines[f"request {line_of('calls both')}"], parse + render + copy)
        self.assertAlmostEqual(lines[f"request {line_of('calls copy')}"], copy, delta=copy / 20)
        self.assertGreaterEqual(lines[f"main {line_of('calls request')}"], parse + render + copy)

        self.assertEqual(self.by("Function,Inlined", samples, result, "--inline", "-callers",
                                 "copy"), {"request parse": copy})
        self.assertEqual(self.by("Function", samples, result, "-callers", "copy"),
                         {"request": copy})

    def test_batch_mode_waits_for_inlined_functions(self):
        counts = self.by("Function,Inlined", "Samples[cpu-clock]", "--inline", "-n", 1, "-d", 0.3,
                         "-e", "cpu-clock", "-p", self.spin([self.program]).pid, command="-b")
        self.assertGreater(counts["request parse"], counts["request"], counts)

    def test_folded_stacks_have_inlined_frames(self):
        result = self.record_and_remove("--call-graph", "dwarf")
        folded = self.samptop("export", result, "--format", "folded").stdout
        self.assertRegex(folded, r";main;request;parse;copy \d")
        self.assertRegex(folded, r";main;request;render \d")

    @needs("go")
    def test_pprof_knows_which_frames_were_inlined_and_their_lines(self):
        self.samptop("export", self.record_and_remove("--call-graph", "dwarf"), "--format", "pprof",
                     "-o", "a.pb.gz")
        traces = self.call(["go", "tool", "pprof", "-symbolize=none", "-lines", "-traces",
                            "a.pb.gz"], env={"HOME": str(self.tmp)}).stdout
        self.assertRegex(traces, rf"copy \S+:{line_of('in copy')}\s+"
                                 rf"parse \S+:{line_of('calls copy')} \(inline\)\s+"
                                 rf"request \S+:{line_of('calls both')}\s+"
                                 rf"main \S+:{line_of('calls request')}\s")


@needs("gcc")
class Screen(Request):
    def expect_line(self, terminal, mark):
        """The cursor is on this line, as the detail line says."""
        terminal.expect(rf"request\.c:{line_of(mark)}$")
        terminal.expect(re.escape(mark))

    def test_enter_goes_down_from_line_to_line(self):
        result = self.record_and_remove("--call-graph", "dwarf")
        terminal = self.terminal([harness.SAMPTOP, "-r", result, "--where", "Function=main",
                                  "--kernel", "hide"], size=(120, 40))
        terminal.expect(r"%All.*Function")
        terminal.press("Enter")
        self.expect_line(terminal, "calls request")
        terminal.press("Enter")
        self.expect_line(terminal, "calls both")
        terminal.press("Enter")
        terminal.expect(r"\d+% +\[i\] parse *\n.*\d+% +\[i\] render")
        terminal.press("Enter")
        self.expect_line(terminal, "calls copy")
        terminal.press("Enter")
        self.expect_line(terminal, "in copy")
        terminal.press("Enter")
        terminal.expect("calls nothing")
        terminal.press("Escape")
        self.expect_line(terminal, "calls copy")
        terminal.press("Escape")
        self.expect_line(terminal, "calls both")
        terminal.press("Down", "Enter")
        self.expect_line(terminal, "in render")

    def test_a_row_opens_on_the_line_of_its_own_function(self):
        result = self.record_and_remove()
        terminal = self.terminal([harness.SAMPTOP, "-r", result, "--where", "Function=request"])
        terminal.expect(r"(parse|render) request\.c:\d+ \d+%")
        terminal.press("Enter")
        self.expect_line(terminal, "calls both")
        terminal.press("Escape", "I", "/", *"render", "Enter")
        terminal.expect(r"Function +Inlined.*\n.*request +render .*\n\s*\n")
        terminal.press("Enter")
        self.expect_line(terminal, "in render")

    def test_live_graphs_and_snapshots_get_inlined_frames(self):
        terminal = self.terminal([harness.SAMPTOP, "--call-graph", "dwarf", "-e", "cpu-clock", "-p",
                                  self.spin([self.program]).pid], size=(120, 30))
        terminal.expect(r"\bcopy\b")
        terminal.press("F")
        terminal.expect(r"\[i\] parse")
        terminal.press("F", "/", *"copy", "Enter", "g")
        terminal.expect(r"Called by.*\n.*\[i\] parse")
        terminal.press("s")
        terminal.expect(r"[Ss]aved")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)
        self.assertIn("request parse", self.by("Function,Inlined", "Samples[cpu-clock]", "--inline",
                                               "-callers", "copy"))


if __name__ == "__main__":
    harness.main()
