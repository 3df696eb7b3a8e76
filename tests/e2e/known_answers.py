"""The main job on the real kernel, with workloads that know their own answer."""
import harness
from harness import workload


def answers(output):
    return {name: float(value) for name, value in map(str.split, output.splitlines())}


class KnownAnswers(harness.TestCase):
    def test_two_threads_show_their_60_30_10_split(self):
        truth = answers(self.samptop("record", "--", workload("shares"), "2").stdout)
        rows = self.rows("-threads", "-functions", "-cl", "Thread,Function,Samples,Event",
                         "--where", f"Event={self.reference()}")
        self.assertNotIn("never_called", {row["Function"] for row in rows})
        for thread in ("alpha", "beta"):
            samples = {row["Function"]: int(row["Samples"]) for row in rows
                       if row["Thread"] == thread and row["Function"] in truth}
            for function, share in (("sixty", 60), ("thirty", 30), ("ten", 10)):
                with self.subTest(thread=thread, function=function):
                    self.assertAlmostEqual(100 * samples[function] / sum(samples.values()), share,
                                           delta=2.5)

    def test_page_fault_events_match_the_exact_count(self):
        for event in ("page-faults", "page-faults:sa=97"):
            truth = answers(self.samptop("record", "-e", event, "--", workload("faults"),
                                         "750000").stdout)
            events = {row["Function"]: int(row["Events[page-faults]"] or 0)
                      for row in self.rows("-cl", "Function,Events[page-faults]")}
            with self.subTest(event=event):
                self.assertAlmostEqual(events["touch_many"] / truth["touch_many"], 1, delta=0.04)
                self.assertEqual(events.get("compute", 0), 0)

    def test_events_are_samples_times_the_sav_exactly(self):
        self.samptop("record", "-e", "page-faults:sa=97", "--", workload("faults"), "20000")
        rows = self.rows("-cl", "Function,Samples,SAV,Events", "--where", "Event=page-faults")
        self.assertIn("touch_many", {row["Function"] for row in rows})
        for row in rows:
            self.assertEqual((float(row["SAV"]), int(row["Events"])), (97, 97 * int(row["Samples"])))

    def reference(self):
        return self.rows("-cl", "Event,Samples", "--where", "EventId=0")[0]["Event"]


if __name__ == "__main__":
    harness.main()
