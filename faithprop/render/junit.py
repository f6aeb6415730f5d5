"""JUnit XML: a test case for each explainer and property."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from faithprop.render.document import Entry, Section, document_of
from faithprop.render.text import inert, of_account
from faithprop.results.report import Record

_TAGS = {"bad": "failure", "broken": "error", "neutral": "skipped"}
_COUNTS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


def junit_of(report: Record) -> str:
    document = document_of(report.exported())
    root = Element("testsuites", name=document.title)
    for section in document.sections:
        suite = SubElement(root, "testsuite", name=inert(section.explainer))
        for entry in section.entries:
            _add_case(suite, section, entry, _details(section, entry))
    if not report.ok and not (root.findall(".//failure") or root.findall(".//error")):
        # A run that checked nothing must not look green.
        whole = Section(document.title)
        suite = SubElement(root, "testsuite", name=document.title)
        _add_case(suite, whole, Entry("verdict", "error", document.conclusion), "")
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for tag, attribute in _COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"


def _add_case(suite: Element, section: Section, entry: Entry, details: str) -> None:
    case = SubElement(suite, "testcase", classname=inert(section.explainer), name=inert(entry.name))
    if entry.mood in _TAGS:
        message = inert(f"{entry.status}: {entry.summary}")
        SubElement(case, _TAGS[entry.mood], message=message).text = details


def _details(section: Section, entry: Entry) -> str:
    for account in section.accounts:
        if entry.name in (account.result.property, *account.others):
            return of_account(account).plain
    return inert(entry.reason or "\n".join(section.remarks))
