"""Following a page of the manual as a reader would, in the current folder.

A block whose first line is `# name.py` or `# name.toml` is saved under that name. Other Python
blocks run in order in one namespace, and so do the tests that they define.
"""

import re
import shlex
import subprocess
import sys
from glob import glob
from pathlib import Path

from markdown_it import MarkdownIt

from tests.helpers import faithprop


def follow(page):
    """Yield each command on the page, with the output that is shown and the one that it gives."""
    namespace = {}
    for block in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        first, _, rest = block.content.partition("\n")
        if block.info in ("python", "toml") and re.fullmatch(r"# \w+\.(py|toml)", first):
            Path(first.removeprefix("# ")).write_text(block.content, encoding="utf-8")
        elif block.info == "python":
            exec(compile(block.content, page.name, "exec"), namespace)
            for name in [name for name in namespace if name.startswith("test_")]:
                namespace.pop(name)()
        elif block.info == "console":
            yield first, rest, _output_of(first.removeprefix("$ "))


def _output_of(command):
    program, *words = shlex.split(command)
    arguments = [each for word in words for each in (glob(word) if "*" in word else [word])]
    if program == "faithprop":
        return faithprop(*arguments).output
    command = [sys.executable, "-m", program, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
