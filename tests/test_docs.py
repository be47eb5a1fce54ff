"""The examples in the docstrings, the manual and ``examples/`` all run."""

import doctest
import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import hac_rs
import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
MODULES = [module.name for module in pkgutil.walk_packages(hac_rs.__path__, "hac_rs.")]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def test_docstrings():
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder()
    tests = finder.find(hac_rs.Tree, module=False)
    tests += [test for name in MODULES for test in finder.find(importlib.import_module(name))]
    for test in tests:
        test.globs["hac_rs"] = hac_rs
        runner.run(test)
    assert runner.failures == 0 and runner.tries > 20


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_a_page(page):
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


@pytest.mark.parametrize(
    "script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name
)
def test_an_example(script, capsys):
    runpy.run_path(script)
    assert capsys.readouterr().out
