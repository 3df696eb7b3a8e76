"""perf.data files that are written here: of other hardware and kernels, damaged, and too large."""
import random
import struct

import harness
import perf_writer as perf
from perf_writer import CODE, Event, Recording, words

CYCLES, INSTRUCTIONS = Event(), Event(2, config=perf.INSTRUCTIONS)
START = [CYCLES.comm("app"), CYCLES.map("/no/app")]


def steady(event, count, period, **options):
    """Samples that are spread over two seconds."""
    return [event.sample(0.001 + 2 * i / count, period, **options) for i in range(count)]


class TestCase(harness.TestCase):
    def write(self, data):
        (self.tmp / "perf.data").write_bytes(data)
        return "perf.data"

    def table(self, data, columns, *args):
        return sorted(tuple(row.values())
                      for row in self.rows(self.write(data), "-cl", columns, *args))

    def complaint(self, data, status=0):
        return self.samptop("view", self.write(data), status=status).stderr


class Forms(TestCase):
    def test_every_container_and_size_of_attr_gives_the_same_rows(self):
        for size in (64, 80, 136, 176, 256):
            events = [Event(size=size), Event(2, config=perf.INSTRUCTIONS, size=size)]
            records = [*START, *steady(events[0], 50, 30), *steady(events[1], 20, 7, ip=CODE + 16)]
            for packing, body in (("none", records),
                                  ("first", [perf.compressed(b"".join(records), 101)]),
                                  ("second", [perf.compressed(b"".join(records), 77, True)])):
                for form in (Recording.file, Recording.pipe):
                    with self.subTest(size=size, packing=packing, form=form.__name__):
                        self.assertEqual(
                            self.table(form(Recording(events, body)),
                                       "Function,Event,Samples,Events"),
                            [("app+0x0", "cycles", "50", "1500"),
                             ("app+0x10", "instructions", "20", "140")])

    def test_records_count_in_the_order_of_their_times(self):
        records = [CYCLES.comm("before"), CYCLES.map("/no/old"), CYCLES.comm("after", 1.0005),
                   CYCLES.map("/no/new", 1.0005), *steady(CYCLES, 8000, 1)]
        random.Random(1).shuffle(records)
        self.assertEqual(
            self.table(Recording([CYCLES], records).file(), "Thread,Module,Samples", "-threads",
                       "-modules"), [("after", "new", "4001"), ("before", "old", "3999")])

    def test_a_group_counts_by_its_readings_and_not_by_the_period(self):
        leader = Event(fields=perf.USUAL | perf.READ, read_format=perf.READ_GROUP_WITH_IDS)
        readings = [(0.1, 100, 50), (0.2, 400, 50), (0.3, 1000, 250)]
        samples = [leader.sample(at, 99999, tail=words(2, cycles, 1, instructions, 2))
                   for at, cycles, instructions in readings]
        self.assertEqual(
            self.table(Recording([leader, INSTRUCTIONS], START + samples).pipe(),
                       "Event,Samples,Events,CPI"),
            [("cycles", "3", "1000", "4"), ("instructions", "2", "250", "4")])

    def test_each_kind_of_core_has_its_own_ratio(self):
        events, records = [], [*START]
        for pmu, kind, cycles in ((4, "core", 50), (10, "atom", 300)):
            for config, name, period in ((0, "cycles", cycles), (1, "instructions", 100)):
                events.append(Event(len(events) + 1, config=pmu << 32 | config,
                                    name=f"cpu_{kind}/{name}/"))
                records += steady(events[-1], 100, period)
        self.assertEqual(self.table(Recording(events, records).pipe(), "CPI-core,CPI-atom"),
                         [("0.5", "3")])

    def folded(self, event, records):
        self.write(Recording([event], START + records).file())
        return self.samptop("export", "perf.data", "--format", "folded", "-o", "/dev/stdout").stdout

    def test_user_frames_that_come_later_join_their_sample(self):
        event = Event(fields=perf.USUAL | perf.CALLCHAIN)
        chain = words(4, perf.CONTEXT_KERNEL, perf.KERNEL_CODE, perf.CONTEXT_DEFERRED, 7)
        self.assertRegex(
            self.folded(event, [event.sample(0.1, 5, perf.KERNEL_CODE, chain),
                                event.user_chain(7, [CODE + 16, CODE + 33], 0.2)]),
            r"\A\S*app\+0x20;app\+0x10;\[kernel\]\S* \d+\n\Z")

    def test_the_hardwares_stack_of_calls_is_the_stack(self):
        call_stack, with_index = 1 << 11, 1 << 17
        event = Event(fields=perf.USUAL | perf.CALLCHAIN | perf.BRANCH_STACK,
                      branches=call_stack | with_index)
        tail = words(2, perf.CONTEXT_USER, CODE, 2, 31, CODE + 16, CODE, 0, CODE + 32, CODE + 8, 0)
        self.assertRegex(self.folded(event, [event.sample(0.1, 5, tail=tail)]),
                         r"\A\S*app\+0x20;app\+0x10;app\+0x0 \d+\n\Z")


