"""Run the code in the README, the manual and the docstrings."""

import doctest
import inspect
import re

import pytest
from helpers import ROOT

import sk_perslay as skp

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(path.read_text())
]
PUBLIC = {
    name: getattr(m, name)
    for m in (skp, skp.datasets, skp.nn, skp.bounds, skp.plotting)
    for name in m.__all__
}


@pytest.mark.filterwarnings("ignore::sk_perslay.VacuousBoundWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_page_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(), {"__name__": "manual"}
    for block in BLOCK.finditer(text):
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], str(page), "exec"), namespace)


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_example_in_a_docstring(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), dict(PUBLIC), name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_every_public_name_is_documented():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []
    reference = (ROOT / "docs/api.md").read_text()
    assert [
        name for name in skp.__all__ if not re.search(rf"^::: sk_perslay\.{name}$", reference, re.M)
    ] == []
