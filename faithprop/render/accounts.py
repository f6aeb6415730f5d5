"""A counterexample in words, before any format decides how it looks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from faithprop.arrays import Floats
from faithprop.judging.outcome import MATERIAL
from faithprop.judging.property import About, Need
from faithprop.results.counterexample import Counterexample
from faithprop.results.result import Result
from faithprop.words import counted

Line = tuple[str, str]
"""A label, which may be empty, and its text."""

_ROOM = 86  # characters beside the labels
_FEW = 4  # features, or background rows, that are all listed


@dataclass(frozen=True)
class Account:
    """One counterexample for one fault, with the other properties that the fault violates."""

    result: Result
    example: Counterexample
    others: tuple[str, ...] = ()

    @property
    def headline(self) -> str:
        result = self.result
        if self.example.traceback:
            return f"{result.explainer} ends in an exception"
        if self.example.crash:
            return f"{result.explainer} crashes or hangs"
        if result.failed:
            return f"{result.explainer} could not be checked"
        return f"{result.explainer} violates {result.prop.title or result.property}"

    @property
    def badge(self) -> str:
        return "error" if self.result.failed else self.example.evidence

    @property
    def facts(self) -> list[Line]:
        example = self.example
        lines = [*_under("model", example.case.description), *example.forms]
        if example.case.generated and example.case.output in ("logit", "margin"):
            # A generated model's formula is that of its probability.
            lines.append(("explained", example.case.title))
        lines += [*_under("input", _input_lines(example)), *_token(example), *_background(example)]
        if Need.SLOPES in self.result.prop.needs and not self.result.failed:
            return lines + _slope_lines(example, self.result.prop.about)
        if example.scores is not None:
            scores, names = example.scores, example.names
            listed = [f"{names[i]}: {scores[i] + 0:+.4g}" for i in _shown(example)]
            lines.append(("scores", _joined(listed, len(names))))
        lines.append(("error" if self.result.failed else "wrong", example.reason))
        return lines + _under("traceback", example.traceback.splitlines())

    @property
    def line(self) -> str:
        """The whole of it, as far as one line can hold it."""
        result, example = self.result, self.example
        what = self.headline if result.failed else f"{result.explainer} violates {result.property}"
        cause = f" ({example.cause})" if example.cause else ""
        where = f"{example.case.description[0]} at {_input_lines(example)[0]}"
        return " ".join(f"{what}{cause}: {where}: {example.reason}".split())

    @property
    def next_steps(self) -> list[Line]:
        example = self.example
        lines = [("note", caveat) for caveat in example.caveats]
        if self.others and not self.result.failed:
            lines.append(("also violates", ", ".join(self.others)))
        if example.layers:
            lines.append(
                (
                    "fails on",
                    f"the submodules {', '.join(example.layers)}, each on its own"
                    if len(example.layers) > 1
                    else f"the submodule {example.layers[0]} on its own",
                )
            )
        if example.triggers:
            lines.append(("only with", "; ".join(example.triggers)))
        if example.diagnosis:
            lines.append(("likely cause", f"{example.cause}: {example.diagnosis.advice}"))
        if example.command:
            lines.append(("replay", example.command))
        return lines


def accounts(results: Iterable[Result]) -> list[Account]:
    """One for each fault, the material ones first and otherwise in the order of the results."""
    every = [Account(r, each) for r in results for each in (r.counterexample, *r.further) if each]
    faults: list[list[Account]] = []
    for account in sorted(every, key=lambda each: -min(each.example.severity, MATERIAL)):
        for fault in faults:
            if any(_same_fault(account, other) for other in fault):
                fault.append(account)
                break
        else:
            faults.append([account])
    told = []
    for fault in faults:
        shown = min(fault, key=lambda each: each.example.file is None)
        others = (each.result.property for each in fault if each.result is not shown.result)
        told.append(Account(shown.result, shown.example, tuple(dict.fromkeys(others))))
    return told


def _same_fault(one: Account, other: Account) -> bool:
    a, b, results = one.example, other.example, (one.result, other.result)
    if one.result.explainer != other.result.explainer:
        return False
    if any(each.failed for each in results):
        # Redaction can leave two errors with one message.
        return (a.reason, a.traceback, a.case.key) == (b.reason, b.traceback, b.case.key)
    if a.cause and b.cause:
        return a.cause == b.cause
    # A cache or unseeded noise is a fault of its own, even on a case that shows another.
    alike = all(each.prop.faithfulness for each in results) or a.reason == b.reason
    return alike and a.case.key == b.case.key


def _under(label: str, texts: Iterable[str]) -> list[Line]:
    return [("" if index else label, text) for index, text in enumerate(texts)]


def _shown(example: Counterexample) -> list[int]:
    """All of a generated model's features, since its formula needs them; else those at fault."""
    case = example.case
    if len(example.names) <= _FEW or (case.synthetic and not example.players.pairs):
        return list(range(len(example.names)))
    if example.features or example.scores is None:
        return list(example.features[:2]) or [0, 1]
    return [int(i) for i in np.argsort(-np.abs(example.scores), kind="stable")[:2]]


