"""Where findings are shown: `samptop report` as a command, and the screen."""
import json
import re

import harness
from harness import SAMPTOP, workload

HOT = ["--", workload("slow"), "hot"]


class Report(harness.TestCase):
    def test_a_command_is_saved_and_reported_on_one_page(self):
        text = self.samptop("report", "--activity", "tries", "--", workload("slow"),
                            "contended").stdout
        lines = text.splitlines()
        self.assertLessEqual(len(lines), 60)
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertRegex(text, r"(?s)Findings.*add_row.*\nRunning: .*hash_rows.*"
                               r"\nWaiting: .*add_row .*lock: held by loader.*tries::r0")
        self.assertEqual(self.samptop("report", "tries::r0").stdout, text)
        self.assertEqual(self.samptop("report").stdout, text)

        for finding in json.loads(self.samptop("report", "--format", "JSON").stdout)["findings"]:
            evidence = finding["evidence"]
            self.assertIn(evidence["row"],
                          [row["Function"] for row in self.rows(*evidence["view"])])

    def test_the_command_keeps_its_status_and_stays_out_of_the_report(self):
        command = ["--", "sh", "-c", "echo hello; exit 7"]
        done = self.samptop("report", "--format", "json", *command, status=7)
        self.assertEqual(json.loads(done.stdout)["findings"], [])
        self.assertIn("hello", done.stderr)
        self.assertEqual(self.samptop("report", "-o", "why", *command, status=7).stdout, "hello\n")
        self.assertIn("Findings", (self.tmp / "why").read_text())

    def test_a_plain_recording_is_told_what_it_lacks(self):
        self.samptop("record", "-o", "plain", *HOT)
        report = json.loads(self.samptop("report", "plain", "--format", "json").stdout)
        self.assertEqual(report["findings"][0]["function"], "hash_rows")
        self.assertIsNone(report["waiting"])
        self.assertRegex(" ".join(report["not_seen"]), "--waits.*--call-graph")
        self.assertIn("itself", self.samptop("report", "plain", "-o", "plain", "--force",
                                             status=2).stderr)

    def test_a_name_stays_text(self):
        program = self.public(workload("slow")).rename(self.tmp / '\x1b[2J"%s')
        text = self.samptop("report", "--", program, "hot").stdout
        self.assertNotIn("\x1b", text)
        report = json.loads(self.samptop("report", "--format", "json").stdout)
        self.assertEqual(report["findings"][0]["process"], '\\x1b[2J"%s')

    def test_nothing_runs_after_bad_input(self):
        (self.tmp / "kept").write_text("old")
        for args, status, word in ((["-o", "kept"], 1, "--force"), (["--format", "xml"], 2, "json"),
                                   (["a0::r0"], 2, "leave out"),
                                   (["--where", "Proces=x"], 2, "Process")):
            done = self.samptop("report", *args, "--", "touch", "ran", status=None)
            self.assertIn(word, done.stderr)
            self.assertGreaterEqual(done.returncode, status)
        self.assertIn("-t SECS", self.samptop("report", "-F", "99", status=2).stderr)
        self.assertEqual([path.name for path in self.tmp.iterdir()], ["kept"])
        self.assertEqual((self.tmp / "kept").read_text(), "old")


class Screen(harness.TestCase):
    def open_finding(self, terminal, kind):
        """Leads from the list to the evidence of the first finding of a kind."""
        terminal.press("!")
        terminal.expect(rf"^.{kind} ")
        kinds = re.findall(r"^[> ](\S+) +slow: ", terminal.screen(), re.MULTILINE)
        terminal.press(*["Down"] * kinds.index(kind), "Enter")

    def test_each_finding_of_a_result_leads_to_its_row(self):
        self.samptop("report", "--", workload("slow"), "contended")
        terminal = self.terminal([SAMPTOP, "-r"])
        terminal.expect(r"^! slow: 4 threads wait \d+% of their time in add_row")
        self.open_finding(terminal, "lock")
        terminal.expect(r"^>.* lock +loader .* add_row")
        self.open_finding(terminal, "hot")
        terminal.expect(r"(?s)slow: hot > .*^>[^\n]* hash_rows")
        terminal.press("Escape", "!", "Escape", "q")
        self.assertEqual(terminal.status(), 0)

    def test_live_the_evidence_is_the_caller_of_a_library(self):
        terminal = self.terminal([SAMPTOP, "-w", "60", "--", workload("slow"), "library"])
        terminal.expect(r"ENDED(.*\n)+! slow: ")
        self.open_finding(terminal, "hot")
        terminal.expect(r"^>.* build_message")

    def test_an_idle_program_has_no_line(self):
        terminal = self.terminal([SAMPTOP, "--", workload("slow"), "idle"])
        terminal.expect("ENDED")
        terminal.press("!")
        terminal.expect("No findings in this window")
        terminal.press("Enter", "!")
        terminal.expect_gone("No findings")
        self.assertNotRegex(terminal.screen(), r"(?m)^! ")


if __name__ == "__main__":
    harness.main()
