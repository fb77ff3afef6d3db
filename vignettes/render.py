"""Run the code in the vignettes and write its output back into them.

    python vignettes/render.py [FILE.md ...]

What a `python` block prints becomes the `text` block after it.
"""

import contextlib
import io
import re
import sys
from pathlib import Path

_BLOCK = re.compile(r"(```python\n(.*?)```\n)(?:\n```text\n.*?```\n)?", re.DOTALL)


def executed(page: str, name: str) -> str:
    """The page with fresh output. Its blocks share one namespace, in order."""
    namespace: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(block[2], name, "exec"), namespace)
        output = re.sub(r" +\n", "\n", printed.getvalue())
        return block[1] + (f"\n```text\n{output}```\n" if output else "")

    return _BLOCK.sub(run, page)


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or sorted(Path(__file__).parent.glob("*.md")):
        with contextlib.chdir(path.parent):
            page = Path(path.name)
            page.write_text(executed(page.read_text("utf-8"), path.name), "utf-8")
