"""Each command's arguments."""

import re
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lpbench.cli import printing
from lpbench.data.cache import cache_entries, clear_cache
from lpbench.errors import UserError
from lpbench.process import on_free_cpus
from lpbench.registry import Registry
from lpbench.suite import Request

app = typer.Typer(
    help="Benchmark any backbone against its log-polar twin.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

SuiteName = Annotated[str, Argument(metavar="SUITE", help="A YAML file, or the name of a bundled suite.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where results go. [default: reports/<suite name>]")]
Data = Annotated[Path | None, Option(metavar="PATH", help="A folder of photos, or a CSV file, as the data.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a dotted key to a YAML value. Repeatable."),
]
Plugin = Annotated[list[Path] | None, Option(metavar="FILE", help="Load components from a Python file. Repeatable.")]


class Launcher(StrEnum):
    local = "local"
    slurm = "slurm"


def _show_version(asked: bool) -> None:
    if asked:
        print(f"lpbench {metadata.version('lpbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]+)/([0-9]+)", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UserError(f"--shard {text}: expected i/n with i from 1 to n, such as 1/4.")
    return int(match[1]), int(match[2])


@app.command()
def run(
    suite: SuiteName,
    out: Out = None,
    data: Data = None,
    overrides: Set = None,
    plugin: Plugin = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Do the i-th of n shares of the runs, from 1.")] = None,
    launcher: Annotated[Launcher | None, Option(help="Spread the runs over this machine's GPUs, or SLURM.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="With a launcher: the most runs at a time.")] = None,
    slurm: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="An sbatch option, such as partition=gpu. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what is left, with estimates of time and disk.")] = False,
) -> None:
    """Train, evaluate and report. Running it again continues."""
    request, share = Request.of(suite, out, data, overrides, plugin), _shard(shard or "1/1")
    if (shard and launcher) or (jobs and not launcher) or (slurm and launcher != Launcher.slurm):
        raise UserError("--jobs goes with --launcher, --slurm with --launcher slurm, and --shard with neither.")
    with on_free_cpus():
        loaded = request.load(for_run=True)
        from lpbench.execution.runner import run_suite
    if dry_run:
        from lpbench.execution.dry_run import forecast

        printing.show_forecasts(*forecast(loaded, request.folder(loaded), request.registry))
        return
    if launcher is None:
        results = run_suite(request, loaded, share)
    else:
        from lpbench.execution.launchers import launch

        results = launch(request, loaded, launcher.value, jobs, slurm or [])
    raise typer.Exit(printing.conclude(results, partial=shard is not None))


@app.command()
def compare(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Such as resnet18, torchvision:vgg16 or huggingface:owner/name.")
    ],
    mapping: Annotated[list[str] | None, Option(help="The twin's mapping. Repeatable. [default: logpolar]")] = None,
    size: Annotated[int | None, Option(help="What the network sees. [default: 64, or the nearest that works]")] = None,
    seeds: Annotated[int, Option(min=1, help="How many seeds.")] = 3,
    epochs: Annotated[int | None, Option(min=1, help="[default: 15, or 40 from random weights]")] = None,
    evaluation: Annotated[list[str] | None, Option(help="Repeatable. [default: accuracy, rotation_scale]")] = None,
    gaze: Annotated[str | None, Option(help="Add each twin again with this gaze, such as active.")] = None,
    pretrained: Annotated[bool, Option(help="Start from published weights, where the model has them.")] = True,
    tune: Annotated[
        bool, Option("--tune", help="Give each arm the best of four learning rates, by validation.")
    ] = False,
    out: Out = None,
    data: Data = None,
    overrides: Set = None,
    plugin: Plugin = None,
) -> None:
    """Each model against its own log-polar twin, with no YAML."""
    from lpbench.suite.comparison import Comparison

    request = Request.of("compare", out, data, overrides, plugin)
    with on_free_cpus():
        loaded = Comparison(models, mapping, size, seeds, epochs, evaluation, pretrained, gaze, tune).suite(request)
        from lpbench.execution.runner import run_suite
    raise typer.Exit(printing.conclude(run_suite(request, loaded)))


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    photos: Annotated[bool | None, Option(help="Show photos from the data. [default: the folder's choice]")] = None,
    plugin: Plugin = None,
) -> None:
    """Draw the report again from stored results. In mid-run it shows the curves so far."""
    from lpbench.report import redraw_report
    from lpbench.store import Store

    printing.show_results(redraw_report(Store(folder), photos, Registry.discover(plugin) if plugin else None))


