"""Names on arm64, in the emulated machine."""
import csv
import unittest

import harness
import vm


class Arm64(unittest.TestCase):
    def test_user_and_kernel_functions_and_lines(self):
        output = vm.run("samptop record -o r -- faults 20000 >/dev/null && "
                        "samptop view r -lines -cl Module,Function,File --format csv").stdout
        rows = list(csv.DictReader(output[output.index("Module,"):].splitlines()))
        self.assertRegex(next(row["File"] for row in rows if row["Function"] == "compute"),
                         r"/faults\.c$")
        self.assertIn(("[kernel]", "clear_page"),
                      {(row["Module"], row["Function"]) for row in rows})


if __name__ == "__main__":
    harness.main()
