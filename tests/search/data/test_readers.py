"""Text files: each ordinary variant gives the clean result, or a message that names the cause."""

import subprocess
import sys

import pytest

from promptsweep.search.data import readers
from promptsweep.search.data.readers import open_table, read_inputs, read_labelled
from promptsweep.search.data.sources import DataFile
from promptsweep.search.errors import InputError

CLEAN = [("Café, twice", "billing"), ("No login", "account")]
BODY = '"Café, twice",billing\nNo login,account\n'
CSV = "text,label\n" + BODY
OBJECTS = [
    '{"text": "Café, twice", "label": "billing"}',
    '{"label": "account", "text": "No login"}',
]


@pytest.fixture
def file(tmp_path):
    def write(suffix, content, **options):
        path = tmp_path / f"data.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return DataFile(path=path, **options)

    return write


def pairs(source, encoding=None):
    return [
        (e.fields["text"], e.label) for e in read_labelled(source, ["text"], "label", encoding)[0]
    ]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", CSV),
        ("CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("csv", CSV.replace("\n", "\r")),
        ("csv", "text;label\nCafé, twice;billing\nNo login;account"),
        ("csv", "sep=;\ntext;label\nCafé, twice;billing\nNo login;account"),
        ("csv", "\n" + CSV.replace("\n", "\n\n,\n  \n")),
        ("csv", "Tickets\n" + CSV),
        ("csv", "Tickets,\nExported on Monday,\n,\n" + CSV),
        ("csv", " Text ,LABEL\u200b\n" + BODY),
        ("csv", "text,label\n" + BODY.replace("\n", ",\n")),
        ("csv", "text,label,\n" + BODY),
        ("csv", 'label, text\nbilling , "Café, twice"\naccount\xa0, No login \n'),
        ("csv", ',text,label\n0,"Café, twice",billing\n1,No login,account\n'),
        ("csv", CSV.replace("No login", "text,label\nNo login")),
        ("tsv", "text\tlabel\nCafé, twice\tbilling\nNo login\taccount\n"),
        ("jsonl", "\ufeff" + "\r\n\r\n".join(OBJECTS)),
        ("json", f"[{', '.join(OBJECTS)}]"),
        ("json", f'{{"count": 2, "data": [{", ".join(OBJECTS)}]}}'),
    ],
)
def test_variants_read_as_the_clean_file(file, suffix, content):
    assert pairs(file(suffix, content)) == CLEAN
    unguided = open_table(file(suffix, content))
    assert [tuple(unguided.pick(row, ["text", "label"]).values()) for row in unguided] == CLEAN


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("csv", CSV + "Late, again,billing\n", "line 4 has 3 cell.*quotes"),
        ("csv", CSV + "Late\nagain,billing\n", "line 4 has 1 cell"),
        ("csv", CSV + '"Late,billing\nLost,account\n', "line 4: a quote is not closed"),
        ("csv", CSV + '"Late,billing\n"Lost",account\n', "line 4: a quote is not closed"),
        ("csv", "text,label,Text\na,b,c\n", "duplicate columns for 'text'"),
        ("csv", "body,label\ntext,label\na,b\n", "no column 'text'. Its columns are 'body'"),
        ("csv", CSV.encode("cp1252"), "not utf-8.*`encoding:`.*--encoding"),
        ("csv", CSV.encode("utf-16"), "not utf-8.*utf-16"),
        ("csv", "", "is empty"),
        ("csv", CSV + "a" * 1_000_001 + ",b", "line 4.*1,000,000 characters"),
        ("jsonl", '{"text": "a", "label": ["b"]}', "line 1: 'label' holds a list"),
        ("jsonl", '{"text": "a", "label": "b", "label": "c"}', "line 1.*duplicate key 'label'"),
        ("jsonl", '{"text": "a\\ud83d", "label": "b"}', "line 1: 'text' holds half a character"),
        ("jsonl", OBJECTS[0] + '\n{"text": "a', "line 2 is not valid JSON"),
        ("jsonl", '"a"', "line 1 is not an object"),
        ("jsonl", "[" * 100_000, "line 1"),
        ("json", "\n".join(OBJECTS), "line 2.*name it .jsonl"),
        ("json", '{"text": {"0": "a"}, "label": {"0": "b"}}', 'orient="records"'),
        ("parquet", CSV, "as Parquet"),
        ("xlsx", CSV, "as a workbook"),
        ("xls", CSV, "Give a .csv"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_faults_name_the_file_and_the_cause(file, suffix, content, message):
    with pytest.raises(InputError, match=f"data.{suffix}.*{message}"):
        pairs(file(suffix, content))


def test_expected_columns_find_the_header_below_a_title_as_wide(file):
    assert pairs(file("csv", "Exported,Monday\n,\n" + CSV)) == CLEAN


def test_values_stay_as_typed(file):
    labels = ["None", "NA", "01", "1", "1.10", "1.1", "true"]
    content = "text,label\n" + "".join(f"null,{label}\n" for label in labels)
    assert pairs(file("csv", content)) == [("null", label) for label in labels]
    labels = ["1", "2.0", "1.10", "1e3", "true"]
    content = "".join(f'{{"text": "null", "label": {label}}}\n' for label in labels)
    assert pairs(file("jsonl", content)) == [("null", label) for label in labels]


def test_texts_keep_their_inside(file):
    content = 'text,label\r\n"{a} <script>\r\n  ""b""",x\r\n=SUM(A1),x\r\n'
    assert pairs(file("csv", content)) == [('{a} <script>\n  "b"', "x"), ("=SUM(A1)", "x")]


def test_quotes_in_a_tsv_that_never_quotes_are_text(file):
    content = 'text\tlabel\n"Opens, it\ta\nends, so"\tb\n"Both", he said\tc\n'
    assert pairs(file("tsv", content)) == [
        ('"Opens, it', "a"), ('ends, so"', "b"), ('"Both", he said', "c"),
    ]  # fmt: skip
    assert open_table(file("tsv", content)).columns == ["text", "label"]
    assert pairs(file("tsv", 'text\tlabel\n"Two\nlines"\ta\n')) == [("Two\nlines", "a")]


def test_options(file):
    assert pairs(file("csv", CSV.encode("cp1252")), "windows-1252") == CLEAN
    assert pairs(file("csv", CSV.encode("utf-16"), encoding="utf-16"), "windows-1252") == CLEAN
    assert pairs(file("csv", "text^label\na,b^c", delimiter="^")) == [("a,b", "c")]
    with pytest.raises(InputError, match="Unknown encoding 'ansi-ish'"):
        pairs(file("csv", CSV), "ansi-ish")
    with pytest.raises(InputError, match="`sheet` does not apply"):
        pairs(file("csv", CSV, sheet="Tickets"))


def test_inputs_never_hold_the_label_and_skip_empty_rows(file):
    source = file("csv", "id,Subject line,text,label\n1,a,b,x\n2,,,x\n3,,c,\n")
    assert read_inputs(source, ["subject_line", "text"])[0] == [
        {"subject_line": "a", "text": "b"},
        {"subject_line": "", "text": "c"},
    ]
    with pytest.raises(InputError, match="both the label and an input"):
        read_labelled(source, ["Label"], "label")[0]


def test_one_column_is_not_split(file):
    source = file("csv", 'text\na;b\n"c, d"\ne|f\n')
    assert [row["text"] for row in read_inputs(source, ["text"])[0]] == ["a;b", "c, d", "e|f"]


def test_a_table_keeps_every_row_and_cell(file):
    table = open_table(file("csv", "ID,Text\n007, a \n\n008,\n"), expect=["text"])
    assert (table.columns, table.count()) == (["ID", "Text"], 2)
    assert [(row.number, row.cells[0]) for row in table] == [(2, "007"), (4, "008")]
    assert [table.pick(row) for row in table] == [{"text": "a"}, {"text": ""}]
    table = open_table(file("jsonl", '{"id": 1}\n{"id": 2, "tags": ["a"]}'))
    assert [row.cells for row in table] == [[1, None], [2, ["a"]]]


def test_limits(file, monkeypatch):
    source = file("json", "")
    with source.path.open("wb") as stream:
        stream.truncate(201 * 10**6)
    with pytest.raises(InputError, match="limit of 200 MB"):
        pairs(source)
    monkeypatch.setattr(readers, "MAX_HELD_ROWS", 1)
    with pytest.raises(InputError, match="limit of 1 rows"):
        pairs(file("csv", CSV))


def test_small_text_files_import_no_heavy_library(file):
    script = """
import sys
from promptsweep.search.data import readers
from promptsweep.search.data import sources
from promptsweep.search.data import writers
for path in sys.argv[1:]:
    readers.read_inputs(sources.as_source(path), ["text"])
assert not {"pandas", "pyarrow", "datasets"} & set(sys.modules)
"""
    paths = [file("csv", CSV).path, file("jsonl", OBJECTS[0]).path]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)
