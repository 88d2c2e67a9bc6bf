"""Text files: each ordinary variant gives the clean result, or a message that names the cause."""

import gzip
import subprocess
import sys

import pytest

from promptsweep.search.data import readers, sources
from promptsweep.search.data.readers import open_table, read_inputs, read_labelled
from promptsweep.search.errors import InputError

CLEAN = [("Café, twice", "billing"), ("No login", "account")]
BODY = '"Café, twice",billing\nNo login,account\n'
CSV = "text,label\n" + BODY
OBJECTS = [
    '{"text": "Café, twice", "label": "billing"}',
    '{"label": "account", "text": "No login"}',
]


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
        ("csv", "Tickets, as exported, on Monday\n" + CSV),
        ("csv", CSV.encode("utf-16")),
        ("csv", ("\ufeff" + CSV).encode("utf-16-be")),
        ("csv", 'text,label,,\n"Café, twice",billing,,\nNo login,account,and more,\n'),
        ("csv", 'tag,text,tag,label\na,"Café, twice",b,billing\nc,No login,d,account\n'),
        ("csv", CSV.replace("billing", "['billing']").replace("account", '"[""account""]"')),
        ("csv.gz", gzip.compress(CSV.encode())),
        ("txt", "text\tlabel\r\nCafé, twice\tbilling\r\nNo login\taccount".encode("utf-16")),
        ("json", "\n".join(OBJECTS)),
        ("jsonl", f"[\n{', '.join(OBJECTS)}\n]"),
        ("jsonl.gz", gzip.compress("\n".join(OBJECTS).encode())),
        ("jsonl", "\n".join(o[:-1] + ', "x": {"y": [1, 2]}, "x": 3}' for o in OBJECTS)),
        ("json", f'{{"result": {{"items": [{", ".join(OBJECTS)}]}}}}'),
        ("jsonl", "\ufeff" + "\r\n\r\n".join(OBJECTS)),
        ("json", f"[{', '.join(OBJECTS)}]"),
        ("json", f'{{"count": 2, "data": [{", ".join(OBJECTS)}]}}'),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_variants_read_as_the_clean_file(file, suffix, content):
    assert pairs(file(suffix, content)) == CLEAN
    unguided = open_table(file(suffix, content))
    rows = [(unguided.text(row, "text"), unguided.text(row, "label", True)) for row in unguided]
    assert rows == CLEAN


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("csv", CSV + "Late, again,billing\n", "line 4 has 3 cell.*quotes"),
        ("csv", CSV + "Late\nagain,billing\n", "line 4 has 1 cell"),
        ("csv", CSV + '"Late,billing\nLost,account\n', "line 4: a quote is not closed"),
        ("csv", CSV + '"Late,billing\n"Lost",account\n', "line 4: a quote is not closed"),
        ("csv", "text,label,Text\na,b,c\n", "duplicate columns for 'text'"),
        ("csv", CSV.encode("cp1252"), "not utf-8.*`encoding:`.*--encoding"),
        ("csv", "", "is empty"),
        ("csv", CSV + "a" * 1_000_001 + ",b", "line 4.*1,000,000 characters"),
        ("jsonl", '{"text": "a\\ud83d", "label": "b"}', "line 1: 'text' holds half a character"),
        ("jsonl", OBJECTS[0] + '\n{"text": "a', "line 2 is not valid JSON"),
        ("jsonl", OBJECTS[0] + '\n"a"', "line 2 is not an object"),
        ("jsonl", "[" * 100_000, "line 1"),
        ("json", '{"text": {"0": "a"}, "label": {"0": "b"}}', 'orient="records"'),
        ("csv", "billing,Late\naccount,Lost\nbilling,Twice\n", "no column 'text'.*no header"),
        ("csv", "body,label\na,x\nb,x\ntext,label\nc,y\n", "no column 'text'"),
        ("csv", "text,label,\nLate, again,billing,\n", "line 2 has 4 cell"),
        ("csv", CSV + 'Late,"billing, account"\n', "line 4: .* several labels in one cell"),
        ("csv", CSV + "Late,['billing' 'other']\n", "line 4: .* several labels in one cell"),
        ("csv.gz", gzip.compress(CSV.encode())[:-12], "Export it again"),
        ("csv.gz", CSV, "Not a gzipped file"),
        ("jsonl", '{"text": "a", "label": ["b", "c"]}', "line 1: .* several labels.*'b', 'c'"),
        ("jsonl", '{"text": "a", "label": "b", "label": "c"}', "line 1: .* several labels"),
        ("jsonl", '{"text": "a", "label": {"name": "b"}}', "not text. Use one of 'label.name'"),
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
    with pytest.raises(InputError, match="unknown encoding: ansi-ish"):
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