class Numbers(TestCase):
    def bounds(self, records, events=(CYCLES,)):
        (row,) = self.table(Recording(events, START + records).file(),
                            "Events,Estimate:low,Estimate,Estimate:high", "--where", "Thread=app")
        return tuple(map(float, row))

    def test_uneven_periods_widen_the_bounds(self):
        even = self.bounds(steady(CYCLES, 1000, 1000))
        uneven = self.bounds(steady(CYCLES, 990, 10) + steady(CYCLES, 10, 99010))
        self.assertEqual((even[0], even[2], uneven[0], uneven[2]), (1e6,) * 4)
        # 1.96 standard errors of 1,000 equal samples, and of what is much like 10.
        self.assertAlmostEqual((even[3] - even[1]) / 2e6, 1.96 / 1000 ** 0.5, delta=0.01)
        self.assertAlmostEqual((uneven[3] - uneven[1]) / 2e6, 1.96 / 10 ** 0.5, delta=0.1)

    def test_lost_samples_raise_the_estimate_and_not_the_events(self):
        records = [*steady(CYCLES, 1000, 10), CYCLES.lost(250, 0.5), CYCLES.lost(250, 1.5)]
        events, _, estimate, _ = self.bounds(records)
        self.assertEqual(events, 10000)
        self.assertAlmostEqual(estimate, 15000, delta=50)
        self.assertIn("500 samples were lost", self.samptop("view", "perf.data").stderr)

    def test_throttled_time_counts_at_the_pace_before_it(self):
        # 1,000 events a millisecond, of which 5 ms are throttled.
        records = [CYCLES.sample(ms / 1e3, 1000) for ms in range(1, 106) if not 50 < ms <= 55]
        self.assertEqual(self.bounds([*records, CYCLES.throttled(0.0501, 0.0551)])[::2],
                         (100000, 105000))

    def test_idle_cpus_that_tick_together_set_no_pace(self):
        idle = [CYCLES.sample(0.01 + cpu * 1e-9, 1000, perf.KERNEL_CODE, pid=0, cpu=cpu)
                for cpu in range(2)]
        records = [*steady(CYCLES, 100, 1000), *idle, CYCLES.throttled(0.0101, 0.0151, pid=0)]
        self.assertEqual(self.bounds(records)[::2], (100000, 100000))

    def test_the_screen_makes_up_no_running_time_and_no_date(self):
        records = START + steady(CYCLES, 400, 3000) + steady(INSTRUCTIONS, 400, 1000)
        idle = CYCLES.sample(0.5, 1, perf.KERNEL_CODE, pid=0)
        self.write(Recording([CYCLES, INSTRUCTIONS], [*records, idle]).file())
        terminal = self.terminal([harness.SAMPTOP, "-r", self.tmp / "perf.data"], (140, 24),
                                 env={"TZ": "EST5"})
        terminal.expect(r"^> *100\.0 +400 +1\.2M .* 3\.00 .*app\+0x0")
        terminal.expect(r"perf\.data 00:00:01  whole 2s")
        self.assertNotRegex(terminal.screen(), "%CPU|busy|19[67]")
        terminal.press("T")
        terminal.type("00:00:01\n")
        terminal.expect("window 1s")


