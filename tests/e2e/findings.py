"""Programs with known causes: one of the first two findings names the cause, and none is false."""
import json
import re
import shutil
import socket
import subprocess
import sys
import unittest
from pathlib import Path

import building
import harness
from harness import SAMPTOP, as_user, needs, needs_root, wait_until, workload

WORKLOADS = harness.SOURCE / "tests/workloads"
# These are true of any program while the machine is busy with something else.
OF_THE_MACHINE = {"run-queue", "throttled", "steal"}
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=Path("postgres"))


def line_of(mark):
    lines = (WORKLOADS / "slow.c").read_text().splitlines()
    return f"slow.c:{next(i for i, line in enumerate(lines, 1) if mark in line)}"


class FindingsTest(building.TestCase):
    def report(self, *args, program=(SAMPTOP,)):
        done = self.call([*program, "report", "--format", "json", *args])
        findings = json.loads(done.stdout)["findings"]
        for finding in findings:
            self.assertTrue(0 < finding["share_low"] <= finding["share"] <= 1, finding)
        seconds = [finding["seconds"] for finding in findings]
        self.assertEqual(seconds, sorted(seconds, reverse=True))
        return findings

    def check(self, findings, *causes, also=()):
        """A cause is a pattern for `KIND FUNCTION: TEXT`. They are the first findings, in any
        order, and `also` are the kinds of the others that would be true. Returns the first's."""
        wanted = {cause.split()[0] for cause in causes}
        # A busy machine also loses samples and has interrupts, and those are then true findings.
        own = [finding for finding in findings if finding["kind"] not in OF_THE_MACHINE - wanted
               and not re.search("its samples were lost|interrupts take", finding["text"])]
        lines = [f"{each['kind']} {each['function']}: {each['text']}" for each in own]
        shown = "\n".join(f"{each['kind']}: {each['text']}" for each in findings)
        found = []
        for cause in causes:
            matches = [each for each, line in zip(own[:2], lines) if re.match(cause, line)]
            self.assertTrue(matches, f"none of the first two is {cause!r}:\n{shown}")
            found.append(matches[0])
        self.assertLessEqual({each["kind"] for each in own if each not in found}, set(also), shown)
        return found[0]


class C(FindingsTest):
    def slow(self, name, *causes, also=()):
        return self.check(self.report("--", workload("slow"), name), *causes, also=also)

    def test_a_hot_loop_is_named_with_its_line_and_not_the_decoy(self):
        finding = self.slow("hot", "hot hash_rows: slow: hash_rows takes")
        self.assertEqual(finding["line"], line_of("the hot line"))
        self.assertAlmostEqual(finding["share"], 500 / 520, delta=0.1)

    def test_an_inlined_function(self):
        self.slow("inlined", "hot mix_bits: .*inlined in digest")

    def test_a_library_counts_for_its_caller(self):
        self.slow("library", "hot build_message: .*mostly in .*(strlen|libc)")

    def test_small_functions_count_for_the_one_that_calls_them_all(self):
        self.slow("spread", "hot reload_config: .*and what it calls")

    @needs_root
    def test_page_faults(self):
        self.slow("faults", "kernel fill_buffer: .*page faults", also=["hot"])

    @needs_root
    def test_small_writes(self):
        self.slow("small-writes", "kernel log_bytes: .*write.*buffer", also=["hot", "disk"])

    @needs_root
    def test_a_hot_loop_and_page_faults(self):
        self.slow("hot-and-faults", "hot hash_rows:", "kernel fill_buffer:", also=["hot"])

    def test_syncs(self):
        if self.call(["stat", "-f", "-c", "%T", "."]).stdout.strip() in ("tmpfs", "ramfs"):
            self.skipTest("needs a disk for its temporary files")
        # A fast disk leaves only the kernel's own work.
        self.slow("sync", "(disk|kernel) save_record: .*fsync", also=["disk", "kernel", "blind"])

    def test_a_lock_has_its_holder_and_what_that_runs(self):
        finding = self.slow("contended", "lock add_row: slow: 4 threads .* held by loader.*"
                            "runs in hash_rows", "hot hash_rows:")
        self.assertEqual(finding["line"], line_of("the contended line"))

    def test_a_holder_that_sleeps(self):
        self.slow("sleeping-holder", "lock add_row: .*sleeps in refresh_cache")

    def test_a_deadlock_has_both_sides(self):
        text = self.slow("deadlock", "deadlock ")["text"]
        self.assertRegex(text, "payer,? (which )?waits .*debit[^,]* held by payee")
        self.assertRegex(text, "payee,? (which )?waits .*credit[^,]* held by payer")

    def test_a_file_lock(self):
        self.slow("file-lock", "lock lock_spool: .*file lock")

    def test_a_client_waits_for_replies_and_its_server_for_work(self):
        self.slow("replies", "network fetch_price: slow: a thread .*reply")

    def test_a_hot_loop_and_replies(self):
        self.slow("hot-and-replies", "hot hash_rows:", "network fetch_price:")

    def test_one_thread_holds_the_others_up(self):
        self.slow("serial", "serial hash_rows: .*4 threads wait .* in take_turns", "hot hash_rows:")

    def test_more_threads_than_cpus(self):
        self.slow("crowd", "run-queue hash_rows:", "hot hash_rows:")

    def test_idle_threads_wait_for_nobody(self):
        self.slow("hot-beside-idle-threads", "hot hash_rows:")

    def test_an_idle_program_has_none(self):
        self.assertEqual(self.report("--", workload("slow"), "idle"), [])
        self.assertEqual(self.report("--", "true"), [])

    def test_code_without_names_gets_the_remedy(self):
        self.call(["strip", self.public(workload("slow"))])
        self.check(self.report("--", "./slow", "hot"), "blind None: .*without names.*stripped",
                   also=["hot"])

    @needs_root
    def test_a_shell_loop(self):
        loop = "for i in $(seq 600); do env true; done"
        self.check(self.report("--", "sh", "-c", loop), "kernel None: .*short-lived",
                   also=["kernel", "hot", "blind"])


