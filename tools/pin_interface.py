"""Record the public interface of a release: python -m tools.pin_interface NAME

tests/test_released_interface.py checks that all of it still works.
"""

import json
import sys

from tests.interface import FOLDER, describe

if __name__ == "__main__":
    with (FOLDER / f"{sys.argv[1]}.json").open("x", encoding="utf-8") as file:
        lines = (f"{json.dumps(name)}: {json.dumps(it)}" for name, it in describe().items())
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
