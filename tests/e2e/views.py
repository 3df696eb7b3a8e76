"""`view` and `diff` on real recordings: vtl's command lines, rotation, thin rows, kernel modes."""
import sys

from harness import TestCase, main, needs_root, workload

FOUR_SETS = ["-e", "page-faults,minor-faults,context-switches,cpu-migrations", "--counters", "1"]


@needs_root
class Views(TestCase):
    def record(self, *args):
        return self.samptop("record", *args).stdout

    def by_function(self, *args, **options):
        return {row["Function"]: row for row in self.rows(*args, **options)}

    def test_the_command_lines_of_vtl_work_as_typed(self):
        self.record("-e", "page-faults", "--", workload("shares"), 0.3)
        header, *lines = self.samptop("view", "a0::r0", "-threads").stdout.splitlines()
        self.assertEqual(header.split()[:9], ["Thread", "Process", "TID", "PID", "Event", "Samples",
                                              "Events", "%Selection", "%Total"])
        alpha = next(line.split() for line in lines if line.startswith("alpha"))
        self.assertRegex(" ".join(alpha[1:4]), r"^shares 0x[0-9a-f]+ 0x[0-9a-f]+$")

        supported = self.samptop("view", "-threads", "-sc").stdout.strip()
        self.assertTrue(supported.startswith("Thread,Process,TID:hex,PID:hex,Event,EventId:dec,"))
        self.samptop("view", "-threads", "-cl", supported)

        header, *lines = self.samptop("view", "-thread", "-cl",
                                      "Thread,Process,Event,Samples,TID:dec").stdout.splitlines()
        self.assertEqual(header.split(), ["Thread", "Process", "Event", "Samples", "TID"])
        self.assertIn(["alpha", "shares", alpha[4], alpha[5], str(int(alpha[2], 16))],
                      [line.split() for line in lines])

        # A sample from before the thread named itself is in a row of the name it had then.
        rows = self.rows("-threads", "-cpu", "--where", f"TID={alpha[2]}", "--where", "EventId=0",
                         "--where", "Thread=alpha")
        self.assertEqual(len({row["CPU"] for row in rows}), len(rows))
        self.assertEqual(sum(int(row["Samples"]) for row in rows), int(alpha[5]))

    def test_work_with_the_period_of_the_rotation_is_not_skewed(self):
        counts = self.record(*FOUR_SETS, "--", workload("turns"), 6, 40)
        rows = self.by_function("--where", "Event=page-faults", "-cl",
                                "Function,Events,Estimate,Estimate:low,Estimate:high")
        for _, function, truth in map(str.split, counts.splitlines()[:3]):
            events, estimate, low, high = map(int, list(rows[function].values())[1:])
            # Twice the 95% interval leaves no room for chance, and still none for a skew.
            self.assertAlmostEqual(estimate, int(truth), delta=high - low, msg=rows[function])
            self.assertLess(high - low, 2 * estimate)
            self.assertLess(events, 0.6 * int(truth))

    def test_thin_and_undefined_ratios_come_last(self):
        self.record("-e", "page-faults:sa=10", "--", workload("faults"), 200000)
        table = self.samptop("view", "--ratio", "R=1e6*[page-faults]/[0]", "--sort", "R",
                             "--kernel", "caller", "-cl", "R,Function").stdout
        cells = [line.split()[0] for line in table.split("\n\n")[0].splitlines()[1:]]
        ranks = [2 if cell == "-" else 1 if cell.startswith("~") else 0 for cell in cells]
        self.assertEqual(ranks, sorted(ranks), table)
        self.assertEqual(ranks[0], 0, table)
        self.assertGreater(ranks[-1], 0, table)

    def test_a_ratio_without_a_value_is_unknown_or_an_error(self):
        self.record("-e", "page-faults,alignment-faults", "--", workload("faults"), 20000)
        rows = self.rows("--ratio", "R=[page-faults]/[alignment-faults]", "-cl", "Function,R,R:high")
        self.assertEqual({(row["R"], row["R:high"]) for row in rows}, {("", "")})
        self.assertIn("branch-misses",
                      self.samptop("view", "--ratio", "R=[branch-misses]", status=2).stderr)
        self.assertRegex(self.samptop("view", "--ratio", "R=2*[page-fautls]", status=2).stderr,
                         r"position \d.*did you mean page-faults")

    def test_kernel_time_is_shown_charged_to_its_caller_or_hidden(self):
        self.record("--", workload("faults"), 200000)
        shown, charged, hidden = (
            {name: int(row["Samples[0]"]) for name, row in
             self.by_function("--kernel", mode, "-cl", "Function,Samples[0]").items()}
            for mode in ("show", "caller", "hide"))
        self.assertEqual(hidden["touch_many"], shown["touch_many"])
        self.assertGreater(charged["touch_many"], shown["touch_many"] + 10)
        self.assertLess(sum(hidden.values()), sum(shown.values()))
        self.assertLess(len(charged), len(shown))

    def test_a_function_is_unchanged_when_another_gets_faster(self):
        for many, few in ((60000, 20000), (20000, 20000)):
            self.record("-e", "page-faults:sa=101", "--", sys.executable, "-c", f"""if True:
                import mmap, threading
                def touch(name, pages):
                    open("/proc/thread-self/comm", "w").write(name)
                    for _ in range(pages // 100):
                        with mmap.mmap(-1, 100 * mmap.PAGESIZE) as area:
                            area[::mmap.PAGESIZE] = bytes(100)
                for job in ("tuned", {many}), ("other", {few}):
                    thread = threading.Thread(target=touch, args=job)
                    thread.start()
                    thread.join()""")
        rows = {row["Thread"]: row for row in self.rows(
            "a0::r0", "a0::r1", "-threads", "--where", "Event=page-faults", command="diff")}
        self.assertAlmostEqual(float(rows["tuned"]["Estimate:change"]), -66.7, delta=3)
        self.assertAlmostEqual(float(rows["other"]["Estimate:change"]), 0, delta=5)
        self.assertEqual([rows[name]["Estimate:noise"] for name in ("tuned", "other")], ["0", "1"])


if __name__ == "__main__":
    main()
