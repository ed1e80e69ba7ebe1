"""Writes the docs that come from code: `python tests/generated_docs.py`."""

import re
from pathlib import Path

from lpbench.registry import Registry
from lpbench.suite.reference import reference_page

ROOT = Path(__file__).parents[1]

_INCLUDED = re.compile(r"(<!-- (\S+) -->\n```\w+\n).*?(```)", re.DOTALL)


def generated() -> dict[Path, str]:
    registry = Registry.discover()
    registry.entries = [entry for entry in registry.entries if entry.package.startswith("lpbench ")]
    tutorial = ROOT / "docs/tutorial.md"
    quoted = _INCLUDED.sub(lambda m: m[1] + (ROOT / m[2]).read_text("utf-8") + m[3], tutorial.read_text("utf-8"))
    return {ROOT / "docs/options.md": reference_page(registry), tutorial: quoted}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
