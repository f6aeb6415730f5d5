"""A counterexample in words, before any format decides how it looks."""

from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.property import About, Need
from faithprop.results.counterexample import Counterexample
from faithprop.results.result import Result

Line = tuple[str, str]
"""A label, which may be empty, and its text."""

_ROOM = 86  # characters beside the labels
_WITHHELD = "values are left out without --include-data"
_FEW = 4  # features, or background rows, that are all listed


@dataclass(frozen=True)
class Account:
    """One counterexample, told once for all the properties that it violates."""

    result: Result
    example: Counterexample
    others: tuple[Result, ...] = ()

    @property
    def headline(self) -> str:
        result = self.result
        if self.example.traceback:
            return f"{result.explainer} ends in an exception"
        if result.failed:
            return f"{result.explainer} could not be checked"
        return f"{result.explainer} violates {result.prop.title or result.property}"

    @property
    def badge(self) -> str:
        return "error" if self.result.failed else self.example.evidence

    @property
    def facts(self) -> list[Line]:
        example = self.example
        first, *rest = example.case.description
        lines = [("model", first), *(("", line) for line in rest), *example.forms]
        lines += _inputs(example)
        if Need.SLOPES in self.result.prop.needs and not self.result.failed:
            return lines + _slope_lines(example, self.result.prop.about)
        if example.scores is not None:
            lines.append(
                ("scores", _listed(example, example.scores, _shown(example), ": ", "+.4g"))
            )
        lines.append(("error" if self.result.failed else "wrong", example.reason))
        frames = example.traceback.splitlines()
        return lines + [("" if at else "traceback", frame) for at, frame in enumerate(frames)]

    @property
    def next_steps(self) -> list[Line]:
        example = self.example
        lines = [("note", caveat) for caveat in example.caveats]
        if self.others and not self.result.failed:
            lines.append(("also violates", ", ".join(other.property for other in self.others)))
        if example.triggers:
            lines.append(("only with", "; ".join(example.triggers)))
        if example.diagnosis:
            lines.append(("likely cause", f"{example.cause}: {example.diagnosis.advice}"))
        if example.command:
            lines.append(("replay", example.command))
        return lines


def accounts(results: tuple[Result, ...]) -> list[Account]:
    groups: dict[object, list[tuple[Result, Counterexample]]] = {}
    for result in results:
        for example in filter(None, (result.counterexample, *result.further)):
            same = (
                (example.reason, example.traceback)
                if result.failed
                else (example.case.key, Need.SLOPES in result.prop.needs or example.reason)
            )
            groups.setdefault((result.explainer, same), []).append((result, example))
    told = []
    for group in groups.values():
        (result, example), *rest = sorted(group, key=lambda pair: pair[1].file is None)
        told.append(Account(result, example, tuple(other for other, _ in rest)))
    return told


def _shown(example: Counterexample) -> list[int]:
    """All of a generated model's features, since its formula needs them; else those at fault."""
    case = example.case
    if case.synthetic or case.n_features <= _FEW:
        return list(range(case.n_features))
    if example.features or example.scores is None:
        return list(example.features[:2]) or [0, 1]
    return [int(i) for i in np.argsort(-np.abs(example.scores), kind="stable")[:2]]


def _listed(
    example: Counterexample, values: Floats, shown: list[int], joint: str, style: str = ".10g"
) -> str:
    domain, names = example.case.domain, example.case.domain.names
    # Inputs are joined with an equals sign, and may be categories or gaps.
    texts = [
        domain.shown(i, values[i], style) if "=" in joint else f"{values[i] + 0:{style}}"
        for i in shown
    ]
    listed = ", ".join(f"{names[i]}{joint}{text}" for i, text in zip(shown, texts, strict=True))
    return listed + (", …" if len(shown) < len(names) else "")


