"""Stands for your training job: it writes a model, and the rows that the model is gated on."""

import sys

import numpy as np
import pandas as pd
from xgboost import XGBClassifier


def loans(seed, count=600):
    """Made-up applications, with gaps and a category, and whether each loan went bad."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "income": random.lognormal(10.5, 0.5, count).round(2),
            "debt_ratio": random.beta(2, 4, count).round(4),
            "late_payments": random.poisson(0.7, count),
            "years_employed": random.gamma(2, 3, count).round(1),
            "purpose": pd.Categorical(random.choice(["car", "home", "study"], count)),
        }
    )
    risk = 7 * rows.debt_ratio - 2 * np.log(rows.income / 36_000) + 0.4 * rows.late_payments - 3
    risk += 0.6 * (rows.purpose == "car") - 0.05 * rows.years_employed
    rows.loc[random.random(count) < 0.1, "years_employed"] = np.nan
    return rows, risk + random.logistic(size=count) > 0


if __name__ == "__main__":
    rows, went_bad = loans(seed=int(sys.argv[1]) if sys.argv[1:] else 0)
    model = XGBClassifier(n_estimators=40, max_depth=3, learning_rate=0.15, enable_categorical=True)
    model.fit(rows, went_bad).save_model("model.ubj")
    rows.to_parquet("loans.parquet")
