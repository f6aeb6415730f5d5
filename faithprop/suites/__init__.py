"""The suites, and the properties that a user can name."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

from faithprop.cases.quantities import QUANTITIES
from faithprop.errors import UsageError, unknown
from faithprop.judging.agreement import equality
from faithprop.judging.claim import GAMES, Claim, Suite
from faithprop.judging.property import Judge, Property
from faithprop.properties import axioms, desiderata, sweeps
from faithprop.properties.basic import FINITE, REPEATABLE
from faithprop.properties.history import STATELESS
from faithprop.settings import Settings
from faithprop.suites.contribution import CONTRIBUTION
from faithprop.suites.shapley import SHAPLEY
from faithprop.suites.slope import SLOPE

SUITES = {suite.name: suite for suite in (SLOPE, CONTRIBUTION, SHAPLEY)}


@cache
def properties_of(suite: Suite) -> tuple[Property, ...]:
    """Equality with its definition, if it has one, goes by the suite's own name."""
    others = (*suite.axioms, FINITE, REPEATABLE, STATELESS)
    if suite.reference is None:
        return others
    own = Property.of_batches(
        suite.name,
        partial(equality, method=suite),
        title=f"equality with the {suite.noun}s",
        about="shares",
        meaning=f"Each score equals its {suite.noun}, as worked out from the definition.",
    )
    return own, *others


PROPERTIES = {
    prop.name: prop
    for prop in (
        *(prop for suite in SUITES.values() for prop in properties_of(suite)),
        *axioms.SELECTABLE,
        Property("necessity", desiderata.necessity),
        Property("sufficiency", desiderata.sufficiency),
        Property("stability", desiderata.stability, across_seeds=True),
    )
}

Choice = str | Property | Judge


def stated_claim(settings: Settings = Settings()) -> Claim:  # noqa: B008 - it is immutable
    """With the defaults for what the settings leave out."""
    name, output = settings.suite or "slope", settings.output or "probability"
    for kind, given, known in (
        ("suite", name, SUITES),
        ("output", output, QUANTITIES),
        ("game", settings.game or "background", GAMES),
    ):
        if given not in known:
            raise unknown(kind, given, known)
    suite = SUITES[name]
    if not suite.games and (settings.game or settings.top_k):
        raise UsageError("game= and top_k= describe contributions; pass suite='shapley' too")
    game = settings.game or next(iter(suite.games), "background")
    if suite.games and game not in suite.games:
        raise UsageError(f"{suite.noun}s are defined only with game={suite.games[0]!r}")
    return Claim(suite, output, settings.tolerance, settings.radius, game, settings.top_k)


def select(chosen: Choice | Iterable[Choice] | None, claim: Claim) -> list[Property]:
    """The properties that a user named or wrote; by default, those of the suite."""
    if chosen is None:
        chosen = properties_of(claim.suite)
    elif isinstance(chosen, str) or callable(chosen):
        chosen = [chosen]
    selected: dict[str, Property] = {}
    own = {prop.name: prop for prop in properties_of(claim.suite)}
    for prop in (_resolve(choice, PROPERTIES | own) for choice in chosen):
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


def _resolve(choice: Choice, known: dict[str, Property]) -> Property:
    if isinstance(choice, Property):
        return choice
    if callable(choice):
        return Property(getattr(choice, "__name__", "custom").replace("_", "-"), choice)
    if choice not in known:
        raise unknown("property", choice, known)
    return known[choice]
