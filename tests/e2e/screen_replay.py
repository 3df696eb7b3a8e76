"""The screen on synthetic results, whose numbers are known exactly."""
import os
import re
import signal
import unicodedata
from pathlib import Path

import harness
from harness import BUILD, SAMPTOP


class Replay(harness.TestCase):
    def make_result(self, scenario, number=0):
        path = self.results / f"a0/r{number}.samptop"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.call([BUILD / "tests/support/make_result", scenario, path])
        return path

    def replay(self, scenario="before", *args, **options):
        self.make_result(scenario)
        screen = self.terminal([SAMPTOP, "-r", "a0::r0", *args], **options)
        screen.expect(r"REPLAY.*\n(.*\n)*>")
        return screen


class Table(Replay):
    def test_first_screen_names_thread_function_and_line(self):
        screen = self.replay()
        screen.expect(r"REPLAY a0::r0 14:01:00  whole 1m$")
        screen.expect(r"busy 71% .*cycles.*\n\[general\] +14:00:00 \[")
        screen.expect(r"^ +%CPU▼ +Samples +Events +%Kern +CPI .*Thread +Function")
        screen.expect(r"^> *80.0 +48000 +96G .* 2.00 .*hasher +hash_rows")
        screen.expect(r" 5.00! .*ingest\*4 +acme::Index<..>::add")
        screen.expect(r"^ +10.0 .* 100 .*backup +load_table$")
        self.assertNotRegex(screen.screen(), r"%All|\bscan$|All >")
        screen.expect(r"^hash_rows +hash.c:70 75%$")
        screen.press("j")
        screen.expect(re.escape("acme::Index<std::string, long>::add(std::string const&, long)")
                      + " +index.h:88 100%$")

    def test_each_view_has_its_key(self):
        screen = self.replay()
        for key, name, row in [("r", "programs", r"^> *132.2 .* db$"),
                               ("p", "processes", r"200 +backup"), ("t", "threads", r"113 +ingest"),
                               ("m", "modules", r"libc.so.6"), ("f", "functions", r"memcpy"),
                               ("l", "lines", r"hash.c:12 +hash_rows"), ("c", "cpus", r"^> *96.0 .* 0$"),
                               ("C", "Cgroups", r"/user.slice"), ("o", "overview", r"ingest\*4")]:
            screen.press(key)
            screen.expect(rf"─\[{name}\]─")
            screen.expect(row)

    def test_sorting_reaches_every_column_at_80_columns(self):
        screen = self.replay()
        for title in ["Samples", "Events", "%Kern", "CPI", "Thread", "Function", "%All", "%Total",
                      "Total", "instructions", "branch-misses"]:
            screen.press(">")
            screen.expect(f" {title}[▼▲]")
        # Beside the columns of that event, %Kern has no room and so has a turn of its own.
        for title in ["instructions", "%Kern", "Estimate", "Coverage", "Total", "%Total", "%All",
                      "Function", "Thread", "CPI", "%Kern", "Events", "Samples", "%CPU", "Module"]:
            screen.press("<")
            screen.expect(f" {title}[▼▲]")
        screen.press(">")
        screen.press("R")
        screen.expect(r"%CPU▲.*\n> *4.2 ")
        screen.press("F6", "Right", "Left")
        screen.expect(r"Samples▼")

    def test_the_column_picker_sorts_shows_and_hides(self):
        screen = self.replay()
        screen.type("Obrm\r")
        screen.expect(r"BrMPKI▼.*\n>.*ingest")
        screen.type("Obrm\r")
        screen.expect(r"BrMPKI▲")
        screen.type("Obrm ")
        screen.expect(r"sorted by BrMPKI, so it stays")
        screen.type("\x15samp \x15mod ")
        screen.expect(r"\[x\] Module")
        screen.press("Enter")
        screen.expect(r"^ +%CPU +Events .*BrMPKI▲.* Module(.*\n)+.*libc.so.6")
        screen.press("t")
        screen.expect(r"^ +%CPU +Events .*TID")

    def test_a_table_has_15_rows_at_80_by_24_however_far_it_is_narrowed(self):
        screen = self.replay("crowd")
        for keys, sign in [("", r"\[overview\]"), ("p\r\r", r"app > app > functions")]:
            screen.type(keys)
            screen.expect(rf"(?s)(?=.*{sign}).*^>[^\n]*function_0")
            rows = re.findall(r"^[ >] *[\d.]+ .*function_\d+", screen.screen(), re.MULTILINE)
            self.assertGreaterEqual(len(rows), 15)

    def test_columns_that_repeat_or_are_all_zero_give_way(self):
        screen = self.replay("crowd", size=(160, 24))
        screen.expect(r"^ +%CPU▼ +Samples +Trend +Thread +Function")
        screen.expect(r"^100 ms \(\d+-\d+\) in 100 samples\.  app\[100\]$")
        screen.type("Oevents\r")
        screen.expect(r"Events▼.*\n> *0.1 +100 +100ms ")

    def test_samples_and_events_follow_the_sorted_event(self):
        screen = self.replay(size=(160, 24))
        screen.press("Tab", "Tab")
        screen.expect(r"branch-misses, 1 sample = 20k$")
        screen.expect(r"Coverage +Estimate")
        screen.expect(r"^> *32.0 +2880 +58M .* 50.0 +115M .*ingest\*4")

    def test_enter_narrows_down_to_source_and_escape_returns(self):
        (self.tmp / "hash.c").write_text("".join(f"\tline_{n};\n" for n in range(1, 200)))
        screen = self.replay("before", "--source-dir", self.tmp)
        screen.press("C", "Enter", "Enter", "Enter", "Enter")
        screen.expect(r"db > hasher > hash_rows > source")
        screen.expect(r"^> *60.0 .* 70 +line_70;$")
        screen.expect(r"^ +71 +line_71;$")
        screen.expect(r"hash.c  newer than the recording")
        screen.press("n")
        screen.expect(r"^> *20.0 .* 12 +line_12;$")
        screen.press("Escape")
        screen.expect(r"hasher > functions")
        screen.expect_gone(r"Index")
        screen.press("BSpace", "BSpace", "BSpace")
        screen.expect(r"\[Cgroups\]")

    def test_lines_are_listed_by_number_without_the_file(self):
        screen = self.replay()
        screen.press("Enter")
        screen.expect(r"/src/db/hash.c  not found: try --source-dir\n.* 12\n>.* 70$")

    def test_kernel_code_says_why_it_has_no_source(self):
        screen = self.replay()
        screen.type("K/clear_page\r\r")
        screen.expect(r"Kernel code has no source lines")

    def test_enter_shows_the_kernels_functions_below_their_caller_and_then_its_source(self):
        screen = self.replay()
        screen.type("jjj")
        screen.expect(r"Enter:Kernel")
        screen.press("Enter")
        screen.expect(r"load_table > in the kernel.*\n.*\n> *10.0 .*\[k\] clear_page_erms\n\n")
        screen.press("F")
        screen.expect(r"^│load_table 100%.*\n│\[k\] clear_page_erms 100%")
        screen.press("Escape", "Enter")
        screen.expect(r"load_table > source.*\n.*\n> *10.0 ")

    def test_filter_and_kernel_modes_select_rows(self):
        screen = self.replay()
        screen.type("K/PAGE")
        screen.expect(r"kernel: shown(.*\n)+>.*backup +\[k\] clear_page_erms\n\n")
        screen.press("Enter", "Escape", "K")
        screen.expect(r"kernel: hidden(.*\n)+.*vacuum")
        screen.expect_gone(r"backup")

    def test_ratio_prompt_keeps_a_wrong_formula_for_mending(self):
        screen = self.replay()
        screen.type("=IPC=[instructions]/[cycels]\r")
        screen.expect(r"cycels(.*\n)+Ratio: IPC=\[instructions\]/\[cycels\]")
        screen.press("Left", "Left", "BSpace", "BSpace")
        screen.type("le\r")
        screen.expect(r"IPC▼.*\n>.* 1.00 ")

    def test_picker_sorts_by_an_event_of_the_result(self):
        screen = self.replay()
        screen.type("ecache")
        screen.expect(r"1 of 4 events")
        screen.press("Enter")
        screen.expect(r"cache-misses▼")

    def test_help_and_explanation_open_and_close(self):
        screen = self.replay()
        screen.press("?")
        screen.expect(r"Enter +Narrow to this row")
        screen.press("End")
        screen.expect(r"A kernel function")
        screen.press("Escape", "j", "x")
        page = screen.expect(r"> explanation(.*\n)+")[0]
        self.assertRegex(page, r"(?s)ran for 19.2 s .*32.0% of one CPU.*What to try: Start with BrMPKI")
        self.assertNotRegex(page, r"SAV|more lines")
        screen.press("Space")
        screen.expect(r"How this was measured(.*\n)+.*19200 samples")
        screen.press("x", "D")
        screen.expect(r"for the live screen")
        screen.press("q")
        self.assertEqual(screen.status(), 0)

    def test_mouse_sorts_selects_and_scrolls(self):
        screen = self.replay()
        screen.expect(r"^! ")

        def click(word, button=0):
            rows = screen.screen().splitlines()
            y = next(y for y, row in enumerate(rows) if word in row and row[0] != "!")
            x = rows[y].index(word)
            if screen.tmux("display-message", "-p", "#{mouse_sgr_flag}").strip() == "1":
                screen.type(f"\033[<{button};{x + 1};{y + 1}M\033[<{button};{x + 1};{y + 1}m")
            else:
                place = chr(33 + x) + chr(33 + y)
                screen.type(f"\033[M{chr(32 + button)}{place}\033[M#{place}")

        click("CPI")
        screen.expect(r"CPI▼.*\n>.*ingest")
        click("hash_rows")
        screen.expect(r"^>.*hash_rows")
        click("hash_rows", 64)
        screen.expect(r"^>.*ingest")
        click("modules")
        screen.expect(r"\[modules\]")

    def test_all_of_100000_rows_can_be_reached(self):
        screen = self.replay("crowd")
        screen.press("NPage", "PPage", "Down")
        screen.expect(r"^>.* 99 .*function_1000\b")
        screen.press("End")
        screen.expect(r"^>.*function_\d+.*\n─")
        screen.press("Home")
        screen.expect(r"^>.* 100 .*function_0")


