"""A model file opens or gets an error that names it, and never ends the process."""

import json
import re
import subprocess
import sys
from codecs import BOM_UTF8

import numpy as np
import pytest

from faithprop.errors import ModelError, UsageError
from faithprop.models.trees import LIBRARIES
from faithprop.models.trees.files import load

ROWS = np.random.default_rng(0).random((200, 3))
TARGET = ROWS @ [1, 2, 3]


def lightgbm_text(**options):
    model = pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=3, verbose=-1, **options)
    return model.fit(ROWS, TARGET).booster_.model_to_string(), model.predict(ROWS)


def xgboost_json(field, node, value):
    model = pytest.importorskip("xgboost").XGBRegressor(n_estimators=2, max_depth=3)
    saved = json.loads(model.fit(ROWS, TARGET).get_booster().save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["trees"][1][field][node] = value
    return json.dumps(saved).encode()


def assert_refused(path, content, reason=""):
    path.write_bytes(content)
    with pytest.raises(UsageError, match=f"cannot load .*{path.name}: .*{reason}"):
        load(path)


def test_a_file_that_went_through_a_windows_editor_opens(tmp_path):
    text, predictions = lightgbm_text()
    (path := tmp_path / "m.txt").write_bytes(BOM_UTF8 + text.replace("\n", "\r\n").encode())
    np.testing.assert_array_equal(load(path).predict(ROWS), predictions)


def test_a_lightgbm_file_that_is_cut_anywhere_is_refused(tmp_path):
    text, path = lightgbm_text()[0], tmp_path / "m.txt"
    for end in (text.index("Tree=2"), text.index("\nparameters:"), text.index("[seed")):
        path.write_text(text[:end])
        with pytest.raises(ModelError, match="cut short"):
            LIBRARIES["LightGBM"].load(path)


def test_a_file_that_ends_its_reader_is_named(tmp_path):
    text = lightgbm_text()[0].replace("\nleaf_value=", "\nleaf_value=0 ", 1)
    assert_refused(tmp_path / "m.txt", text.encode(), "ends the process")


def test_a_bad_index_that_a_first_prediction_misses_is_named(tmp_path):
    assert_refused(tmp_path / "m.json", xgboost_json("split_indices", 1, 10**6), "feature")


@pytest.mark.parametrize(
    ("field", "value", "linear"),
    [("left_child", 0, False), ("right_child", 9, True), ("leaf_features", 99, True)],
)
def test_lightgbm_indices_are_checked_before_any_prediction(field, value, linear, tmp_path):
    text = re.sub("tree_sizes=.*\n", "", lightgbm_text(linear_tree=linear)[0])
    text = re.sub(rf"(?<=\n{field}=)\d", str(value), text, count=1)
    assert_refused(tmp_path / "m.txt", text.encode(), "a (tree|leaf)")


@pytest.mark.thorough
@pytest.mark.parametrize("value", [0, -7, 10**8])
@pytest.mark.parametrize("field", ["left_children", "right_children"])
def test_xgboost_nodes_that_form_no_tree(field, value, tmp_path):
    assert_refused(tmp_path / "m.json", xgboost_json(field, 1, value))


def test_a_damaged_catboost_file_is_named(tmp_path):
    model = pytest.importorskip("catboost").CatBoostRegressor(
        3, silent=True, allow_writing_files=False
    )
    model.fit(ROWS, TARGET).save_model(str(path := tmp_path / "m.cbm"))
    content = path.read_bytes()
    assert_refused(path, content[:8] + b"\xff" * 64 + content[72:])


def test_other_files_are_not_taken_for_models(tmp_path):
    (path := tmp_path / "model.json").write_text('{"trees": []}')
    assert load(path) is None


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("\nleaf_value=", "\nleaf_value=0 ", "ends the process"), ("end of", "", "cut short")],
)
def test_the_command_names_a_damaged_file(old, new, reason, tmp_path):
    (tmp_path / "m.txt").write_text(lightgbm_text()[0].replace(old, new))
    np.save(tmp_path / "x.npy", ROWS)
    command = [sys.executable, "-m", "faithprop", "audit", "--model", "m.txt", "--data", "x.npy"]
    run = subprocess.run([*command, "--scores", "x.npy"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 2
    assert re.search(f"cannot load .*m.txt: .*{reason}", run.stderr.decode())
