"""samptop serve, on loopback, with Prometheus, promtool and pprof as its clients."""
import base64
import concurrent.futures
import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.parse
import urllib.request

import harness
from harness import NOBODY, SAMPTOP, as_user, needs, needs_root, wait_until, workload

TOKEN = "k7Qw-secret+/="
BEARER = {"Authorization": f"Bearer {TOKEN}"}
CPU = "samptop_cpu_seconds_total"


def total(series, name, *labels):
    return sum(value for key, value in series.items()
               if key.startswith(name) and all(label in key for label in labels))


class ServerTest(harness.TestCase):
    def token_file(self, text=TOKEN + "\n", mode=0o600):
        path = self.tmp / "token"
        path.write_bytes(text.encode())
        path.chmod(mode)
        return path

    def serve(self, *args, wrap=lambda argv: argv, program=SAMPTOP):
        self.log = self.tmp / "server.log"
        with self.log.open("w") as log:
            self.server = self.start(wrap([program, "serve", "--listen", "127.0.0.1:0", *args]),
                                     stderr=log)
        self.port = int(wait_until(lambda: re.search(r"127.0.0.1:(\d+)/", self.log.read_text()),
                                   self.log.read_text)[1])

    def stop(self):
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(self.server.wait(harness.PATIENCE), 0)

    def get(self, path, headers=BEARER, method="GET", body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port,
                                                           harness.PATIENCE)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def scrape(self):
        status, body = self.get("/metrics")
        self.assertEqual(status, 200)
        lines = [line.rsplit(" ", 1) for line in body.decode().split("\n")[:-1] if line[0] != "#"]
        series = {key: float(value) for key, value in lines}
        self.assertEqual(len(series), len(lines))
        return series

    def record_shares(self, seconds, *options):
        """Returns the CPU time by the workload's own clocks, which leave out its start."""
        done = self.samptop("record", *options, "--", workload("shares"), seconds)
        return sum(map(float, re.findall(r"\d+\.\d+", done.stdout)))

    def record_briefly(self, *options):
        """Returns the CPU time in the result, of which the workload's start is a good part."""
        self.record_shares(0.2, *options)
        return sum(float(row["Estimate[cpu-clock]"])
                   for row in self.rows("-processes", "-cl", "Estimate[cpu-clock]")) / 1e9


class Counters(ServerTest):
    def test_they_never_fall_while_results_rotate_and_recorders_restart(self):
        self.serve("--token-file", self.token_file())
        last, truth = {}, 0

        def has_all():
            nonlocal last
            series = self.scrape()
            for key, value in last.items():
                self.assertGreaterEqual(series[key], value, key)
            last = series
            return recording.done() and total(series, CPU) > 0.97 * (truth + recording.result())

        # The second recorder deletes the results of the first, once they have been counted.
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for options in (2.5, "--rotate", 1), (1.5, "--rotate", 600, "--keep", 1):
                recording = pool.submit(self.record_shares, *options, "--waits")
                wait_until(has_all, lambda: f"all of the CPU time in {last}")
                truth += recording.result()
        self.assertEqual(len(list(self.results.glob("a0/*.samptop"))), 1)
        self.assertAlmostEqual(total(last, CPU, 'process="shares"') / truth, 1, delta=0.05)
        self.assertAlmostEqual(
            total(last, "samptop_function_cpu", 'module="shares",function="sixty"') / truth, 0.6,
            delta=0.06)
        self.assertGreater(total(last, "samptop_wait_seconds_total", 'process="shares"'), 2)
        self.assertIn("samptop_lost_samples_total", last)

        # Results were deleted, so a new server cannot count as far, and begins at 0.
        self.stop()
        self.serve()
        self.assertEqual(total(self.scrape(), CPU), 0)

    def test_a_short_activity_counts_from_its_start_and_a_copy_counts_once(self):
        truth = self.record_briefly()
        shutil.copy(self.results / "a0/r0.samptop", self.results / "a0/r1.samptop")
        (self.results / "a0/r2.samptop").write_text("no result")
        self.serve("a0")
        series = self.scrape()
        self.assertAlmostEqual(total(series, CPU) / truth, 1, delta=0.01)
        self.assertNotIn("sixty", str(series))
        self.assertEqual(self.get("/debug/pprof/profile?seconds=1")[0], 403)

    @needs("promtool")
    def test_a_storm_of_odd_names_stays_text_and_within_the_limit(self):
        script = r'''
            odd() { printf "$1" >/proc/self/comm; i=0; while [ $i -lt $2 ]; do i=$((i+1)); done; }
            for name in 'a"} 1\nx{b="' 'back\\\\' '\377\033[2J' other; do (odd "$name" 50000); done
            for n in $(seq 600); do (odd "n$n" 1500); done'''
        self.samptop("record", "-F", 4000, "--", "sh", "-c", script)
        self.serve("--token-file", self.token_file())
        series = self.scrape()
        self.assertLessEqual(len(series), 2000)
        self.assertGreater(total(series, CPU, 'cgroup="other",process="other"'), 0)
        self.assertGreater(total(series, CPU, r'process="a\"} 1\\x0ax{b=\""'), 0)
        self.assertGreater(total(series, CPU, r'process="\\xff\\x1b[2J"'), 0)
        whole = sum(float(row["Estimate"]) for row in self.rows(
            "-processes", "--where", "Event=cpu-clock", "-cl", "Estimate")) / 1e9
        if whole:
            self.assertAlmostEqual(total(series, CPU) / whole, 1, delta=0.001)
        subprocess.run(["promtool", "check", "metrics"], input=self.get("/metrics")[1], check=True)

    @needs_root
    def test_only_the_group_that_results_are_shared_with_reads_them(self):
        truth = self.record_briefly("--share-with", NOBODY)
        program = self.public(SAMPTOP)
        self.serve(wrap=as_user, program=program)
        self.assertAlmostEqual(total(self.scrape(), CPU) / truth, 1, delta=0.01)
        stranger = self.call(as_user([program, "serve", "--listen", "127.0.0.1:0"], NOBODY - 1),
                             status=1)
        self.assertIn("Permission denied", stranger.stderr)
        self.assertIn("--share-with", stranger.stderr)
        self.call(as_user(["rm", self.results / "a0/r0.samptop"]), status=1)
        self.results.chmod(0o700)
        self.assertIn("chmod g+x", self.samptop("record", "--share-with", NOBODY, "--", "true",
                                                status=1).stderr)