def test_a_byte_order_mark_wins_over_the_named_encoding(file):
    assert pairs(file("csv", CSV.encode("utf-8-sig")), "windows-1252") == CLEAN


def test_rows_without_a_label_or_a_text_are_counted(file):
    source = file("csv", CSV + "Late,\nLost, \n,billing\nOdd,[]\n")
    examples, unlabelled, notes = read_labelled(source, ["text"], "label")
    assert (len(examples), [row["text"] for row in unlabelled]) == (2, ["Late", "Lost", "Odd"])
    assert [note.partition(".csv: ")[2] for note in notes] == [
        "skipped 1 row(s) with no text.",
        "3 row(s) have no label.",
    ]
    assert read_labelled(file("csv", "text,label\na,\n"), ["text"], "label").examples == []


@pytest.mark.parametrize("suffix", ["txt", "csv"])
def test_one_input_a_line(file, suffix):
    lines = ["Late, again", "a;b", 'The "box"', "Lost, twice, now"]
    source = file(suffix, "Message\n" + "\n\n".join(lines))
    assert [row["message"] for row in read_inputs(source, ["message"])[0]] == lines


def test_plain_text_serves_any_single_field_but_a_table_keeps_its_names(file):
    lines = ['"Late, he said', "text", "a\tb"]
    assert read_inputs(file("txt", "\n".join(lines)), ["text"])[0] == [{"text": x} for x in lines]
    with pytest.raises(InputError, match="no column 'text'"):
        read_inputs(file("txt", "id\tbody\n1\tLate\n"), ["text"])


def test_dotted_paths_reach_nested_values(file):
    task = '{"data": {"text": "%s"}, "a.b": "c", "marks": [%s]}'
    mark = '{"value": {"choices": ["%s"]}}'
    marks = {"a": [mark % "x", mark % "x"], "b": [], "c": [mark % "y"]}
    source = file("jsonl", "\n".join(task % (text, ",".join(m)) for text, m in marks.items()))
    for field, label in [("data.text", "marks.value.choices"), ("text", "marks.0.value.choices")]:
        examples, unlabelled, _ = read_labelled(source, [field], label)
        assert [(e.fields[field], e.label) for e in examples] == [("a", "x"), ("c", "y")]
        assert unlabelled == [{field: "b"}]
    assert read_inputs(source, ["a.b"])[0][0] == {"a.b": "c"}
    assert read_inputs(file("csv", "text\na\n"), ["data.text"])[0] == [{"data.text": "a"}]
    with pytest.raises(InputError, match=r"no column 'data.txt'.*'marks.value.choices'"):
        read_inputs(source, ["data.txt"])


def test_the_list_with_the_columns_is_found(file):
    content = f'{{"users": [{{"id": 1}}], "tickets": [{", ".join(OBJECTS)}]}}'
    assert pairs(file("json", content)) == CLEAN
    assert pairs(file("json", OBJECTS[0])) == CLEAN[:1]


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
    monkeypatch.setitem(sources.MAX_MEGABYTES, ".tsv", 1)
    with pytest.raises(InputError, match="past the size limit"):
        pairs(file("tsv.gz", gzip.compress(b"text\tlabel\n" + (b"a" * 999 + b"\tb\n") * 1000)))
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
