"""Event names, groups and `doctor` against a real PMU driver, on the emulated PMU."""
import re

import vm
from harness import TestCase, main


class EmulatedPmu(TestCase):
    def test_doctor_and_the_lists_tell_what_the_pmu_offers(self):
        out = vm.run("samptop doctor && samptop list events && samptop list groups").stdout
        self.assertRegex(out, r"(?m)^ok +PMU +armv8\S+: 6 usable counters")
        self.assertRegex(out, r"(?m)^ok +libpfm4 +.*A57")
        self.assertRegex(out, r"(?m)^ok +groups +general cpi ")
        self.assertRegex(out, r"(?m)^instructions +\[generic\]$")
        self.assertRegex(out, r"(?m)^INST_RETIRED +\[arm_ac57\]$")
        self.assertRegex(out, r"(?m)^armv8\S+/inst_retired/ +\[armv8\S+\]$")
        self.assertRegex(out, r"(?m)^l2d_cache_refill|^L2D_CACHE_REFILL")
        self.assertRegex(out, r"(?m)^node-loads +\[generic\] not here: this CPU cannot sample it")

    def test_every_spelling_counts_the_same_on_a_cpu_that_libpfm_lacks(self):
        names = ["INST_RETIRED.ANY", "r8", "inst_retired", "cpu/event=0x8/"]
        ratios = " ".join(f"--ratio 'R{i}=[cycles]/[{name}]'" for i, name in enumerate(names))
        out = vm.run(f"samptop doctor && samptop record -F 2000 -o r {ratios} -- "
                     "dd if=/dev/zero of=/dev/null bs=1 count=600000 && samptop view r -processes "
                     "--where Process=dd -cl R0,R1,R2,R3 --format csv", cpu="cortex-a76").stdout
        self.assertRegex(out, r"(?m)^limit +libpfm4 +does not know this CPU")
        values = re.search(r"R0,R1,R2,R3\s+(\S+)", out)[1].split(",")
        self.assertEqual(len(values), len(names))
        for value in values:
            self.assertAlmostEqual(float(value), 2, delta=0.1)


if __name__ == "__main__":
    main()
