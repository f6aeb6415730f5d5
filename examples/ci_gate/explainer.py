"""The explainer that this project ships: the lime library, with slopes in the features' units."""

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

SAMPLES = 5000


def explain(q):
    lime = LimeTabularExplainer(
        q.background, discretize_continuous=False, feature_selection="none", random_state=q.seed
    )
    explanation = lime.explain_instance(q.x, q.predict_proba, labels=[q.label], num_samples=SAMPLES)
    weights = dict(explanation.as_map()[q.label])
    return np.array([weights[feature] for feature in range(len(q.x))]) / lime.scaler.scale_
