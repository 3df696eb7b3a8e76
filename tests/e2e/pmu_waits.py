"""Waits on arm64, whose system calls and frames differ; and on a kernel with Yama and cgroup v2."""
import csv
import io
import shlex

import harness
import vm
import waits

VIEW = f"samptop view r {shlex.join(waits.KIND_VIEW)} --format csv"
RECORD = "samptop record -e cpu-clock --no-lines --waits -o r"
SCRIPTS = {
    "loopback": "ip link set lo up",
    **{program: f"{RECORD} -- {program} kinds 1 >/dev/null; {VIEW}; echo END; "
                "samptop export r --format folded -e wait" for program in ("waits", "waits_nofp")},
    "throttled": f"""
        mount -t cgroup2 none /sys/fs/cgroup; echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/slow; echo 5000 100000 >/sys/fs/cgroup/slow/cpu.max
        sh -c 'echo $$ >/sys/fs/cgroup/slow/cgroup.procs; exec waits spin 3 1' >/dev/null &
        sleep 0.5; {RECORD} -t 2 -p $!; wait
        samptop view r --waits --where Thread=spinner -cl Reason,%Wait --format csv""",
    "yama": f"""
        echo 1 >/proc/sys/kernel/yama/ptrace_scope
        as-user sh -ec {shlex.quote(f'''
            waits kinds 3 >/dev/null & sleep 0.5
            {RECORD} -t 1 -p $!; {VIEW}; samptop doctor >&2''')}""",
}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


class Arm(waits.Case):
    @classmethod
    def setUpClass(cls):
        cls.runs = dict(zip(SCRIPTS, vm.run_each(list(SCRIPTS.values()))))

    def output(self, name):
        self.assertEqual(self.runs[name].returncode, 0, self.runs[name].stderr)
        return self.runs[name].stdout

    def test_each_kind_with_and_without_frame_pointers(self):
        for program in "waits", "waits_nofp":
            with self.subTest(program):
                rows, folded = self.output(program).split("END\n")
                self.assert_kinds(table(rows))
                self.assert_whole_stacks(folded)

    def test_a_v2_cgroups_limit_throttles(self):
        first = table(self.output("throttled"))[0]
        self.assertEqual(first["Reason"], "throttled")
        self.assertAlmostEqual(float(first["%Wait"]), 95, delta=8)

    def test_under_yama_totals_and_most_reasons_remain(self):
        rows = {row["Thread"]: row for row in table(self.output("yama"))[::-1]}
        for thread in waits.KINDS:
            self.assertAlmostEqual(float(rows[thread]["%Blocked"]), 100, delta=2, msg=thread)
            self.assertEqual((rows[thread]["Function"], rows[thread]["Holder"]), ("", ""))
        for thread in "flocker", "ranger", "piped", "listener", "poller", "parent", "keeper":
            self.assertEqual(rows[thread]["Reason"], waits.KINDS[thread][1], thread)
        self.assertEqual(self.runs["yama"].stderr.count("Yama hides where threads wait"), 1)
        self.assertRegex(self.runs["yama"].stderr, r"limit waits +Yama.*\n.*ptrace_scope=0")


if __name__ == "__main__":
    harness.main()
