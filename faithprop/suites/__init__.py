"""The suites, and the properties that a user can name."""

from collections.abc import Iterable
from dataclasses import replace

from faithprop.cases.quantities import QUANTITIES
from faithprop.errors import UsageError, unknown
from faithprop.judging.property import Judge, Property
from faithprop.judging.trial import Claim
from faithprop.properties import desiderata, sweeps
from faithprop.settings import Settings
from faithprop.suites.contribution import SELECTABLE, Contribution
from faithprop.suites.shapley import Shapley
from faithprop.suites.slope import Slope
from faithprop.truth.shapley.divisions import GAMES

SUITES = {suite.name: suite for suite in (Slope(), Contribution(), Shapley())}
_SELECTABLE = [
    *SELECTABLE,
    Property("necessity", desiderata.necessity),
    Property("sufficiency", desiderata.sufficiency),
    Property("stability", desiderata.stability, across_seeds=True),
]
PROPERTIES = {prop.name: prop for suite in SUITES.values() for prop in suite.properties}
PROPERTIES |= {prop.name: prop for prop in _SELECTABLE}

Choice = str | Property | Judge


def stated_claim(settings: Settings = Settings()) -> Claim:  # noqa: B008 - it is immutable
    suite, output = settings.suite or "slope", settings.output or "probability"
    game = settings.game or "background"
    for kind, name, known in (
        ("suite", suite, SUITES),
        ("output", output, QUANTITIES),
        ("game", game, GAMES),
    ):
        if name not in known:
            raise unknown(kind, name, known)
    if not SUITES[suite].against_background and (settings.game or settings.top_k):
        raise UsageError("game= and top_k= describe contributions; pass suite='shapley' too")
    return Claim(SUITES[suite], output, settings.tolerance, settings.radius, game, settings.top_k)


def select(chosen: Choice | Iterable[Choice] | None, claim: Claim) -> list[Property]:
    """The properties that a user named or wrote; by default, those of the suite."""
    if chosen is None:
        chosen = claim.suite.properties
    elif isinstance(chosen, str) or callable(chosen):
        chosen = [chosen]
    selected: dict[str, Property] = {}
    for prop in map(_resolve, chosen):
        if selected.setdefault(prop.name, prop) != prop:
            raise UsageError(f"two different properties are named {prop.name!r}")
    if not selected:
        raise UsageError("no property is selected; leave `properties` out for the whole suite")
    if claim.radius is not None and selected.get("qualitative") == PROPERTIES["qualitative"]:
        title = f"qualitative faithfulness within radius {claim.radius:g}"
        meaning = "Nowhere within the radius does the output move against a score's sign."
        judge = sweeps.qualitative_within_radius
        within = Property("qualitative", judge, title, about="radius", meaning=meaning)
        selected["qualitative"] = replace(within, cases=selected["qualitative"].cases)
    return list(selected.values())


def _resolve(choice: Choice) -> Property:
    if isinstance(choice, Property):
        return choice
    if callable(choice):
        return Property(getattr(choice, "__name__", "custom").replace("_", "-"), choice)
    if choice not in PROPERTIES:
        raise unknown("property", choice, PROPERTIES)
    return PROPERTIES[choice]
