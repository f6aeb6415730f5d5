"""Reports for a terminal. `Text.plain` is the same report without colour."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich.text import Text

from faithprop.render.accounts import Account, Line, accounts
from faithprop.render.document import Section, document_of
from faithprop.results.redaction import abridged
from faithprop.results.report import Record, ReplayRecord
from faithprop.results.result import Result

WIDTH = 100
COMMANDS = ("replay", "repeat")
"""The labels of lines that are for pasting, and so are never wrapped."""
_UNBROKEN = "\0=\0"  # `inert` has removed every other NUL
_COLOURS = {"good": "green", "bad": "red", "broken": "yellow", "neutral": "dim"}
_CONTROL = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def inert(text: str) -> str:
    """Control characters written out, so that users' text cannot steer a terminal or break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def paragraph(text: str, first: str = "", later: str | None = None) -> str:
    """Wrapped and indented. Commands and numbers are never split."""
    later = " " * len(first) if later is None else later
    return "\n".join(
        textwrap.fill(
            line.replace(" = ", _UNBROKEN),
            WIDTH,
            initial_indent=later if index else first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        ).replace(_UNBROKEN, " = ")
        for index, line in enumerate(inert(text).split("\n"))
    )


def labelled(lines: Sequence[Line]) -> Text:
    width = max((len(label) for label, _ in lines), default=0) + 2
    block = []
    for label, content in lines:
        margin = f"  {label:{width}}"
        line = Text(margin + inert(content) if label in COMMANDS else paragraph(content, margin))
        line.stylize("cyan", 0, len(margin))
        block.append(line)
    return Text("\n").join(block)


def spaced(blocks: Iterable[Text]) -> Text:
    return Text("\n\n").join(block for block in blocks if block)


def of_account(account: Account, verdict: str = "") -> Text:
    headline = inert(verdict + account.headline)
    title = Text.assemble(
        (f"{headline:70}  ", "bold"),
        (account.badge, "green" if account.badge == "proved" else "yellow"),
    )
    return spaced([title, labelled(account.facts), labelled(account.next_steps)])


def of_section(section: Section) -> Text:
    width = max((len(entry.name) for entry in section.applied), default=0)
    lines = [Text(inert(section.explainer), "bold")]
    for entry in section.applied:
        status = f"{entry.status:11}", _COLOURS[entry.mood]
        lines.append(
            Text.assemble(f"  {inert(entry.name):{width}}  ", status, inert(entry.summary))
        )
        lines[-1].rstrip()
    lines += [Text(paragraph(remark, "  "), "dim") for remark in section.asides]
    return spaced([Text("\n").join(lines), labelled(section.figures)])


def of_report(report: Record) -> Text:
    """The verdict and the counterexamples come first. The last line gives the verdict for logs."""
    document, style = document_of(abridged(report)), "bold green" if report.ok else "bold red"
    if document.accounts and not report.ok:
        first = [of_account(each, _verdict(each.result)) for each in document.accounts]
    else:
        verdict = Text(document.conclusion.partition(":")[0], style)
        first = [verdict, *map(of_account, document.accounts)]
    notes = [Text(paragraph(note, "note: "), "yellow") for note in document.notes]
    last = Text(inert(document.conclusion), style)
    return spaced([*first, *map(of_section, document.sections), *notes, last])


def _verdict(result: Result) -> str:
    if result.tolerated:
        return "TOLERATED: "
    return "ERROR: " if result.failed else "FAIL: "


def of_replay(replay: ReplayRecord) -> Text:
    result = abridged(replay.result)
    status = Text.assemble(
        (replay.status, "bold green" if replay.ok else "bold red"),
        inert(f": {result.explainer}, {result.property}."),
    )
    return spaced([*map(of_account, accounts((result,))), status])
