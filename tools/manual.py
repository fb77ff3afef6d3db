"""Build the manual as a site, strictly: python tools/manual.py [DIR]

The pages are gathered in the repository's own layout, so their links work in both.
"""

import logging
import shutil
import sys
import tempfile
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config

ROOT = Path(__file__).parents[1]
_PARTS = (
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "CITATION.cff",
    "stan/README.md",
    "stanrvm/datasets/CREDITS.md",
)


def main(destination: Path) -> None:
    with tempfile.TemporaryDirectory() as pages:
        for folder in ("docs", "vignettes"):
            code = shutil.ignore_patterns("*.py", "*.yml", "__pycache__")
            shutil.copytree(ROOT / folder, Path(pages, folder), ignore=code)
        for part in _PARTS:
            Path(pages, part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / part, Path(pages, part))
        settings = str(ROOT / "docs" / "mkdocs.yml")
        build(load_config(settings, docs_dir=pages, site_dir=str(destination.absolute())))


if __name__ == "__main__":
    logging.basicConfig(format="%(levelname)s: %(message)s")
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "site")