class BadFiles(TestCase):
    WHOLE = Recording([CYCLES], START + steady(CYCLES, 100, 1),
                      {perf.FEATURE_ARCH: struct.pack("<I", 8) + perf.text("x86_64")})
    SAMPLE_BYTES = len(CYCLES.sample(0, 1))

    def samples(self, data):
        return int(self.table(data, "Samples")[0][0])

    def test_a_cut_gives_the_samples_before_it_and_a_warning(self):
        for data in (self.WHOLE.file(), self.WHOLE.pipe()):
            cut = data[:data.index(self.WHOLE.records[-40]) + 11]
            self.assertEqual(self.samples(cut), 60)
            self.assertIn("cut short", self.complaint(cut))
        self.assertEqual(self.samples(self.WHOLE.file()[:-5]), 100)
        self.assertIn("its end is cut off", self.complaint(self.WHOLE.file()[:-5]))

    def test_no_cut_is_read_without_a_word(self):
        data = self.WHOLE.file()
        for length in range(8, 400, 17):
            self.assertRegex(self.complaint(data[:length], status=None), "cut short")

    def test_damage_ends_the_reading_and_says_where(self):
        data = self.WHOLE.pipe()
        at = len(data) - 30 * self.SAMPLE_BYTES
        damaged = data[:at] + bytes(8) + data[at + 8:]
        self.assertEqual(self.samples(damaged), 70)
        self.assertIn(f"damaged at byte {at}", self.complaint(damaged))

    def test_a_chain_that_is_longer_than_its_record_is_left_out(self):
        event = Event(fields=perf.USUAL | perf.CALLCHAIN)
        data = Recording([event], [event.sample(1, 1, tail=words(0)),
                                   event.sample(1, 1, tail=words(2**61 + 1, CODE))]).pipe()
        self.assertRegex(self.complaint(data), r"damaged: .* left out \(1 in all\)")

    def test_what_would_be_misread_is_refused_by_name(self):
        records = self.WHOLE.records
        many = [Event(number) for number in range(1, 8194)]
        # Each 15 bytes are a record of 65,528, of a type that has no content.
        empty = (perf.zstd_block(8, 0) + struct.pack("<IHH", 68, 0, 65528)
                 + perf.zstd_block(65520, 1) + b"\0")
        bomb = perf.record(81, perf.ZSTD_FRAME + empty * 4000)
        for reason, data in {
            "other byte order": perf.MAGIC[::-1] + bytes(200),
            "before perf 3.4": b"PERFFILE" + bytes(200),
            "header is damaged": perf.MAGIC + words(104, 2**40) + bytes(200),
            "bit 40 of sample_type": Recording([Event(fields=1 << 40)], records).file(),
            "bit 9 of read_format":
                Recording([Event(fields=perf.READ, read_format=1 << 9)], records).file(),
            "do not say whose": Recording([Event(fields=1), Event(2, fields=1)], records).file(),
            "folder of a newer kind":
                Recording([CYCLES], records, {perf.FEATURE_FOLDER: words(2)}).file(),
            "name its folder": Recording([CYCLES], records, {perf.FEATURE_FOLDER: words(1)}).file(),
            "method 2, not zstd":
                Recording([CYCLES], records, {perf.FEATURE_COMPRESSION: words(2 << 32)}).pipe(),
            "more than 8192 events": Recording(many, records).file(),
            "expand more than 2000 times": Recording([CYCLES], [bomb]).pipe(),
            "it has no samples": Recording([CYCLES], START).file(),
        }.items():
            with self.subTest(reason):
                self.assertIn(reason, self.complaint(data, status=1))

    def test_names_stay_text(self):
        event = Event(name="a\x1b[2Jb")
        self.write(Recording([event], [event.comm("c\x1b[2Jd"), event.map("/e\x1b[2Jf"),
                                       event.sample(1, 1)]).pipe())
        done = self.samptop("view", "perf.data", "-threads", "-modules")
        self.assertRegex(done.stdout, r"c\S*\[2Jd")
        self.assertNotIn("\x1b", done.stdout + done.stderr)

    def test_a_failed_import_leaves_no_file(self):
        self.write(Recording([CYCLES], START).file())
        self.samptop("import", "perf.data", "-o", "out", status=1)
        self.samptop("import", "perf.data", status=1)
        self.assertEqual([path.name for path in self.tmp.rglob("*") if path.is_file()],
                         ["perf.data"])

    def test_the_recording_is_never_the_output(self):
        self.write(self.WHOLE.file())
        self.samptop("import", "perf.data", "-o", "./perf.data", "--force", status=2)
        self.assertEqual((self.tmp / "perf.data").read_bytes(), self.WHOLE.file())


if __name__ == "__main__":
    harness.main()
