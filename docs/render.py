"""Run the code on pages of the manual, and write its output and its pictures into them.

    python docs/render.py docs/tutorial.md docs/gallery.md

It runs each block of Python, and each shell block that is one call of an example. What a block prints
goes into the text block right after it. An image right after these is the figure that the Python code
drew, or the file of that name which the example wrote to results/.
"""

import argparse
import contextlib
import io
import re
import runpy
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[1]
CELL = re.compile(
    r"^```(?:python\n(?P<code>.*?)|sh\npython (?P<command>examples/[^\n]*)\n)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?"
    r"(?:\n!\[[^]]*\]\(images/(?P<image>[^)]*)\))?",
    re.DOTALL | re.MULTILINE,
)


def run_example(command: str) -> None:
    """Run an example as the main program, in this process, which has already imported torch."""
    script, *arguments = shlex.split(command)
    with mock.patch("sys.argv", [script, *arguments]):
        runpy.run_path(str(ROOT / script), run_name="__main__")


def run_cell(cell: re.Match[str], page: Path, namespace: dict[str, Any], folder: Path) -> str:
    """Return what a cell prints, and leave its picture in ``folder / "results"``."""
    (folder / "results").mkdir(exist_ok=True)
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        if cell["command"]:
            run_example(cell["command"])
        else:
            lines_before = "\n" * cell.string.count("\n", 0, cell.start("code"))
            exec(compile(lines_before + cell["code"], str(page), "exec"), namespace)
            if cell["image"] and plt.get_fignums():
                plt.savefig(Path("results", cell["image"]), dpi=80)
    plt.close("all")
    return printed.getvalue()


def render(page: Path, only: str, folder: Path) -> None:
    namespace = {"__name__": "manual"}

    def refreshed(cell: re.Match[str]) -> str:
        if cell["command"] and only not in cell["command"]:
            return cell[0]
        printed = run_cell(cell, page, namespace, folder)
        if cell["image"]:
            shutil.copy(folder / "results" / cell["image"], ROOT / "docs/images")
        if cell["output"] is None:
            return cell[0]
        text = cell.string
        return text[cell.start() : cell.start("output")] + printed + text[cell.end("output") : cell.end()]

    page.write_text(CELL.sub(refreshed, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--only", default="", help="run only the examples whose command has this text")
    args = parser.parse_args()
    for path in args.pages:
        with tempfile.TemporaryDirectory() as scratch:
            render(path, args.only, Path(scratch))
