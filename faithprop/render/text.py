"""Reports for a terminal. `Text.plain` is the same report without colour."""

import re
import textwrap
from collections.abc import Iterable

from rich.text import Text

from faithprop.render import wording
from faithprop.render.wording import Line, Story
from faithprop.report import Report, Result

WIDTH = 100
COLOURS = {
    "held": "green",
    "violated": "red",
    "error": "red",
    "undecided": "yellow",
    "skipped": "dim",
    "proved": "green",
    "measured": "yellow",
}
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """Control characters written out, so that users' text cannot steer a terminal or break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def paragraph(text: str, first: str = "", later: str | None = None) -> str:
    """Wrapped and indented. Commands and numbers are never split."""
    later = " " * len(first) if later is None else later
    return "\n".join(
        textwrap.fill(
            line,
            WIDTH,
            initial_indent=later if index else first,
            subsequent_indent=later,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for index, line in enumerate(inert(text).split("\n"))
    )


def labelled(lines: list[Line]) -> Text:
    width = max((len(label) for label, _ in lines), default=0) + 2
    block = []
    for label, content in lines:
        margin = f"  {label:{width}}"
        line = Text(margin + inert(content) if label == "replay" else paragraph(content, margin))
        line.stylize("cyan", 0, len(margin))
        block.append(line)
    return Text("\n").join(block)


def spaced(blocks: Iterable[Text]) -> Text:
    return Text("\n\n").join(block for block in blocks if block)


def of_story(story: Story) -> Text:
    headline = inert(story.headline)
    title = Text.assemble((f"{headline:70}  ", "bold"), (story.badge, COLOURS[story.badge]))
    return spaced([title, labelled(story.facts), labelled(story.next_steps)])


def of_results(report: Report, explainer: str, results: list[Result]) -> Text:
    width = max(len(result.property) for result in results)
    lines = [Text(inert(explainer), "bold")]
    for result in results:
        verdict = f"{result.verdict:11}", COLOURS[result.verdict]
        lines.append(Text.assemble(f"  {inert(result.property):{width}}  ", verdict, wording.tally(result)))
        lines[-1].rstrip()
    extras = [*wording.remarks(results), wording.figures(report, explainer)]
    return Text("\n").join([*lines, *(Text(paragraph(extra, "  "), "dim") for extra in extras if extra)])


def of_report(report: Report) -> Text:
    blocks = [Text(paragraph(note, "note: "), "yellow") for note in report.notes]
    for explainer in report.explainers:
        results = [result for result in report.results if result.explainer == explainer]
        blocks.append(of_results(report, explainer, results))
        blocks += map(of_story, wording.stories(tuple(results)))
    return spaced([*blocks, Text(wording.conclusion(report), "bold green" if report.ok else "bold red")])
