import csv

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from faithprop.data.tables import reading, sources
from faithprop.data.tables.cells import numeric_values
from faithprop.data.tables.reading import read_table
from faithprop.data.tables.writing import table_bytes
from faithprop.errors import UsageError

CLEAN = "id,size,count\na,1.5,3\nb,-0.25,4\nc,,5\n"
FRAME = pd.DataFrame({"id": ["a", "b", "c"], "size": [1.5, -0.25, np.nan], "count": [3, 4, 5]})


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return save_and_read


SAME_TABLE = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "padding": CLEAN.replace(",", "\u00a0 , ").replace("\n", "\u00a0\n"),
    "blank rows": "\ufeff\n \n" + CLEAN.replace("\n", "\n\n \n"),
    "separator rows": ",,\n" + CLEAN.replace("\n", "\n,,\n,\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": "Sizes\n\n" + CLEAN,
    "padded notes": "Sizes,,\nSaved on,2024-03-01,\n,,\n" + CLEAN,
    "title with a comma": "Sizes, March\n" + CLEAN.replace(",", ";").replace(".", ","),
    "declared separator": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "signs": CLEAN.replace("-", "−").replace("3", "+3"),
    "spelt-out missing value": CLEAN.replace(",,", ",#N/A,"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_saved_forms_give_the_same_frame(read, form):
    assert_frame_equal(read(SAME_TABLE[form]), FRAME, check_exact=True, check_dtype=False)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n,\n", "no rows"),
        ("a;b;c\n1,5;0.25;1.234\n", "“1.234”.* decimals or thousands"),
        ("a;b\n12;1.234\n", "“1.234”.* decimals or thousands"),
        ('a,b\n1,"1,234"\n', "“1,234”.* decimals or thousands"),
        ("a,b\n", "no rows"),
        ("a,a \n1,2\n", "2 columns are named 'a'"),
        ("1,2\n3,4\n", "line 1 .* add a header"),
        ("1,1\n3,4\n", "line 1 .* add a header"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n", "add a header"),
        ("5.1,NA\n4.9,3\n", "add a header"),
        ("Results\n1,2\n3,4\n", "line 2 .* add a header"),
        ("a,b\nx,y,1\nz,w,2\n", "line 2 .* names every column"),
        ("id,a\nx,1\ny,2\nTotal,3\n", "“Total”, looks like a summary"),
        ("a,,c\n1,2,3\n", "has no name"),
        ("a,b\n1,2\n\n3,4\n5,6,7\n", "Expected 2 columns, got 3: 5,6,7"),
        ("a,b,c\n1,2,3\n4,5\n", "Expected 3 columns, got 2: 4,5"),
        ("größe,b\n1,2\n".encode("cp1252"), "save it as UTF-8"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, content, words):
    with pytest.raises(UsageError, match=f"data.csv.*{words}"):
        read(content)


def test_another_encoding_far_into_the_file(read):
    with pytest.raises(UsageError, match="save it as UTF-8"):
        read(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 5000 + b"1,\xe9\n")


def test_floats_come_back_bit_for_bit(read):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)).tolist()
    text = "a;b\n" + "".join(f"{value!r};1\n" for value in values)
    assert read(text)["a"].tolist() == values
    assert read(text.replace(".", ","))["a"].tolist() == values


def test_one_clear_number_settles_the_decimal_mark(read):
    assert read("a;b\n1.234;0.125\n")["a"][0] == 1.234


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ('a,b\n"1,234.5","12,000"', [1234.5, 12000]),
        ('a,b\n"1,234,567","1,23,456"', [1234567, 123456]),
        ('a,b\n0.25,"-52,000"', [0.25, -52000]),
        ("a;b\n1.234,5;2.000", [1234.5, 2000]),
        ("a\tb\n1.234,5\t2.000", [1234.5, 2000]),
        ("a;b\n1\u202f234,5;2 000", [1234.5, 2000]),
        ("a;b\n1'234.5;2.125", [1234.5, 2.125]),
    ],
)
def test_thousands_separators_that_the_file_settles(read, content, row):
    assert read(content).iloc[0].tolist() == row


def test_a_name_may_span_lines(read):
    assert read('Title\r\n"size\n(cm)",b\r\n1,2\r\n').to_dict("list") == {
        "size\n(cm)": [1],
        "b": [2],
    }


def test_separators_inside_quoted_names_do_not_count(read):
    assert read('"a, b, c";"d, e"\n1,234;0,5\n').to_dict("list") == {
        "a, b, c": [1.234],
        "d, e": [0.5],
    }


def test_text_stays_text(read):
    frame = read('day,land,note\n01.02.2024,NA,"a,\nb"\n02.02.2024,DE,"c\nd"\n')
    assert frame.iloc[0].tolist() == ["01.02.2024", "NA", "a,\nb"]