@needs_root
class WithoutRoot(FindingsTest):
    def slow(self, name, *causes, also=()):
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
            self.skipTest("needs a perf_event_paranoid of 2")
        self.tmp.chmod(0o777)
        findings = self.report("--", self.public(workload("slow")), name,
                               program=as_user([self.public(SAMPTOP)]))
        self.check(findings, *causes, also=also)

    def test_a_lock(self):
        self.slow("contended", "lock add_row: .*held by loader", "hot hash_rows:")

    def test_page_faults_tell_whose_the_unseen_time_is(self):
        self.slow("faults", "kernel fill_buffer: .*only root.*page faults", also=["hot"])


class Cxx(FindingsTest):
    def test_templates_and_mutexes_count_for_their_callers(self):
        program = self.build("slow", "-pthread", source="slow.cc", compiler="g++")
        for name, *causes in (
                ("sort", r"hot shop::rank_orders\(\): .*sort"),
                ("copies", "hot shop::copy_catalog"),
                ("contended", r"lock shop::Index::add\(int\): .*Index::rebuild",
                 "hot shop::Index::rebuild")):
            with self.subTest(name):
                self.check(self.report("--", program, name), *causes, also=["kernel"])


@unittest.skipIf(sys.version_info < (3, 11), "needs Python 3.11")
class Python(FindingsTest):
    def run_python(self, name):
        return self.report("--", sys.executable, "-I", "-S", WORKLOADS / "slow_python.py", name)

    def test_a_hot_function(self):
        self.check(self.run_python("hot"), "hot find_duplicates: .*slow_python.py")

    def test_the_standard_library_counts_for_its_caller(self):
        self.check(self.run_python("library"), "hot load_settings: .*mostly in loads",
                   also=["kernel"])

    def test_the_gil(self):
        self.check(self.run_python("gil"), "lock find_duplicates: .*the GIL",
                   "hot find_duplicates:")

    def test_a_lock(self):
        self.check(self.run_python("contended"), "lock .*update_stock:")

    def test_replies(self):
        self.check(self.run_python("replies"), "network ask_server:")

    def test_an_idle_program_has_none(self):
        self.assertEqual(self.run_python("idle"), [])


