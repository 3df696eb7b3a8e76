"""Call stacks on arm64, whose frames, link register and signal frames differ from x86's."""
import harness
import stacks
import vm

RUNS = [("fp", "callers", "direct"), ("fp", "callers", "prologues"), ("fp", "callers", "kernel"),
        ("dwarf", "callers_nofp", "prologues"), ("dwarf", "callers_nofp", "sort"),
        ("dwarf", "callers_nofp", "signals"), ("fp", "callers", "signals"),
        ("fp", "callers", "format"), ("dwarf", "callers_nofp", "buffer"),
        ("dwarf", "callers_nofp", "impostor"),
        # Every call into a library then goes through the dynamic linker.
        ("fp", "sh -c 'LD_BIND_NOT=1 exec callers \"$@\"' sh", "vdso")]


class Arm(stacks.Case):
    def test_stacks_are_whole_and_right(self):
        script = "".join(
            f"samptop record -e cpu-clock:sa=400009 --call-graph {mode} -- {program} {way} 0.15"
            " >/dev/null 2>&1 && samptop export --format folded --force -o /tmp/f 2>/dev/null"
            " && cat /tmp/f && echo END || exit\n" for mode, program, way in RUNS)
        outputs = vm.run(script).stdout.split("END\n")[:-1]
        self.assertEqual(len(outputs), len(RUNS))
        for (mode, _, way), folded in zip(RUNS, outputs):
            with self.subTest(mode=mode, way=way):
                found = stacks.parse(folded)
                self.assert_no_wrong_caller(found)
                whole = rf"^[^\[]*;run;alternate;(often|seldom);{way}"
                self.assertGreater(self.share(found, whole), 85, folded)


if __name__ == "__main__":
    harness.main()
