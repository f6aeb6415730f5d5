"""What this project ships: the model, and an explainer that is built once, at start-up."""

from pathlib import Path

import shap
from xgboost import XGBClassifier

model = XGBClassifier(enable_categorical=True)
model.load_model(Path(__file__).with_name("model.ubj"))
explainer = shap.TreeExplainer(model)


def reasons(applications):
    """Each feature's share of the risk, for a frame of applications."""
    return explainer.shap_values(applications)


def explain(q):
    """The gate calls the code that serves customers, and not shap alone."""
    return reasons(q.frame)[0]
