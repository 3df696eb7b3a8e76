"""Random keys, clicks and resizes never break the screen. SAMPTOP_SEED picks other ones."""
import fcntl
import os
import pty
import random
import select
import signal
import string
import struct
import subprocess
import termios
import time

import harness
from harness import BUILD, SAMPTOP, needs_root, workload

SEED = int(os.environ.get("SAMPTOP_SEED", 1))
STEPS = 300
REPAINT, CLEARED = "\x0c", b"\033[H\033[2J"
# The NUL, which is no key, keeps Esc and the next key from being read as one sequence.
ESC = "\033\0"
UP, DOWN, RIGHT, LEFT = "\033OA", "\033OB", "\033OC", "\033OD"
KEYS = [
    # Every character but q, whether it has a binding or not.
    *(string.ascii_letters + string.digits + string.punctuation).replace("q", ""),
    # Home, End, PgUp, PgDn, Delete, F1, F6, Shift-Tab; editing keys; and bytes that are no key.
    "\033OH", "\033OF", "\033[5~", "\033[6~", "\033[3~", "\033OP", "\033[17~", "\033[Z",
    "\x01", "\x05", "\x15", "\033[1;5D", "é", "日",
    *[*"orptmflcCjkRxKnN[],.+-PLbB{}vV \t\x7f", UP, DOWN, RIGHT, LEFT] * 2,
    *[*"gF<>"] * 7, *["\r", ESC] * 14,
]
# For a pane that has just opened: its own keys, and those that take its rows away.
PANE_KEYS = [*"<><>vRn\r{}[,u*", UP, DOWN, RIGHT, LEFT]
PROMPTS = {
    "/": ["hash", "a", "nothing-has-this", "日本", "%s%n", "x" * 1200],
    "T": ["-2s", "+500ms", "14:00:20", "-1m30s", "25:61", "1e999", ""],
    "=": ["r=[cpu-clock]/[window:seconds]", "[page-faults]/2", "CPI", "r=[nothing]", "((", ""],
    "O": ["kern", "all ", "mod \033OB ", "function ", "trend", "95", "nothing", " ", ""],
    "e": ["page-faults", "minor-f \033OB ", "cache", "cpu-clock:u", "nothing", ""],
}
SIZES = [(1, 1), (2, 40), (200, 2), (20, 3), (5, 9), (33, 14), (400, 120),
         *[(80, 24), (120, 40), (160, 30)] * 4]
# Words that only a loaded view shows.
TABLE = ["Samples", "explanation", "Delta"]
STACKS = [*TABLE, "Source", "Called", "Width:"]


class Screen:
    """samptop on a terminal that only counts its repaints."""

    def __init__(self, test, args):
        self.master, slave = pty.openpty()
        test.addCleanup(os.close, self.master)
        self.errors = test.tmp / "stderr"
        self.sent, self.output = [], bytearray()
        self.set_size(120, 40)
        with self.errors.open("w") as errors:
            self.process = test.start([SAMPTOP, *args], env={"TERM": "xterm"},
                                      stdin=slave, stdout=slave, stderr=errors)
        os.close(slave)
        os.set_blocking(self.master, False)
        self.exchange("", b"overview")

    def set_size(self, columns, rows):
        self.size = columns, rows
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def exchange(self, keys, awaited):
        """Sends keys, and reads until `awaited` has come, or with None until samptop ends."""
        unsent, start = keys.encode(), len(self.output)
        deadline = time.monotonic() + harness.PATIENCE
        while unsent or not awaited or self.output.find(awaited, start) < 0:
            readable, writable, _ = select.select([self.master], [self.master] if unsent else [],
                                                  [], max(deadline - time.monotonic(), 0))
            assert readable or writable, "samptop does not answer"
            try:
                if writable:
                    unsent = unsent[os.write(self.master, unsent):]
                if readable:
                    self.output += os.read(self.master, 1 << 16)
            except BlockingIOError:
                pass
            except OSError:
                status = self.process.wait(harness.PATIENCE)
                assert not awaited, f"samptop ended with status {status}"
                return

    def press(self, keys):
        """Keys act in order, so the repaint comes once these have acted, on loaded rows."""
        self.sent.append(keys)
        self.exchange(keys + REPAINT, CLEARED)

    def resize(self, size):
        self.sent.append(size)
        self.set_size(*size)
        self.process.send_signal(signal.SIGWINCH)
        self.exchange("", CLEARED)

    def await_load(self):
        """The last whole frame lies between the last two repaints."""
        deadline = time.monotonic() + harness.PATIENCE
        while True:
            self.exchange(REPAINT, CLEARED)
            end = self.output.rfind(CLEARED)
            if self.output.find(b"loading", self.output.rfind(CLEARED, 0, end), end) < 0:
                return
            assert time.monotonic() < deadline, "the view does not load"


