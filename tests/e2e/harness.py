"""What end-to-end tests share: the built programs, a private home, workloads and a terminal."""
import contextlib
import csv
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("SAMPTOP_SOURCE", Path(__file__).resolve().parents[2])).resolve()
BUILD = Path(os.environ.get("SAMPTOP_BUILD", SOURCE / "build"))
SAMPTOP = BUILD / "samptop"
NOBODY = 65534
# How long to wait for something that must happen. Only a failing test ever waits this long.
PATIENCE = 60


def workload(name):
    """A program from tests/workloads that `make check` built."""
    return BUILD / "tests/workloads" / name


def needs_root(test):
    return unittest.skipUnless(os.geteuid() == 0, "needs root")(test)


def needs_full_speed(test):
    """For a test of amounts that are right only while samptop keeps up."""
    return unittest.skipIf(re.search(rb"__[at]san_init", SAMPTOP.read_bytes()),
                           "a sanitized samptop cannot keep up with this")(test)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")


def wait_until(condition, what):
    """Polls until `condition()` is true, and returns its value. `what` may be a function."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.05)
    return value


def with_tracefs(argv):
    """`argv`, in a mount namespace of its own in which tracefs is mounted. Needs root."""
    script = 'mountpoint -q "$0" || mount -t tracefs tracefs "$0" || exit; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "/sys/kernel/tracing", *argv]


def as_user(argv, uid=NOBODY):
    """`argv`, run as an ordinary user. Needs root."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *argv]


def session_members(session):
    """The pids of a session's live processes."""
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session and b") Z " not in Path(f"/proc/{pid}/stat").read_bytes():
                members.append(pid)
    return members


def end_session(session, grace):
    """Kills what is left of a session after `grace` seconds."""
    deadline = time.monotonic() + grace
    while (members := session_members(session)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid in members:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Terminal:
    """A command in a tmux server of its own."""

    def __init__(self, folder, argv, env, size):
        self.socket = Path(tempfile.mkdtemp(dir=folder)) / "tmux"
        self.status_file = self.socket.with_name("status")
        self.pid_file = self.socket.with_name("pid")
        self.env = env
        # The shell stays, so that the screen and the terminal's modes can be read afterwards.
        run = shlex.join(["sh", "-c", 'echo $$ >"$0"; exec "$@"', str(self.pid_file),
                          *map(str, argv)])
        status = shlex.quote(str(self.status_file))
        self.session = int(self.tmux(
            "new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", size[0], "-y", size[1],
            "sh", "-c", f"trap : INT QUIT; {run}; echo $? >{status}; exec cat"))

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *map(str, args)],
                              env=self.env, check=True, capture_output=True, text=True).stdout

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def press(self, *keys):
        """Sends keys by their tmux names: `q`, `Enter`, `Escape`, `BTab`, `F6`, `C-z`."""
        for key in keys:
            self.tmux("send-keys", "--", key)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def expect(self, pattern):
        """Waits until the screen matches a regular expression, and returns the match."""
        return wait_until(lambda: re.search(pattern, self.screen(), re.MULTILINE),
                          lambda: f"{pattern!r} on the screen:\n{self.screen()}")

    def expect_gone(self, pattern):
        wait_until(lambda: not re.search(pattern, self.screen(), re.MULTILINE),
                   lambda: f"{pattern!r} to leave the screen:\n{self.screen()}")

    def pid(self):
        return int(wait_until(lambda: self.pid_file.exists() and self.pid_file.read_text(),
                              "the command to start"))

    def status(self):
        """Waits for the command to end, and returns its exit status."""
        return int(wait_until(lambda: self.status_file.exists() and self.status_file.read_text(),
                              lambda: f"the command to end:\n{self.screen()}"))

    def close(self):
        subprocess.run(["tmux", "-S", self.socket, "kill-server"], capture_output=True)
        # The SIGCONT of a hangup can cancel the stop that LeakSanitizer waits for, forever.
        end_session(self.session, grace=10)


class TestCase(unittest.TestCase):
    """Gives each test a scratch folder `tmp`, with a results folder and config of its own."""

    maxDiff = None

    def setUp(self):
        self.tmp = Path(tempfile.mkdtemp(prefix="samptop-test."))
        self.tmp.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.tmp, ignore_errors=True)
        self.results = self.tmp / "results"
        self.env = {**os.environ, "SAMPTOP_DIR": str(self.results), "LC_ALL": "C.UTF-8",
                    "XDG_CONFIG_HOME": str(self.tmp / "config"), "TZ": "UTC"}
        for name in ("TMUX", "NO_COLOR", "DEBUGINFOD_URLS", "LINES", "COLUMNS"):
            self.env.pop(name, None)

    def call(self, argv, status=0, env=None, **options):
        """Runs a command to its end, and checks its exit status unless `status` is None."""
        done = subprocess.run(list(map(str, argv)), env={**self.env, **(env or {})}, cwd=self.tmp,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=5 * PATIENCE, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{done.args}\n{done.stdout}{done.stderr}")
        return done

    def samptop(self, *args, **options):
        return self.call([SAMPTOP, *args], **options)

    def rows(self, *args, command="view"):
        """The rows of `samptop view ARGS` as dictionaries of strings."""
        return list(csv.DictReader(io.StringIO(
            self.samptop(command, *args, "--format", "csv").stdout)))

    def start(self, argv, env=None, **options):
        """Starts a process, which is killed with its children when the test ends."""
        process = subprocess.Popen(list(map(str, argv)), env={**self.env, **(env or {})},
                                   cwd=self.tmp, text=True, start_new_session=True,
                                   **{"stdin": subprocess.DEVNULL, **options})
        self.addCleanup(self._stop, process)
        return process

    @staticmethod
    def _stop(process):
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def terminal(self, argv, size=(80, 24), env=None):
        if not shutil.which("tmux"):
            self.skipTest("needs tmux")
        terminal = Terminal(self.tmp, argv, {**self.env, **(env or {})}, size)
        self.addCleanup(terminal.close)
        return terminal

    def make_cgroup(self, kind, controller="pids"):
        """A new cgroup below our own, as its folder and its path. `kind` is cgroup2, or cgroup
        for the v1 hierarchy of that controller."""
        pattern = {"cgroup2": r"^0::(.*)", "cgroup": rf"^\d+:.*\b{controller}\b.*?:(.*)"}[kind]
        own = re.search(pattern, Path("/proc/self/cgroup").read_text(), re.M)
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        roots = [m[1] for m in mounts
                 if m[2] == kind and (kind == "cgroup2" or controller in m[3].split(","))]
        if not own or not roots:
            self.skipTest(f"no {kind} hierarchy")
        path = f"{own[1].rstrip('/')}/{self.tmp.name}"
        folder = Path(roots[0] + path)
        try:
            folder.mkdir()
        except OSError as error:
            self.skipTest(f"cannot make a cgroup: {error}")
        self.addCleanup(folder.rmdir)
        return folder, path

    def need_disk(self):
        if self.call(["stat", "-fc", "%T", "."]).stdout.strip() in ("tmpfs", "ramfs"):
            self.skipTest("the scratch folder is on no disk")

    def public(self, program):
        """A copy of a program that every user can run, wherever the build is."""
        return Path(shutil.copy(program, self.tmp))


def main():
    """Runs a file's tests. If all were skipped, exits with the status that tells automake so."""
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) >= result.testsRun else 0)