def _joined(parts: list[str], total: int) -> str:
    return ", ".join(parts if len(parts) == total else [*parts, "…"])


def _disclosed(example: Counterexample) -> list[int]:
    """The features whose values may be shown. A wrong order takes two, and all else one."""
    if example.redacted or example.case.model.token_ids is not None:
        return []
    count = example.case.n_features
    if example.case.synthetic and not example.private:
        return list(range(count))
    scores = example.features[:2] if example.private else _shown(example)
    return [*dict.fromkeys(i for each in scores for i in example.players.features_of(each, count))][
        :_FEW
    ]


def _values(example: Counterexample, row: Floats, style: str = ".10g") -> str:
    domain = example.case.domain
    parts = [f"{domain.names[i]} = {domain.shown(i, row[i], style)}" for i in _disclosed(example)]
    return _joined(parts, len(row))


def _input_lines(example: Counterexample) -> list[str]:
    if _disclosed(example):
        return [line for line in (_values(example, example.x), example.origin) if line]
    if example.tokens:
        return [example.origin or "a text"]
    return [f"{example.origin or 'not shown'}; --include-data shows its values"]


def _token(example: Counterexample) -> list[Line]:
    case = example.case
    if case.model.token_ids is None or example.feature is None:
        return []
    element = example.players.features_of(example.feature, case.n_features)[0]
    at = element * case.model.token_ids.size // case.n_features
    return [("at", f"token {at}, {example.tokens[at]!r}" if example.tokens else f"token {at}")]


def _background(example: Counterexample) -> list[Line]:
    rows, shown, domain = example.case.background, _disclosed(example), example.case.domain
    if example.game == "tree-paths":
        return [("background", "the trees' own training weights")]
    if len(rows) <= _FEW and not example.private:
        label = "background" if rows.dtype.kind == "f" else "int background"
        return _under(label, (_values(example, row) for row in rows))
    text = counted(len(rows), "rows")
    has_mean = shown and not ({*shown} & {*domain.levels} or np.isnan(rows[:, shown]).any())
    if len(rows) > _FEW and has_mean:
        mean = rows.mean(axis=0)
        mean[np.abs(mean) < 1e-9 * domain.scale] = 0
        text += f", centred on {_values(example, mean, '.7g')}"
    return [("background", text)]


def _slope_lines(example: Counterexample, about: About | None) -> list[Line]:
    assert example.scores is not None
    assert example.slopes is not None
    case, scores, slopes = example.case, example.scores, example.slopes
    feature, names = example.features[0], case.domain.names
    if about == "order":
        pair, scale = example.features[:2], case.domain.scale
        per_scale = "" if (scale[list(pair)] == 1).all() else ", per feature scale"
        given, true = (
            [f"{names[i]}: {values[i] * scale[i]:+.4g}" for i in pair]
            for values in (scores, slopes)
        )
        return [("scores", " > ".join(given) + per_scale), ("slopes", " < ".join(true) + per_scale)]
    name, score, slope = names[feature], scores[feature], slopes[feature]
    if about == "sizes":
        says = f"{case.title} changes by this much per unit of {name}"
        truth = f"score ÷ slope = {score / slope:.4g}" if slope and score else ""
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
    digits, distinct = 3, len(set(witness.values))
    while digits < 17 and len({f"{value:.{digits}g}" for value in witness.values}) < distinct:
        digits += 1
    values = " → ".join(f"{value:.{digits}g}" for value in witness.values)
    symbol = example.case.quantity.symbol
    return f"{symbol} {verb} {'on all of' if witness.certified else 'across'} {span}: {values}"
