"""The manual's code runs, its commands end as it says, and it leaves nothing out."""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import faithprop as fp
from faithprop.cli import app
from faithprop.suites import PROPERTIES
from tests.pages import follow

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
OPTIONAL = {"captum", "catboost", "lightgbm", "polars", "shapiq", "torch", "xgboost"}
# zennit imports torchvision. It comes last on its page, so the rest is followed without them.
LAST_ON_A_PAGE = {"zennit", "torchvision"}


def gist(output):
    """The first word of the last line, and the causes. The cases vary with Hypothesis's version."""
    return output.strip().splitlines()[-1].split()[0], set(re.findall(r"cause +([\w-]+):", output))


@pytest.mark.parametrize("page", [p for p in PAGES if re.search("```(python|console)", PAGES[p])])
def test_a_page_can_be_followed(page, tmp_path, monkeypatch):
    for library in set(re.findall(r"^(?:import|from) (\w+)", PAGES[page], re.MULTILINE)) & OPTIONAL:
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    # The pages' reports are not findings of this run, and stay out of its summary.
    monkeypatch.setattr("faithprop.hooks.listeners", [])
    try:
        for command, shown, output in follow(ROOT / page):
            assert gist(output) == gist(shown), f"{command}\n{output}"
    except ModuleNotFoundError as error:
        if error.name not in LAST_ON_A_PAGE:
            raise
        pytest.skip(f"followed up to {error.name}, which is not installed")


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT / page).parent / file if file else ROOT / page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub("[^\\w-]", "", h.lower().replace(" ", "-")) for h in headings
                ], page


def test_the_reference_is_complete():
    commands = get_command(app).commands.values()
    flags = {flag for each in commands for p in each.params for flag in p.opts if flag[0] == "-"}
    arguments = {*inspect.signature(fp.check).parameters, *inspect.signature(fp.audit).parameters}
    for page, names in {
        "properties": PROPERTIES,
        "strategies": fp.strategies.NAMED,
        "command-line": flags,
        "api": {*arguments - {"explainer", "explainer_or_scores"}, *fp.explainers.__all__},
    }.items():
        words = re.findall(
            r"[\w-]+", " ".join(re.findall("`.*?`", PAGES[f"docs/reference/{page}.md"]))
        )
        assert set(names) <= set(words)
