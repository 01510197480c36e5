"""Checks the licences of the crates that gpucaps is built from, and prints their notices: licences.py > FILE"""

import json
import subprocess
import sys
from pathlib import Path

from license_expression import Licensing  # type: ignore[import-untyped]

ALLOWED = {"0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "ISC", "MIT", "Unicode-3.0", "Zlib"}
# Its terms reach only its own files, which are used unchanged.
ALLOWED |= {"MPL-2.0"}
# The names of the PCI ID database are compiled in by the build script.
ALSO = {"pci-ids"}


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def is_allowed(expression: str) -> bool:
    licensing = Licensing()
    choices = licensing.dnf(licensing.parse(expression.replace("/", " OR ")))
    alternatives = choices.args if isinstance(choices, licensing.OR) else [choices]
    return any(set(licensing.license_keys(alternative)) <= ALLOWED for alternative in alternatives)


def linked(package: str, target: str) -> set[tuple[str, ...]]:
    tree = cargo("tree", "--package", package, "--target", target, "--edges=normal,no-proc-macro", "--prefix=none")
    return {tuple(line.split()[:2]) for line in tree.splitlines()}


shipped = linked("gpucaps", "x86_64-unknown-linux-gnu") | linked("gpucaps-viewer", "wasm32-unknown-unknown")
shipped |= linked("gpucaps-lzma", "wasm32-unknown-unknown")
notices: dict[str, list[str]] = {}
for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
    name, version, licence = crate["name"], crate["version"], crate["license"]
    if crate["source"] and ((name, f"v{version}") in shipped or name in ALSO):
        if not licence or not is_allowed(licence):
            sys.exit(f"{name} {version} has a licence that is not allowed: {licence}")
        files = [file for file in sorted(Path(crate["manifest_path"]).parent.glob("LICEN[CS]E*")) if file.is_file()]
        for text in [file.read_text() for file in files] or ["The crate holds no text of its licence."]:
            notices.setdefault(text.strip(), []).append(f"{name} {version} ({licence})")

print("Device names are from the PCI ID database, https://pci-ids.ucw.cz, under the 3-clause BSD licence.")
print("The source of each crate below is at https://crates.io.\n")
for text, crates in notices.items():
    print("=" * 80, *crates, "", text, "", sep="\n")