class Time(Replay):
    def test_a_spike_is_found_by_peak_time_or_stepping(self):
        screen = self.replay()
        spike = r"14:00:25  window 5s(.*\n)+. *50.0 .*vacuum"
        screen.press("P")
        screen.expect(spike)
        screen.press("]")
        screen.expect_gone(r"vacuum")
        screen.press("[")
        screen.expect(spike)
        screen.press(",", ",", ".", "-")
        screen.expect(r"14:00:24  window 2s")
        screen.press("+", "+")
        screen.expect(r"14:00:24  window 10s")
        screen.press("L")
        screen.expect(r"whole 1m")
        screen.type("T15:00\r")
        screen.expect(r"only from 14:00:00 to 14:01:00")
        screen.type("\x15-37s500ms\r")
        screen.expect(spike)

    def test_selection_follows_its_row(self):
        screen = self.replay()
        screen.press("]", "j", "j")
        screen.expect(r"^>.*memcpy")
        screen.press("P")
        screen.expect(r"vacuum(.*\n)+>.*memcpy")

    def test_an_hour_opens_on_a_window_and_plays(self):
        screen = self.replay("hour")
        screen.expect(r"15:00:00  window 5s")
        screen.type("T14:30\r ")
        screen.expect(r"PLAYING.* 14:30:0[4-9]")
        screen.press("Space")
        screen.expect(r"REPLAY")

    def test_tab_moves_to_the_results_other_group(self):
        screen = self.replay("groups")
        screen.expect(r"^memory \[scheduler\]")
        screen.press("BTab")
        screen.expect(r"^\[memory\] scheduler(.*\n)+.*Faults/ms(.*\n)+.*touch")

    def test_baseline_compares_across_results(self):
        self.make_result("after", 1)
        self.make_result("short", 2)
        screen = self.replay()
        screen.press("b", "}")
        screen.expect(r"REPLAY a0::r1(.*\n)+.*cycles vs a0::r0")
        screen.expect(r"^> *96G +48G +-48G +-50.0% .*hash_rows")
        screen.expect(r" 38G +38G +0\? .*Index")
        screen.press("}")
        screen.expect(r"in all vs a0::r0\n.*\n> *96G +8.0G (.*\n)+.*B:Per-second")
        screen.press("B")
        screen.expect(r"per second vs a0::r0\n.*\n> *1.6G +800M (.*\n)+.*B:Totals")
        screen.press("/", *"vacuum", "Enter", "x")
        screen.expect(r"numbers of the baseline")
        screen.press("x")
        screen.press("b", "{")
        screen.expect(r"REPLAY a0::r1(.*\n)+.*%CPU▼")


