"""Measured figures, and the marks that they must meet."""

from collections.abc import Callable
from dataclasses import dataclass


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


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    mark: Mark | None = None

    @property
    def misses(self) -> bool:
        return self.mark is not None and not self.mark.is_met_by(self.value)

    def __str__(self) -> str:
        value = f"{self.value:,.0f}" if self.value >= 1000 else f"{self.value:.4g}"
        verdict = f"{self.mark.text:<16}{'MISS' if self.misses else 'ok'}" if self.mark else ""
        return f"{self.name:<52}{value:>10}  {verdict}".rstrip()
