"""`list events|groups|ratios`, `doctor` and the config file, on the real kernel."""
import re

from harness import (SAMPTOP, SOURCE, TestCase, as_user, main, needs, needs_root, with_tracefs)

MANUAL = SOURCE / "man/samptop.conf.5"
CONFIG = """\
[group memory]
events = minor-faults:sa=1

[ratio %Minor]
formula = 100 * [os:minor-faults] / [os:page-faults]
warn_above = 99
help = Faults that needed no disk.
"""
# A hundred thousand system calls that read, and as many that write.
COPY = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=100000"]


def finding(report, topic):
    """The grade and the whole text of one of doctor's findings."""
    match = re.search(rf"^(\w+) +{topic}  +(.*(?:\n .*)*)", report, re.MULTILINE)
    if not match:
        raise AssertionError(f"nothing on {topic} in:\n{report}")
    return match[1], match[2]


class ConfigTest(TestCase):
    def write_config(self, text):
        path = self.tmp / "config/samptop/config.ini"
        path.parent.mkdir(parents=True)
        path.write_text(text)
        return path


class Lists(ConfigTest):
    def test_events_are_listed_with_source_and_description(self):
        out = self.samptop("list", "events").stdout
        self.assertRegex(out, r"(?m)^page-faults +\[software\]\n +Page faults")
        self.assertRegex(out, r"(?m)^cycles +\[generic\]")

    def test_a_pattern_searches_names_and_descriptions(self):
        out = self.samptop("list", "events", "WAITED FOR A DISK").stdout
        self.assertEqual(re.findall(r"(?m)^\S+", out), ["major-faults"])
        self.assertIn("no event matches", self.samptop("list", "events", "zzzz", status=1).stderr)

    @needs_root
    def test_what_is_listed_as_working_can_be_recorded_and_the_rest_cannot(self):
        out = self.samptop("list", "events", "cycles").stdout
        listed = dict(re.findall(r"(?m)^(\S+) +\[generic\](.*)", out))
        self.assertLessEqual({"cycles", "ref-cycles", "bus-cycles"}, set(listed))
        for name, problem in listed.items():
            self.samptop("record", "-e", name, "--", "true", status=1 if problem else 0)

    def test_groups_and_ratios_include_the_users_own(self):
        self.write_config(CONFIG)
        self.assertRegex(self.samptop("list", "groups").stdout,
                         r"(?m)^memory\s+events: minor-faults$")
        self.assertRegex(self.samptop("list", "ratios").stdout,
                         r"(?m)^%Minor += 100 \* .*\n +Faults that needed no disk.\n"
                         r" +warns above 99$")

    def test_lists_fit_80_columns(self):
        for what in ("groups", "ratios"):
            lines = self.samptop("list", what).stdout.splitlines()
            self.assertLessEqual(max(map(len, lines)), 80)

    def test_a_misspelt_event_in_the_config_is_reported_with_its_place(self):
        path = self.write_config(CONFIG.replace("os:page-faults", "os:page-fault"))
        message = f"{path}:5:37: unknown event 'page-fault'; did you mean 'page-faults'?"
        self.assertIn(message, self.samptop("list", "ratios", status=2).stderr)
        self.assertEqual(finding(self.samptop("doctor", status=1).stdout, "config"),
                         ("FAIL", message))


@needs_root
class Collecting(ConfigTest):
    def test_a_ratio_from_the_config_shows_when_its_events_are_collected(self):
        self.write_config(CONFIG)
        self.samptop("record", "--group", "memory", "--", *COPY)
        self.assertNotIn("%Minor", self.rows("-processes")[0])
        self.samptop("record", "--group", "memory", "-e", "page-faults:sa=1", "--", *COPY)
        row = self.rows("-processes", "--where", "Process=dd")[0]
        self.assertAlmostEqual(float(row["%Minor"]), 100, delta=15)

    def test_every_predefined_ratio_that_works_here_is_a_column(self):
        groups = "os,faults,sched,syscalls,io"
        self.call(with_tracefs([SAMPTOP, "record", "--group", groups, "--", *COPY]))
        names = ["Faults/ms", "MinFlt/ms", "MajFlt/ms", "CSw/ms", "Migr/ms", "Wake/ms", "Sysc/ms",
                 "Futex/ms", "Read/ms", "Write/ms", "BlkIO/ms", "%Kernel"]
        row, = self.rows("-processes", "--where", "Process=dd", "--sort", "Sysc/ms", "-cl",
                         ",".join([*names, "Estimate[cpu-clock]"]))
        milliseconds = float(row["Estimate[cpu-clock]"]) / 1e6
        for name, calls in ("Read/ms", 100000), ("Write/ms", 100000), ("Sysc/ms", 200000):
            self.assertAlmostEqual(float(row[name]) * milliseconds / calls, 1, delta=0.25, msg=name)
        self.assertTrue(0 < float(row["%Kernel"]) < 100, row)

    def test_the_timer_alone_brings_no_other_event_and_no_ratio(self):
        self.samptop("record", "-e", "cpu-clock", "--", *COPY)
        rows = self.rows("-processes", "--where", "Process=dd")
        self.assertEqual([row["Event"] for row in rows], ["cpu-clock"])
        self.assertEqual(list(rows[0])[-1], "%Total")

    def test_a_ratio_yields_to_the_first_columns_and_wins_over_later_ones(self):
        self.samptop("record", "-g", "-e", "cpu-clock", "--", *COPY)
        columns = self.samptop("view", "-threads", "-lines", "-cgroups", "-cpu", "-sc").stdout
        names = [re.split(r"[:\[]", column.strip())[0] for column in columns.split(",")]
        first, later = names[:names.index("%CPU") + 1], names[names.index("%CPU") + 1:]
        self.assertIn("Samples", first)
        self.assertIn("User", later)
        for name in first:
            done = self.samptop("record", "--ratio", f"{name}=1", "--", "true", status=2)
            self.assertIn("is a column already", done.stderr)
        for name in later:
            rows = self.rows("-cgroups", "--ratio", f"{name}=7+0*[cpu-clock]", "-cl", name)
            self.assertEqual({float(row[name]) for row in rows}, {7}, name)


