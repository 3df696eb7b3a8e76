"""Names and lines of real C++, Rust and Go programs."""
import platform

import building
import harness
from building import hot_line
from harness import needs


class Languages(building.TestCase):
    def test_cxx_templates(self):
        program = self.build("a", source="templates.cc", compiler="g++")
        (name,), _ = self.samples(self.record("--", program), "Function").most_common(1)[0]
        self.assertRegex(name, r"^acme::Index<std::.*string<.*>, long>::add\(.* const&, long\)$")

    @needs("rustc")
    def test_rust_in_both_manglings(self):
        for flags, pattern in (([], r"^<?spin::engine::Mill<(T|u8)>>?::grind$"),
                               (["-Csymbol-mangling-version=v0"],
                                r"^<spin::engine::Mill<u8>>::grind$")):
            with self.subTest(flags):
                self.call(["rustc", "-O", "-g", *flags, building.PROGRAMS / "spin.rs"])
                result = self.record("--", self.tmp / "spin")
                (name,), _ = self.samples(result, "Function").most_common(1)[0]
                self.assertRegex(name, pattern)
                self.assertIn((name, *hot_line("spin.rs")),
                              self.samples(result, "Function,File,Line"))

    @needs("go", "gcc")
    def test_go_also_stripped(self):
        for flags in ([], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"],
                      ["-ldflags=-s -w -linkmode=external", "-buildmode=pie"]):
            with self.subTest(flags):
                self.assert_hottest(self.record("--", self.build_go("a", *flags)),
                                    "Function,File,Line", "main.(*mill).grind",
                                    *hot_line("spin.go"))

    @needs("go")
    def test_a_32_bit_program(self):
        if platform.machine() != "x86_64":
            self.skipTest("needs x86-64")
        self.env["GOARCH"] = "386"
        program = self.build_go("a", "-ldflags=-s -w")
        try:
            process = self.start([program])
        except OSError:
            self.skipTest("this kernel runs no 32-bit programs")
        process.kill()
        self.assert_hottest(self.record("--", program), "Function,File,Line", "main.(*mill).grind",
                            *hot_line("spin.go"))


if __name__ == "__main__":
    harness.main()
