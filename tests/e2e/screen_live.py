"""The live screen on our own workloads, and the terminal's state however samptop ends."""
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios
import time

import harness
from harness import SAMPTOP, needs, needs_root, wait_until, workload

# Sixty functions take most of the time, and hundreds take a little each. main only calls.
CROWD = "".join(
    f"void {name}(void) {{ for (volatile int i = 0; i < {rounds}; i++); }}\n"
    for name, rounds in [*((f"busy{i}", 60000) for i in range(60)),
                         *((f"rare{i}", 2000) for i in range(900))])
CROWD += "void all(void) {%s}\nint main(void) { for (;;) all(); }\n" % "".join(
    f"{name}();" for name in re.findall(r"void (\w+)\(", CROWD))
NO_STACKS = ["--call-graph", "none"]


class Live(harness.TestCase):
    def watch(self, program, *args, options=(), **terminal):
        process = self.start([workload(program), *args], stdout=subprocess.DEVNULL)
        screen = self.terminal([SAMPTOP, "-p", process.pid, *options], **terminal)
        screen.expect(r"LIVE.*\n(.*\n)*>")
        return screen


@needs_root
class Keys(Live):
    def test_start_switch_view_group_and_sort_snapshot_quit_replay(self):
        screen = self.watch("shares", 0)
        screen.expect(r"^>.*(alpha|beta) +sixty.*\n(.*\n)+sixty +shares.c:\d+ \d+%$")
        screen.press("f")
        screen.expect(r"^>.* sixty.*\n.* thirty.*\n.* ten(.*\n)+.*\[functions\]")
        following = screen.expect(r"^\[general\] (\S+)").group(1)
        screen.press("Tab")
        screen.expect(rf"^general \[{following}\]")
        screen.type("Osam\rR")
        screen.expect(r"Samples▲(.*\n)+.* \d{3,} .*sixty")
        screen.press("R", "Space")
        screen.expect(r"PAUSED(.*\n)+.*Samples▼")
        numbers = screen.expect(r"^>( *[\d.]+) (?:.* )?(\d{3,}) .*sixty").groups()
        screen.press("s")
        screen.expect(r"a0::r0(.*\n)*.*r0\.samptop")
        screen.press("q")
        self.assertEqual(screen.status(), 0)

        replay = self.terminal([SAMPTOP, "-r"])
        replay.expect(r"REPLAY a0::r0")
        replay.press("f")
        replay.expect("^>" + " (.* )?".join(map(re.escape, numbers)) + " .*sixty")

    def test_history_is_kept_while_paused(self):
        screen = self.watch("shares", 0, options=["-w", 1])
        screen.press("Space")
        held = screen.expect(r"PAUSED (\S+)").group(1)
        screen.expect(rf"PAUSED {held} \(-[3-9]s\)")
        screen.press("]")
        screen.expect_gone(held)
        screen.press("L")
        screen.expect(r"LIVE")
        screen.press("S")
        screen.expect(r"a0::r0")
        screen.press("b")
        screen.expect(r"Old +New +Delta▼ +Change(.*\n)+.*sixty")

    def test_source_is_annotated(self):
        screen = self.watch("faults", 0, options=["-e", "page-faults"], size=(140, 30))
        screen.type("f/touch_many\r")
        screen.expect(r"^>.*touch_many(.*\n)+.*Enter:Kernel")
        screen.press("Enter")
        screen.expect(r"touch_many > in the kernel(.*\n)+.*\[k\] ")
        screen.press("Enter")
        screen.expect(r"workloads/faults\.c(.*\n)+.* \d+ +KEEP static void touch_many")

    def test_events_and_ratios_are_added_while_running(self):
        screen = self.watch("faults", 0, options=["-e", "cpu-clock"])
        screen.type("eno-such-event\r")
        screen.expect(r"no-such-event(.*\n)+Search: no-such-event")
        screen.type("\x15minor-f ")
        screen.expect(r"\[x\] minor-faults")
        screen.press("Enter")
        screen.expect(r"minor-faults, 1 sample(.*\n)+>.*touch_many")
        screen.type("=pf=[page-faults]/[window:seconds]\r")
        screen.expect(r"pf▼.*\n>.*touch_many")

    def test_the_picker_lists_more_than_the_chosen_events_before_anything_is_typed(self):
        screen = self.watch("faults", 0, options=["-e", "cpu-clock"])
        screen.press("e")
        screen.expect(r"\[x\] cpu-clock(.*\n)+ \[ \] ")

    def test_calls_start_stacks_and_suggest_dwarf(self):
        screen = self.watch("callers_nofp", "deep", 300, options=["-w", 2, *NO_STACKS])
        screen.press("g")
        screen.expect(r"stacks fp(.*\n)+.*cut off.*Press D")
        screen.press("D")
        screen.expect(r"stacks dwarf")
        screen.expect_gone(r"Press D")

    def test_a_graph_shows_the_past_unasked(self):
        screen = self.watch("callers", "direct", 300)
        screen.expect(r"window [2-9]s")
        screen.press("Space", "F")
        screen.expect(r"PAUSED(.*\n)+.*stacks fp$(.*\n)+.*│often.*│seldom")

    def test_dwarf_is_used_while_a_graph_is_cut_off(self):
        screen = self.watch("callers_nofp", "buffer", 300, options=["-w", 1], size=(120, 24))
        screen.expect(r"stacks fp .*window 1s$")
        self.assertNotIn("cut off", screen.screen().replace("[cut off]", ""))
        screen.press("F")
        screen.expect(r"stacks dwarf(.*\n)+.*│often.*│seldom")
        screen.press("Escape")
        screen.expect(r"stacks fp ")

    @needs("cc")
    def test_every_row_of_a_long_table_can_be_reached(self):
        (self.tmp / "crowd.c").write_text(CROWD)
        self.call(["cc", "-o", "crowd", "crowd.c"])
        process = self.start([self.tmp / "crowd"])
        tail = r"^> +0\.\d .* (rare\d+|all|main|\[not sampled\])"
        for keys, row in ((["End"], tail), (["NPage"] * 8, r"^>.* rare\d+"), (["R"], tail),
                          (["Space", "End"], tail),
                          ([*"Oall", "Enter"], r" %All▼.*\n(.*\n){0,3}.* main( +crowd)?$")):
            with self.subTest(keys):
                screen = self.terminal([SAMPTOP, "-p", process.pid, "-g", "-e", "cpu-clock:u",
                                        "-F", 5000, "-w", 60], size=(80, 24))
                screen.press("f")
                screen.expect(r"^> +[\d. ]+ +([4-9]\d|\d{3,}) .* busy\d+")
                screen.press(*keys)
                screen.expect(row)
                screen.press("q")

    def test_the_flame_graph_takes_sort_keys_before_the_first_stack(self):
        screen = self.watch("callers", "direct", 300, options=NO_STACKS)
        screen.type("F><")
        screen.expect(r"stacks fp(.*\n)+.*│often.*│seldom")

    def test_asking_for_stacks_leaves_a_paused_window_where_it_is(self):
        for key in "Fg":
            with self.subTest(key):
                screen = self.watch("callers", "direct", 300, options=NO_STACKS)
                screen.press("Space")
                held = screen.expect(r"PAUSED (\S+)").group(1)
                screen.press(key)
                screen.expect(rf"PAUSED {held}(.*\n)+.*no call stacks. New samples have them")
                screen.press("L")
                screen.expect(r"LIVE(.*\n)+.*stacks fp(.*\n)+.*direct")
                screen.press("q")

    def test_another_group_ends_a_pause_and_says_so(self):
        screen = self.watch("shares", 0)
        screen.expect(r"^\[general\] \S+")
        screen.press("Space", "Tab")
        screen.expect(r"LIVE(.*\n)+Back to live")

    def test_tab_leads_back_to_the_events_that_were_chosen(self):
        screen = self.watch("faults", 0, options=["-e", "minor-faults"], size=(160, 24))
        screen.expect(r"^\[events\] general(.*\n)+.*%CPU.* minor-faults")
        screen.press("Tab")
        screen.expect(r"^events \[general\](.*\n)+.*%CPU.* Faults/ms")
        screen.press("BTab")
        screen.expect(r"^\[events\] general(.*\n)+.*%CPU.* minor-faults")
        screen.expect_gone(r"%CPU.* Faults/ms")

    def test_the_header_tells_how_much_of_the_window_there_is(self):
        screen = self.watch("shares", 0, options=["-w", "10m"])
        screen.expect(r"window [\d.]+s of 10m$")

    def test_a_comparison_of_lines_has_them_on_both_sides(self):
        screen = self.watch("shares", 0, options=["-w", 1], size=(140, 24))
        screen.expect(r"window 1s$")
        screen.type(" bl")
        rows = screen.expect(r"Delta▼.*\n((.*\n)+)─").group(1)
        self.assertRegex(rows, r"(\S+) +\1 +0s\?.* shares\.c:\d+ +sixty")
        self.assertNotRegex(rows, r" - +sixty")

    def test_the_header_tells_when_only_a_part_of_the_window_has_stacks(self):
        screen = self.watch("callers", "direct", 300, options=["-w", "10m", *NO_STACKS])
        screen.press("F")
        screen.expect(r"stacks fp for [\d.]+s")
        screen.press(*"-" * 9)
        screen.expect(r"window 1s\n(.*\n)+.*stacks fp$")

    def test_a_group_that_is_refused_is_not_marked(self):
        screen = self.terminal([SAMPTOP, "--", "sleep", "1"])
        screen.expect(r"ENDED.*\n\[general\] \S+")
        screen.press("Tab")
        screen.expect(r"^\[general\](.*\n)+sampling has ended")

    def test_flame_graph_starts_stacks(self):
        screen = self.watch("callers", "direct", 300, options=NO_STACKS)
        screen.press("F")
        screen.expect(r"stacks fp(.*\n)+.*│often.*│seldom")