class Stacks(Replay):
    def test_callers_and_callees_can_be_walked(self):
        screen = self.replay()
        screen.press("j", "j", "g")
        screen.expect(r"All > hasher: memcpy > calls")
        screen.expect(r"Called by.*\n> *75.0 .*scan\b.*\n +25.0 .*load\b")
        screen.press("Enter")
        screen.expect(r"memcpy > scan > calls(.*\n)+.*Calls.*\n +87.0 .*hash_rows")
        screen.press("j", "Enter", "j", "Enter")
        screen.expect(r"hash_rows > source")

    def test_sorting_by_total_gives_ratios_with_callees(self):
        screen = self.replay()
        screen.type("fOall\r")
        screen.expect(r"ratios with callees(.*\n)+ +0.0 +92.0 +0 .* 1.77 .* scan")

    def test_flame_graph_moves_zooms_and_highlights(self):
        screen = self.replay(env={"NO_COLOR": "1"})
        screen.press("F")
        screen.expect(r"^>all 100% ─+\n│main 100% ─+\n│load 25% ─+│.*│scan 65% ─+··$")
        screen.press("Down", "Down", "Left", "Left", "Enter")
        screen.expect(r"^>load 25% ─+\n│acme::Index<.* 23% ─*│memcp")
        screen.expect(r"^load +app  25.3% of all$")
        screen.press("Escape")
        screen.type("/MEMCPY\r")
        screen.expect(r"\*11.3% match(.*\n)+.*\*memcp")
        screen.press("Escape", "v")
        screen.expect(r"^CPI \.\.\. 1.00 .* 4.00 ###(.*\n)+│\S*add\S* 23% #+.*│hash_rows 56% :+")
        screen.press("Escape")
        screen.expect(r"\[overview\]")

    def test_flame_graph_highlights_the_filter(self):
        screen = self.replay()
        screen.type("/memcpy\rF")
        screen.expect(r"11.3% match(.*\n)+Here the filter only highlights")

    def test_flame_graph_shows_change(self):
        self.make_result("after", 1)
        screen = self.replay(env={"NO_COLOR": "1"})
        screen.press("b", "F", "}")
        screen.expect(r"^Change (.*\n)+│load \d+% =+.*\n│\S*add\S* \d+%.*│hash_rows \d+% \.+")

    def test_result_without_stacks_says_how_to_get_them(self):
        screen = self.replay("groups")
        screen.press("F")
        screen.expect(r"no call stacks. Record with -g")