@needs("javac", "java")
class Java(FindingsTest):
    def test_a_hot_method_a_monitor_and_an_idle_pool(self):
        self.call(["javac", "-d", ".", WORKLOADS / "SlowJava.java"])
        command = ["--", "java", "-Xshare:auto", "SlowJava"]
        with self.subTest("hot"):
            self.check(self.report(*command, "hot"), "hot SlowJava.scoreOrders")
        with self.subTest("contended"):
            self.check(self.report(*command, "contended"), "lock SlowJava.postEntry")
        with self.subTest("idle"):
            self.assertEqual(self.report(*command, "idle"), [])


class Servers(FindingsTest):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]

    def serve(self, argv):
        def listens():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", self.port)) == 0

        server = self.start(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(listens, f"{argv} to listen")
        return server.pid

    def watch(self, pid):
        return self.report("-p", pid, "-t", "1.5")

    def client(self, *argv):
        return self.start(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    @needs("redis-server", "redis-cli")
    def test_redis(self):
        pid = self.serve(["redis-server", "--bind", "127.0.0.1", "--port", self.port, "--save", "",
                          "--enable-debug-command", "local"])
        cli = ["redis-cli", "-p", self.port]
        with self.subTest("idle"):
            self.assertEqual(self.watch(pid), [])
        with self.subTest("its client"):
            self.check(self.report("--", *cli, "debug", "sleep", "1"), "network .*reply")
        with self.subTest("KEYS"):
            self.call([*cli, "debug", "populate", "100000"])
            self.client(*cli, "-r", "-1", "keys", "*absent*")
            findings = self.watch(pid)
            self.check(findings, "hot (stringmatch|keysCommand|dictNext)", also=["hot"])

    @needs("nginx", "curl")
    def test_nginx(self):
        (self.tmp / "page.html").write_bytes(Path(SAMPTOP).read_bytes()[:2_000_000])
        folders = "".join(f"{use}_temp_path .;"
                          for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.tmp / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {folders} gzip on; "
            f"gzip_comp_level 9; server {{ listen 127.0.0.1:{self.port}; root .; }} }}")
        pid = self.serve(["nginx", "-p", self.tmp, "-c", "nginx.conf", "-e", "stderr"])
        with self.subTest("idle"):
            self.assertEqual(self.watch(pid), [])
        with self.subTest("gzip"):
            self.client("curl", "--noproxy", "*", "-H", "Accept-Encoding: gzip",
                        f"http://127.0.0.1:{self.port}/page.html?[1-100000]")
            self.check(self.watch(pid), "hot .*deflate")

    @needs_root
    @needs(str(POSTGRES), "psql")
    def test_postgresql(self):
        data = self.tmp / "data"
        data.mkdir()
        shutil.chown(data, harness.NOBODY)
        self.call(as_user([POSTGRES.with_name("initdb"), "--no-sync", "--no-locale", data]))
        pid = self.serve(as_user([POSTGRES, "-F", "-D", data, "-k", data, "-h", "127.0.0.1", "-p",
                                  self.port, "-c", "jit=off"]))
        psql = ["psql", "-XAt", "-h", "127.0.0.1", "-p", self.port, "-U", "nobody", "postgres",
                "-c"]

        def sessions_in(event):
            query = f"select count(*) from pg_stat_activity where wait_event_type = '{event}'"
            return self.call([*psql, query + " and backend_type = 'client backend'"]).stdout.strip()

        wait_until(lambda: not self.call([*psql, "create table t as select 1 n"], status=None)
                   .returncode, "PostgreSQL to start")
        with self.subTest("idle"):
            self.assertEqual(self.watch(pid), [])
        with self.subTest("a row lock"):
            self.client(*psql, "update t set n = 2; select pg_sleep(600)")
            wait_until(lambda: sessions_in("Timeout") == "1", "the holder to sleep")
            for _ in range(3):
                self.client(*psql, "update t set n = 3")
            wait_until(lambda: sessions_in("Lock") == "3", "the others to wait")
            self.check(self.watch(pid), "lock LockTuple: postgres: 2 processes wait",
                       "lock XactLockTableWait:")


if __name__ == "__main__":
    harness.main()
