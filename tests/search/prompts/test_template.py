import pytest

from promptsweep.search.data.readers import read_inputs
from promptsweep.search.errors import InputError
from promptsweep.search.prompts.template import parse_template


@pytest.mark.parametrize("slot", ["Note {free\ntext}", "Note {{free text}}", "Note free text"])
def test_a_slot_may_name_a_column_with_braces_and_line_breaks(slot):
    template = parse_template("{{In}}: {" + slot + "}\nOut: {label}")
    [row], _ = read_inputs([{"Note {free\ntext}": "a {b}"}], template.fields)
    assert template.query(row) == "{In}: a {b}\nOut:"


@pytest.mark.parametrize("text", ['{"text": "{text}"}\n{label}', "{text\nOut: {label}"])
def test_a_stray_brace_is_still_refused(text):
    with pytest.raises(InputError, match="has a lone"):
        parse_template(text)


def test_another_cue_keeps_all_that_comes_before_it():
    cued = parse_template("{{A}}: {a}\nB: {b}\nOut:{label}.").with_cue(" {So}")
    assert cued == "{{A}}: {a}\nB: {b} {{So}} {label}"