class TypedAhead(Replay):
    # Each pair waits for a query of 100,000 rows: minutes in all.
    BACKLOG = "Kj" * 3000

    def test_keys_act_on_the_rows_that_they_were_meant_for(self):
        screen = self.replay("crowd")
        screen.type("p\r\rjj\r")
        screen.expect(r"app > app > function_2000 > source")

    def test_a_prompts_text_is_not_taken_for_urgent_keys(self):
        screen = self.replay("crowd")
        screen.type("p\r\r/q\x7ffunction_7000\r\r")
        screen.expect(r"app > app > function_7000 > source")

    def test_escape_takes_back_the_enter_before_it(self):
        screen = self.replay("crowd")
        screen.type("p\r\rj\r\033")
        screen.expect(r"app > app > functions(.*\n)+>.*function_1000\b")

    def test_a_view_that_is_loading_says_so_and_shows_no_numbers(self):
        screen = self.replay("crowd")
        screen.type(self.BACKLOG)
        frame = screen.expect(r"(.*\n)+ loading\.\.\. +\d+ keys typed ahead: *\S.*\n(.*\n)+")[0]
        self.assertNotIn("function_", frame)

    def test_help_views_escape_and_quit_do_not_wait(self):
        screen = self.replay("crowd")
        for key, sign in [("?", "Narrow to this row"), ("\033", r"^>.*function_"),
                          ("m", r"^>.* app$(.*\n)+.*\[modules\]"), ("f", r"^>.*function_0"),
                          ("\033", r"^>.*function_")]:
            if not re.search(r"> help|\[modules\]", screen.screen()):
                screen.type(self.BACKLOG)
                screen.expect(r"typed ahead")
            screen.type(key)
            screen.expect(sign)
            screen.expect_gone(r"loading")
        screen.type(self.BACKLOG + "q")
        self.assertEqual(screen.status(), 0)

    def test_a_signal_does_not_wait(self):
        screen = self.replay("crowd")
        screen.type(self.BACKLOG)
        screen.expect(r"typed ahead")
        os.kill(screen.pid(), signal.SIGTERM)
        self.assertIn(screen.status(), (0, 128 + signal.SIGTERM))


