"""Options, help, and what bad input gets."""
import os
import re
import subprocess

import harness
from harness import SAMPTOP, workload

COMMANDS = ([], ["-r"], ["-b"], ["record"], ["view"], ["diff"], ["export"], ["list"], ["doctor"],
            ["selftest"], ["report"], ["serve"])


class BadInput(harness.TestCase):
    def refused(self, args, *words, status=2):
        with self.subTest(args=args):
            done = self.samptop(*args, status=status)
            self.assertEqual(done.stdout, "")
            self.assertEqual(done.stderr.count("samptop: "), 1, done.stderr)
            for word in words:
                self.assertIn(word, done.stderr)

    def test_a_wrong_option_gets_the_right_one(self):
        self.refused(["view", "-thraeds"], "did you mean -threads")
        self.refused(["view", "--f"], "no option --f")
        self.refused(["view", "-call"], "-callers or -callees")
        self.refused(["view", "-F", "99"], "samptop record")
        self.refused(["-n", "3"], "samptop -b")
        self.refused(["veiw"], "samptop view")
        self.refused(["record", "ls"], "samptop record -- ls")
        self.refused(["record", "-e"], "-e needs a value")
        self.refused(["diff", "a0::r0"], "OLD NEW")
        self.refused(["list", "things"], "events, groups, ratios or results")

    def test_a_wrong_value_is_named_with_what_would_do(self):
        self.refused(["record", "-t", "soon"], "'soon'", "1m30s")
        self.refused(["record", "-t", "-1"], "'-1'")
        self.refused(["record", "-F", "0"], "1 to 50000")
        self.refused(["record", "-F", "nan"], "1 to 50000")
        self.refused(["record", "--call-graph", "lbr"], "fp|dwarf")
        self.refused(["record", "-u", "no-such-user"], "no-such-user")
        self.refused(["record", "--activity", "../up"], "../up")
        self.refused(["record", "--keep", "3"], "--rotate")
        self.refused(["view", "--format", "xml"], "csv")
        self.refused(["view", "--from", "5", "--to", "2"], "--from")
        self.refused(["-b", "-w", "1h"], "10 minutes")

    def test_a_condition_is_told_what_is_wrong_with_it(self):
        for condition, words in (("%CPU", "quotes"), ("%CPU<5", "> and >="), (">80", "no column"),
                                 ("%CPU>high", "plain number"), ("%CPU>", "plain number"),
                                 ("Samples>80%", "not a percentage")):
            self.refused(["-b", "-n", "1", "--snapshot-when", condition], words)

    def test_a_span_without_an_interval_is_refused_with_the_reason(self):
        result = harness.SOURCE / "tests/fixtures/version1.samptop"
        span = ["--from", "2.2", "--to", "2.4"]
        for args in (["view", result], ["diff", result, result],
                     ["export", "--format", "folded", result]):
            self.refused([*args, *span], "whole intervals", "widen")
        self.assertTrue(self.rows(result, "--from", "2.2", "--to", "2.6"))

    def test_nothing_runs_and_nothing_is_written_after_bad_input(self):
        command = ["--", "touch", "ran"]
        self.refused(["record", "-e", "page-fualts", *command], "page-fualts", "page-faults")
        self.refused(["record", "--group", "genral", *command], "genral", "general")
        self.refused(["record", "-p", "4194999", *command], "no process 4194999")
        self.refused(["record", "-p", "no-such-name", *command], "no process is named", "ps -e")
        self.refused(["record", "-C", "8000", *command], "no CPU 8000", "choose from")
        self.refused(["record", "--in-cgroup", "/no/such", *command], "/no/such")
        self.refused(["record", "--snapshot-when", "%CPU", *command], "COL>VALUE")
        self.refused(["record", "--snapshot-when", "Sampels>1", *command], "Samples")
        self.refused(["-b", "-cl", "Function,Sampels", *command], "Sampels", "Samples")
        self.assertEqual(list(self.tmp.iterdir()), [])

    def test_a_thread_id_for_a_pid_gets_the_way_to_watch_it(self):
        pid = self.start([workload("shares")]).pid
        tid = harness.wait_until(lambda: set(os.listdir(f"/proc/{pid}/task")) - {str(pid)},
                                 "a thread").pop()
        self.refused(["record", "-p", tid], f"-p {pid} --where TID={tid}")

    def test_what_is_not_a_result_is_refused(self):
        (self.tmp / "notes.txt").write_text("not a result\n" * 100)
        self.refused(["view", "notes.txt"], "notes.txt", status=1)
        self.refused(["view"], "record", status=1)

    def test_a_condition_that_matches_nothing_says_so(self):
        self.samptop("record", "--", "true")
        self.assertIn("no samples match", self.samptop("view", "--where", "Function=hsah").stderr)

    def test_typed_text_stays_text_in_a_message(self):
        self.refused(["record", "-e", "\x1b[2J"], "\\x1b[2J")


