"""The commands of detection."""

from typing import Annotated

import typer

import fgray
from fgray.cli.files import chosen_input, estimates, reads_files, reads_files_with, show
from fgray.cli.options import Articles, Inputs, Overwrite, Results, Text, Training, Verbose, takes_recipe
from fgray.cli.summary import detector_lines, say
from fgray.corpus.options import Files, ReadOptions
from fgray.detection.options import DEFAULT_KIND, Kind

Detector = Annotated[
    str | None, typer.Option(help="The folder of a detector.", show_default="the built-in one")
]
NewDetector = Annotated[str, typer.Option(help="The folder for the new detector.")]
Rate = Annotated[
    float | None, typer.Option(help="The false-positive rate of a verdict.", show_default="the detector's")
]
MachineLabel = Annotated[
    str | None, typer.Option(help="The label of machine text, if the labels are not human and machine.")
]


@reads_files_with("label", "generator", "group")
@takes_recipe
def train_detector(
    labelled: Annotated[list[str] | None, typer.Argument(help="Texts labelled human or machine.")] = None,
    *,
    out: NewDetector,
    human: Annotated[list[str] | None, typer.Option(help="A corpus of human articles. Repeatable.")] = None,
    kind: Annotated[Kind, typer.Option(help="How it scores.")] = DEFAULT_KIND,
    model: Annotated[str | None, typer.Option(help="A FactGen whose samples it also learns from.")] = None,
    index: Annotated[str | None, typer.Option(help="An index that gives that generator facts.")] = None,
    with_built_in: Annotated[
        bool, typer.Option("--with-built-in", help="Let the built-in detector flag texts too.")
    ] = False,
    machine_label: MachineLabel = None,
    training: Training,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Train, calibrate and test a detector."""
    detector = fgray.train_detector(
        Files(*labelled) if labelled else None,
        out=out,
        human=Files(*human) if human else None,
        kind=kind,
        model=model,
        index=index,
        with_built_in=with_built_in,
        machine_label=machine_label,
        options=options,
        **training,
    )
    say(detector_lines(detector))


@reads_files
def detect(
    texts: Inputs = None,
    *,
    detector: Detector = None,
    model: Annotated[str | None, typer.Option(help="Also test for this generator's watermark.")] = None,
    fpr: Rate = None,
    text: Text = None,
    out: Results = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Say whether each text is machine-written."""
    results = fgray.detect(
        chosen_input(texts, text), detector, model=model, fpr=fpr, out=out, options=options
    )
    columns = ["id", "verdict", "score", "p_value", "reason", "spans"]
    show(results, out, [*columns, "watermark"] if model else columns)


@reads_files
def calibrate(
    human: Articles,
    *,
    out: NewDetector,
    detector: Detector = None,
    fpr: Annotated[float, typer.Option(help="The new detector's own false-positive rate.")] = 0.01,
    texts: Annotated[int, typer.Option(min=1, help="The most texts to draw.")] = 5000,
    overwrite: Overwrite = False,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Refit a detector's false-positive rate on your own human text."""
    calibrated = fgray.calibrate(
        Files(*human), out, detector, fpr=fpr, texts=texts, overwrite=overwrite, options=options
    )
    say(detector_lines(calibrated))


@reads_files_with("label", "generator", "group")
def evaluate_detector(
    labelled: Articles,
    *,
    detector: Detector = None,
    fpr: Rate = None,
    machine_label: MachineLabel = None,
    out: Results = None,
    verbose: Verbose = False,
    options: ReadOptions,
) -> None:
    """Measure a detector on texts labelled human or machine."""
    figures = fgray.evaluate_detector(
        Files(*labelled), detector, fpr=fpr, machine_label=machine_label, out=out, options=options
    )
    columns = {
        "texts": lambda row: f"{row.by} {row.value}",
        "machine": lambda row: row.machine,
        "human": lambda row: row.human,
        **estimates({"AUROC": "auroc"}, ".3f"),
        **estimates({"caught at 1% of these humans": "caught_at_1_percent", "caught": "caught"}, ".0%"),
        **estimates({"false positives": "false_positives"}, ".1%"),
        "abstained": lambda row: f"{row.abstained:.1%}",
    }
    show(figures, out, columns)
