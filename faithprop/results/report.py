"""What a check or an audit found, as plain records."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import reduce
from typing import Any, Literal, Self

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases import Case
from faithprop.errors import unknown
from faithprop.judging.accuracy import Accuracy
from faithprop.judging.outcome import STATUSES, Cause, Status
from faithprop.judging.property import Property
from faithprop.judging.trial import Standard
from faithprop.models.base import forwarded
from faithprop.results.provenance import Run, Subject
from faithprop.truth.slopes.witness import Witness

FORMAT = 1
_AT_FAULT = 2  # A wrong order takes two features to show, and all else one.
Verdict = Status | Literal["error"]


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


@dataclass(frozen=True, eq=False)
class Counterexample:
    case: Case
    reason: str
    features: tuple[int, ...] = ()
    scores: Floats | None = None
    slopes: Floats | None = None
    """Measured, in the features' own units; NaN where a feature has none."""
    evidence: Literal["measured", "proved"] = "measured"
    witness: Witness | None = None
    caveats: tuple[str, ...] = ()
    diagnosis: Cause | None = None
    game: str | None = "background"
    private: bool = False
    """Whether the case holds the user's rows, of which a report shows only what is at fault."""
    file: str | None = None
    command: str | None = None
    """What replays `file`."""
    triggers: tuple[str, ...] = ()
    """The traits of the case without which the failure goes away."""
    forms: tuple[tuple[str, str], ...] = ()
    """The objects in which the explainer took a generated model, by the query's name for each."""
    traceback: str = ""
    """For an error, the frames from the explainer's or the model's own code on."""
    shares: Floats | None = None
    """The true ones, where the scores were held to them."""
    severity: float = 1.0

    @property
    def origin(self) -> str:
        """Where in the user's data the input comes from."""
        if (origin := self.case.origin) is None:
            return ""
        moved = dict.fromkeys(self.case.domain.names[feature] for feature, _ in origin.moves)
        changes = f", with {' and '.join(moved)} moved" if moved else ""
        return f"row {origin.row} of the data{changes}"

    @property
    def disclosed(self) -> list[int]:
        """The features whose values a report may show."""
        return list(self.features[:_AT_FAULT] if self.private else range(self.case.n_features))

    x, label = forwarded("case.x"), forwarded("case.label")

    @property
    def feature(self) -> int | None:
        return self.features[0] if self.features else None

    @property
    def cause(self) -> str | None:
        return self.diagnosis.name if self.diagnosis else None

    def to_dict(self) -> dict[str, Any]:
        case, witness = self.case, self.witness
        mask = np.where(np.isin(range(case.n_features), self.disclosed), 1, np.nan)
        return {
            "evidence": self.evidence,
            "cause": self.cause,
            "advice": self.diagnosis.advice if self.diagnosis else None,
            "triggers": list(self.triggers),
            "reason": self.reason,
            "traceback": self.traceback or None,
            "model": case.description,
            "forms": dict(self.forms),
            "feature_names": list(case.domain.names),
            "x": plain(case.x * mask),
            "row": case.origin and case.origin.row,
            "label": case.label,
            "feature": self.feature,
            "scores": plain(self.scores),
            "slopes": plain(self.slopes),
            "shares": plain(self.shares),
            "epsilon": witness.epsilon if witness and witness.certified else None,
            "pair": plain(witness.pair(case) * mask) if witness else None,
            "pair_values": [witness.values[0], witness.values[-1]] if witness else None,
            "caveats": list(self.caveats),
            "file": self.file,
            "replay": self.command,
        }


def _count(status: Status) -> Any:
    return property(lambda result: result.counts[status])


@dataclass(frozen=True, eq=False)
class Result:
    """One property's verdict on one explainer. The counts are cases, or in an audit, rows."""

    explainer: str
    prop: Property
    counts: Counter[Status]
    reason: str = ""
    """What went wrong, or the commonest reason why cases were skipped or undecided."""
    failed: bool = False
    counterexample: Counterexample | None = None
    rows: Ints | None = None
    """In an audit, the positions of the violating rows."""
    by_feature: dict[str, float] = field(default_factory=dict)
    """In an audit, the share of rows violated at each feature."""
    allowed_share: float = 0.0
    further: tuple[Counterexample, ...] = ()
    """Of other faults: other exceptions, or in a long run, violations with other triggers."""

    held, violated = _count("held"), _count("violated")
    undecided, skipped = _count("undecided"), _count("skipped")

    @property
    def share(self) -> float:
        """The share of the applicable cases that were violated."""
        return self.counts["violated"] / int(max(self.held + self.violated + self.undecided, 1))

    @property
    def verdict(self) -> Verdict:
        if self.failed:
            return "error"
        if self.violated:
            return "violated"
        if self.undecided > self.held:
            return "undecided"
        return "held" if self.held else "skipped"

    @property
    def tolerated(self) -> bool:
        """Whether the violations are few enough for `max_violations`, and rest on enough rows."""
        decided = self.undecided <= self.held + self.violated
        return bool(self.verdict == "violated" and self.share <= self.allowed_share and decided)

    def to_dict(self) -> dict[str, Any]:
        audited: dict[str, Any] = {}
        if self.rows is not None:
            audited = {
                "rows": self.rows.tolist(),
                "share": self.share,
                "by_feature": self.by_feature,
            }
        return {
            "explainer": self.explainer,
            "property": self.prop.name,
            "meaning": self.prop.meaning or None,
            "verdict": self.verdict,
            **{status: self.counts[status] for status in STATUSES},
            "reason": self.reason or None,
            "counterexample": self.counterexample.to_dict() if self.counterexample else None,
            "further": [example.to_dict() for example in self.further],
            **audited,
        }

    # Last, because from here on the name no longer means the decorator.
    @property
    def property(self) -> str:
        return self.prop.name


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
class Basis:
    """What one explainer's results rest on."""

    standard: Standard
    seed: int
    coverage: Coverage
    metrics: Mapping[str, float] = field(default_factory=dict)
    """Figures that decide nothing: sparsity, local R², Spearman's ρ."""
    accuracy: Accuracy | None = None
    subject: Subject | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"seed": self.seed, **self.standard.stated}

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.settings,
            **(asdict(self.subject) if self.subject else {}),
            "coverage": asdict(self.coverage),
            "errors": self.accuracy and self.accuracy.to_dict(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class ReportRecord(Record):
    results: tuple[Result, ...]
    bases: Mapping[str, Basis]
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
            {name: basis for report in reports for name, basis in report.bases.items()},
            tuple(dict.fromkeys(note for report in reports for note in report.notes)),
            any(report.partial for report in reports),
            reduce(Run.followed_by, runs) if runs else None,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The seed and the standard. A setting in which the explainers differ is None."""
        first, *others = (basis.settings for basis in self.bases.values())
        return {
            key: value if all(other[key] == value for other in others) else None
            for key, value in first.items()
        }

    seed = property(lambda report: report.settings["seed"])

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        return {name: dict(basis.metrics) for name, basis in self.bases.items()}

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
        covered = all(basis.coverage.enough for basis in self.bases.values())
        return 0 if covered and "undecided" not in verdicts else 2

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "ok": self.ok,
            "partial": self.partial,
            **self.settings,
            "explainers": {name: basis.to_dict() for name, basis in self.bases.items()},
            "results": [result.to_dict() for result in self.results],
            "metrics": self.metrics,
            "notes": list(self.notes),
            "run": self.run and asdict(self.run),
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


def plain(values: Floats | None) -> Any:
    """Nested lists, with null for what JSON cannot hold."""
    return None if values is None else np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