@needs_root
class Doctor(ConfigTest):
    def test_it_covers_every_topic(self):
        report = self.call(with_tracefs([SAMPTOP, "doctor"])).stdout
        for topic in ("CPU", "PMU", "libpfm4", "capabilities", "kernel symbols", "pid namespace",
                      "ring memory", "sample rate"):
            finding(report, topic)
        for topic in ("rights", "tracefs", "open files", "results", "config"):
            self.assertEqual(finding(report, topic)[0], "ok", report)
        self.assertRegex(finding(report, "groups")[1], "^general .*syscalls io$")

    @needs("setpriv")
    def test_an_ordinary_user_is_told_each_remedy(self):
        report = self.call(with_tracefs(as_user([self.public(SAMPTOP), "doctor"])),
                           status=None).stdout
        self.assertRegex(finding(report, "capabilities")[1],
                         r"(?s)no cap_syslog.*sudo setcap cap_perfmon,\S+=ep /\S+/samptop")
        self.assertIn("SAMPTOP_DIR", finding(report, "results")[1])
        with open("/proc/sys/kernel/perf_event_paranoid") as setting:
            if int(setting.read()) >= 2:
                self.assertIn("sudo sysctl kernel.perf_event_paranoid=",
                              finding(report, "rights")[1])
                self.assertIn("kptr_restrict", finding(report, "kernel symbols")[1])

    @needs("prlimit", "unshare")
    def test_it_notices_a_low_limit_a_pid_namespace_and_no_tracefs(self):
        hide = 'for d in tracing debug; do mount -t tmpfs none /sys/kernel/$d; done; exec "$@"'
        report = self.call(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", hide, "sh",
                            "prlimit", "--nofile=20:20", SAMPTOP, "doctor"]).stdout
        self.assertIn("prlimit --nofile=", finding(report, "open files")[1])
        self.assertEqual(finding(report, "pid namespace")[0], "limit")
        self.assertIn("mount -t tracefs", finding(report, "tracefs")[1])

    def test_a_broken_config_hides_no_other_finding(self):
        path = self.write_config("[ratio r]\nformla = 1\n")
        report = self.samptop("doctor", status=1).stdout
        self.assertIn(f"{path}:2:1: unknown key", finding(report, "config")[1])
        finding(report, "PMU")


class Manual(ConfigTest):
    def entries(self, heading):
        """The names under a heading of the manual, in order, each with its text."""
        section = MANUAL.read_text().split(f".Sh {heading}\n")[1].split(".El\n")[0]
        found = dict(re.findall(r"(?ms)^\.It Cm (\S+)\n(.*?)(?=^\.It|\Z)", section))
        self.assertTrue(found, heading)
        return found

    def built_in(self, kind):
        """The built-in names of a kind, in order, each with the text of all its sections."""
        found = {}
        for name, text in re.findall(rf"(?m)^\[{kind} (\S+)\]\n((?:\w.*\n)+)",
                                     (SOURCE / "src/events/builtin.ini").read_text()):
            found[name] = found.get(name, "") + text
        self.assertTrue(found, kind)
        return found

    def test_it_lists_what_is_built_in(self):
        for heading, kind in (("PREDEFINED GROUPS", "group"), ("PREDEFINED RATIOS", "ratio"),
                              ("CPU FAMILIES", "cpu")):
            self.assertEqual(list(self.entries(heading)), list(self.built_in(kind)))

    def test_it_gives_each_threshold_and_each_groups_ratios(self):
        ratios = self.built_in("ratio")
        for name, text in self.entries("PREDEFINED RATIOS").items():
            self.assertEqual(re.findall(r"Warns above (\d+)", text),
                             re.findall(r"warn_above = (\d+)", ratios[name]), name)
            self.assertIn("help = ", ratios[name])
        for name, text in self.entries("PREDEFINED GROUPS").items():
            members = ", ".join(re.findall(r"ratios = (.*)", self.built_in("group")[name]))
            self.assertEqual(set(re.findall(r"[\w%/-]+", text)) & set(ratios),
                             set(members.split(", ")), name)

    def test_its_example_works(self):
        self.write_config(re.search(r"(?s)\.Bd -literal.*?\n(.*?)\.Ed", MANUAL.read_text())[1])
        self.assertIn("ratios: %Major", self.samptop("list", "groups", "memory").stdout)


if __name__ == "__main__":
    main()
