"""Names in programs that compilers, linkers and the programs themselves have rearranged."""
import os
import platform
import re
import shutil

import building
import harness
from building import SPIN_MS, hot_line
from harness import needs

SPIN = "for (volatile long i = 0; i < n; i++);"


@needs("gcc", "readelf", "objcopy")
class OddBuilds(building.TestCase):
    def compile(self, files, *flags, compiler="gcc"):
        """Builds a program of sources that are given as {path: text}."""
        for path, text in files.items():
            (self.tmp / path).parent.mkdir(exist_ok=True)
            (self.tmp / path).write_text(text)
        first, *others = (self.tmp / path for path in files)
        return self.build("a", *others, *flags, source=first, compiler=compiler)

    def names(self, program, pattern):
        """What samptop calls the functions whose symbols match, by address."""
        found = re.findall(rf"(\w+) +\d+ FUNC .* \d+ (?:{pattern})$",
                           self.call(["readelf", "-sW", program]).stdout, re.MULTILINE)
        addresses = sorted({int(address, 16) for address in found})
        return [place.function for place in self.symbolize(program, addresses)]

    def test_static_functions_of_one_name_have_their_files(self):
        def unit(name):
            return f"static void step(long n) {{ {SPIN} }} void {name}(void) {{ step(1); }}"

        files = {"one.c": unit("one") + "static void only(void) {} int main(void) { only(); }",
                 "x/util.c": unit("two"), "y/util.c": unit("three"),
                 "global.c": "void step(void) {}"}
        for linker in ("bfd", "gold", "lld"):
            with self.subTest(linker):
                program = self.compile(files, "-O0", f"-fuse-ld={linker}")
                self.assertEqual(self.names(program, "step|only"),
                                 ["step [one.c]", "only", "step [util.c #1]", "step [util.c #2]",
                                  "step"])

    def test_so_have_those_in_unnamed_namespaces(self):
        files = {f"{name}.cc": f"namespace {{ void step() {{}} }} void {name}() {{ step(); }}"
                 for name in ("one", "two")}
        program = self.compile(files, "-O0", "-shared", compiler="g++")
        self.assertEqual(self.names(program, r"\w+4stepEv"),
                         [f"(anonymous namespace)::step() [{name}]" for name in files])

    def test_namesakes_are_two_rows_that_one_name_selects(self):
        files = {f"{name}.c": f"static void step(long n) {{ {SPIN} }}"
                              f"void {name}(void) {{ step(100000); }}" for name in ("one", "two")}
        files["a.c"] = """#include <time.h>
            void one(void), two(void);
            int main(void) { while (clock() < CLOCKS_PER_SEC / 4) one(), two(); }"""
        result = self.record("--", self.compile(files, "-O0"))
        for wanted, names in (("step", {"one", "two"}), ("step [two.c]", {"two"}), ("=step", ())):
            found = self.samples(result, "Function", "--where", f"Function={wanted}")
            self.assertEqual(set(found), {(f"step [{name}.c]",) for name in names})

    def test_a_clone_is_compared_and_selected_as_its_function(self):
        source = f"""#include <time.h>
            static __attribute__((noinline)) void hot(long n) {{ {SPIN} }}
            volatile long count = 100000;
            int main(void) {{ while (clock() < CLOCKS_PER_SEC / 5) hot(COUNT); }}"""
        for compiler, name, clone in (("gcc", "hot", "hot.constprop.0"),
                                      ("g++", "hot(long)", "hot(long) [clone .constprop.0]")):
            with self.subTest(compiler):
                old, new = (self.record("--", self.compile({"a.c": source}, "-O3",
                                                           f"-DCOUNT={count}", compiler=compiler))
                            for count in ("count", 100000))
                self.assertEqual(list(self.samples(new, "Function", "--where", "Function=hot")),
                                 [(clone,)])
                row, = self.rows(old, new, "--where", "Function=hot", command="diff")
                self.assertEqual(row["Function"], name)
                self.assertGreater(min(int(row["Estimate:old"]), int(row["Estimate:new"])), 0)

    def test_folded_functions_have_all_their_names_and_aliases_one(self):
        def twins(*names, value):
            return "".join(f"int {name}(void) {{ return {value}; }}" for name in names)

        source = (twins("rare", "used_often", value=1) + twins(*"abcde", value=2) +
                  twins("work", value=3) + twins("main", value=4) + """
            int __work(void) __attribute__((alias("work")));
            int work64(void) __attribute__((alias("work")));
            int labour(void) __attribute__((weak, alias("work")));""")
        for linker in ("lld", "gold"):
            with self.subTest(linker):
                program = self.compile({"a.c": source}, "-fno-ipa-icf", "-ffunction-sections",
                                       f"-fuse-ld={linker}", "-Wl,--icf=all")
                self.assertCountEqual(self.names(program, "rare|a|work"),
                                      ["rare | used_often", "a | b | c | ...", "work"])

    def test_dwarf_names_what_has_no_symbol(self):
        for flags in ([], ["-gdwarf-4"], ["-fno-asynchronous-unwind-tables"], ["-gz"]):
            for strip in (["--strip-symbol=hot"], ["--strip-all", "--keep-section=.debug_*"]):
                with self.subTest(flags=flags, strip=strip):
                    program = self.build("a", *flags)
                    hot = self.symbols(program)["hot"]
                    self.call(["objcopy", *strip, program])
                    self.assertNotIn("hot", self.symbols(program))
                    places = self.symbolize(program, [hot.address, hot.address + hot.size - 1])
                    self.assertEqual([place.function for place in places], ["hot"] * 2)

    def test_debug_sections_in_every_compression(self):
        program = self.build("a")
        hot = self.symbols(program)["hot"]
        addresses = range(hot.address, hot.address + hot.size)
        plain = self.symbolize(program, addresses)
        self.assertIn(("hot", *hot_line("spin.c")), plain)
        for kind in ("zlib", "zlib-gnu", "zstd"):
            with self.subTest(kind):
                packed = self.tmp / kind
                if self.call(["objcopy", f"--compress-debug-sections={kind}", program, packed],
                             status=None).returncode:
                    self.skipTest(f"needs an objcopy with {kind}")
                self.assertEqual(self.symbolize(packed, addresses), plain)

    def test_code_that_was_moved_to_anonymous_memory(self):
        for how, flags in (("page", []), ("all", ["-Wl,-z,max-page-size=65536"]),
                           ("page", ["-fuse-ld=lld"]),
                           ("page", ["-no-pie", "-Wl,-z,noseparate-code"])):
            with self.subTest(how=how, flags=flags):
                if how == "all" and platform.machine() != "x86_64":
                    self.skipTest("needs code in a segment of its own")
                process = self.spin([self.build("a", *flags, source="moved.c"), how, 60000])
                result = self.record("-p", process.pid, "-t", 0.3)
                process.kill()
                self.assert_hottest(result, "Module,Function", "a", "hot")

    def test_code_that_is_moved_while_it_is_watched(self):
        result = self.record("--", self.build("a", source="moved.c"), "over", 5 * SPIN_MS)
        self.assert_hottest(result, "Module,Function", "a", "hot")

    def test_the_start_of_go_code_is_found_in_the_module_data(self):
        for flags in (["-static"], ["-static-pie"], ["-static-pie", "-fuse-ld=lld"]):
            with self.subTest(flags):
                program = self.build("a", "-nostdlib", "-Wl,-e,0", *flags, source="go_table.c")
                start = self.symbols(program)["go_text"].address
                self.call(["objcopy", "--strip-all", program])
                self.assertEqual(self.symbolize(program, [start, start + 31]),
                                 [("main.one", "one.go", "7"), ("main.one", "one.go", "8")])

    def test_go_1_26_stripped_and_linked_by_the_system(self):
        go = shutil.which(os.environ.get("NEW_GO", "go"))
        version = re.search(r"go1\.(\d+)", self.call([go, "version"]).stdout) if go else None
        if not version or int(version[1]) < 26:
            self.skipTest("needs Go 1.26 or later, as go or in $NEW_GO")
        self.env.update(PATH=f"{os.path.dirname(go)}:{self.env['PATH']}", CGO_ENABLED="1", CC="gcc")
        for flags in ([], ["-buildmode=pie"]):
            with self.subTest(flags):
                program = self.build_go("a", "-ldflags=-s -w -linkmode=external", *flags)
                self.assert_hottest(self.record("--", program), "Function,File,Line",
                                    "main.(*mill).grind", *hot_line("spin.go"))


if __name__ == "__main__":
    harness.main()
