"""What a check or an audit found, as plain records."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import reduce
from typing import Any, Literal, NamedTuple, Self

from faithprop.errors import unknown
from faithprop.judging.accuracy import Accuracy
from faithprop.judging.claim import Claim
from faithprop.results.redaction import abridged, redacted
from faithprop.results.result import Result

FORMAT = 1


class Record(ABC):
    """What any run found."""

    @property
    @abstractmethod
    def exit_code(self) -> int:
        """0 for a pass, 1 for a finding, 2 if it could not run or could not decide."""

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.ok

    @property
    def private(self) -> bool:
        """Whether files must leave out the user's rows. They must, unless it is known otherwise."""
        return True

    def exported(self) -> Self:
        """The copy from which every file is written."""
        return redacted(self) if self.private else abridged(self)

    def to_dict(self) -> dict[str, Any]:
        return self.exported()._as_dict()

    def _as_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "ok": self.ok}


@dataclass(frozen=True)
class Coverage:
    """How much of what was asked came to a verdict."""

    decided: int
    asked: int
    least: float
    """The share that a pass needs."""
    unit: Literal["cases", "rows"] = "cases"

    @property
    def enough(self) -> bool:
        return self.decided > 0 and self.decided / self.asked >= self.least


@dataclass(frozen=True)
class Input:
    """The model, the data, the background or the scores. It holds none of their values."""

    description: str
    digest: str | None = None
    """After the name of its algorithm, as in `sha256:…`."""


class Run(NamedTuple):
    """All that may differ between two runs that find the same."""

    date: str
    command: str
    versions: Mapping[str, str]

    def followed_by(self, other: "Run") -> "Run":
        commands = dict.fromkeys([*self.command.split("\n"), *other.command.split("\n")])
        return Run(self.date, "\n".join(commands), {**self.versions, **other.versions})


@dataclass(frozen=True)
class Overview:
    """What one explainer's results rest on. The same inputs and seed give the same."""

    claim: Claim
    in_words: str
    """What the scores were taken for, as in `slopes of P(class 1)`."""
    seed: int
    coverage: Coverage
    inputs: Mapping[str, Input] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Figures that decide nothing: sparsity, local R², Spearman's ρ."""
    accuracy: Accuracy | None = None
    include_data: bool = False
    """Whether written reports may hold values of the user's rows."""

    @property
    def private(self) -> bool:
        return "data" in self.inputs and not self.include_data

    @property
    def settings(self) -> dict[str, Any]:
        return {"seed": self.seed, **self.claim.stated}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.settings,
            "claim": self.in_words,
            "inferred": self.claim.inferred,
            "inputs": {name: asdict(each) for name, each in self.inputs.items()},
            "include_data": self.include_data,
            "coverage": asdict(self.coverage),
            "errors": self.accuracy and self.accuracy.to_dict(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class ReportRecord(Record):
    results: tuple[Result, ...]
    overviews: Mapping[str, Overview]
    """By explainer."""
    notes: tuple[str, ...] = ()
    partial: bool = False
    """Whether the run was cut short."""
    run: Run | None = None

    @classmethod
    def merged(cls, *reports: "ReportRecord") -> Self:
        runs = [report.run for report in reports if report.run]
        return cls(
            tuple(result for report in reports for result in report.results),
            {name: overview for report in reports for name, overview in report.overviews.items()},
            tuple(dict.fromkeys(note for report in reports for note in report.notes)),
            any(report.partial for report in reports),
            reduce(Run.followed_by, runs) if runs else None,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The seed and the claim. A setting in which the explainers differ is None."""
        first, *others = (overview.settings for overview in self.overviews.values())
        return {
            key: value if all(other[key] == value for other in others) else None
            for key, value in first.items()
        }

    seed = property(lambda report: report.settings["seed"])

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        return {name: dict(overview.metrics) for name, overview in self.overviews.items()}

    def __getitem__(self, name: str) -> Result:
        """The first result for the property called `name`."""
        for result in self.results:
            if result.property == name:
                return result
        raise unknown("property", name, (result.property for result in self.results))

    @property
    def exit_code(self) -> int:
        """A pass needs enough evidence of faithfulness, and nothing violated or left open."""
        verdicts = {result.verdict for result in self.results if not result.tolerated}
        if self.partial or "error" in verdicts:
            return 2
        if "violated" in verdicts:
            return 1
        covered = all(overview.coverage.enough for overview in self.overviews.values())
        return 0 if covered and "undecided" not in verdicts else 2

    @property
    def private(self) -> bool:
        examples = (result.counterexample for result in self.results)
        return any(each and each.private for each in (*self.overviews.values(), *examples))

    def _as_dict(self) -> dict[str, Any]:
        return super()._as_dict() | {
            "partial": self.partial,
            **self.settings,
            "explainers": {name: overview.to_dict() for name, overview in self.overviews.items()},
            "results": [result.to_dict() for result in self.results],
            "metrics": self.metrics,
            "notes": list(self.notes),
            "run": self.run and self.run._asdict(),
        }


@dataclass(frozen=True, repr=False)
class ReplayRecord(Record):
    result: Result

    @property
    def exit_code(self) -> int:
        return {"held": 0, "violated": 1}.get(self.result.verdict, 2)

    @property
    def status(self) -> str:
        return ("fixed", "still violated", "error")[self.exit_code]
