"""Check LIME, SHAP and SILO against two models of scikit-learn's breast-cancer data.

The data is the Wisconsin Diagnostic set of Wolberg, Mangasarian, Street and Street.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import faithprop as fp

rows, diagnosis = load_breast_cancer(return_X_y=True, as_frame=True)
rows = rows.filter(like="mean")  # the ten means, so that a run takes seconds
classifiers = [LogisticRegression(), MLPClassifier((16,), max_iter=1000, random_state=0)]

for classifier in classifiers:
    model = make_pipeline(StandardScaler(), classifier).fit(rows, diagnosis)
    print(f"=== {type(classifier).__name__} ===\n")
    for explainer in (fp.explainers.lime, fp.explainers.shap, fp.explainers.silo):
        report = fp.check(
            explainer,
            model=model,
            data=rows,
            properties=["qualitative"],
            examples=30,
            shrink_budget=30,
        )
        print(report, end="\n\n")
