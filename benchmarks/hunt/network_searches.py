"""The searches on generated architectures. Each holds a method only to what it promises.

A method with a rule for each layer is searched on the layers that it has rules for, so that what
it is documented to lack does not hide its faults.
"""

from functools import partial
from itertools import pairwise

import numpy as np

import faithprop as fp
from benchmarks.hunt import network_explainers as e
from benchmarks.hunt.searches import Search
from faithprop.models.generated.layers import BRANCHES, KINDS, MAX_POOLS
from faithprop.strategies import mild_cases, network_cases

AFFINE = {"linear", "convolution", "dropout", "batch_norm", "average_pool", "embedding"}
SMOOTH = {*AFFINE, "tanh", "sigmoid", "gelu", "silu", "gru", "lstm"}
RESCALED = {*MAX_POOLS, "relu", "leaky_relu", "tanh", "sigmoid"}


def made_of(kinds, *without):
    return partial(network_cases, without={*KINDS.keys() - kinds, *without})


def with_a_head_layer():
    """Dense networks, whose first class has a logit that never moves."""

    def as_documented(case):
        head, activations = (getattr(case.model, name, "") for name in ("head", "activations"))
        return head != "logits" and activations == "separate"

    return mild_cases().filter(as_documented)


def for_lrp():
    """Where LRP-ε is input × gradient: each sum is a module, and ε absorbs no unit that is 0."""

    def clear_of_zero(case):
        first, *steps = case.model.steps
        values = first.apply(np, case.x[None])
        for layer, step in zip(case.model.layers, steps, strict=False):
            values = step.apply(np, values)
            if layer.name in AFFINE and np.abs(values).min() < 1e-4:
                return False
        return np.abs(case.model.logits(case.x)).min() > 1e-4

    kinds = {*AFFINE, *MAX_POOLS, "relu"}
    return made_of(kinds, "functional", "residual", "embedding")().filter(clear_of_zero)


def has_no_layer(model):
    return not model.layers


def has_adjacent_rules(model):
    """Out of training, a dropout hands on the very tensor that it was given."""
    names = (each.name for each in model.layers if each.name != "dropout")
    return any({*pair} <= RESCALED for pair in pairwise(names))


def has_a_norm_across_a_linear_layer(model):
    pairs = pairwise(each.name for each in model.layers)
    return len(model.shape) > 1 and ("linear", "batch_norm") in pairs


def search(name, explainer, cases="networks", faults=None, **options):
    library = name.split()[0].lower()
    needs = (library, "torchvision" if library == "zennit" else "torch")
    defaults = {"output": "margin", "properties": None, "examples": 30, "isolate": False}
    return Search(f"networks, {name}", explainer, cases, faults or {}, defaults | options, needs)


def captum(kind, **options):
    return partial(e.captum, kind=kind, **options)


SLOPES = {"suite": "slope", "properties": ["quantitative"]}
TIMES_INPUT = {"suite": "input-x-gradient"}
SUM = {"suite": "contribution", "properties": ["completeness"], "examples": 150}
HEAD = {**SUM, "output": "probability", "examples": 60}
PATHS = {"suite": "integrated-gradients", "background": 0, "tolerance": 0.01}
SAMPLED = {"examples": 12, "tolerance": 0.05}
OCCLUSION = {"suite": "occlusion", "background": 0}
NOISE = 0.5
SMOOTHED = {"suite": fp.suites.smoothgrad(NOISE), "properties": ["smoothgrad"], "examples": 12}
WITH_RULES = made_of(AFFINE | RESCALED, "functional", "shared")
DEEP_LIFT = {
    "captum-deeplift-adjacent-layers": (has_adjacent_rules,),
    "captum-deeplift-overlapping-pool": ("OverlappingMaxPool",),
}

