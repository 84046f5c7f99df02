"""Installs the conda-forge packages that a file lists into a folder."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(specs: list[str], prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    listing, folder = map(Path, sys.argv[1:])
    asyncio.run(install(listing.read_text().split(), folder.resolve()))
    # The library's threads can crash an interpreter that is shutting down.
    os._exit(0)
