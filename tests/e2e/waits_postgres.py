"""PostgreSQL under pgbench: the screen tells row locks from fsync, as pg_stat_activity does."""
import collections
import os
import shutil
import signal
import socket
import subprocess
import unittest
from pathlib import Path

import harness
from harness import NOBODY, SAMPTOP, as_user, wait_until

FOLDERS = os.pathsep.join([*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]),
                           os.defpath])
POSTGRES = shutil.which("postgres", path=FOLDERS)
CLIENTS = 8
# The pause holds the row's lock, however fast the machine is.
ONE_ROW = "begin; update counts set n = n + 1 where id = 0; select pg_sleep(0.005); commit;"
# Commits that need no word from the client, and so wait for nothing but the log.
OWN_ROWS = """do $$ begin for i in 1..200 loop
update counts set n = n + 1 where id = :client_id; commit; end loop; end $$;"""
ACTIVITY = "select wait_event from pg_stat_activity where application_name = 'pgbench';"
REASONS = {"transactionid": "lock", "tuple": "lock", "WALWrite": "disk", "WALSync": "disk",
           "WalWrite": "disk", "WalSync": "disk"}


@unittest.skipUnless(POSTGRES, "needs PostgreSQL")
class Postgres(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.programs = Path(POSTGRES).parent
        owner = list
        if os.geteuid() == 0:
            owner = as_user
            os.chown(self.tmp, NOBODY, NOBODY)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.env.update(PGHOST="127.0.0.1", PGPORT=str(port), PGUSER="test", PGDATABASE="postgres")
        self.call(owner([self.programs / "initdb", "-N", "-A", "trust", "-U", "test", "data"]))
        self.server = self.start(owner([POSTGRES, "-D", "data", "-h", "127.0.0.1", "-k", ""]),
                                 stderr=subprocess.DEVNULL)
        # Its children have sessions of their own, and it has shared memory to give back.
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.send_signal, signal.SIGQUIT)
        wait_until(lambda: not self.call([self.programs / "pg_isready"], status=None).returncode,
                   "the server")
        self.sql("create table counts as select id, 0 as n from generate_series(0, 99) id;"
                 "alter table counts add primary key (id);")

    def sql(self, script):
        (self.tmp / "script").write_text(script)
        return self.call([self.programs / "psql", "-XAtqf", "script"]).stdout

    def check(self, script, reason, functions, other):
        (self.tmp / "load").write_text(script)
        clients = self.start([self.programs / "pgbench", "-nc", CLIENTS, "-T", 600, "-f", "load"],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: self.sql(ACTIVITY).count("\n") == CLIENTS, "the clients")
        screen = self.terminal([SAMPTOP, "-w", 2, "-p", self.server.pid])
        screen.expect("postgres")
        screen.press("w")
        screen.expect(rf"^>.* {reason} .*({functions})")
        screen.press("q")

        recorder = self.start([SAMPTOP, "record", "--waits", "-t", 2, "-p", self.server.pid],
                              stderr=subprocess.DEVNULL)
        looks = 80
        events = self.sql(f"{ACTIVITY} select pg_sleep(0.02);\n" * looks).split()
        self.assertEqual(recorder.wait(), 0)
        clients.kill()
        theirs = collections.Counter(map(REASONS.get, events))
        # A backend that was woken keeps its wait_event until it gets a CPU.
        rows = self.rows("--waits", "-cl", "Function,Reason,%Wait")
        places = {row["Function"] for row in rows if row["Reason"] == reason}
        ours = sum(float(row["%Wait"]) for row in rows if row["Function"] in places and
                   row["Reason"] in (reason, "run-queue")) / 100
        self.assertGreater(theirs[reason] / looks, CLIENTS / 2, theirs)
        self.assertAlmostEqual(ours, theirs[reason] / looks, delta=CLIENTS / 5, msg=rows[:8])
        self.assertLess(sum(float(row["%Wait"]) for row in rows if row["Reason"] == other) / 100,
                        theirs[other] / looks + CLIENTS / 8, rows[:8])

    def test_clients_that_contend_for_a_row(self):
        self.check(ONE_ROW, "lock", "XactLockTableWait|LockTuple", "disk")

    def test_clients_that_wait_for_fsync(self):
        self.need_disk()
        self.check(OWN_ROWS, "disk", "XLogFlush", "lock")


if __name__ == "__main__":
    harness.main()
