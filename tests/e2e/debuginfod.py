"""Fetching debug files: from a real debuginfod, and from a listener that never answers."""
import ctypes.util
import socket
import subprocess
import sys
import tempfile
import unittest

import building
import harness
from building import SPIN_MS
from harness import needs, needs_root, wait_until

WITH_LOOPBACK = """
import fcntl, os, socket, struct, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
print("up", flush=True)
os.dup2(2, 1)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@needs("gcc", "objcopy", "readelf")
@unittest.skipUnless(ctypes.util.find_library("debuginfod"), "needs libdebuginfod")
class Debuginfod(building.TestCase):
    def setUp(self):
        super().setUp()
        self.program = self.build("a")
        self.split_debug(self.program, self.tmp / "served/a.debug", link=False)
        self.env = {name: value for name, value in self.env.items()
                    if not name.lower().endswith("_proxy")}
        self.env["DEBUGINFOD_CACHE_PATH"] = str(self.tmp / "cache")

    def silent_listener(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(listener.close)
        self.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # Longer than any test waits, so that only samptop's own choice ends a download.
        self.env["DEBUGINFOD_TIMEOUT"] = "3600"
        return listener

    def test_nothing_connects_unless_asked(self):
        listener = self.silent_listener()
        self.record("--call-graph", "dwarf", "--", self.program, SPIN_MS)
        listener.setblocking(False)
        self.assertRaises(BlockingIOError, listener.accept)

    def test_a_silent_server_stalls_neither_a_recording_nor_its_end(self):
        listener = self.silent_listener()
        self.assert_hottest(self.record("--debuginfod", "--", self.program, SPIN_MS), "Module", "a")
        listener.setblocking(False)
        listener.accept()[0].close()

    def test_the_screen_shows_progress_and_goes_on(self):
        self.silent_listener()
        process = self.spin([self.program])
        terminal = self.terminal([harness.SAMPTOP, "--debuginfod", "-p", process.pid], (120, 24))
        terminal.expect("debuginfod: fetching")
        terminal.expect(r"a\+0x")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)

    def start_server(self):
        """debuginfod listens on every interface, so it gets a network with none but loopback.
        Returns the words that run a command in there."""
        server = self.start(["unshare", "--net", sys.executable, "-c", WITH_LOOPBACK, "debuginfod",
                             "-p", 8002, "-d", ":memory:", "-F", "served"],
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        if server.stdout.readline() != "up\n":
            self.skipTest("needs a network namespace")
        inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        self.env["DEBUGINFOD_URLS"] = "http://127.0.0.1:8002"
        probe = [*inside, "debuginfod-find", "debuginfo", self.build_id(self.program)]
        wait_until(lambda: self.call(probe, status=None, env={
            "DEBUGINFOD_CACHE_PATH": tempfile.mkdtemp(dir=self.tmp)}).returncode == 0,
            "debuginfod to find the file")
        return inside

    @needs_root
    @needs("debuginfod", "debuginfod-find", "unshare", "nsenter")
    def test_names_and_lines_arrive_from_a_real_server(self):
        inside = self.start_server()
        process = self.spin([self.program])
        terminal = self.terminal([*inside, harness.SAMPTOP, "--debuginfod", "-p", process.pid],
                                 (120, 24))
        terminal.expect(r" hot\b")
        terminal.press("l")
        terminal.expect(rf"spin\.c\W+{building.hot_line('spin.c')[1]}\b")
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)


if __name__ == "__main__":
    harness.main()
