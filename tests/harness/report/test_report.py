import csv
import re
import shutil

import pytest
from markdown_it import MarkdownIt
from PIL import Image

import lpbench
from lpbench.report.formats import markdown_text
from lpbench.report.verdict import verdict
from lpbench.results.statistics import Estimate
from support import run_tiny, write_classes

HOSTILE = ["<script>alert(1)</script>", "=1+1", r"$\frac{$ | *b* [x](y)", "../../up"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Hostile names, a leak and a failing arm."""
    folder = tmp_path_factory.mktemp("report")
    write_classes(folder / "@photos/train", ["<b>a", "=b", "c"])
    write_classes(folder / "@photos/test", ["<b>a", "=b", "c"], each=3, seed=1)
    shutil.copy(folder / "@photos/train/c/0.png", folder / "@photos/test/c/again.png")
    arms = {name: {"mapping": mapping} for name, mapping in zip(HOSTILE, ["cartesian", "logpolar"] * 2, strict=True)}
    arms["diverges"] = {"mapping": "polar", "schedule": {"optimizer": "sgd", "lr": 1e30}}
    return run_tiny(
        folder,
        name="<img src=x onerror=alert(1)>",
        data={"use": "image_folder", "path": "@photos", "val": 0},
        framing="full",
        arms=arms,
        evaluations=[
            "accuracy",
            {"use": "rotation_scale", "id": "-../grid", "angles": [0, 90], "scales": [1, 0.5], "disc": True},
        ],
    )


def test_it_says_what_a_reader_must_know_in_order(report):
    text = (report.folder / "report.md").read_text("utf-8")
    parts = ["## Verdict", "Failed, and left out below: diverges", "1 photo related to training"]
    parts += [
        "Not trained on that framing",
        "With one seed",
        "Top-1 accuracy, best first:",
        "## What differs",
        "GFLOPs",
    ]
    parts += ["## Training"]
    parts += ["invariant at multiples of 90°", "squares of 32 px", "torch 2.", "data fingerprints"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_every_figure_is_saved_twice_inside_the_folder(report):
    linked = re.findall(r"\]\(figures/([^)]+)\.png\)", (report.folder / "report.md").read_text("utf-8"))
    assert len(set(linked)) == len(linked) == 6
    assert {path.name for path in (report.folder / "figures").iterdir()} == {
        f"{name}.{suffix}" for name in linked for suffix in ("png", "pdf")
    }
    assert all(Image.open(report.folder / f"figures/{name}.png").width > 600 for name in linked)
    assert {path.name for path in report.folder.parent.iterdir()} == {"@photos", "out", "tiny.yaml"}


def test_the_csv_has_the_columns_and_no_formula(report):
    header, *rows = csv.reader((report.folder / "summary.csv").read_text("utf-8").splitlines())
    assert ",".join(header) == (
        "evaluation,dataset,split,metric,condition,arm,value,low,high,baseline,delta,delta_low,delta_high,p,q,images,seeds"
    )
    assert {row[5] for row in rows} == {HOSTILE[0], "'=1+1", *HOSTILE[2:]}
    assert {row[0] for row in rows} == {"accuracy", "'-../grid"}
    assert "angle=90,scale=0.5" in {row[4] for row in rows}
    assert set(lpbench.load(report.folder).summary.arm) == set(HOSTILE)


@pytest.mark.parametrize(
    "text", [*HOSTILE, "# h", "- a", "1. a", "_a_ a_b __c__", "`a`", "&lt;", "~~a~~", "![a](b)", "---"]
)
def test_markdown_shows_text_as_typed(text):
    (_, inline, _) = MarkdownIt("commonmark").enable("strikethrough").parse(markdown_text(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", text)]


@pytest.mark.parametrize(
    ("delta", "q", "better", "says"),
    [
        (0.2, 0.01, "higher", "beats"),
        (-0.2, 0.01, "higher", "loses to"),
        (-0.2, 0.01, "lower", "beats"),
        (0.2, 0.06, "higher", "can't be told apart from"),
    ],
)
def test_the_verdict_follows_the_corrected_test(report, delta, q, better, says):
    results = lpbench.load(report.folder)
    finding = results.findings[0]
    finding.metric = finding.metric.model_copy(update={"better": better})
    finding.baselines = {"=1+1": HOSTILE[0]}
    finding.cells["=1+1"][0].delta, finding.cells["=1+1"][0].q = Estimate(delta, -1, 1, 0.001), q
    assert any(text.startswith(f"Top-1 accuracy: =1+1 {says} {HOSTILE[0]}") for text in verdict(results))


@pytest.mark.parametrize("width", [1400, 360])
def test_the_page_works_in_a_browser(report, visit, width):
    page = visit(report.folder, width)
    assert page.inner_text("h1") == "<img src=x onerror=alert(1)>"
    assert all(name in page.inner_text("main") for name in HOSTILE)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 600)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator(".cells button").first.click()
    assert all(name in page.inner_text("dialog") for name in [*HOSTILE, "-../grid"])
    assert page.evaluate("(dialog => dialog.scrollWidth <= dialog.clientWidth)(document.querySelector('dialog'))")
