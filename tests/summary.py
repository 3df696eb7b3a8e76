"""Reads the logs that `make check` left in a build folder, and counts single test cases.

Prints the logs of failed files, each skip with its reason, and `N passed, N failed, N skipped`.
"""
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Cases:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def read_cmocka(log: str) -> Cases:
    cases = Cases()
    for name, output, outcome in re.findall(
            r"^\[ RUN +\] (\S+)\n((?:(?!^\[ RUN ).)*?)\[ +(OK|FAILED|SKIPPED) +\] \1$", log,
            re.MULTILINE | re.DOTALL):
        if outcome == "OK":
            cases.passed += 1
        elif outcome == "FAILED":
            cases.failed.append(name)
        else:
            reason = re.search(r"^skipped: (.*)", output, re.MULTILINE)
            cases.skipped.append(f"{name}: {reason[1] if reason else 'no reason given'}")
    return cases


def read_unittest(log: str) -> Cases:
    cases = Cases()
    name = ""
    for line in log.splitlines():
        if start := re.match(r" *(\w+) \(__main__\.(\w+)", line):
            name = f"{start[2]}.{start[1]}"
        # What a test prints comes between its name and its outcome.
        if re.search(r"(^|\.\.\. (.* )?)ok$", line):
            cases.passed += 1
        elif skip := re.search(r"(?:^| )skipped ['\"](.*)['\"]$", line):
            cases.skipped.append(f"{name}: {skip[1]}")
        elif failure := re.match(r"(?:FAIL|ERROR): (\w+) \(__main__\.(\w+)", line):
            # Each failed subtest has a heading of its own.
            if (failed := f"{failure[2]}.{failure[1]}") not in cases.failed:
                cases.failed.append(failed)
    return cases


def main(build: Path) -> int:
    total = Cases()
    for verdict in sorted(build.glob("tests/**/*.trs")):
        file = verdict.relative_to(build).with_suffix("")
        log = verdict.with_suffix(".log").read_text(errors="replace")
        cases = read_cmocka(log) if "[ RUN " in log else read_unittest(log)
        if not re.search(r"^:test-result: (PASS|SKIP)$", verdict.read_text(), re.MULTILINE):
            cases.failed = cases.failed or ["the program as a whole"]
        if cases.failed:
            print(f"======== {file}\n{log}")
        total.passed += cases.passed
        total.failed += [f"{file}: {name}" for name in cases.failed]
        total.skipped += [f"{file}: {name}" for name in cases.skipped]
    for heading, names in (("SKIPPED", total.skipped), ("FAILED", total.failed)):
        for name in names:
            print(heading, name)
    print(f"{total.passed} passed, {len(total.failed)} failed, {len(total.skipped)} skipped")
    return 1 if total.failed or not total.passed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
