"""Measured figures, and the marks that they must meet."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

BAR_COLUMNS = 32

Contender = TypeVar("Contender")
Run = TypeVar("Run")


class BenchError(Exception):
    """A measurement could not be made. It counts as a miss."""


@dataclass(frozen=True)
class Mark:
    text: str
    is_met_by: Callable[[float], bool]


def under(limit: float) -> Mark:
    return Mark(f"under {limit:g}", lambda value: value < limit)


def at_most(limit: float) -> Mark:
    return Mark(f"at most {limit:g}", lambda value: value <= limit)


def at_least(limit: float) -> Mark:
    return Mark(f"at least {limit:g}", lambda value: value >= limit)


def near(target: float, tolerance: float) -> Mark:
    return Mark(f"{target:g} +- {tolerance:g}", lambda value: abs(value - target) <= tolerance)


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    mark: Mark | None = None

    @property
    def misses(self) -> bool:
        return self.mark is not None and not self.mark.is_met_by(self.value)

    def __str__(self) -> str:
        verdict = f"{self.mark.text:<16}{'MISS' if self.misses else 'ok'}" if self.mark else ""
        return f"{self.name:<52}{rounded(self.value):>10}  {verdict}".rstrip()


class Comparison:
    """One quantity, measured several times for each contender. It is shown as bars of the medians."""

    def __init__(self, name: str, runs: Mapping[str, Sequence[Run]], quantity: Callable[[Run], float]) -> None:
        self.name = name
        self._values = {contender: [quantity(run) for run in its] for contender, its in runs.items()}
        self.medians = {contender: statistics.median(values) for contender, values in self._values.items()}

    def ratio(self, contender: str, other: str) -> float:
        """The median of the rounds' own ratios, since the machine's speed changes less within a round than between."""
        if 0 in self._values[other]:
            raise BenchError(f"{self.name}: {other} measured 0, so there is no ratio")
        return statistics.median(one / its for one, its in zip(self._values[contender], self._values[other]))

    def bar(self, contender: str) -> float:
        """Its length, from 0 to 1."""
        longest = max((median for median in self.medians.values() if 0 < median < math.inf), default=1)
        return min(max(self.medians[contender] / longest, 0), 1)

    def __str__(self) -> str:
        lines = [self.name]
        for contender, values in self._values.items():
            bar = "#" * round(BAR_COLUMNS * self.bar(contender))
            median, least, most = map(rounded, (self.medians[contender], min(values), max(values)))
            spread = f"  ({least} to {most})" if len(values) > 1 else ""
            lines.append(f"  {contender:<17} {bar:<{BAR_COLUMNS}}{median:>10}{spread}")
        return "\n".join(lines)


Result = Figure | Comparison


def by_turns(rounds: int, contenders: Mapping[str, Contender], run: Callable[[Contender], Run]) -> dict[str, list[Run]]:
    """Runs each once in every round, so that drift falls on all alike. Each round begins one contender later."""
    names = list(contenders)
    runs: dict[str, list[Run]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            runs[name].append(run(contenders[name]))
    return runs
