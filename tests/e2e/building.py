"""For the tests of names and lines: building programs in many ways, and seeing where they run."""
import collections
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import harness

PROGRAMS = harness.SOURCE / "tests/fixtures/programs"
SYMBOLIZE = harness.BUILD / "tests/support/symbolize"
SPIN_MS = 300
ADDRESSES = 10000
# A sanitizer's runtime has no lines, and can be larger than the program that it is linked into.
SANITIZER = re.compile(r"__(interceptor|sanitizer|(a|l|t|ub)san)")

Place = collections.namedtuple("Place", "function file line")
Symbol = collections.namedtuple("Symbol", "address size")


def hot_line(source):
    """The path of a program's source, and the number of the line that it marks as hot."""
    lines = (PROGRAMS / source).read_text().splitlines()
    number = next(i for i, line in enumerate(lines, 1) if "the hot line" in line)
    return str(PROGRAMS / source), str(number)


class TestCase(harness.TestCase):
    def build(self, name, *flags, source="spin.c", compiler="gcc"):
        """Compiles one of the programs. Skips the test if the tools for these flags are missing."""
        if not shutil.which(compiler):
            self.skipTest(f"needs {compiler}")
        if "-fuse-ld=lld" in flags and not shutil.which("ld.lld"):
            self.skipTest("needs lld")
        if "-fuse-ld=gold" in flags and not shutil.which("ld.gold"):
            self.skipTest("needs gold")
        program = self.tmp / name
        program.parent.mkdir(parents=True, exist_ok=True)
        self.call([compiler, "-O2", "-g", "-o", program, PROGRAMS / source, *flags])
        return program

    def build_go(self, name, *flags):
        cache = harness.BUILD / "tests/go-cache"
        self.call(["go", "build", *flags, "-o", self.tmp / name, PROGRAMS / "spin.go"],
                  env={"GOCACHE": str(cache), "GOPATH": str(self.tmp / "go"), "GOPROXY": "off",
                       "GOTOOLCHAIN": "local"})
        return self.tmp / name

    def split_debug(self, program, debug, link=True):
        """Strips a program as distributions do, and leaves its symbols and DWARF in `debug`."""
        debug.parent.mkdir(parents=True, exist_ok=True)
        self.call(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug])
        self.call(["objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []),
                   program])

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.call(["readelf", "-n", program]).stdout)[1]

    def symbols(self, program):
        rows = map(str.split, self.call(["readelf", "-sW", program]).stdout.splitlines())
        return {row[7]: Symbol(int(row[1], 16), int(row[2], 0))
                for row in rows if len(row) > 7 and row[0][:-1].isdigit()}

    def sections(self, program):
        """The address, file offset and size of each section, by its name."""
        found = re.findall(r"\] (\S+) +\S+ +(\w{8,}) (\w+) (\w+)",
                           self.call(["readelf", "-SW", program]).stdout)
        return {name: [int(number, 16) for number in numbers] for name, *numbers in found}

    def addresses(self, program, code=None):
        """Seeded addresses inside the functions that `program` has symbols for."""
        start, _, size = self.sections(code or program)[".text"]
        symbols = self.symbols(program)
        runtime = {symbol.address for name, symbol in symbols.items() if SANITIZER.search(name)}
        functions = sorted({symbol for symbol in symbols.values()
                            if symbol.size and start <= symbol.address < start + size
                            and symbol.address not in runtime})
        rng = random.Random(1)
        chosen = rng.choices(functions, [symbol.size for symbol in functions], k=ADDRESSES)
        return sorted(symbol.address + rng.randrange(symbol.size) for symbol in chosen)

    def libc_debug_file(self):
        libc = system_libc()
        build_id = self.build_id(libc) if libc else ""
        debug = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        if not os.path.exists(debug):
            self.skipTest("needs libc6-dbg")
        return debug

    def feed(self, argv, addresses):
        """The lines that a program prints, given addresses."""
        return subprocess.run(argv, input="".join(f"{address:#x}\n" for address in addresses),
                              env=self.env, stdout=subprocess.PIPE, text=True, check=True,
                              timeout=5 * harness.PATIENCE).stdout.splitlines()

    def symbolize(self, program, addresses):
        return [Place(*line.split("\t")) for line in self.feed([SYMBOLIZE, program], addresses)]

    def spin(self, argv, **options):
        """Starts a program, and waits until it says that it runs."""
        process = self.start(argv, stdout=subprocess.PIPE, **options)
        self.assertEqual(process.stdout.readline(), "running\n")
        return process

    def record(self, *args, prefix=(), **options):
        """Records into a new file, which it returns. `prefix` runs samptop, as another user say."""
        folder = self.tmp / "recorded"
        folder.mkdir(exist_ok=True)
        folder.chmod(0o777)
        result = folder / f"{len(os.listdir(folder))}.samptop"
        program = self.public(harness.SAMPTOP) if prefix else harness.SAMPTOP
        done = self.call([*prefix, program, "record", "-e", "cpu-clock", "-o", result, *args],
                         status=None, **options)
        if done.returncode and "perf_event_paranoid" in done.stderr:
            self.skipTest("the kernel lets this user sample nothing")
        self.assertEqual(done.returncode, 0, done.stderr)
        return result

    def watch(self, process, *args, **options):
        return self.record("-p", process.pid, "-t", 0.5, *args, **options)

    def samples(self, result, columns, *args):
        """Samples by the values of some columns."""
        view = "-lines" if "Line" in columns else "-functions"
        counts = collections.Counter()
        for row in self.rows(result, view, "-cl", f"{columns},Samples[cpu-clock]", *args):
            *key, count = row.values()
            counts[tuple(key)] += int(count)
        return counts

    def assert_hottest(self, result, columns, *expected):
        """Most samples in user code have these values."""
        counts = self.samples(result, columns, "--kernel", "hide")
        self.assertGreater(counts[expected], sum(counts.values()) / 2, counts.most_common(5))

    def assert_spins(self, result, function="hot"):
        """`spin.c` was found, with the right name and line."""
        self.assert_hottest(result, "Function,File,Line", function, *hot_line("spin.c"))

    def assert_advice(self, result, module, pattern):
        """The screen says why names are missing from a module's hottest function."""
        terminal = self.terminal([harness.SAMPTOP, "-r", result, "--kernel", "show"],
                                 size=(240, 30))
        terminal.expect(re.escape(module))
        terminal.expect(pattern)
        terminal.press("q")
        self.assertEqual(terminal.status(), 0)


def in_namespace(script, *args):
    """A shell script that runs in a mount namespace of its own, with `args` as $1, $2 and so on."""
    return ["unshare", "--mount", "sh", "-ec", script, "sh", *args]


def system_libc():
    with open("/proc/self/maps") as maps:
        return next((Path(line.split()[-1]) for line in maps if "/libc.so" in line), None)
