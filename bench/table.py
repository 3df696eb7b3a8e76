"""The benchmark's table: each row has the medians and ranges of two things, and a target."""
from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

LAYOUT = "  {:<34} {:>22} {:>22} {:>7} {:>9}  {}"


def median(values: Sequence[float]) -> float:
    return math.nan if any(map(math.isnan, values)) else statistics.median(values)


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(values: Sequence[float]) -> str:
    """The median and the range."""
    if len(values) < 2:
        return "".join(map(number, values))
    return f"{number(median(values))} ({number(min(values))}..{number(max(values))})"


@dataclass
class Table:
    """A figure that could not be measured is NaN, and misses its target."""
    missed: list[str] = field(default_factory=list)
    title: str = ""

    def section(self, title: str, other: str = "") -> None:
        self.title = title
        print(f"\n{title}\n" + LAYOUT.format("", other, "samptop", "ratio" if other else "",
                                            "at most", "").rstrip(), flush=True)

    def ratio(self, label: str, theirs: Sequence[float], ours: Sequence[float],
              limit: float | None) -> None:
        ratio = median(ours) / median(theirs) if median(theirs) else math.nan
        self._row(label, [spread(theirs), spread(ours), f"{ratio:.2f}x"], ratio, limit, "x")

    def value(self, label: str, ours: Sequence[float], limit: float | None) -> None:
        self._row(label, ["", spread(ours), ""], median(ours), limit)

    def worst(self, label: str, ours: Sequence[float], limit: float) -> None:
        """For a limit that every run must keep."""
        worst = math.nan if math.isnan(median(ours)) else max(ours)
        self._row(label, ["", spread(ours), ""], worst, limit)

    def ratio_or_floor(self, label: str, theirs: Sequence[float], ours: Sequence[float],
                       limit: float, floor: float) -> None:
        """The ratio has its limit only if our figure is `floor` or more."""
        if median(ours) < floor:
            self._row(label, [spread(theirs), spread(ours), f"{median(ours) / median(theirs):.2f}x"],
                      median(ours), floor)
        else:
            self.ratio(label, theirs, ours, limit)

    def _row(self, label: str, cells: list[str], figure: float, limit: float | None,
             unit: str = "") -> None:
        target = verdict = ""
        if limit is not None:
            target, verdict = f"{limit:g}{unit}", "ok" if figure <= limit else "MISSED"
        if verdict == "MISSED":
            self.missed.append(f"{self.title}: {label}")
        print(LAYOUT.format(label, *cells, target, verdict).rstrip(), flush=True)
