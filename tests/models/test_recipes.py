import json
from dataclasses import replace

import numpy as np
import pytest

from faithprop.errors import UsageError
from faithprop.models.fitted import (
    ESTIMATORS,
    FAMILIES,
    Recipe,
    Refused,
)

ROWS = np.array([[row % 5 / 10, row % 3] for row in range(24)])
AWKWARD_TEXT = ("it's", 'a "nan"\n', "{x}\xa0\\")


def recipe_for(estimator, n_classes=2, **changes):
    family = ESTIMATORS[estimator]
    pytest.importorskip(family.library)
    rows = ROWS.copy()
    rows[::7, 0] = np.nan if family.takes_missing else 0
    classes = np.arange(len(rows)) ** 2 // 5 % n_classes
    targets = classes if estimator.endswith("Classifier") else (classes + 1) / 10
    levels = (), AWKWARD_TEXT if family.categories else ()
    return replace(Recipe(estimator, rows, targets, levels, trees=3), **changes)


def outputs(model, table):
    return getattr(model, "predict_proba", model.predict)(table)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_json_gives_the_same_model_and_fitting_leaves_no_trace(
    estimator, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    stops = "early_stopping_rounds" in ESTIMATORS[estimator].options
    options = {"early_stopping_rounds": 1} if stops else {}
    recipe = recipe_for(estimator, options=options, weights=np.arange(24) % 4 + 1)
    expected = outputs(recipe.fit(), recipe.table(recipe.rows))
    assert np.ptp(expected, axis=0).max() > 0

    restored = Recipe.from_data(json.loads(json.dumps(recipe.as_data(), allow_nan=False)))
    assert restored == recipe
    assert (outputs(restored.fit(), restored.table(recipe.rows)) == expected).all()
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.stem)
def test_the_library_accepts_every_option_that_is_drawn(family):
    for estimator, n_classes, choices in [
        ("Regressor", 3, [*family.growing, *family.predicting_for("regression")]),
        ("Classifier", 2, family.binary),
        ("Classifier", 3, family.multiclass),
    ]:
        plain = recipe_for(family.stem + estimator, n_classes, rows=ROWS, levels=[(), ()])
        for choice in choices:
            parameters = replace(plain, options=choice).fit().get_params()
            assert set(choice) <= set(parameters)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"estimator": "os.system"}, "unknown estimator"),
        ({"options": {"output_model": "model.txt"}}, "unknown option"),
        ({"options": {"objective": "huber output_model=model.txt"}}, "must be a number, a word"),
        ({"options": {"objective": {"a": 1}}}, "must be a number, a word"),
        ({"trees": "3"}, "whole numbers"),
        ({"levels": [[], [[1]]]}, "whole number or text"),
        ({"targets": [1.0]}, "a target for each row"),
        ({"rows": [["a"]]}, "damaged"),
        ({"callbacks": []}, "damaged"),
    ],
)
def test_a_damaged_recipe_is_refused_before_anything_is_fitted(damage, message):
    data = Recipe("LGBMRegressor", ROWS, ROWS[:, 0], ((), ())).as_data()
    with pytest.raises(UsageError, match=message):
        Recipe.from_data(data | damage)


def test_a_librarys_refusal_is_an_error_and_is_not_printed(capfd):
    with pytest.raises(Refused, match="bagging"):
        recipe_for("LGBMRegressor", options={"boosting_type": "rf"}).fit()
    assert capfd.readouterr().err == ""


def test_options_that_crash_a_library_never_reach_it():
    options = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1, "linear_tree": True}
    with pytest.raises(Refused, match="can crash"):
        recipe_for("LGBMClassifier", options=options).fit()
