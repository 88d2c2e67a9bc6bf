import pytest
from pydantic import ValidationError

from promptsweep.search.models.settings import Endpoint, ModelSettings
from promptsweep.search.spec.yaml_file import read_specs

URL = "http://localhost:8000/v1"


@pytest.mark.parametrize(
    "url", ["localhost:80", "http://a:b@localhost", "http://localhost?key=a", "http://localhost:x"]
)
def test_urls_that_are_refused(url):
    with pytest.raises(ValidationError):
        Endpoint(url=url)


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": "a"},
        {"hf_token": "a"},
        {"provider": {"clientSecret": "a"}},
        {"extra_headers": {"x": "a"}},
        {"tags": ["sk-made-up-for-this-test"]},
        {"user": "team from-the-environment"},
    ],
)
def test_no_secret_is_stored_through_free_form_options(monkeypatch, options):
    monkeypatch.setenv("TEAM_KEY", "from-the-environment")
    with pytest.raises(ValidationError, match="looks like a secret"):
        Endpoint(url=URL, extra_body=options)
    with pytest.raises(ValidationError, match="looks like a secret"):
        ModelSettings(name="toy", backend="vllm", backend_options=options)


@pytest.mark.parametrize(
    "fields", [{"model": "b"}, {"top_logprobs": 1}, {"temperature": 0}, {"api_base": URL}]
)
def test_added_fields_cannot_replace_or_redirect_the_request(fields):
    with pytest.raises(ValidationError, match="remove it"):
        Endpoint(url=URL, extra_body=fields)


def test_ordinary_added_fields_keep_yamls_types(tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "model: toy\nexamples: a.csv\ntemplates: '{text} {label}'\n"
        f"endpoint:\n  url: {URL}\n  extra_body:\n    prompt_cache_key: tickets\n    priority: 2\n"
        "    provider: {allow_fallbacks: false, order: [one]}\n"
    )
    [spec] = read_specs(tmp_path / "spec.yaml")
    provider = {"allow_fallbacks": False, "order": ["one"]}
    wanted = {"prompt_cache_key": "tickets", "priority": 2, "provider": provider}
    assert spec.endpoint.extra_body == wanted
    assert len({spec.model_settings, spec.model_settings}) == 1
