"""report --format html, in a real browser."""
import json
import re
import shutil
import tempfile
from pathlib import Path

import harness
from browser import Browser
from harness import needs, workload


@needs("chromium")
class Page(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.mkdtemp(prefix="samptop-test.")
        cls.addClassCleanup(shutil.rmtree, folder, ignore_errors=True)
        cls.browser = Browser(Path(folder))
        cls.addClassCleanup(cls.browser.close)

    def open_report(self, *args):
        self.page = self.tmp / "report.html"
        self.samptop("report", "--format", "html", "-o", self.page, *args)
        self.browser.open(self.page)

    def tearDown(self):
        self.assertEqual(self.browser.events_of("Runtime.exceptionThrown", "Log.entryAdded",
                                                "Page.javascriptDialogOpening"), [])
        self.assertEqual([event["request"]["url"] for event in self.browser.events_of(
            "Network.requestWillBeSent") if not event["request"]["url"].startswith("data:")],
            [self.page.as_uri()])

    def focused(self):
        return self.browser.value("document.activeElement.ariaLabel"
                                  " || document.activeElement.innerText")

    def tab_to(self, selector):
        for _ in range(80):
            self.browser.press("Tab")
            if self.browser.value(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        self.fail(f"Tab never comes to {selector}")

    def test_it_has_the_answer_and_works_by_keyboard(self):
        browser = self.browser
        self.open_report("--", workload("phases"), 900, 300, 1000)
        findings = json.loads(self.samptop("report", "--format", "json").stdout)["findings"]
        self.assertIn("parse", [finding["function"] for finding in findings])
        for finding, text in zip(findings, browser.texts("#findings li"), strict=True):
            self.assertIn(finding["text"], text)
        self.assertRegex(browser.texts("#functions tbody tr")[0],
                         r"^parse\s+[89]\d\d ms\s+\d+ ms – [\d.]+ m?s")
        self.assertRegex("".join(browser.texts("#waits tbody tr")), r"settle\s+sleep")
        self.assertRegex(browser.texts("#lines tbody tr")[0], r"phases.c:\d+\s+parse\s+WORKER\(pa")

        self.tab_to(".plot")
        self.assertRegex(browser.texts("#timeline .detail")[0], r"At 0 .* running.* parse")
        browser.press("ArrowRight")
        self.assertIn("At 1 s", browser.texts("#timeline .detail")[0])

        browser.press("/", *"REND")
        share = float(re.match(r"([\d.]+)% matches", browser.texts(".matches")[0])[1])
        self.assertAlmostEqual(share, 25, delta=5)
        browser.press("Enter")
        self.assertRegex(self.focused(), "^render ")
        browser.press("ArrowLeft")
        self.assertRegex(self.focused(), "^parse ")
        browser.press("Enter")
        self.assertNotIn("render", "".join(browser.texts(".graph button")))
        browser.press("ArrowUp")
        self.assertRegex(self.focused(), "^main ")
        browser.press("Escape")
        self.assertIn("render", "".join(browser.texts(".graph button")))

        self.tab_to("#functions th button")
        browser.press("Enter")
        names = browser.texts("#functions tbody td:first-child")
        browser.press("Enter")
        self.assertEqual(browser.texts("#functions th[aria-sort=descending]"), ["Function"])
        self.assertNotEqual(browser.texts("#functions tbody td:first-child"), names)

        self.tab_to("[name=mode]")
        browser.press("ArrowRight")
        self.assertRegex("|".join(browser.texts(".graph button")), r"settle .*\[sleep\]")
        self.tab_to("#findings a")
        browser.press("Enter")
        self.assertRegex(self.focused(), "^(parse|render) ")

        colours = "getComputedStyle(document.body).backgroundColor"
        light = browser.value(colours)
        browser.open(self.page, width=360, scheme="dark")
        self.assertNotEqual(browser.value(colours), light)
        self.assertLessEqual(browser.value("document.documentElement.scrollWidth"), 360)

    def test_names_stay_text(self):
        names = ["</script><b id=x>", "<!--<script>", "<img src=x>", "@data@\"'&lt;"]
        program = shutil.copy(workload("odd_threads"), self.tmp / "<img src=y>")
        self.open_report("--", program, *names, "\x1b\u2028")
        self.assertLessEqual({name[:15] for name in names},
                             set(self.browser.texts("#threads tbody td:first-child")))
        self.assertIn("<img src=y>", self.browser.texts("h1")[0])
        self.assertIn("<img src=y>", "".join(self.browser.texts(".graph button")))
        self.assertEqual(self.browser.texts("img, #x"), [])

    def test_an_old_result_without_waits_and_an_empty_selection(self):
        old = harness.SOURCE / "tests/fixtures/version1.samptop"
        self.open_report(old)
        self.assertIn("Functions", self.browser.texts("nav a"))
        self.assertNotIn("Waits", self.browser.texts("nav a"))
        self.open_report(old, "--force", "--where", "Process=nothing")
        self.assertEqual(self.browser.texts("nav a"), ["Findings", "Not seen"])

    def test_stacks_that_all_differ_make_a_small_page(self):
        self.open_report("-g", "-F", 10000, "-t", 1.5, "--", workload("recursion"), 2, 100, 100)
        self.assertLess(self.page.stat().st_size, 1.5e6)
        self.assertGreater(len(self.browser.texts(".graph button")), 50)


if __name__ == "__main__":
    harness.main()