def random_keys(rng, size):
    kind = rng.random()
    if kind < 0.06:
        opener = rng.choice(list(PROMPTS))
        text = rng.choice(PROMPTS[opener])
        return opener + text + rng.choice(["\r", "\r", "\r" + ESC, LEFT + "\x7f\r", DOWN + ESC])
    if kind < 0.16:
        place = f"{rng.choice([0, 0, 0, 64, 65])};{rng.randint(1, size[0])}"
        row = rng.randint(1, rng.choice([size[1], min(size[1], 9)]))
        # Not on the key bar, where a click can quit.
        place += f";{max(min(row, size[1] - 1), 1)}"
        return f"\033[<{place}M\033[<{place}m"
    if kind < 0.24:
        return rng.choice("FFGg\r") + "".join(rng.choices(PANE_KEYS, k=5))
    return rng.choice(KEYS)


class RandomKeys(harness.TestCase):
    def monkey(self, args, words, first=""):
        """Goes on past STEPS until each of `words` has been on the screen."""
        rng = random.Random(f"{SEED} {self.id().rpartition('.')[2]}")
        screen = Screen(self, args)
        try:
            screen.press(first)
            for step in range(10 * STEPS):
                if step % STEPS == 0 and step:
                    words = [word for word in words if word.encode() not in screen.output]
                    if not words:
                        break
                if rng.random() < 0.04:
                    screen.resize(rng.choice(SIZES))
                count = rng.randint(2, 8) if rng.random() < 0.15 else 1
                screen.press("".join(random_keys(rng, screen.size) for _ in range(count)))
                if rng.random() < 0.7:
                    screen.await_load()
            self.assertEqual(words, [], "these views were never reached")
            screen.resize((80, 24))
            screen.press(ESC + ESC)
            screen.exchange("o?" + REPAINT, b"Overview, programs")
            screen.exchange("q", None)
            self.assertEqual(screen.process.returncode, 0)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\nSAMPTOP_SEED={SEED}, after {screen.sent}\n"
                                 f"{screen.errors.read_text()}") from None

    def replay(self, scenarios, args, words):
        (self.results / "a0").mkdir(parents=True)
        for number, scenario in enumerate(scenarios):
            self.call([BUILD / "tests/support/make_result", scenario,
                       self.results / f"a0/r{number}.samptop"])
        self.monkey(["-r", "a0::r0", *args], words)

    def test_replay_with_stacks(self):
        self.replay(["before", "short"], [], STACKS)

    def test_replay_without_stacks(self):
        self.replay(["groups", "names"], [], TABLE)

    def test_replay_of_results_that_differ(self):
        self.replay(["short", "groups", "before", "names"], [], TABLE)

    def test_replay_without_rows(self):
        self.replay(["short"], ["--where", "Process=nothing"], ["Nothing"])

    def busy(self):
        return self.start([workload("callers"), "direct", 300], stdout=subprocess.DEVNULL).pid

    @needs_root
    def test_live_with_stacks(self):
        self.monkey(["-g", "-p", self.busy()], STACKS)

    @needs_root
    def test_live_without_stacks(self):
        self.monkey(["--call-graph", "none", "-e", "page-faults", "-p", self.busy()], TABLE)

    @needs_root
    def test_live_paused_from_the_start(self):
        self.monkey(["-w", 1, "-p", self.busy()], TABLE, first=" ")

    @needs_root
    def test_live_while_nothing_runs(self):
        self.monkey(["-p", self.start(["sleep", "1000"]).pid], ["Nothing"])

    @needs_root
    def test_live_after_the_command_has_ended(self):
        self.monkey(["--", "true"], ["ENDED"])


if __name__ == "__main__":
    harness.main()
