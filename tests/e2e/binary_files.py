"""The file that a process really mapped gives its names, whatever its path holds."""
import os
import shutil
import sys

import building
import harness
from building import SPIN_MS, in_namespace
from harness import needs, needs_root

NO_BUILD_ID = "-Wl,--build-id=none"
# For a command under samptop: waits until that has opened `a`, and has had samples to name.
UNTIL_NAMED = "until ls -l /proc/$PPID/fd | grep -q '/a$'; do sleep 0.05; done; sleep 0.3"


@needs("gcc", "objcopy")
class Files(building.TestCase):
    def build_pair(self, *flags):
        return self.build("a", *flags), self.build("b", *flags, "-Dhot=other")

    def build_library(self, *flags):
        """A program, and the library that holds all of its code."""
        library = self.build("libspin.so", "-shared", "-fPIC", *flags)
        self.call(["gcc", "-o", "main", library])
        return self.tmp / "main", library

    def assert_both(self, result):
        """`a` and `b` each ran for a while, and neither got the other's name."""
        counts = self.samples(result, "PID,Function", "-processes")
        pids = [{pid for pid, function in counts if function == name} for name in ("hot", "other")]
        self.assertEqual([len(found) for found in pids], [1, 1], counts)
        self.assertNotEqual(*pids)

    def test_deleted_or_replaced_before_we_start(self):
        for change in (lambda a, b: a.unlink(), lambda a, b: b.rename(a)):
            with self.subTest():
                a, b = self.build_pair()
                process = self.spin([a])
                change(a, b)
                result = self.watch(process)
                process.kill()
                self.assert_spins(result)
                self.assert_hottest(result, "Module", "a")

    def test_replaced_while_we_watch(self):
        for flags in ([], [NO_BUILD_ID]):
            with self.subTest(flags):
                self.build_pair(*flags)
                self.assert_both(self.record("--", "sh", "-c", f"""
                    ./a & {UNTIL_NAMED}; mv b a; ./a {SPIN_MS}; kill $!"""))

    def test_overwritten_in_place_between_two_runs(self):
        for flags in ([], [NO_BUILD_ID]):
            with self.subTest(flags):
                self.build_pair(*flags)
                self.assert_both(self.record("--", "sh", "-c", f"""
                    ./a & {UNTIL_NAMED}; kill $!; wait; cp b a; ./a {SPIN_MS}"""))

    def test_a_program_that_is_gone_with_its_file_gets_no_other_names(self):
        # samptop is stopped meanwhile, so that it has no chance to open the file.
        for flags in ([], [NO_BUILD_ID]):
            with self.subTest(flags):
                self.build_pair(*flags)
                result = self.record("--", "sh", "-c", """
                    kill -STOP $PPID; ./a 200; sleep 0.1; cp b a; kill -CONT $PPID""")
                self.assert_hottest(result, "Module,Function", "a", "[a]")
        self.assert_advice(result, "[a]", "a was deleted or replaced")

    @needs_root
    def test_a_deleted_library(self):
        program, library = self.build_library()
        process = self.spin([program])
        library.unlink()
        self.assert_spins(self.watch(process))

    def test_a_program_in_a_memfd(self):
        script = ("import os, sys; fd = os.memfd_create('ghost');"
                  "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, ['ghost'], {})")
        self.assert_spins(self.watch(self.spin([sys.executable, "-c", script, self.build("a")])))

    @needs_root
    def test_a_deleted_program_without_root(self):
        a, b = self.build_pair()
        process = self.spin(harness.as_user([a]))
        b.rename(a)
        self.assert_spins(self.watch(process, prefix=harness.as_user([])))

    @needs_root
    def test_a_deleted_library_without_root_while_it_is_held_open(self):
        program, library = self.build_library()
        with open(library) as held:
            process = self.spin(harness.as_user([program]), stdin=held)
        library.unlink()
        self.assert_spins(self.watch(process, prefix=harness.as_user([])))

    @needs_root
    def test_a_file_bound_over_the_path_in_a_mount_namespace(self):
        self.build_pair()
        bound = in_namespace('mount --bind b a; exec ./a "$@"')
        process = self.spin(bound)
        self.assert_spins(self.watch(process), "other")
        process.kill()
        self.assert_spins(self.record("--", *bound, 600), "other")

    @needs_root
    def test_short_lived_programs_that_only_a_container_has(self):
        self.build("a", "-static")
        (self.tmp / "inside").mkdir()
        result = self.record("--", *in_namespace("""
            mount -t tmpfs tmpfs inside; cp a inside; for i in $(seq 200); do inside/a 3; done"""))
        counts = self.samples(result, "Function", "--where", "Module=a")
        self.assertGreater(counts["hot",], sum(counts.values()) / 2, counts)

    @needs_root
    def test_overlayfs(self):
        self.build("lower/a", NO_BUILD_ID)
        for folder in ("scratch", "merged"):
            (self.tmp / folder).mkdir()
        overlay = in_namespace("""
            mount -t tmpfs tmpfs scratch; mkdir scratch/upper scratch/work
            mount -t overlay overlay merged \
                -o lowerdir=lower,upperdir=scratch/upper,workdir=scratch/work
            exec merged/a "$@" """)
        if self.call([*overlay, 0], status=None).returncode:
            self.skipTest("needs overlayfs")
        process = self.spin(overlay)
        self.assert_spins(self.watch(process))
        process.kill()
        self.assert_spins(self.record("--", *overlay, 600))

    @needs_root
    @needs("chroot", "readelf")
    def test_debug_files_inside_a_container(self):
        # The build-id entry is an absolute link, which means something only in there.
        program = self.build("root/a", "-static")
        build_id = self.build_id(program)
        self.split_debug(program, self.tmp / "root/symbols/a", link=False)
        entry = self.tmp / f"root/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
        entry.parent.mkdir(parents=True)
        if tuple(map(int, os.uname().release.split(".")[:2])) >= (5, 6):
            entry.symlink_to("/symbols/a")
        else:
            shutil.copy(self.tmp / "root/symbols/a", entry)
        self.assert_spins(self.watch(self.spin(["chroot", "root", "/a"])))

    def test_files_that_are_cut_short_again_and_again_while_we_read_them(self):
        program = self.build("a")
        self.split_debug(program, self.tmp / "a.debug")
        self.start([sys.executable, "-c", """if True:
            whole = open('a.debug', 'rb').read()
            with open('a.debug', 'r+b', buffering=0) as file:
                while True:
                    file.seek(0); file.write(whole); file.truncate(1000)"""])
        self.build("b", "-Dhot=other")
        counts = self.samples(self.record("--", "sh", "-c", f"./a {SPIN_MS}; ./b {SPIN_MS}"),
                              "Module,Function")
        self.assertIn(("b", "other"), counts)
        self.assertIn("a", {module for module, _ in counts})

    def test_a_mapped_library_that_is_truncated(self):
        program, _ = self.build_library()
        result = self.record("--", "sh", "-c", f"""
            ulimit -c 0; {program} | {{ read running; sleep 0.5; : >libspin.so; }}""")
        self.assert_hottest(result, "Module", "libspin.so")


if __name__ == "__main__":
    harness.main()