def _inputs(example: Counterexample) -> list[Line]:
    rows = example.case.background
    shown = example.disclosed if example.private else _shown(example)
    values = _listed(example, example.x, shown, " = ") if shown else ""
    if example.redacted:
        values = _WITHHELD
    first, *rest = [line for line in (values, example.origin) if line] or ["not shown"]
    lines = [("input", first), *(("", line) for line in rest)]
    if example.game == "tree-paths":
        return [*lines, ("background", "the trees' own training weights")]
    unaveraged = {*shown} & {*example.case.domain.levels} or np.isnan(rows[:, shown]).any()
    if example.private and (len(rows) <= _FEW or not shown or unaveraged):
        return [*lines, ("background", f"{len(rows)} {'row' if len(rows) == 1 else 'rows'}")]
    if len(rows) <= _FEW:
        label = "background" if rows.dtype.kind == "f" else "int background"
        listed = [_listed(example, row, shown, " = ") for row in rows]
        return [*lines, (label, listed[0]), *(("", row) for row in listed[1:])]
    if unaveraged:
        return [*lines, ("background", f"{len(rows)} rows")]
    mean = rows.mean(axis=0)
    mean[np.abs(mean) < 1e-9 * example.case.domain.scale] = 0
    centre = _listed(example, mean, shown, " = ", ".7g")
    return [*lines, ("background", f"{len(rows)} rows, centred on {centre}")]


def _slope_lines(example: Counterexample, about: About | None) -> list[Line]:
    assert example.scores is not None
    assert example.slopes is not None
    case, scores, slopes = example.case, example.scores, example.slopes
    feature, names = example.features[0], case.domain.names
    if about == "order":
        pair, scale = example.features[:2], case.domain.scale
        per_scale = "" if (scale[list(pair)] == 1).all() else ", per feature scale"
        return [
            (
                label,
                f" {order} ".join(f"{names[i]}: {values[i] * scale[i]:+.4g}" for i in pair)
                + per_scale,
            )
            for label, order, values in (("scores", ">", scores), ("slopes", "<", slopes))
        ]
    name, score, slope = names[feature], scores[feature], slopes[feature]
    if about == "sizes":
        says = f"{case.title} changes by this much per unit of {name}"
        truth = f"the score is {score / slope:.4g} times this" if slope else ""
    else:
        effect = "raises" if score > 0 else "lowers" if score < 0 else "does not change"
        says, truth = f"raising {name} {effect} {case.title}", _movement(example)
    claimed, measured = f"{name}: {score + 0:+.4g}", f"slope {slope + 0:+.4g}"
    width = max(len(claimed), len(measured)) + 3
    if width + max(len(says) + len("says: "), len(truth)) <= _ROOM:
        beside = f"{claimed:{width}}says: {says}", f"{measured:{width}}{truth}".rstrip()
        return [("score", beside[0]), ("truth", beside[1])]
    lines = [("score", claimed), ("", f"says: {says}"), ("truth", measured), ("", truth)]
    return [line for line in lines if line[1]]


def _movement(example: Counterexample) -> str:
    witness = example.witness
    if witness is None:
        return ""
    verb = {1: "rises", -1: "falls", 0: "is constant"}[witness.trend]
    # Enough digits to place the ends to a thousandth of ε.
    places = 5 + max(0, int(np.log10(max(map(abs, witness.positions)) / witness.epsilon)))
    span = f"[{witness.positions[0]:.{places}g}, {witness.positions[-1]:.{places}g}]"
    if example.redacted:
        low, *_, high = np.subtract(witness.positions, example.x[witness.feature])
        span = f"[{low:+.3g}, {high:+.3g}] around the input"
    digits = next(
        (
            n
            for n in range(3, 17)
            if len({f"{v:.{n}g}" for v in witness.values}) == len(set(witness.values))
        ),
        17,
    )
    values = " → ".join(f"{value:.{digits}g}" for value in witness.values)
    symbol = example.case.quantity.symbol
    return f"{symbol} {verb} {'on all of' if witness.certified else 'across'} {span}: {values}"
