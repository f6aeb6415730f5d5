"""Markdown for `$GITHUB_STEP_SUMMARY`. Users' text appears only inside code, or escaped."""

import re

from faithprop.render.document import Section, document_of
from faithprop.render.text import inert, labelled, of_account, paragraph
from faithprop.results.report import Record

_MARKS = {"good": "✅", "bad": "❌", "broken": "⚠️", "neutral": "➖"}


def markdown_of(report: Record) -> str:
    document = document_of(report.exported())
    blocks = [f"## {document.title}", f"**{_escaped(document.conclusion)}**"]
    blocks += [_fenced(of_account(account).plain) for account in document.accounts]
    blocks += [_fenced(paragraph(note, "note: ")) for note in document.notes]
    for section in document.sections:
        blocks += _section(section)
    if document.run:
        blocks.append(_fenced(labelled(document.run).plain))
    return "\n\n".join(blocks) + "\n"


def _section(section: Section) -> list[str]:
    rows = [
        f"| {_cell(entry.name)} | {_MARKS[entry.mood]} {entry.status} | {_escaped(entry.summary)} |"
        for entry in section.applied
    ]
    table = "\n".join(["| check | verdict | evidence |", "|---|---|---|", *rows])
    extras = "\n".join([*map(paragraph, section.asides), labelled(section.figures).plain])
    blocks = [f"### {_span(section.explainer)}", table if rows else ""]
    if extras := extras.strip("\n"):
        blocks.append(_fenced(extras))
    return [*filter(None, blocks), *_folded(section)]


def _folded(section: Section) -> list[str]:
    meanings = [(entry.name, entry.meaning) for entry in section.applied if entry.meaning]
    texts = [_fenced(labelled(lines).plain) for lines in (section.evidence, meanings) if lines]
    return ["<details><summary>What was checked</summary>", *texts, "</details>"] if texts else []


def _escaped(text: str) -> str:
    """For our own sentences, which may quote a name. Their backticks still mark commands."""
    return re.sub(r"[\\*_<>\[\]|&~$]", r"\\\g<0>", " ".join(inert(text).split()))


def _backticks(text: str, least: int) -> str:
    """More backticks than any run in `text`, so that it cannot close its own code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    fence = _backticks(text, 1)
    return f"{fence} {' '.join(inert(text).split())} {fence}"


def _cell(text: str) -> str:
    return _span(text).replace("|", "\\|")


def _fenced(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"
