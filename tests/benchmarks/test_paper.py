"""The paper's tables, on a few rows and without any data file."""

import json

import numpy as np
import pytest

import faithprop as fp
from benchmarks.paper import datasets
from benchmarks.paper.agreement import audited
from benchmarks.paper.cells import Cell
from benchmarks.paper.command import main
from benchmarks.paper.experiment import explain
from benchmarks.paper.layout import render
from faithprop.models import Network


def test_the_command_reproduces_the_logistic_cells_of_wdbc(tmp_path, capsys):
    file = tmp_path / "cells.json"
    assert main(["--classifier", "LR", "--rows", "1", "--json", str(file)]) == 0
    assert "0.956 [ 0.956]  0.937 [ 0.937]" in capsys.readouterr().out
    values = {
        (cell["table"], cell["variant"], cell["row"], cell["column"]): cell["value"]
        for cell in json.loads(file.read_text())["cells"]
    }
    assert round(values["2", "published", "LR WDBC", "Accuracy"], 3) == 0.956
    assert round(values["2", "published", "LR WDBC", "F1"], 3) == 0.937
    assert values["3", "published", "WDBC", "GRAD"] == 1
    assert values["3", "mended", "WDBC", "SHAP vs g·(x − mean)"] > 0.9

    def texture(variant, column):
        return values["6", variant, "worst texture", column]

    assert texture("published", "Weight") == pytest.approx(2.069, abs=0.001)
    assert texture("published", "GRAD") == pytest.approx(0.423, abs=0.001)
    assert texture("published", "LIME") == pytest.approx(0.063, abs=0.01)
    assert texture("published", "SHAP") == pytest.approx(0.060, abs=0.003)
    assert texture("mended", "SHAP") == pytest.approx(-0.060, abs=0.003)
    # The paper remarks on this wrong sign. It comes from explaining the wrong row.
    assert texture("published", "SILO") < 0 < texture("mended", "SILO")


def test_shap_for_class_0_is_the_negative_of_that_for_class_1():
    """The benchmark relies on this to run SHAP once for both variants."""
    random = np.random.default_rng(0)
    model, rows = Network.linear(random.normal(size=13)), random.normal(size=(4, 13))
    first, second = (explain("SHAP", model, rows[:1], rows[1:], 0, label)[0] for label in (0, 1))
    np.testing.assert_allclose(first, -second, atol=1e-12)


def test_a_saturated_row_still_counts_in_the_mean():
    model, rows = Network.linear([1, 2, 3]), np.array([[0.1, 0.2, -0.3], [6, 6, 6]])
    gradients = np.array([fp.explainers.gradient(fp.Query.of(fp.Case(model, x))) for x in rows])
    found = audited(gradients * [[1], [-1]], model, rows, rows, gradients)
    assert (found.spearman, found.unmeasured_rows) == (pytest.approx(0), 1)


def test_a_cell_outside_its_tolerance_is_marked():
    near, far = (
        Cell("3", "WDBC", column, value, paper=0.5, tolerance=0.01)
        for column, value in (("LIME", 0.505), ("SHAP", 0.52))
    )
    text = render([near, far])
    assert " 0.505 [" in text
    assert "*0.520 [" in text
    assert "1 of 2 cells" in text


def test_a_file_with_a_bom_crlf_and_padding_is_read(tmp_path):
    lines = ["variance ,skewness , curtosis,entropy,class\u00a0"]
    lines += [f"{i}.50 ,{-i} ,{i * i} ,{i % 3} ,{i % 2}.00 " for i in range(10)]
    (tmp_path / "bknt.csv").write_bytes(("\ufeff" + "\r\n".join(lines) + "\r\n").encode())
    bknt, wdbc = datasets.load(tmp_path)
    assert (bknt.name, wdbc.name) == ("BKNT", "WDBC")
    assert bknt.features == ["variance", "skewness", "curtosis", "entropy"]
    assert (len(bknt.train), len(bknt.test)) == (8, 2)
    order = np.rint(9 * bknt.train[:, 0])
    np.testing.assert_allclose(bknt.train[:, 2], order**2 / 81)
    np.testing.assert_array_equal(bknt.train_labels, order % 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "holds none of pima.csv, bknt.csv, wdbc.csv"),
        ("a,b\n1,0\n2,1\n", "BKNT needs 4 features"),
        ("a,b,c,d,y\n1,2,3,4,0\n1,2,3,4,2\n", "must be the label"),
        ("a,b,c,d,y\n1,2,,4,0\n1,2,3,4,1\n", "missing values"),
    ],
)
def test_unusable_data_is_refused(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "bknt.csv").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(["--data-dir", str(tmp_path)])
    assert message in capsys.readouterr().err
