"""Code made at run time is named from perf maps."""
import subprocess
from pathlib import Path

import harness
from harness import needs, needs_root, workload

SCRIPT = """
function crunch(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
console.log(process.pid);
while (process.cpuUsage().user < 1e6) crunch(1e6);
"""

JAVA = """
public class Spin {
    static volatile int sink;
    static int crunch(int n) { int x = 0; for (int i = 0; i < n; i++) x = x * 31 + i; return x; }
    public static void main(String[] args) {
        for (int i = 0; i < 30000; i++) sink = crunch(1000);
        System.out.println("warm");
        for (;;) sink = crunch(1000);
    }
}
"""


class Jit(harness.TestCase):
    def jit_samples(self):
        rows = self.rows("-functions", "--where", "Module=[jit]",
                         "-cl", "Function,Samples[cpu-clock]")
        return {row["Function"]: int(row["Samples[cpu-clock]"]) for row in rows}

    def record(self, *args):
        return self.samptop("record", "-e", "cpu-clock:sa=1000003", *args)

    def remove_map_later(self, pid):
        self.addCleanup(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)

    def assert_mostly(self, name):
        samples = self.jit_samples()
        named = sum(count for function, count in samples.items() if name in function)
        self.assertGreater(named, max(20, 0.7 * sum(samples.values())), samples)

    @needs("node")
    def test_node_is_named_from_its_map(self):
        pid = self.record("--", "node", "--perf-basic-prof", "-e", SCRIPT).stdout.strip()
        self.remove_map_later(pid)
        self.assert_mostly("crunch")

    @needs("node")
    def test_node_without_a_map_is_one_row(self):
        self.record("--", "node", "-e", SCRIPT)
        self.assertEqual(list(self.jit_samples()), ["[jit]"])

    @needs("java", "jcmd")
    def test_java_is_named_after_jcmd(self):
        (self.tmp / "Spin.java").write_text(JAVA)
        java = self.start(["java", "-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-Inline",
                           "Spin.java"],
                          stdout=subprocess.PIPE)
        self.remove_map_later(java.pid)
        self.assertEqual(java.stdout.readline(), "warm\n")
        self.record("--runtimes", "none", "-p", java.pid, "-t", "0.5")
        self.assertEqual(list(self.jit_samples()), ["[jit]"])
        self.call(["jcmd", java.pid, "Compiler.perfmap"])
        self.record("--runtimes", "none", "-p", java.pid, "-t", "1")
        self.assert_mostly("Spin.crunch")

    @needs_root
    @needs("unshare")
    def test_a_containers_map_grows_and_reuses_an_address(self):
        if self.call(["unshare", "--pid", "--fork", "--mount", "true"], status=None).returncode:
            self.skipTest("cannot make namespaces")
        # The program may be under /tmp, so it is opened before that is covered.
        script = 'exec 3<"$0"; mount -t tmpfs tmpfs /tmp && exec /dev/fd/3 jit earlier jit later'
        self.record("--", "unshare", "--pid", "--fork", "--mount", "sh", "-c", script,
                    workload("lives"))
        samples = self.jit_samples()
        self.assertEqual(set(samples), {"earlier", "later"})
        self.assertGreater(min(samples.values()), 200)


if __name__ == "__main__":
    harness.main()
