"""Where threads wait, why and for whom, against a load that waits in known ways."""
import collections
import gzip
import os
import re
import signal
import subprocess
from pathlib import Path

import harness
import stacks
from harness import SAMPTOP, SOURCE, as_user, needs_root, wait_until, workload

WAITS = workload("waits")
# The threads of `waits kinds`: function, reason, holder and socket.
KINDS = {
    "mutex": ("take_mutex", "lock", "keeper", ""),
    "reader": ("read_table", "lock", "keeper", ""),
    "writer": ("write_table", "lock", "keeper", ""),
    "flocker": ("lock_file", "lock", "file-keeper", ""),
    "ranger": ("lock_range", "lock", "file-keeper", ""),
    "condition": ("await_signal", "condition", "", ""),
    "piped": ("read_pipe", "pipe", "", ""),
    "client": ("read_reply", "network", "", "opened"),
    "server": ("read_request", "network", "", "accepted"),
    "listener": ("accept_client", "network", "", "listening"),
    "poller": ("poll_pipe", "poll", "", ""),
    "parent": ("reap_child", "child", "", ""),
    "keeper": ("doze", "sleep", "", ""),
}
KIND_COLUMNS = ["Function", "Reason", "Holder", "Socket"]
KIND_VIEW = ["--waits", "-threads", "-functions", "-cl",
             ",".join(["Thread", *KIND_COLUMNS, "%Blocked"])]
BOUNDED = ["Estimate[wait]", "Estimate[wait]:low", "Estimate[wait]:high"]


def line_of(mark):
    lines = (SOURCE / "tests/workloads/waits.c").read_text().splitlines()
    return str(1 + next(i for i, line in enumerate(lines) if f"LINE: {mark} " in line))


def thread_files(pid, name):
    return {path.parent.name: path.read_text()
            for path in Path(f"/proc/{pid}/task").glob(f"*/{name}")}


class Case(harness.TestCase):
    def load(self, mode, count=0, program=(WAITS,)):
        """A load that runs until the test ends."""
        process = self.start([*program, mode, 600, count], stdout=subprocess.PIPE)
        if not process.stdout.readline() and process.wait() == 77:
            self.skipTest(f"this kernel does not allow the load {mode}")
        return process

    def blocked_load(self, *args, **options):
        """One whose threads have all come to rest."""
        process = self.load(*args, **options)
        wait_until(lambda: all(") S " in stat
                               for stat in thread_files(process.pid, "stat").values()),
                   "the threads to block")
        return process

    def watch(self, process, seconds=1):
        self.samptop("record", "--waits", "-t", seconds, "-p", process.pid)

    def waits(self, columns, *options):
        """The last result's rows, as tuples."""
        return [tuple(row.values()) for row in self.rows("--waits", "-cl", columns, *options)]

    def assert_kinds(self, rows):
        """The holder of a file lock, and a socket's role, may be unknown at first."""
        for thread, expected in KINDS.items():
            found = {tuple(row[column] for column in KIND_COLUMNS)
                     for row in rows if row["Thread"] == thread and float(row["%Blocked"]) > 10}
            self.assertEqual(found - {(*expected[:2], "", "")} or found, {expected}, thread)

    def assert_whole_stacks(self, folded):
        found = stacks.parse(folded)
        for thread, (function, *_) in KINDS.items():
            longest = max((stack for stack in found if stack[1] == thread), key=found.get)
            self.assertEqual(longest[-2:], (thread, function))
            self.assertLessEqual(len(longest), 5, longest)
            self.assertNotIn(stacks.CUT, longest)


