"""A script that installs a conda package: fetch.py CHANNEL PACKAGE PREFIX DOWNLOADS."""

import asyncio
import os
import sys
from pathlib import Path


async def fetch(channel: str, package: str, prefix: str, downloads: str) -> None:
    import rattler

    records = await rattler.solve(
        [channel],
        [package],
        gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"solved: {len(records)} packages, {megabytes:.0f} MB", flush=True)
    packages = Path(downloads, "packages")
    await rattler.install(records, Path(prefix), cache_dir=packages, show_progress=False)


if __name__ == "__main__":
    code = 0
    try:
        asyncio.run(fetch(*sys.argv[1:]))
    except Exception as error:
        print(*str(error).split(), flush=True)
        code = 1
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(code)
