"""A case on which a property fails, with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from faithprop.arrays import Floats
from faithprop.cases import Case
from faithprop.cases.players import Players
from faithprop.judging.outcome import Cause
from faithprop.models.base import forwarded
from faithprop.truth.slopes.witness import Witness

_LISTS = "feature_names", "score_names", "x", "scores", "slopes", "shares", "pair"
_AT_FAULT = 20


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
    """Whether the case holds the user's rows, of which only a terminal shows any."""
    file: str | None = None
    command: str | None = None
    """What replays `file`."""
    triggers: tuple[str, ...] = ()
    """The traits of the case without which the failure goes away."""
    forms: tuple[tuple[str, str], ...] = ()
    """The objects in which the explainer took a generated model, by the query's name for each."""
    traceback: str = ""
    """For an error, the frames from the explainer's or the model's own code on."""
    crash: bool = False
    shares: Floats | None = None
    """The true attributions, where the scores were held to them."""
    players: Players = field(default_factory=Players)
    """What the scores are of, and so what `features` counts."""
    severity: float = 1.0
    layers: list[str] = field(default_factory=list)
    """The smallest submodules of a user's network on which the explainer still fails."""
    tokens: tuple[str, ...] = ()
    """The input's tokens, if it is a text."""
    row_id: str = ""
    """As in `loan A17`, if the user has named the column that tells the rows apart."""
    redacted: bool = False
    """Whether this is the copy of a private one that files are written from."""

    @property
    def origin(self) -> str:
        """Where in the user's data the input comes from."""
        if (origin := self.case.origin) is None:
            return ""
        domain = self.case.domain  # A missing value is fixed, and stays missing.
        moved = dict.fromkeys(domain.names[at] for at, _ in origin.moves if not domain.fixed[at])
        changes = f", with {' and '.join(moved)} moved" if moved else ""
        named = f" ({self.row_id})" if self.row_id else ""
        return f"row {origin.row} of the data{named}{changes}"

    x, label = forwarded("case.x"), forwarded("case.label")

    @property
    def names(self) -> Sequence[str]:
        return self.players.names(self.case.domain.names)

    @property
    def feature(self) -> int | None:
        return self.features[0] if self.features else None

    @property
    def cause(self) -> str | None:
        return self.diagnosis.name if self.diagnosis else None

    def to_dict(self) -> dict[str, Any]:
        case, witness = self.case, self.witness
        mask = np.nan if self.private else 1
        record = {
            "evidence": self.evidence,
            "cause": self.cause,
            "advice": self.diagnosis.advice if self.diagnosis else None,
            "triggers": list(self.triggers),
            "layers": self.layers,
            "reason": self.reason,
            "traceback": self.traceback or None,
            "model": case.description,
            "forms": dict(self.forms),
            "feature_names": list(case.domain.names),
            "score_names": None if self.players.are_features else list(self.names),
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
        if case.model.is_network:
            record |= {"shape": case.domain.shape, "at_fault": self._at_fault}
        # Such lists are long, and a map of scores shows the outline of its image.
        if case.model.large or (case.model.is_network and self.private):
            record |= dict.fromkeys(_LISTS)
        return record

    @property
    def truths(self) -> Floats | None:
        """What the scores should have been."""
        return self.slopes if self.shares is None else self.shares

    @property
    def _at_fault(self) -> list[dict[str, Any]]:
        names, known = self.names, {"score": self.scores, "truth": self.truths}
        return [
            {
                "name": names[at],
                **{k: plain(each[at]) for k, each in known.items() if each is not None},
            }
            for at in self.features[:_AT_FAULT]
        ]


def plain(values: Floats | None) -> Any:
    """Nested lists, with null for what JSON cannot hold."""
    return None if values is None else np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