class Guards(ServerTest):
    def test_every_request_needs_the_token(self):
        self.serve("--token-file", self.token_file(f"\ufeff\r\n  {TOKEN} \r\n\r\n"))

        def basic(pair):
            return "Basic " + base64.b64encode(pair.encode()).decode()

        for offered in (None, "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN,
                        "Bearer " + "x" * 2000, basic(f"{TOKEN}:"), basic(TOKEN), "Basic ###"):
            for path in ("/metrics", "/debug/pprof/profile?seconds=1", "/"):
                headers = {"Authorization": offered} if offered else {}
                self.assertEqual(self.get(path, headers)[0], 401, offered)
        for offered in (f"bearer {TOKEN}", basic(f"anyone:{TOKEN}"), basic(f":{TOKEN}")):
            self.assertEqual(self.get("/metrics", {"Authorization": offered})[0], 200)
        self.stop()
        self.assertNotIn(TOKEN, self.log.read_text())

    def test_what_it_refuses_to_start_with(self):
        for text, mode, message in ((TOKEN, 0o640, "chmod 600"), (TOKEN, 0o604, "chmod 600"),
                                    ("\n", 0o600, "empty"), (f"{TOKEN}\nb", 0o600, "lines"),
                                    (TOKEN + "\0", 0o600, "ASCII"), ("x" * 1025, 0o600, "1024")):
            done = self.samptop("serve", "--token-file", self.token_file(text, mode), status=1)
            self.assertIn(message, done.stderr)
            self.assertNotIn(TOKEN, done.stderr)
        for address, message in (("0.0.0.0:0", "--token-file"), (":0", "--token-file"),
                                 ("9746", "ADDR:PORT"), ("127.0.0.1:70000", "ADDR:PORT")):
            self.assertIn(message, self.samptop("serve", "--listen", address, status=2).stderr)
        self.serve()
        self.assertIn("in use", self.samptop("serve", "--listen", f"127.0.0.1:{self.port}",
                                             status=1).stderr)

    def test_requests_have_limits(self):
        self.serve("--token-file", self.token_file())
        for seconds in ("0", "-1", "121", "1.5", "", "9" * 30):
            self.assertEqual(self.get(f"/debug/pprof/profile?seconds={seconds}")[0], 400)
        self.assertEqual(self.get("/metrics", method="POST")[0], 405)
        self.assertEqual(self.get("/metrics", body="x")[0], 413)
        self.assertEqual(self.get("/metrics", method="HEAD"), (200, b""))
        self.assertEqual(self.get("/results")[0], 404)
        with contextlib.suppress(ConnectionError):
            self.assertEqual(self.get("/metrics", {**BEARER, "Large": "x" * 20000})[0], 431)
        status, text = self.get("/debug/pprof/profile?seconds=1")
        self.assertEqual((status, text[:20]), (503, b"nothing was recorded"))

    def test_many_slow_clients_keep_nobody_out(self):
        self.serve("--token-file", self.token_file())

        def connect(request):
            client = socket.create_connection(("127.0.0.1", self.port), harness.PATIENCE)
            self.addCleanup(client.close)
            with contextlib.suppress(ConnectionError):
                client.sendall(request.encode())
            return client

        for _ in range(8):
            connect("GET /debug/pprof/profile?seconds=100 HTTP/1.1\r\nHost: x\r\n"
                    f"Authorization: Bearer {TOKEN}\r\n\r\n")
        self.scrape()
        self.assertEqual(self.get("/debug/pprof/profile?seconds=1")[0], 429)
        slow = [connect("GET /metrics HTTP/1.1\r\nHost: x\r\nSlow: ") for _ in range(600)]
        self.scrape()
        self.assertLess(len(os.listdir(f"/proc/{self.server.pid}/fd")), 250)
        # It was let in by the limit, not by the others' timing out.
        slow[-1].sendall(f"\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
        self.assertEqual(slow[-1].recv(12), b"HTTP/1.1 200")
        self.stop()


class Clients(ServerTest):
    @needs("prometheus")
    def test_prometheus_gives_a_workloads_cpu_time(self):
        self.serve("--token-file", self.token_file())
        config = self.tmp / "prometheus.yml"
        config.write_text(json.dumps({"scrape_configs": [{
            "job_name": "samptop", "scrape_interval": "1s",
            "authorization": {"credentials_file": str(self.tmp / "token")},
            "static_configs": [{"targets": [f"127.0.0.1:{self.port}"]}]}]}))
        log = self.tmp / "prometheus.log"
        with log.open("w") as out:
            self.start(["prometheus", f"--config.file={config}", "--web.listen-address=127.0.0.1:0",
                        f"--storage.tsdb.path={self.tmp}/data"], stderr=out)
        truth = self.record_shares(3)
        port = wait_until(lambda: re.search(r'Listening on" address=127.0.0.1:(\d+)',
                                            log.read_text()), log.read_text)[1]
        query = urllib.parse.quote(f'sum({CPU}{{process="shares"}})')
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask():
            with contextlib.suppress(urllib.error.HTTPError):
                with opener.open(f"http://127.0.0.1:{port}/api/v1/query?query={query}") as answer:
                    return sum(float(each["value"][1])
                               for each in json.load(answer)["data"]["result"])
            return 0

        wait_until(lambda: ask() > 0.95 * truth, lambda: f"{truth} s, not {ask()}")
        self.assertLess(ask(), 1.05 * truth)

    @needs("go")
    def test_pprof_pulls_the_next_seconds_across_results(self):
        self.record_shares(0.2)
        self.start([SAMPTOP, "record", "-g", "--waits", "--rotate", 1, "--", workload("load"),
                    "busy", 1, 300], stderr=subprocess.DEVNULL)
        self.serve("--token-file", self.token_file())
        wait_until(lambda: total(self.scrape(), CPU, '"load"'), "the recorder")
        url = (f"http://x:{urllib.parse.quote(TOKEN, safe='')}@127.0.0.1:{self.port}"
               "/debug/pprof/profile?seconds=3")
        env = {"PPROF_TMPDIR": str(self.tmp / "pprof"), "NO_PROXY": "127.0.0.1"}
        top = self.call(["go", "tool", "pprof", "-symbolize=none", "-timeout=60", "-top", url],
                        env=env).stdout
        self.assertRegex(top, r"cum%\n.* hot_spin\n")
        # Whole intervals, so each end may be off by half of one.
        self.assertAlmostEqual(float(re.search(r"Duration: ([\d.]+)s", top)[1]), 3, delta=1)
        self.assertNotIn("sixty", top)
        saved, = (self.tmp / "pprof").iterdir()
        waits = self.call(["go", "tool", "pprof", "-symbolize=none", "-sample_index=wait", "-top",
                           saved]).stdout
        self.assertRegex(waits, r"\d+%  main\n")


if __name__ == "__main__":
    harness.main()