def test_single_column(read):
    np.testing.assert_array_equal(read("a\n1.5\nNA\n2\n\n\n")["a"], [1.5, np.nan, 2])


@pytest.mark.parametrize("comma", [",", " , "])
def test_booleans(read, comma):
    values = numeric_values(read("a,b\nTRUE,false\nFalse,\n".replace(",", comma)), "data")
    np.testing.assert_array_equal(values, [[1, 0], [0, np.nan]])


def test_a_saved_index_is_an_ordinary_column(read):
    frame = read(FRAME.set_axis([7, 8, 9]).to_csv())
    assert frame.pop("Unnamed: 0").tolist() == [7, 8, 9]
    assert_frame_equal(frame, FRAME)


def test_parquet(read):
    assert_frame_equal(read(FRAME.set_index("id").to_parquet(), "data.parquet"), FRAME)
    assert_frame_equal(read(FRAME.set_axis([9, 2, 4]).to_parquet(), "data.parquet"), FRAME)


def test_files_that_are_not_tables(read, tmp_path):
    with pytest.raises(UsageError, match="cannot be read"):
        read(CLEAN, "data.parquet")
    with pytest.raises(UsageError, match="unknown file type"):
        read(CLEAN, "data.xlsx")
    with pytest.raises(UsageError, match="No such file"):
        read_table(tmp_path / "absent.csv")


def test_size_limit_applies_to_the_unpacked_data(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 5000)
    zeros = pd.DataFrame({"a": np.zeros(5000)})
    text = zeros.to_csv(index=False).encode()
    files = {"a.csv": text, "a.parquet": zeros.to_parquet()}
    for name, content in files.items():
        with pytest.raises(UsageError, match="limit of 5,000 bytes"):
            read(content, name)


def test_column_limit(read, monkeypatch):
    with pytest.raises(UsageError, match="limit of 10,000 columns"):
        read(",".join(f"a long feature name {i}" for i in range(10_001)) + "\nragged\n")
    monkeypatch.setattr(sources, "MAX_COLUMNS", 2)
    with pytest.raises(UsageError, match="limit of 2 columns"):
        read(FRAME.to_parquet(), "data.parquet")


def test_numeric_values_of_every_numeric_dtype():
    frame = pd.DataFrame(
        {
            "flag": [True, False],
            "nullable": pd.array([1, None], dtype="Int64"),
            "category": pd.Categorical([30, None]),
            "object": pd.Series([2.5, pd.NA], dtype=object),
        }
    )
    values = numeric_values(frame, "data")
    np.testing.assert_array_equal(values, [[1, 1, 30, 2.5], [0, np.nan, np.nan, np.nan]])
    assert values.dtype == np.float64
    assert values.flags.c_contiguous


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1.5", None, "?"], r"row 2 .*“\?”"),
        (pd.Categorical(["low", "high"]), "row 0 .*“low”"),
        (pd.to_datetime([None, "2024-01-02"]), "row 1 .*2024"),
        ([1j], "row 0 .*1j"),
    ],
)
def test_numeric_values_points_at_the_offending_cell(cells, words):
    with pytest.raises(UsageError, match=f"data: column 'a' .*{words}.*--drop"):
        numeric_values(pd.DataFrame({"a": cells}), "data")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_written_tables_read_back(tmp_path, name):
    (tmp_path / name).write_bytes(table_bytes(FRAME, tmp_path / name))
    assert_frame_equal(read_table(tmp_path / name), FRAME, check_exact=True)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", " =1"])
def test_text_is_never_a_formula(tmp_path, text, dtype):
    frame = pd.DataFrame({text: pd.Series([text, None], dtype=dtype), "n": [-1.5, -2.0]})
    before = frame.copy()
    (tmp_path / "out.csv").write_bytes(table_bytes(frame, tmp_path / "out.csv"))
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [[f"'{text}", "n"], [f"'{text}", "-1.5"], ["", "-2.0"]]
    assert_frame_equal(frame, before)


def test_an_unknown_file_type_is_not_written(tmp_path):
    with pytest.raises(UsageError, match="unknown file type"):
        table_bytes(FRAME, tmp_path / "out.xlsx")


@pytest.mark.parametrize(("index", "names"), [(None, ["a"]), ("loan", ["loan", "a"])])
def test_a_folder_from_dask_has_its_index_as_a_column_only_if_that_is_named(tmp_path, index, names):
    frame = pd.DataFrame({"a": [1.5, 2.5, 3.5]}).rename_axis(index)
    pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2).to_parquet(tmp_path)
    assert list(read_table(tmp_path)) == names