SEARCHES = [
    search("Captum Saliency", captum("Saliency", abs=False), **SLOPES),
    search("Captum InputXGradient", captum("InputXGradient"), **TIMES_INPUT),
    search(
        "Captum IntegratedGradients",
        captum("IntegratedGradients", baselines=True, internal_batch_size=16),
        made_of(SMOOTH),
        **PATHS,
    ),
    search(
        "Captum IntegratedGradients, midpoints",
        captum("IntegratedGradients", baselines=True, method="riemann_middle"),
        made_of(SMOOTH),
        **PATHS,
    ),
    search(
        "Captum IntegratedGradients, trapezoids",
        captum("IntegratedGradients", baselines=True, method="riemann_trapezoid"),
        made_of(SMOOTH),
        {"captum-integrated-gradients-trapezoid": (has_no_layer,)},
        **PATHS,
    ),
    search(
        "Captum GradientShap",
        captum("GradientShap", baselines=True, n_samples=200),
        suite="integrated-gradients",
        properties=["integrated-gradients"],
        **SAMPLED,
    ),
    search(
        "Captum NoiseTunnel",
        partial(e.captum_smoothgrad, stdevs=NOISE, nt_samples=50, nt_samples_batch_size=16),
        **SMOOTHED,
    ),
    search(
        "Captum FeatureAblation",
        captum("FeatureAblation", baselines=True, perturbations_per_eval=5),
        **OCCLUSION,
    ),
    search(
        "Captum Occlusion",
        captum("Occlusion", baselines=True, perturbations_per_eval=5),
        **OCCLUSION,
    ),
    search(
        "Captum ShapleyValueSampling",
        captum("ShapleyValueSampling", baselines=True, perturbations_per_eval=5),
        partial(network_cases, max_features=6),
        suite="shapley",
        properties=["shapley", "completeness"],
        background=0,
        **SAMPLED,
    ),
    search(
        "Captum DeepLift",
        captum("DeepLift", baselines=True),
        WITH_RULES,
        DEEP_LIFT,
        background=0,
        **SUM,
    ),
    search(
        "Captum DeepLiftShap", captum("DeepLiftShap", baselines=True), WITH_RULES, DEEP_LIFT, **SUM
    ),
    search(
        "Captum DeepLift, probabilities",
        captum("DeepLift", baselines=True),
        with_a_head_layer,
        {"captum-deeplift-softmax": ("Softmax",)},
        background=0,
        **HEAD,
    ),
    search(
        "Captum LRP",
        captum("LRP"),
        for_lrp,
        {"captum-lrp-forked-input": ("a concatenated branch",)},
        examples=150,
        **TIMES_INPUT,
    ),
    search(
        "shap Deep",
        e.shap_deep,
        made_of(AFFINE | RESCALED | {"gelu"}, "functional"),
        {
            "shap-deep-in-place": ("modified inplace",),
            "shap-deep-shared-activation": ("a shared activation",),
            "shap-deep-overlapping-pool": ("OverlappingMaxPool",),
        },
        **SUM,
    ),
    search(
        "shap Deep, probabilities",
        e.shap_deep,
        with_a_head_layer,
        {"shap-deep-softmax": ("Softmax",)},
        **HEAD,
    ),
    search(
        "shap Gradient",
        e.shap_gradient,
        suite="integrated-gradients",
        properties=["integrated-gradients"],
        **SAMPLED,
    ),
    search("zennit Gradient", e.zennit_gradient, **SLOPES),
    search(
        "zennit Gradient, merged batch norms",
        partial(e.zennit_gradient, merged=True),
        made_of(
            {"linear", "convolution", "batch_norm", "relu"},
            "functional",
            "shared",
            "padding",
            *BRANCHES,
        ),
        {"zennit-merge-batch-norm": (has_a_norm_across_a_linear_layer,)},
        examples=150,
        **SLOPES,
    ),
    search("zennit IntegratedGradients", e.zennit_paths, made_of(SMOOTH), **PATHS | SAMPLED),
    search("zennit SmoothGrad", partial(e.zennit_smoothgrad, noise=NOISE), **SMOOTHED),
    search("zennit Epsilon", e.zennit_epsilon, for_lrp, examples=150, **TIMES_INPUT),
    search(
        "zennit EpsilonPlus",
        partial(e.zennit_composite, name="epsilon_plus"),
        faults={"zennit-attention": ("a SelfAttention layer",)},
        suite="contribution",
        properties=["finite"],
        examples=100,
    ),
]