class Terminals(Replay):
    def test_odd_names_stay_text_and_line_up(self):
        screen = self.replay("names", size=(120, 24))
        rows = [row for row in screen.screen().splitlines() if re.match(r"[> ] +\d.* work", row)]
        for row, name in zip(rows, ["a) R (b c", r"x\x0ay", r"\x1b[7mrev", "=1+1",
                                    r"日本語日本\xe8", "100%s%n"], strict=True):
            self.assertIn(name, row)
        starts = {sum(1 + (unicodedata.east_asian_width(c) == "W") for c in row[:row.index("work")])
                  for row in rows}
        self.assertEqual(len(starts), 1)

    def test_c_locale_gets_only_ascii(self):
        screen = self.replay("names", env={"LC_ALL": "C"}, size=(120, 24))
        screen.expect(r"%CPUv(.*\n)+.*\?{10}\\xe8")
        self.assertTrue(screen.screen().isascii())

    def test_colour_goes_with_no_color_or_a_monochrome_terminal(self):
        self.make_result("before")
        for setting, coloured in [("A=1", True), ("NO_COLOR=1", False), ("TERM=vt100", False)]:
            screen = self.terminal(["env", setting, SAMPTOP, "-r"])
            screen.expect(r"^>.*hash_rows")
            colour = re.search(r"\033\[[\d;]*\b[34][0-8]\b", screen.screen(colours=True))
            self.assertEqual(bool(colour), coloured, setting)

    def test_a_terminal_that_cannot_show_the_screen_gets_a_table(self):
        self.make_result("before")
        for setting in [["TERM=dumb"], ["TERM=no-such-terminal"], ["-u", "TERM"]]:
            screen = self.terminal(["env", *setting, SAMPTOP, "-r"], size=(200, 100))
            self.assertEqual(screen.status(), 0)
            screen.expect(r"plain table(.*\n)+.*hash_rows")

    def test_unknown_key_sequences_do_nothing(self):
        screen = self.replay()
        screen.type("\033[9;9F\033[77~j")
        screen.expect(r"whole 1m(.*\n)+>.*ingest")

    def test_a_new_screen_is_sent_in_one_piece(self):
        screen = self.replay(size=(120, 40))

        def writes():
            return int(re.search(r"syscw: (\d+)", Path(f"/proc/{screen.pid()}/io").read_text())[1])

        before = writes()
        screen.press("?")
        screen.expect_gone(r"%CPU▼")
        self.assertLess(writes() - before, 10)

    def test_every_pane_clips_and_recovers(self):
        screen = self.replay()
        for keys, sign in [("o", "hash_rows"), ("\r", "source-dir"), ("g", "Called by"),
                           ("F", "│scan"), ("?", "Narrow"), ("?e", "4 of 4")]:
            screen.type(keys)
            for size in [(20, 3), (1, 1), (5, 9), (33, 14)]:
                screen.resize(*size)
                screen.press("Down", "Up")
            screen.resize(200, 50)
            screen.expect(r"^─.{199}$")
            screen.expect(sign)


if __name__ == "__main__":
    harness.main()
