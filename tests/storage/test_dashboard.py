"""optuna-dashboard on a study that is still running, in a real browser."""

import shutil
import subprocess
import sys
import threading
import urllib.request
from importlib.util import find_spec
from pathlib import Path

import pytest

import promptsweep as ps
from promptsweep import api
from promptsweep.launch.worker.loop import Worker
from promptsweep.launch.worker.threads import in_thread
from promptsweep.storage.optuna.study import ended_trials
from tests.conftest import standin_spec
from tests.postgres import free_port, require
from tests.standin import StandIn, labelled
from tests.storage.outcomes import until

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
NOTE = "dashboard:note_str:0"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium and find_spec("playwright"), "Chromium and playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1800, "height": 1000})
        page.route(lambda address: "//127.0.0.1:" not in address, lambda route: route.abort())
        yield page
        browser.close()


@pytest.fixture
def live(storage):
    """The dashboard's address for a study with 5 of 8 trials, and a function that finishes it."""
    require(find_spec("optuna_dashboard"), "the dashboard extra")
    spec = standin_spec(racing=False, calibration="marginal", eval=labelled(10, start=50))
    db, names = api.submit(spec, storage)
    go, scored = threading.Event(), []

    class Paused(StandIn):
        def score(self, requests):
            if len(scored) == 5:
                go.wait()
            scored.append(requests)
            return super().score(requests)

    def finish():
        go.set()
        worker.result(120)

    worker, port = in_thread(lambda: Worker(db, Paused).run(names)), free_port()
    program = Path(sys.executable).with_name("optuna-dashboard")
    with subprocess.Popen([program, storage, "--port", str(port), "--quiet"]) as server:
        try:
            until(lambda: answers(f"http://127.0.0.1:{port}/api/studies"))
            until(lambda: len(ended_trials(db, "toy")) == 5)
            yield f"http://127.0.0.1:{port}/dashboard/studies/1", finish
        finally:
            server.kill()
            finish()


def answers(address):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
    except OSError:
        return None


def test_a_live_study_in_the_browser(live, page, storage):
    from playwright.sync_api import expect

    address, finish = live
    page.goto(f"{address}/smartSelection")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(8)
    headers = [text.split("\n")[0] for text in page.locator("thead th").all_inner_texts()]

    def column(name):
        return rows.locator(f"td:nth-child({headers.index(name) + 1})").all_inner_texts()

    expect(page.get_by_label(standin_spec().objective, exact=True)).to_be_visible()
    assert column("Param ordering")[0] == "0 1 2 3"
    assert set(column("Param label_words")) == {"class a / class b"}
    assert column("State") == ["Complete"] * 5 + ["Running", "Waiting", "Waiting"]
    assert ":" in column("UserAttribute worker")[5]
    for name in ("UserAttribute global_entropy", "UserAttribute local_entropy"):
        values = sorted(filter(None, column(name)), key=float)
        page.get_by_text(name).click()
        until(lambda n=name, v=values: list(filter(None, column(n))) in (v, v[::-1]), 60)
    page.goto(f"{address}/note")
    expect(page.get_by_text("Best prompt so far")).to_be_visible()

    finish()
    results = ps.load(storage)
    page.reload()
    expect(page.get_by_text(f"Best prompt: trial {results.top_trials(1)[0]}")).to_be_visible()
    expect(page.locator("pre, code").first).to_contain_text(results.best.preview())
    accuracy = results.to_dataframe().accuracy[0]
    expect(page.locator("tbody tr").first).to_contain_text(f"{accuracy:.1%}")


def test_the_users_own_note_is_kept(storage):
    db, _ = api.submit(standin_spec(), storage)
    optuna_storage = db.optuna_storage()
    target = optuna_storage.get_study_id_from_name("toy")
    optuna_storage.set_study_system_attr(target, NOTE, "My own words")
    assert "best_prompt" in ps.sweep(standin_spec(), storage).study.user_attrs
    assert optuna_storage.get_study_system_attrs(target)[NOTE] == "My own words"