class Spellings(harness.TestCase):
    def test_one_dash_two_dashes_prefixes_and_joined_values_agree(self):
        self.samptop("record", "-F997", "-e", "cpu-clock", "--", workload("shares"), "0.2")
        plain = self.samptop("view", "-threads", "-cl", "Thread,%CPU", "--limit", "2").stdout
        self.assertIn("alpha", plain)
        for args in (["--threads", "--column-layout=Thread,%CPU", "-limit=2"],
                     ["-thread", "-column", "thread, %cpu ", "--lim", "2", "a0::r0"]):
            self.assertEqual(self.samptop("view", *args).stdout.lower(), plain.lower())

    def test_every_option_for_a_time_takes_several_units(self):
        self.samptop("record", "-t", "1m30s", "--rotate", "1h30m", "-w", "1s500ms",
                     "--snapshot-gap", "1m30s", "--", "sleep", "0.3")
        self.assertIn("--from must be less", self.samptop(
            "view", "--from", "1m30s", "--to", "90", status=2).stderr)
        self.assertIn("--from is past the end", self.samptop(
            "view", "--from", "1m30s", "--to", "90.1", status=2).stderr)
        self.assertIn("10 minutes", self.samptop("-b", "-w", "10m1s", status=2).stderr)
        self.samptop("-b", "-w", "9m59s", "-d", "1m30s", "--", "true")

    def test_a_command_is_not_abbreviated(self):
        for word in ("recor", "vie", "dif", "expor", "lis", "docto"):
            self.assertIn(f"unexpected '{word}'", self.samptop(word, status=2).stderr)


class Help(harness.TestCase):
    def test_each_command_has_help_that_fits_80_columns(self):
        for command in COMMANDS:
            text = self.samptop(*command, "--help").stdout
            self.assertIn(" ".join(["samptop", *command]), text)
            self.assertEqual([line for line in text.splitlines() if len(line) > 80], [])

    def test_vtl_help_lists_view_options_and_events(self):
        self.assertIn("-supported-columns", self.samptop("-help", "-v", "sampling").stdout)
        self.assertIn("page-faults", self.samptop("-help", "-c", "sampling").stdout)
        self.assertRegex(self.samptop("--version").stdout, r"^samptop \d+\.\d+")

    def test_the_manual_has_every_option_column_and_key_and_no_other_option(self):
        page = (harness.SOURCE / "man/samptop.1").read_text()
        page = re.sub(r'\\f[BIRP]|\\&|"', "", page).replace("\\-", "-")
        terms = re.findall(r"^\.T[PQ]\n(?:\.[BIR]+ )?(.*)", page, re.MULTILINE)
        words = {re.sub(r"(.)[,;]$", r"\1", word) for term in terms for word in term.split()}
        options = set()
        for command in COMMANDS:
            text = self.samptop(*command, "--help").stdout
            for line in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)?)", text, re.MULTILINE):
                options.update(line.split(", "))
        self.assertEqual({word for word in words if re.match(r"--?[A-Za-z]", word)}, options)

        columns = self.samptop("view", "--help").stdout.partition("Columns:\n")[2]
        columns = set(re.findall(r"^  (\S+)", columns, re.MULTILINE))
        keys = self.samptop("-r", "--help").stdout.partition("Keys:\n")[2]
        keys = {key for line in re.findall(r"^    (\S+(?: \S+)*)", keys, re.MULTILINE)
                for key in line.split()}
        self.assertLessEqual({"Samples", "Tab"}, columns | keys)
        self.assertEqual(columns - words, set())

        screen = page.partition(".SH THE SCREEN")[2].partition(".SH ")[0]
        rows = re.findall(r"^(.+)\t(?:T\{\n)?\w", screen, re.MULTILINE)
        self.assertEqual({key for row in rows for key in row.split()}, keys)


class Pipes(harness.TestCase):
    def test_a_closed_pipe_ends_output_quietly(self):
        self.samptop("record", "--", "true")
        for args in (["view"], ["-b", "-d", "0.1"], ["list", "events"], ["--help"]):
            reader, writer = os.pipe()
            os.close(reader)
            process = self.start([SAMPTOP, *args], stdout=writer, stderr=subprocess.PIPE)
            os.close(writer)
            self.assertNotRegex(process.communicate(timeout=harness.PATIENCE)[1], "pipe|write")
            self.assertEqual(process.returncode, 0)

    def test_a_full_disk_behind_stdout_is_an_error(self):
        with open("/dev/full", "w") as full:
            process = self.start([SAMPTOP, "--help"], stdout=full, stderr=subprocess.PIPE)
        self.assertIn("No space left", process.communicate()[1])
        self.assertEqual(process.returncode, 1)


if __name__ == "__main__":
    harness.main()
