"""The systemd unit, as far as it can be tried without being the system's systemd."""
import re
import shlex
import signal

import harness
from harness import SAMPTOP, SOURCE, as_user, needs, needs_root, wait_until, workload

UNIT = (SOURCE / "contrib/samptop-record.service").read_text()


def setting(name):
    return shlex.split(re.search(rf"^{name}=(.*)", UNIT, re.MULTILINE)[1])


class Service(harness.TestCase):
    @needs("systemd-analyze")
    def test_systemd_understands_every_line(self):
        unit = self.tmp / "samptop-record.service"
        unit.write_text(UNIT.replace("ExecStart=samptop", f"ExecStart={SAMPTOP}"))
        done = self.call(["systemd-analyze", "verify", "--man=no", unit])
        self.assertNotIn("samptop", done.stderr)

    @needs_root
    def test_its_command_and_capabilities_name_another_users_functions(self):
        granted = "".join(f",+{name[4:].lower()}" for name in setting("CapabilityBoundingSet"))
        load = self.start(as_user([self.public(workload("load")), "busy", "1", "100"]))
        recorder = self.start(["setpriv", "--no-new-privs", f"--bounding-set=-all{granted}",
                               SAMPTOP, *setting("ExecStart")[1:]])
        wait_until(lambda: "hot_spin" in self.samptop("view", "system::r0", "--where",
                                                      f"PID={load.pid}", status=None).stdout,
                   "the load to be recorded")
        recorder.send_signal(signal.SIGTERM)
        self.assertEqual(recorder.wait(harness.PATIENCE), 0)
        self.assertNotIn("damage", self.samptop("view", "system::r0").stderr)


if __name__ == "__main__":
    harness.main()
