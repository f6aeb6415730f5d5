"""What a check or an audit found, as plain records."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from faithprop.arrays import Floats, Ints
from faithprop.cases import Case
from faithprop.diagnosis import Cause
from faithprop.displayable import Displayable
from faithprop.errors import FaithpropError, unknown
from faithprop.properties import Property, Standard
from faithprop.properties.deciding import BySlopes
from faithprop.properties.outcome import FAINT, Status
from faithprop.search.findings import Finding
from faithprop.subject import NO_MARGINS
from faithprop.truth.witness import Witness, find_witness

FORMAT = 1
Verdict = Status | Literal["error"]


@dataclass(frozen=True, eq=False)
class Counterexample:
    case: Case
    reason: str
    features: tuple[int, ...] = ()
    scores: Floats | None = None
    slopes: Floats | None = None
    """Measured, in the features' own units; NaN where a feature has none."""
    about_slopes: bool = False
    evidence: Literal["measured", "proved"] = "measured"
    witness: Witness | None = None
    caveats: tuple[str, ...] = ()
    origin: str = ""
    """Where in the user's data the input comes from."""
    diagnosis: Cause | None = None
    file: str | None = None

    @classmethod
    def of(cls, prop: Property, finding: Finding, **extras: Any) -> Self:
        trial, outcome, case = finding.trial, finding.outcome, finding.trial.case
        scores = slopes = witness = None
        with suppress(FaithpropError):
            scores = trial.scores
            slopes = None if case.domain.stepwise else trial.slopes
        about_slopes = isinstance(prop.judge, BySlopes)
        if about_slopes and scores is not None and prop.name.endswith("qualitative"):
            feature = outcome.features[0]
            witness = find_witness(case, feature, scores[feature], trial.proofs)
        caveats = {
            f"Not proved: {outcome.unproved}.": outcome.unproved,
            "This violation is faint, and no clearer one was found.": outcome.severity < FAINT,
            "This violation depends on the explainer's seed, and no steady one was found.": (
                not finding.steady
            ),
            "Shrinking was cut short, so a simpler case may exist.": finding.cut_short,
            f"Mind that {NO_MARGINS}.": case.against_several,
        }
        return cls(
            case,
            outcome.reason,
            outcome.features,
            scores,
            slopes,
            about_slopes,
            outcome.evidence,
            witness,
            tuple(caveat for caveat, applies in caveats.items() if applies),
            **extras,
        )

    @property
    def x(self) -> Floats:
        return self.case.x

    @property
    def label(self) -> int:
        return self.case.label

    @property
    def feature(self) -> int | None:
        return self.features[0] if self.features else None

    @property
    def cause(self) -> str | None:
        return self.diagnosis.name if self.diagnosis else None

    def to_dict(self) -> dict[str, Any]:
        case, witness = self.case, self.witness
        return {
            "evidence": self.evidence,
            "cause": self.cause,
            "advice": self.diagnosis.advice if self.diagnosis else None,
            "reason": self.reason,
            "model": case.model.describe(case.label, case.domain.names),
            "feature_names": list(case.domain.names),
            "x": plain(case.x),
            "label": case.label,
            "feature": self.feature,
            "scores": plain(self.scores),
            "slopes": plain(self.slopes),
            "epsilon": witness.epsilon if witness and witness.certified else None,
            "pair": plain(witness.pair(case)) if witness else None,
            "pair_values": [witness.values[0], witness.values[-1]] if witness else None,
            "caveats": list(self.caveats),
            "file": self.file,
        }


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
    by_feature: Mapping[str, float] = field(default_factory=dict)
    """In an audit, the share of rows violated at each feature."""
    allowed_share: float = 0.0

    @property
    def held(self) -> int:
        return self.counts["held"]

    @property
    def violated(self) -> int:
        return self.counts["violated"]

    @property
    def undecided(self) -> int:
        return self.counts["undecided"]

    @property
    def skipped(self) -> int:
        return self.counts["skipped"]

    @property
    def share(self) -> float:
        """The share of the applicable cases that were violated."""
        return self.violated / max(self.held + self.violated + self.undecided, 1)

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
        return self.verdict == "violated" and self.share <= self.allowed_share and decided

    def to_dict(self) -> dict[str, Any]:
        audited = (
            {}
            if self.rows is None
            else {
                "rows": self.rows.tolist(),
                "share": self.share,
                "by_feature": dict(self.by_feature),
            }
        )
        return {
            "explainer": self.explainer,
            "property": self.prop.name,
            "verdict": self.verdict,
            "held": self.held,
            "violated": self.violated,
            "undecided": self.undecided,
            "skipped": self.skipped,
            "reason": self.reason or None,
            "counterexample": self.counterexample.to_dict() if self.counterexample else None,
            **audited,
        }

    # Last, because from here on the name no longer means the decorator.
    @property
    def property(self) -> str:
        return self.prop.name


@dataclass(frozen=True, eq=False, repr=False)
class Report(Displayable):
    results: tuple[Result, ...]
    standard: Standard
    seed: int = 0
    notes: tuple[str, ...] = ()
    metrics: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """For each explainer, figures that decide nothing: sparsity, local R², Spearman's ρ."""
    partial: bool = False
    """Whether the run was interrupted."""

    @classmethod
    def merged(cls, *reports: "Report") -> "Report":
        return cls(
            tuple(result for report in reports for result in report.results),
            reports[0].standard,
            reports[0].seed,
            tuple(dict.fromkeys(note for report in reports for note in report.notes)),
            {name: figures for report in reports for name, figures in report.metrics.items()},
            any(report.partial for report in reports),
        )

    def __getitem__(self, name: str) -> Result:
        """The first result for the property called `name`."""
        for result in self.results:
            if result.property == name:
                return result
        raise unknown("property", name, (result.property for result in self.results))

    @property
    def explainers(self) -> list[str]:
        return list(dict.fromkeys(result.explainer for result in self.results))

    @property
    def exit_code(self) -> int:
        """A pass needs a faithfulness property held, and nothing violated or left open."""
        verdicts = {result.verdict for result in self.results if not result.tolerated}
        if self.partial or "error" in verdicts:
            return 2
        if "violated" in verdicts:
            return 1
        vouched = {
            result.explainer
            for result in self.results
            if result.prop.faithfulness and (result.verdict == "held" or result.tolerated)
        }
        return 0 if "undecided" not in verdicts and vouched == set(self.explainers) else 2

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "ok": self.ok,
            "partial": self.partial,
            "seed": self.seed,
            **vars(self.standard),
            "results": [result.to_dict() for result in self.results],
            "metrics": {name: dict(figures) for name, figures in self.metrics.items()},
            "notes": list(self.notes),
        }


def commonest_reason(reasons: Counter[tuple[Status, str]]) -> str:
    """Undecided cases come first, since they can change a verdict."""
    ranked = sorted(reasons, key=lambda key: (key[0] != "undecided", -reasons[key], key[1]))
    return ranked[0][1] if ranked else ""


def plain(values: Floats | None) -> Any:
    """Nested lists, with null for what JSON cannot hold."""
    return None if values is None else np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
