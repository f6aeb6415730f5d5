"""The peers, each set up to do its best.

None of them generates cases, so they get a model on which almost every planted bug shows: a tanh
network on scikit-learn's wine data, with 13 features in raw units and three classes, in float64.
Every class is explained, not only the predicted one.
"""

import warnings
from functools import cached_property, partial

import jax
import numpy as np
import quantus
import torch
from captum.metrics import infidelity
from jax.test_util import check_grads
from scipy.stats import wilcoxon
from sklearn.datasets import load_wine
from sklearn.neural_network import MLPClassifier

import faithprop as fp
from faithprop.models import Network

ROWS = 40


class Wine:
    """One seed's model, and the queries on it."""

    def __init__(self, seed):
        rows, classes = load_wine(return_X_y=True)
        self.seed, self.mean, self.scale = seed, rows.mean(axis=0), rows.std(axis=0)
        # Strong regularisation keeps the rows out of saturation, where nothing would show.
        fitted = MLPClassifier((16,), "tanh", alpha=3, solver="lbfgs", random_state=seed)
        fitted.fit((rows - self.mean) / self.scale, classes)
        (first, last), (inner, outer) = fitted.coefs_, fitted.intercepts_
        self.model = Network(
            offset=self.mean,
            scale=self.scale,
            weights=(first, last[:, 1:] - last[:, :1]),
            biases=(inner, outer[1:] - outer[0]),
            activation="tanh",
        )
        random = np.random.default_rng(seed)
        self.rows, self.labels = random.permutation(rows)[:ROWS], random.integers(3, size=ROWS)
        self.cases = [
            fp.Case(self.model, x, label, rows, seed)
            for x, label in zip(self.rows, self.labels, strict=True)
        ]
        self.module = self.model.torch_module.eval()

    def explained(self, explainer):
        for case in self.cases:
            with jax.enable_x64(True):
                scores = np.asarray(explainer(fp.Query.of(case)), dtype=np.float64)
            yield case, scores


def gradcheck_fails(wine, case, scores):
    class Explained(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return wine.module(x[None])[0, case.label]

        @staticmethod
        def backward(context, upstream):
            return upstream * torch.tensor(scores)

    x = torch.tensor(case.x, requires_grad=True)
    return not torch.autograd.gradcheck(Explained.apply, x, raise_exception=False)


def check_grads_fails(wine, case, scores):
    output = jax.custom_vjp(lambda x: wine.model.fn(x)[case.label])
    output.defvjp(lambda x: (output(x), None), lambda _, upstream: (upstream * scores,))
    try:
        with jax.enable_x64(True):
            check_grads(output, (case.x,), order=1, modes=["rev"])
    except AssertionError:
        return True
    return False


def on_any_row(fails, wine, explainer):
    """A gradient checker at its default tolerances, with the scores as the backward pass."""
    return any(fails(wine, case, scores) for case, scores in wine.explained(explainer))


class AgainstTheGradient:
    """A metric gives scores, not a verdict. So it is also handed the correct gradient.

    It accuses an explainer that is worse on the same perturbations: significantly, at 0.01 in a
    paired test over the rows, and by at least 1% on average.
    """

    def __init__(self, losses, wine):
        self.losses, self.wine = losses, wine

    def of(self, explainer):
        scores = np.array([scores for _, scores in self.wine.explained(explainer)])
        torch.manual_seed(self.wine.seed)
        np.random.seed(self.wine.seed)  # noqa: NPY002
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(self.losses(self.wine, scores), dtype=np.float64)

    @cached_property
    def reference(self):
        return self.of(fp.explainers.gradient)

    def __call__(self, explainer):
        gaps = self.of(explainer) - self.reference
        if not np.isfinite(gaps).all():
            return True
        if gaps.mean() <= 0.01 * np.abs(self.reference).mean():
            return False
        return bool(wilcoxon(gaps, alternative="greater").pvalue < 0.01)


def captum_infidelity(wine, scores):
    """The noise of Captum's own example, in units of each feature's scale."""

    def perturb(batch):
        noise = 0.003 * torch.tensor(wine.scale) * torch.randn_like(batch)
        return noise, batch - noise

    rows, labels = torch.tensor(wine.rows), torch.tensor(wine.labels)
    return infidelity(wine.module, perturb, rows, torch.tensor(scores), target=labels)


def quantus_metric(kind, **options):
    """These metrics remove features, so they get what the scores predict of a removal."""

    def losses(wine, scores):
        metric = kind(
            normalise=False,
            perturb_baseline=0.0,
            return_aggregate=False,
            disable_warnings=True,
            **options,
        )
        rows = (wine.rows - wine.mean) / wine.scale
        standardised = wine.model.in_units(0 * wine.mean, wine.scale**0)
        # Quantus expects an axis of channels.
        module = torch.nn.Sequential(torch.nn.Flatten(), standardised.torch_module)
        try:
            quality = metric(
                model=module.eval(),
                x_batch=rows[:, None].astype(np.float32),
                y_batch=wine.labels,
                a_batch=(scores * (wine.rows - wine.mean))[:, None],
                softmax=False,
                device="cpu",
            )
        except AssertionError:
            # Quantus refuses attributions that are all equal or all negative, which is a catch.
            return np.full(ROWS, np.nan)
        return -np.asarray(quality)

    return losses


def peers_for(seed):
    """Each peer as a function from an explainer to whether it is accused."""
    wine = Wine(seed)
    metrics = {
        "Captum infidelity": captum_infidelity,
        "Quantus FaithfulnessCorrelation": quantus_metric(
            quantus.FaithfulnessCorrelation, subset_size=3, abs=False
        ),
        "Quantus FaithfulnessEstimate": quantus_metric(quantus.FaithfulnessEstimate, abs=False),
        "Quantus MonotonicityCorrelation": quantus_metric(
            quantus.MonotonicityCorrelation, nr_samples=1, abs=True
        ),
    }
    return {
        "torch.autograd.gradcheck": partial(on_any_row, gradcheck_fails, wine),
        "jax.test_util.check_grads": partial(on_any_row, check_grads_fails, wine),
        **{name: AgainstTheGradient(losses, wine) for name, losses in metrics.items()},
    }
