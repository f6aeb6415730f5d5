"""The suites, and the properties that a user can name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from inspect import signature
from typing import Any

from faithprop.cases.players import Players
from faithprop.cases.quantities import QUANTITIES
from faithprop.cases.query import Explainer
from faithprop.errors import UsageError, unknown
from faithprop.judging.agreement import equality
from faithprop.judging.claim import GAMES, Claim, Suite
from faithprop.judging.property import Judge, Need, Property
from faithprop.properties import axioms, desiderata, sweeps
from faithprop.properties.basic import BATCH_INVARIANCE, FINITE, REPEATABLE, STATELESS
from faithprop.settings import Settings
from faithprop.suites.banzhaf import BANZHAF
from faithprop.suites.contribution import CONTRIBUTION
from faithprop.suites.defined import like_suite
from faithprop.suites.input_x_gradient import INPUT_X_GRADIENT
from faithprop.suites.integrated_gradients import INTEGRATED_GRADIENTS
from faithprop.suites.interactions import INTERACTIONS
from faithprop.suites.occlusion import OCCLUSION
from faithprop.suites.owen import owen as owen
from faithprop.suites.saabas import SAABAS
from faithprop.suites.shapley import SHAPLEY
from faithprop.suites.slope import SLOPE
from faithprop.suites.smoothgrad import smoothgrad as smoothgrad

SUITES = {
    suite.name: suite
    for suite in (
        SLOPE,
        CONTRIBUTION,
        SHAPLEY,
        INPUT_X_GRADIENT,
        INTEGRATED_GRADIENTS,
        OCCLUSION,
        BANZHAF,
        SAABAS,
        INTERACTIONS,
    )
}
WITH_PARAMETERS: dict[str, Callable[..., Suite]] = {"smoothgrad": smoothgrad, "owen": owen}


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
        about="attributions",
        meaning=f"Each score equals its {suite.noun}, as worked out from the definition.",
    )
    return own, *others


PROPERTIES = {
    prop.name: prop
    for prop in (
        *(prop for suite in SUITES.values() for prop in properties_of(suite)),
        *axioms.SELECTABLE,
        BATCH_INVARIANCE,
        Property("necessity", desiderata.necessity, needs=Need.FEATURES),
        Property("sufficiency", desiderata.sufficiency, needs=Need.FEATURES),
        Property("stability", desiderata.stability, across_seeds=True),
    )
}

Choice = str | Property | Judge


def defined_by(
    name: str,
    definition: Explainer,
    *,
    like: str | Suite | None = None,
    properties: Iterable[Choice] = (),
) -> Suite:
    """A suite of your own: scores must equal those of `definition`, a plain explainer.

    `properties` are checked beside that. The suite `like` lends its cases, and says whether the
    scores are per unit of a feature, or for pairs.
    """
    lender = replace(SLOPE, per_unit=False) if like is None else _suite(like)
    return like_suite(name, definition, lender, [_resolve(each, PROPERTIES) for each in properties])


def _suite(given: Any) -> Suite:
    if isinstance(given, Suite):
        return given
    parameters = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = str(parameters.pop("name", None))
    if name not in SUITES | WITH_PARAMETERS:
        raise unknown("suite", name, SUITES | WITH_PARAMETERS)
    needed = list(signature(WITH_PARAMETERS[name]).parameters) if name in WITH_PARAMETERS else []
    if list(parameters) != needed:
        table = ", ".join([f'name = "{name}"', *(f"{each} = …" for each in needed)])
        raise UsageError(f"the suite {name} is written {{ {table} }}")
    return WITH_PARAMETERS[name](**parameters) if needed else SUITES[name]


def _implied(properties: Any) -> str:
    """To select equality with one method is to claim that method."""
    chosen = properties if isinstance(properties, list | tuple) else [properties]
    names = [getattr(each, "name", each) for each in chosen]
    methods = [name for name, suite in SUITES.items() if suite.reference and name in names]
    return methods[0] if len(methods) == 1 else "slope"


def stated_claim(settings: Settings = Settings()) -> Claim:  # noqa: B008 - it is immutable
    """With the defaults for what the settings leave out."""
    suite, output = (
        _suite(settings.suite or _implied(settings.properties)),
        settings.output or "probability",
    )
    if settings.reference is not None:
        suite = defined_by("reference", settings.reference, like=settings.suite)
    game = settings.game or next(iter(suite.games), "background")
    for kind, given, known in (("output", output, QUANTITIES), ("game", game, GAMES)):
        if given not in known:
            raise unknown(kind, given, known)
    if not suite.games and settings.game:
        raise UsageError("game= describes contributions; pass suite='shapley' too")
    if suite.per_unit and (
        settings.top_k or settings.rank_by != "size" or settings.groups is not None
    ):
        raise UsageError(
            "rank_by=, top_k= and groups= describe contributions; pass suite='shapley' too"
        )
    if suite.games and game not in suite.games:
        raise UsageError(f"{suite.noun}s are defined only with game={suite.games[0]!r}")
    are_the_rows = settings.model is not None and settings.data is None
    if game == "tree-paths" and settings.background is not None and not are_the_rows:
        raise UsageError(
            "the path-dependent game (tree-paths) follows the trees' training weights, so the "
            "background would count for nothing. Leave out one or the other"
        )
    players = Players.of(settings.groups, pairs=suite.pairs)
    limits = settings.tolerance, settings.radius
    claim = Claim(suite, output, *limits, game, settings.top_k, players, settings.fixed_background)
    return replace(claim, rank_by=settings.rank_by)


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
