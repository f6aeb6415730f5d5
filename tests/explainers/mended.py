"""Whether a library has mended a documented fault, asked without any code of faithprop's."""

import numpy as np
import shap
from lime.lime_tabular import LimeTabularExplainer


def _kernel_shap(predict, x, background):
    return shap.KernelExplainer(predict, np.array(background)).shap_values(np.array(x), silent=True)


def _first_feature(rows):
    return np.asarray(rows[:, 0], dtype=float)


def _lime_samples(background, x, **options):
    """The values at which lime evaluates a model of one feature, apart from the input itself."""
    asked = []
    explainer = LimeTabularExplainer(
        np.array(background)[:, None], mode="regression", random_state=0, **options
    )
    explainer.explain_instance(
        np.array([x]), lambda rows: asked.append(rows[1:, 0]) or rows[:, 0], num_samples=200
    )
    return asked[0]


def _lime_weight_of_identity(x):
    background = np.linspace(-1, 1, 100)[:, None]
    explainer = LimeTabularExplainer(background, mode="regression", random_state=0)
    explanation = explainer.explain_instance(np.array([x]), _first_feature, num_samples=200)
    return explanation.as_map()[1][0][1]


MENDED = {
    "shap-large-offset": lambda: (
        abs(_kernel_shap(_first_feature, [500_001.0, 1.0], [[500_000.0, 0.0]])[1]) < 1e-6
    ),
    "shap-integer-background": lambda: (
        abs(_kernel_shap(_first_feature, [0.5, 1.0], [[0, 0]])[1]) < 1e-6
    ),
    "shap-top-ten": lambda: _kernel_shap(
        lambda rows: rows.sum(axis=1), np.arange(1.0, 12), np.zeros((1, 11))
    ).all(),
    "lime-tied-column": lambda: 0 not in _lime_samples([-3.0, -3.0, -2.0], -2.0),
    "lime-discretised": lambda: _lime_weight_of_identity(-0.9) > 0,
    "lime-samples-at-the-mean": lambda: (
        _lime_samples([-1.0, 1.0], 10.0, discretize_continuous=False).mean() > 5
    ),
}