@app.command()
def merge(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Run folders with the same photos.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the joined results.")],
    baseline: Annotated[str | None, Option(metavar="ARM", help="Compare all arms with this one.")] = None,
    plugin: Plugin = None,
) -> None:
    """Join run folders into one comparison, with no training."""
    from lpbench.merging import merge_folders
    from lpbench.report import write_report

    registry = Registry.discover(plugin) if plugin else None
    results = merge_folders(folders, out, baseline)
    write_report(results, registry=registry)
    raise typer.Exit(printing.conclude(results))


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run's folder.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder for the files. [default: DIR-export]")] = None,
    layer: Annotated[
        list[str] | None, Option(help="A module's name, depth1 to depth4, or final. Repeatable. [default: final]")
    ] = None,
    arm: Annotated[list[str] | None, Option(help="Repeatable. [default: all]")] = None,
    seed: Annotated[list[int] | None, Option(help="Repeatable. [default: all]")] = None,
    split: Annotated[str | None, Option(help="train, val or test. [default: the photos that were scored]")] = None,
    evaluation: Annotated[str | None, Option(metavar="ID", help="Take this evaluation's photos and framing.")] = None,
    data: Annotated[
        Path | None,
        Option(metavar="PATH", help="All photos of another folder or CSV file, or those of --split or --evaluation."),
    ] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="data.KEY=VALUE", help="Change an option of the data. Repeatable.")
    ] = None,
    plugin: Plugin = None,
) -> None:
    """Write each photo's features and predictions, for NumPy and pandas."""
    from lpbench.execution.export import export_folder
    from lpbench.execution.export_photos import PhotoRequest

    photos = PhotoRequest(split, evaluation, data, overrides or [])
    print(export_folder(folder, out, arm or [], seed or [], layer or [], photos, Registry.discover(plugin or [])))


@app.command()
def validate(suite: SuiteName, data: Data = None, overrides: Set = None, plugin: Plugin = None) -> None:
    """Check a suite, and print its plan."""
    from lpbench.runs.defaults import apply_defaults

    request = Request.of(suite, None, data, overrides, plugin)
    printing.show_plan(apply_defaults(request.load(), request.registry))


@app.command()
def plugins(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this component's options.")] = None,
    plugin: Plugin = None,
) -> None:
    """List components by kind and package."""
    registry = Registry.discover(plugin or [])
    if name is None:
        printing.show_components(registry)
    else:
        printing.show_options(registry, name)


@app.command()
def preview(
    image: Annotated[Path, Argument(help="Any photo.")],
    mapping: Annotated[list[str] | None, Option(help="A name or {use: ...}. Repeatable. [default: all]")] = None,
    gaze: Annotated[
        str, Option(help="What chooses the fixations: a name or {use: ...}.")
    ] = "{use: saliency, center: 0}",
    size: Annotated[int, Option(min=8, max=1024, help="The side of each view.")] = 128,
    out: Annotated[Path | None, Option(metavar="FILE", help="A PNG or PDF. [default: <image>-preview.png]")] = None,
    plugin: Plugin = None,
) -> None:
    """Draw what each mapping makes of an image: turned, zoomed and from other fixations."""
    from lpbench.execution.preview import write_preview

    print(write_preview(image, mapping or [], gaze, size, out, Registry.discover(plugin or [])))


@app.command()
def cache(
    clear: Annotated[bool, Option("--clear", help="Remove all that no running command uses.")] = False,
) -> None:
    """Show the cache of decoded photos, or clear it."""
    if clear:
        printing.show_cleared(*clear_cache())
    else:
        printing.show_cache(cache_entries())


@app.command()
def schema(plugin: Plugin = None) -> None:
    """Print the JSON Schema of suites, for editors."""
    from lpbench.suite.schema import schema_text

    print(schema_text(Registry.discover(plugin or [])))