class Reasons(Case):
    def check_kinds(self, program):
        load = self.blocked_load("kinds", program=[program])
        switches = thread_files(load.pid, "schedstat")
        self.watch(load)
        self.assertEqual(thread_files(load.pid, "schedstat"), switches, "it was disturbed")
        self.assert_kinds(self.rows(*KIND_VIEW))
        self.assert_whole_stacks(self.samptop("export", "--format", "folded", "-e", "wait").stdout)
        lines = dict(self.waits("Function,Line", "-lines"))
        for function in "take_mutex", "read_pipe":
            self.assertEqual(lines[function], line_of(function))
        # None of these waits began or ended in the result.
        for thread, blocked in self.waits("Thread,%Blocked", "-threads"):
            self.assertAlmostEqual(float(blocked), 100, delta=1, msg=thread)

    def test_each_kind_with_frame_pointers(self):
        self.check_kinds(WAITS)

    def test_each_kind_without_frame_pointers(self):
        self.check_kinds(workload("waits_nofp"))

    @harness.needs("clang")
    def test_each_kind_as_clang_builds_it(self):
        self.call(["clang", "-O2", "-g", "-D_GNU_SOURCE", "-fno-omit-frame-pointer", "-pthread",
                   "-o", "waits", harness.SOURCE / "tests/workloads/waits.c"])
        self.check_kinds(self.tmp / "waits")

    @needs_root
    def test_holders_in_a_pid_namespace(self):
        self.samptop("record", "--waits", "--", "unshare", "-pf", "--mount-proc", WAITS, "kinds", 1)
        self.assert_kinds(self.rows(*KIND_VIEW))

    @needs_root
    def test_the_whole_system_but_for_samptop_itself(self):
        script = '"$1" deadlock 60 & sleep 0.3; exec "$0" record --waits --runtimes none -t 1'
        self.call(["unshare", "-pf", "--mount-proc", "sh", "-c", script, SAMPTOP, WAITS])
        self.assertIn(("bystander", "take_mutex", "left"),
                      self.waits("Thread,Function,Holder", "-threads", "-functions"))
        self.assertNotIn(("samptop",), self.waits("Process", "-processes"))

    def test_only_the_threads_of_a_cycle_are_deadlocked(self):
        self.watch(self.blocked_load("deadlock"))
        self.assertEqual(
            set(self.waits("Thread,Holder,HolderFunction", "-threads", "--where", "Deadlock=yes")),
            {("left", "right", "take_both"), ("right", "left", "take_both")})

    def test_what_the_holder_was_doing(self):
        self.watch(self.load("contended"))
        self.assertEqual(self.waits("Function,Holder,HolderState,HolderFunction,Deadlock",
                                    "--where",
                                    "Reason=lock")[0],
                         ("add_row", "loader", "running", "fill_buffer", "no"))

    def test_a_disk(self):
        self.need_disk()
        self.watch(self.load("disk"))
        self.assertEqual(self.waits("Function,Reason", "--where", "Syscall=fdatasync"),
                         [("sync_log", "disk")])

    def test_a_reply_on_a_connection_for_each_request(self):
        self.watch(self.load("fetch"), 3)
        self.assertEqual(self.waits("Function,Socket", "--where", "Reason=network", "--where",
                                    "Thread=fetcher")[0], ("fetch_page", "opened"))

    def test_a_stopped_process(self):
        load = self.load("timed")
        load.send_signal(signal.SIGSTOP)
        os.waitpid(load.pid, os.WUNTRACED)
        self.watch(load, 0.5)
        self.assertEqual(self.waits("Reason", "-processes"), [("stopped",)])


class Amounts(Case):
    def check_sites(self, mode, seconds, sites):
        """Twice the bounds' reach, so that chance never fails it."""
        # With the usual budget, a slow machine would get fewer looks.
        output = self.samptop("record", "--waits", "--wait-budget", 30, "--", WAITS, mode,
                              seconds).stdout
        truth = dict(line.split() for line in output.splitlines()[1:])
        found = {row[0]: map(float, row[1:])
                 for row in self.waits(",".join(["Function", *BOUNDED]))}
        for site in sites:
            estimate, low, high = found[site]
            self.assertLess(high - low, estimate, site)
            self.assertAlmostEqual(estimate, int(truth[site]), delta=high - low, msg=site)

    def test_long_and_short_waits(self):
        self.check_sites("timed", 2.5, ["long_nap", "short_nap", "other_short_nap"])

    @harness.needs_full_speed
    def test_a_thread_for_each_request(self):
        self.check_sites("requests", 1, ["serve_request"])

    @harness.needs_full_speed
    def test_a_thread_for_each_request_beside_the_forks_of_others(self):
        self.start([workload("load"), "forks", 1000, 600])
        self.check_sites("requests", 1, ["serve_request"])

    def shares(self, thread):
        """In percent of a thread's time, by reason."""
        return collections.Counter({reason: float(share) for reason, share in self.waits(
            "Reason,%Wait", "-processes", "--where", f"Thread={thread}", "--from", 1)})

    def test_threads_that_share_a_cpu_are_queued_and_their_parts_add_up(self):
        self.watch(self.load("spin", 3), 2.5)
        shares = self.shares("spinner")
        self.assertEqual(shares.most_common(1)[0][0], "run-queue")
        self.assertGreater(shares["run-queue"], 185)
        self.assertEqual(self.waits("Function", "--where", "Reason=run-queue")[0], ("fill_buffer",))
        parts = self.waits("TID,%CPU,%Blocked,%Queued", "-threads", "--from", 1)
        self.assertEqual([round(sum(map(float, row[1:])), -1) for row in parts if row[0]],
                         [100] * 4)

    @needs_root
    def test_a_cgroups_limit_throttles(self):
        folder, _ = self.make_cgroup("cgroup", "cpu")
        (folder / "cpu.cfs_quota_us").write_text("5000")
        enter = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', folder / "cgroup.procs", WAITS]
        self.watch(self.load("spin", 1, enter), 2.5)
        self.assertEqual(self.shares("spinner").most_common(1)[0][0], "throttled")

    @harness.needs_full_speed
    def test_a_thousand_threads_are_all_counted(self):
        self.watch(self.load("crowd", 1000), 2)
        found = dict(self.waits("Function,%Wait", "--from", 1))
        self.assertAlmostEqual(float(found["doze"]), 990 * 100, delta=100)
        self.assertAlmostEqual(float(found["short_nap"]), 10 * 100, delta=200)


