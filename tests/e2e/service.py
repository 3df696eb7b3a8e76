"""The systemd units, as far as they can be tried without being the system's systemd."""
import grp
import os
import re
import shlex
import signal

import harness
from harness import NOBODY, SAMPTOP, SOURCE, as_user, needs, needs_root, wait_until, workload
from serve import ServerTest, total

UNITS = {name: (SOURCE / f"contrib/samptop-{name}.service").read_text()
         for name in ("record", "serve")}
STRANGER = 12345


def setting(unit, name):
    return shlex.split(re.search(rf"^{name}=(.*)", UNITS[unit], re.MULTILINE)[1])


class Service(ServerTest):
    @needs("systemd-analyze")
    def test_systemd_understands_every_line(self):
        for name, text in UNITS.items():
            unit = self.tmp / f"samptop-{name}.service"
            unit.write_text(text.replace("ExecStart=samptop", f"ExecStart={SAMPTOP}"))
            done = self.call(["systemd-analyze", "verify", "--man=no", unit])
            self.assertNotIn("samptop", done.stderr)

    def start_recorder(self):
        """In a PID namespace, beside a stranger's load, with nobody's group for samptop's."""
        self.results.mkdir(int(setting("record", "StateDirectoryMode")[0], 8))
        os.chown(self.results, 0, NOBODY)
        granted = "".join(f",+{name[4:].lower()}"
                          for name in setting("record", "CapabilityBoundingSet"))
        options = [grp.getgrgid(NOBODY).gr_name if word == "samptop" else word
                   for word in setting("record", "ExecStart")[1:]]
        load = as_user([str(self.public(workload("load"))), "busy", "1", "100"], STRANGER)
        return self.start(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                           f'{shlex.join(load)} & exec "$@"', "sh", "setpriv", "--no-new-privs",
                           f"--regid={NOBODY}", "--clear-groups", f"--bounding-set=-all{granted}",
                           SAMPTOP, *options])

    @needs_root
    @needs("unshare")
    def test_another_users_functions_reach_the_server_and_nobody_else(self):
        recorder = self.start_recorder()
        program, token = self.public(SAMPTOP), self.token_file()
        os.chown(token, NOBODY, NOBODY)
        self.serve(setting("serve", "ExecStart")[2], "--token-file", token, wrap=as_user,
                   program=program)
        wait_until(lambda: total(self.scrape(), "samptop_function_cpu", '"hot_spin"')
                   and total(self.scrape(), "samptop_wait_seconds_total", '"load"'),
                   "the load to be served")
        self.stop()
        refused = self.call(as_user([program, "view", "system::r0"], STRANGER), status=1)
        self.assertIn("Permission denied", refused.stderr)

        # unshare itself ignores the signal, and passes on the recorder's status.
        os.killpg(recorder.pid, signal.SIGTERM)
        self.assertEqual(recorder.wait(harness.PATIENCE), 0)
        self.assertNotIn("damage", self.samptop("view", "system::r0").stderr)


if __name__ == "__main__":
    harness.main()
