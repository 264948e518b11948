"""The rows of the table of workloads, and their verdicts."""

from dataclasses import dataclass

from programs import CORES

PUBLISHED = "its published figure, on other hardware"


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_cells(*cells)
    print("|" + "---|" * len(cells))


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def backend_name(backend: str) -> str:
    return "CUDA" if backend == "cuda" else f"CPU, {CORES} cores"


@dataclass
class Target:
    limit: float
    is_ceiling: bool = False

    def __str__(self) -> str:
        return f"{'at most' if self.is_ceiling else 'at least'} {self.limit:,g}"

    def verdict(self, value: float) -> str:
        return "met" if (value <= self.limit if self.is_ceiling else value >= self.limit) else "**missed**"


def at_most(limit: float) -> Target:
    return Target(limit, is_ceiling=True)


@dataclass
class Row:
    workload: str
    program: str
    value: float | None = None
    unit: str = ""
    target: Target | None = None
    note: str = ""

    def print(self, judged: bool) -> None:
        result = "" if self.value is None else f"{rounded(self.value)} {self.unit}"
        verdict = self.target.verdict(self.value) if judged and self.target and self.value is not None else ""
        print_cells(self.workload, self.program, result, str(self.target or ""), verdict, self.note)