class Limits(Case):
    def as_user(self, *args):
        self.tmp.chmod(0o777)
        return self.call(as_user([self.public(SAMPTOP), *args]))

    @needs_root
    def test_without_root(self):
        self.as_user("record", "--waits", "-o", "result", "--", self.public(WAITS), "kinds", 1)
        self.assert_kinds(self.rows("result", *KIND_VIEW))

    @needs_root
    def test_a_process_that_is_not_dumpable_keeps_its_totals(self):
        load = self.load("secret", program=as_user([self.public(WAITS)]))
        done = self.as_user("record", "--waits", "-t", 1, "-p", load.pid, "-o", "result")
        self.assertEqual(len(re.findall(r"hides where .* wait.*: run with sudo", done.stderr)), 1)
        rows = self.waits("Function,%Wait", "result")
        self.assertEqual(rows[0][0], "")
        self.assertAlmostEqual(float(rows[0][1]), 300, delta=30)

    def test_a_process_whose_memory_hangs_holds_up_nothing(self):
        """A read of its stack never returns."""
        stuck, other = self.load("trap"), self.load("contended")
        # LeakSanitizer would wait for the thread that is left behind.
        self.samptop("record", "--waits", "-t", 2, "-p", f"{stuck.pid},{other.pid}",
                     env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertIn(("add_row", "lock"), self.waits("Function,Reason", "--from", 1))
        self.assertIn("fill_buffer", [row["Function"] for row in self.rows("--from", 1)])
        self.assertIn(("trapped", "sleep"), self.waits("Thread,Reason", "-threads"))

    def test_waits_are_collected_and_shown_only_when_asked_for(self):
        load = self.blocked_load("deadlock")
        self.samptop("record", "-t", 0.3, "-p", load.pid)
        self.assertIn("--waits", self.samptop("view", "--waits", status=None).stderr)
        self.watch(load, 0.3)
        self.assertNotIn("take_both", self.samptop("view").stdout)
        self.assertIn("take_both", self.samptop("view", "--waits").stdout)


class Views(Case):
    def test_graphs_exports_and_diff(self):
        for name, mode in ("old", "kinds"), ("new", "deadlock"):
            self.samptop("record", "--waits", "-t", 0.5, "-o", name, "-p",
                         self.blocked_load(mode).pid)
        self.assertEqual(set(self.waits("Function", "new", "-callers", "take_both")),
                         {("left",), ("right",)})
        self.assertEqual(self.waits("Function", "new", "-callees", "left"), [("take_both",)])

        [(waited,)] = self.waits("Estimate[wait]", "new", "--where", "Function=take_both")
        for event in "wait", "wall":
            folded = stacks.parse(
                self.samptop("export", "new", "--format", "folded", "-e", event).stdout)
            self.assertEqual(sum(folded[stack] for stack in folded if stack[-1] == "take_both"),
                             int(waited))
        self.samptop("export", "new", "--format", "pprof", "-o", "profile")
        self.assertRegex(gzip.decompress((self.tmp / "profile").read_bytes()),
                         b"(?s)wait.*take_both")

        rows = self.rows("old", "new", "--waits", "-cl", "Function,Estimate[wait]:delta",
                         command="diff")
        delta = {row["Function"]: int(row["Estimate[wait]:delta"]) for row in rows}
        self.assertEqual(delta["take_both"], int(waited))
        self.assertLess(delta["read_pipe"], 0)

    def test_the_screen_its_history_and_a_snapshot(self):
        loads = self.load("contended", 20), self.blocked_load("deadlock")
        screen = self.terminal([SAMPTOP, "-w", 2, "-p", ",".join(str(load.pid) for load in loads)])
        screen.expect("fill_buffer")
        screen.press("w")
        screen.expect(r"^>.* lock +loader +ingest\*3 +add_row")
        screen.expect(r"held\s+by\s+loader,\s+which\s+was\s+running,\s+mostly\s+in\s+fill_buffer")
        screen.expect(r"deadlock +right +left +take_both")
        screen.press("End")
        screen.expect(r"\[idle\]\*22")
        self.assertNotRegex(screen.screen(), r"doze +waits")
        screen.resize(200, 24)
        screen.press("Space", "F")
        screen.expect(r"│take_both.*│add_row|│add_row.*│take_both")
        screen.press("Escape", "w", "t")
        screen.expect(r"%Wall.*%CPU.*%Blocked")
        screen.expect(r"100(\.0)? +0(\.0)? +100(\.0)? .*bystander")
        screen.press("s")
        screen.expect("a0::r0")

        replay = self.terminal([SAMPTOP, "-r", "a0::r0", "--waits"])
        replay.expect(r"lock +loader +ingest\*3 +add_row")
        replay.press("b")
        replay.expect(r"(?s)Old.*New.*lock .*add_row")


if __name__ == "__main__":
    harness.main()