@needs_root
class Endings(Live):
    def modes(self, screen):
        tty, *flags = screen.tmux("display-message", "-p", "#{pane_tty} #{alternate_on} "
                                  "#{cursor_flag} #{mouse_any_flag} #{keypad_cursor_flag}").split()
        settings = self.call(["stty", "-a", "-F", tty]).stdout.split()
        return [*flags, "icanon" in settings, "echo" in settings, "icrnl" in settings]

    ORDINARY = ["0", "1", "0", "0", True, True, True]
    TAKEN = ["1", "0", "1", "1", False, False, False]

    def test_terminal_is_restored_however_samptop_ends(self):
        for ending in ["q", "C-c", signal.SIGTERM, signal.SIGABRT, signal.SIGQUIT]:
            with self.subTest(ending):
                if ending == signal.SIGABRT and b"__tsan_init" in SAMPTOP.read_bytes():
                    self.skipTest("ThreadSanitizer crashes if that comes in a blocking call")
                screen = self.terminal(["prlimit", "--core=0", SAMPTOP, "-p", os.getpid()])
                screen.expect(r"LIVE")
                self.assertEqual(self.modes(screen), self.TAKEN)
                if isinstance(ending, str):
                    screen.press(ending)
                else:
                    os.kill(screen.pid(), ending)
                screen.status()
                wait_until(lambda: self.modes(screen) == self.ORDINARY, lambda: self.modes(screen))

    @harness.needs("dash")
    def test_suspending_gives_the_terminal_back_until_fg(self):
        screen = self.terminal(["dash", "-i"])
        screen.type(shlex.join([str(SAMPTOP), "-p", str(os.getpid())]) + "\r")
        screen.expect(r"LIVE")
        screen.press("C-z")
        screen.expect(r"Stopped")
        self.assertEqual(self.modes(screen), self.ORDINARY)
        screen.resize(100, 30)
        screen.type("fg\r")
        screen.expect(r"LIVE(.*\n)+─.{99}$")
        wait_until(lambda: self.modes(screen) == self.TAKEN, lambda: self.modes(screen))
        screen.press("t")
        screen.expect(r"\[threads\]")
        screen.press("q")
        screen.expect_gone(r"LIVE")

    def test_a_stalled_link_does_not_stop_sampling(self):
        screen = self.watch("shares", 0)
        tty = screen.tmux("display-message", "-p", "#{pane_tty}").strip()
        link = os.open(tty, os.O_RDWR | os.O_NOCTTY)
        self.addCleanup(os.close, link)
        termios.tcflow(link, termios.TCOOFF)
        time.sleep(5)
        termios.tcflow(link, termios.TCOON)
        screen.expect(r" -\d+s +[▁-▇]+\[[▁-▇]{4,}\] now")
        self.assertNotIn("lost", screen.screen())

    def test_exits_when_the_terminal_goes_though_hangups_are_ignored(self):
        master, slave = pty.openpty()
        process = self.start(["sh", "-c", 'trap "" HUP; exec "$@"', "sh", SAMPTOP, "-p", os.getpid()],
                             env={"TERM": "xterm"}, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        seen = b""
        while b"LIVE" not in seen:
            self.assertTrue(select.select([master], [], [], harness.PATIENCE)[0])
            seen += os.read(master, 4096)
        os.close(master)
        self.assertEqual(process.wait(harness.PATIENCE), 0)


if __name__ == "__main__":
    harness.main()
