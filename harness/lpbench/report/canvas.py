"""One look for all figures, and their files."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from textwrap import fill
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure as Drawing

from lpbench.report.blocks import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^v"
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.parse_math": False,  # a $ in an arm's name is a $
}


def look_of(index: int) -> dict[str, Any]:
    """The colour and marker of an arm, the same in every figure."""
    return {"color": _COLORS[index % len(_COLORS)], "marker": _MARKERS[index % len(_MARKERS)]}


def folded(text: str, width: int) -> str:
    return fill(text, width, max_lines=4, placeholder="…")


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.style.context(_STYLE, after_reset=True):
        yield


def new_drawing(width: float, height: float) -> Drawing:
    return Drawing((width, height), layout="constrained")


def finish(drawing: Drawing, name: str, caption: str) -> Figure:
    png, pdf = BytesIO(), BytesIO()
    drawing.savefig(png, format="png", dpi=200, metadata={"Software": None})
    drawing.set_layout_engine("none")
    drawing.savefig(pdf, format="pdf", dpi=200, metadata={"CreationDate": None, "Creator": None, "Producer": None})
    return Figure(name, caption, png.getvalue(), pdf.getvalue(), drawing.get_figwidth())
