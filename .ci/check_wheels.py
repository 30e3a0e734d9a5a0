"""Does all that `pip install` takes have a wheel on Windows and macOS? Needs uv, and the package index.

pip's platform options choose wheels, but pip still reads markers for the machine that it runs on. So uv
names the versions that each system would get, and pip is asked for a wheel of exactly those.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
SYSTEMS = {  # by pip's name and by uv's
    "win_amd64": "x86_64-pc-windows-msvc",
    "win_arm64": "aarch64-pc-windows-msvc",
    "macosx_14_0_x86_64": "x86_64-apple-darwin",
    "macosx_14_0_arm64": "aarch64-apple-darwin",
}
PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def run(module: str, *words: object) -> str:
    command = [sys.executable, "-m", module, *map(str, words), "--quiet"]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def needed(python: str, system: str) -> set[str]:
    """The newest versions, wheel or not: pip would rather compile one than take an older wheel."""
    target = ["--python-version", python, "--python-platform", SYSTEMS[system], "--python", sys.executable]
    return set(run("uv", "pip", "compile", PROJECT, *target, "--no-header", "--no-annotate").split())


def pure_among(pins: set[str], python: str, system: str) -> set[str]:
    """Those whose wheel serves every system. It raises if one has no wheel for this system."""
    target = ["--python-version", python, "--platform", system, "--only-binary", ":all:", "--no-deps"]
    target.append("--ignore-requires-python")  # uv has seen to it, and an old pip tests the running Python
    with tempfile.TemporaryDirectory() as unused:
        report = run("pip", "install", *pins, *target, "--dry-run", "--target", unused, "--report", "-")
    found = [
        item for item in json.loads(report)["install"] if "-none-any.whl" in item["download_info"]["url"]
    ]
    return {"{name}=={version}".format(**item["metadata"]).lower().replace("_", "-") for item in found}


def main() -> int:
    pure, failures = set(), 0
    for python in sys.argv[1:] or PYTHONS:
        for system in SYSTEMS:
            try:
                pins = needed(python, system)
                pure |= pure_among(pins - pure, python, system)
                print(f"Python {python} on {system}: all {len(pins)} packages have a wheel", flush=True)
            except subprocess.CalledProcessError as error:
                print(f"Python {python} on {system}: {error.stderr.strip().splitlines()[-1]}", flush=True)
                failures += 1
    return failures


sys.exit(main())
