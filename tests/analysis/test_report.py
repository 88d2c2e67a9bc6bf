import base64
import os
import shutil
from xml.etree import ElementTree

import pytest

import promptsweep as ps
from promptsweep.analysis import report
from promptsweep.analysis.reports import sections
from promptsweep.search.errors import PromptsweepError
from tests.analysis import scripted
from tests.conftest import standin_spec
from tests.standin import labelled

ODD = "<script>window.ran=1</script> $x^$ {{7*7}} {text} 日本"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a study's report, which must fetch nothing, log nothing and fit the window."""
    page, events, path = browser.new_page(offline=True), [], tmp_path / "report.html"
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(results):
        report(results, path)
        page.goto(path.as_uri())
        assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_report
    page.close()


def test_an_evaluated_race(opened, raced):
    page, ranking = opened(raced), raced.to_dataframe()
    assert page.text_content("#prompt") == raced.best.render(text="{text}")
    trials = page.locator("#ranking .trial").all_inner_texts()
    assert list(map(int, trials)) == ranking.trial.tolist()
    assert page.locator("#ranking .range").count() == (ranking.state == "complete").sum()
    assert f"{raced.compare().accuracy['delivered']:.1%} right" in page.inner_text("#accuracy")
    assert page.locator("#probes tbody tr").count() == len(raced.probes)
    assert page.locator("#plots img").count() == 7
    assert page.locator("#quality img").count() == 2
    assert page.locator("#classes tbody tr").count() == 3
    least = raced.quality.rows.input[raced.quality.rows.confidence.idxmin()]
    assert page.locator("#doubtful .text").first.inner_text() == least


@pytest.mark.parametrize(
    ("second", "count", "verdict"),
    [
        (".6", 40, "Trial 0 is the clear winner"),
        ("{p}", 40, "No clear winner. Trial 0 ranks first and comes first in 50%"),
        (".6", 4, "too few to be sure"),
    ],
)
def test_two_candidates_without_evaluation(opened, storage, second, count, verdict):
    inputs = [f"p{i} {p} {second.format(p=p)}" for i, p in enumerate([".9", ".1"] * (count // 2))]
    orderings = [[0, 1, 2, 3], [1, 0, 2, 3]]
    page = opened(scripted.sweep(storage, inputs=inputs, orderings=orderings, evaluation=None))
    assert verdict in page.inner_text("#verdict")
    assert "Not measured" in page.inner_text("#accuracy")
    assert page.inner_text("#shares").count("50%") == 2
    assert page.locator("#plots img").count() == 2


def test_notes_failures_and_abstentions_are_shown(opened, storage):
    results = scripted.sweep(storage, inputs=["p0 - ! ! !", *scripted.PROBES[1:]])
    page = opened(results)
    assert page.locator("#notes li").all_inner_texts() == results.notes != []
    assert "Nothing to compare" in page.inner_text("#verdict")
    assert "3 failed: scripted to fail" in page.inner_text("#ranking")
    assert "(no answer)" in page.inner_text("#shares")
    assert "nan" not in page.inner_text("body").lower()


def test_markup_in_texts_and_labels_stays_text(opened, storage):
    names = {"class a": "$x^$<script>", "class b": '_{b}"><i>'}
    rows = [{"text": f"{r['text']} {ODD}", "label": names[r["label"]]} for r in labelled(16)]
    templates = ["Review: {text}\n$\\oops$ <b>{{日}} {label}", "Input: {text}\nType: {label}"]
    spec = standin_spec(
        name=ODD, examples=rows[:4], unlabelled=rows, eval=rows[4:], templates=templates
    )
    results = ps.sweep(spec, storage, workers=1)
    page = opened(results)
    assert page.locator("script").count() == 0
    assert page.inner_text("h1") == ODD
    assert page.text_content("#prompt") == results.best.render(text="{text}")
    assert page.locator("#prompt mark").count() == 1
    assert page.inner_text("#probes").count(ODD) == 16
    sources = page.evaluate("[...document.images].map(image => image.src)")
    plots = [ElementTree.fromstring(base64.b64decode(src.partition(",")[2])) for src in sources]
    drawn = "\n".join(text for plot in plots for text in plot.itertext())
    assert all(text in drawn for text in [*names.values(), "$\\oops$ <b>{{日}}"])


def test_long_tables_are_cut_and_say_so(opened, storage, monkeypatch):
    monkeypatch.setattr(sections, "MOST_RANKED", 3)
    monkeypatch.setattr(sections, "MOST_PROBES", 2)
    page = opened(scripted.sweep(storage, evaluation=None))
    assert page.locator("#ranking tbody tr").count() == 3
    assert "The best 3 of 4" in page.inner_text("#ranking")
    assert "The first 2 of 4" in page.inner_text("#probes")


def test_a_failure_leaves_the_old_report(storage, tmp_path):
    path = tmp_path / "out" / "report.html"
    path.parent.mkdir()
    path.write_text("old")
    spec = scripted.spec(inputs=["p0 ! ! ! !"])
    with pytest.raises(PromptsweepError, match="scripted to fail"):
        report(ps.sweep(spec, storage, workers=1), path)
    assert [(each, each.read_text()) for each in path.parent.iterdir()] == [(path, "old")]


def test_only_an_html_file_is_written(worked, tmp_path):
    with pytest.raises(PromptsweepError, match=r"\.html"):
        report(worked, tmp_path / "studies.db")
