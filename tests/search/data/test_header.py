"""Header rows are never data, and data rows are never header."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from promptsweep.search.data.readers import open_table
from promptsweep.search.data.sources import DataFile
from promptsweep.search.errors import InputError

TEXTS = ["Charged twice", "Where is it?", "Send the invoice", "Box crushed", "Card declined"]
BODY = "".join(f"R_{i},{text},{'ab'[i % 2]}\n" for i, text in enumerate(TEXTS))
IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(3))


def texts(source, field, expect=None):
    table = open_table(source, expect=[field] if expect is None else expect)
    return [table.text(row, field) for row in table]


@pytest.mark.parametrize(
    ("header", "field"),
    [
        (f'Ref,Q1,Q2\nKey,"What went\nwrong",Kind\n{IDS}', "Q1"),
        ("V1,Q1,Q2\nResponseID,What went wrong?,Which team?", "Q1"),
        ("Respondent ID,What went wrong?,Team\n,Open-Ended Response,Response", "What went wrong?"),
        ("ref,body,team\nTicket number,What they wrote,Who handles it", "body"),
        ("ref,body,team\nReference,What they wrote,Category", "body"),
        ("Ticket,,Coding\nref,body,team", "body"),
        ("Ticket,Ticket,Coding\nref,body,team", "body"),
        (",Ticket,\nref,body,team", "body"),
        ("Ticket,body,\nid,,team\n", "body"),
        ("Report,Tickets\nExported,2024-01-01\nref,body,team", "body"),
    ],
)
def test_headers_of_several_rows(file, header, field):
    source = file("csv", f"{header}\n{BODY}")
    assert texts(source, field) == texts(source, field, expect=[]) == TEXTS


def test_any_header_row_may_name_a_column_and_the_whole_header_may_repeat(file):
    source = file("csv", f"Ref,Q1,Q2\nKey,Fault,Kind\n{IDS}\n{BODY}" * 2)
    assert texts(source, "Fault") == TEXTS * 2
    assert open_table(source).notes == [f"{source.path}: lines 1 to 3 are the header."]


@pytest.mark.parametrize(
    "first",
    [
        "R_9,Is it label?,topic",
        ",Hand-typed,other",
        "n/a,Why me?,rare",
        "test,Hello,a",
        "9,body,team",
    ],
)
def test_an_odd_first_row_is_data(file, first):
    assert texts(file("csv", f"ref,body,team\n{first}\n{BODY}"), "body") == [
        first.split(",")[1],
        *TEXTS,
    ]


def test_a_doubtful_row_needs_the_option(file):
    content = f"ref,body,team\nSchlüssel,Inhalt,Gruppe\n{BODY}"
    with pytest.raises(InputError, match=r"line 2 may be.*--header 1-1 if it is data.*1-2 if not"):
        texts(file("csv", content), "body")
    assert texts(file("csv", content, header="1-1"), "body") == ["Inhalt", *TEXTS]
    assert texts(file("csv", content, header="1-2"), "body") == TEXTS
    assert texts(file("csv", content, header=2), "Inhalt") == TEXTS


def test_names_for_a_file_with_no_header(file):
    assert texts(file("csv", BODY, header="id, text,label"), "text") == TEXTS


@given(st.permutations([*TEXTS, "text", "label", "id", "Which team?"]), st.booleans())
def test_no_order_of_ordinary_rows_loses_one(tmp_path_factory, order, labelled):
    path = tmp_path_factory.getbasetemp() / "order.csv"
    rows = [f"{text},{'ab'[i % 2] * labelled},{i}" for i, text in enumerate(order)]
    path.write_text("\n".join(["text,label,id", *rows]))
    assert texts(DataFile(path=path), "text") == order
