"""`samptop selftest` on the real kernel."""
import json
import os
import socket

import harness
from harness import SAMPTOP, as_user, needs, needs_root


class Selftest(harness.TestCase):
    def passed(self, argv):
        """The report of a run that counted its page faults well, alone and in rotation."""
        text = self.call([*argv, "selftest", "-t", "4", "--format", "json"]).stdout
        report = json.loads(text)
        faults = [check for check in report["checks"]
                  if (check["Name"], check["Load"]) == ("minor-faults", "page faults")]
        self.assertEqual({check["Run"] for check in faults}, {"alone", "rotated"})
        for check in faults:
            # A busy machine may leave a load too little time, but never makes it wrong.
            if check["Verdict"] != "right":
                self.assertRegex(check["Why"], "too little CPU time|too few samples")
        return report

    def test_it_passes_and_tells_nothing_private(self):
        report = self.passed([SAMPTOP])
        self.assertEqual(report["machine"][0]["Kernel"], os.uname().release)
        texts = [value for rows in report.values() for row in rows for value in row.values()
                 if isinstance(value, str)]
        self.assertNotIn(socket.gethostname(), texts)
        self.assertNotRegex(" ".join(texts), r"(^|\s)/\w")

    @needs_root
    @needs("strip")
    def test_a_stripped_program_passes_without_root(self):
        program = self.public(SAMPTOP)
        self.call(["strip", program])
        self.passed(as_user([program]))

    def test_a_run_that_is_too_short_proves_nothing_and_says_so(self):
        out = self.samptop("selftest", "-t", "0.1").stdout
        self.assertRegex(out, r"page-faults .* unavailable: its load got too little CPU time")
        self.assertIn(" 0 wrong", out)
        self.assertEqual("PMU: none" in out, "only software events were tested" in out)


if __name__ == "__main__":
    harness.main()
