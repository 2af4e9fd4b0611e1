"""What a finished build says of itself."""

import posixpath
import shlex
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console

from fgray.cli.files import printable

if TYPE_CHECKING:
    from fgray.core.artefact import Artefact
    from fgray.pipelines.running import Run

_MARGIN = 11


def say(lines: Iterable[str]) -> None:
    console = Console(soft_wrap=True)
    for line in lines:
        console.print(printable(line))


def model_lines(model: "Artefact") -> Iterator[str]:
    results = model.manifest.results
    yield _entry("Generator", f"trained on {results['tokens']:,} tokens of {results['articles']:,} articles")
    if validation := results["validation"]:
        yield _entry("", f"on {validation['articles']} held-out articles, in nats a token:")
        for name in (name for name in validation if name != "articles"):
            loss, gain = validation[name]["loss"], validation[name]["gain"]
            yield _entry("", f"  {name.replace('_', ' '):16} loss {loss:.3f}, claim gain {gain:.3f}")


def detector_lines(detector: "Artefact") -> Iterator[str]:
    results, names = detector.manifest.results, " and ".join(detector.manifest.settings["scorers"])
    yield _entry(
        "Detector",
        f"{names}, calibrated on {results['calibration_texts']:,} human texts "
        f"for a false-positive rate of {100 * results['fpr']:g}%",
    )
    if test := results.get("test"):
        accuracy = "" if results["kind"] == "curvature" else f"accuracy {results['accuracy']:.3f}, "
        yield _entry(
            "",
            f"{results['kind']} on {test['machine']:,} machine and {test['human']:,} human held-out texts: "
            f"{accuracy}AUROC {test['auroc']['value']:.3f}; it caught {test['caught']['value']:.0%} "
            f"and accused {test['false_positives']['value']:.1%}",
        )


def stance_lines(stance: "Artefact") -> Iterator[str]:
    results = stance.manifest.results
    yield _entry("Stance", f"trained on {results['training_pairs']:,} pairs")
    if test := results.get("test"):
        scores = f"accuracy {test['accuracy']:.3f}, macro-F1 {test['macro_f1']:.3f}"
        yield _entry("", f"on {test['pairs']:,} test pairs: {scores}")


def rater_lines(rater: "Artefact") -> Iterator[str]:
    results = rater.manifest.results
    sources = ", ".join(f"{count:,} {rating}" for rating, count in results["sources"].items())
    yield _entry("Rater", f"trained on {results['articles']:,} articles of these sources: {sources}")
    if figures := results.get("left_out"):
        yield _entry(
            "",
            f"with each left out in turn: MAE {figures['mae']['value']:.3f} (always high: "
            f"{figures['mae_of_always_high']:.3f}), macro-F1 {figures['macro_f1']['value']:.3f}",
        )
    for number, chain in enumerate(results.get("translation", ())):
        line = (
            "{label}, {chain}: {articles:,} articles, BLEU {bleu:.3f}; {source_tokens:,} distinct tokens "
            "became {translated_tokens:,}, of which {new_tokens:,} are new"
        )
        yield _entry("" if number else "Translated", line.format(**chain))


def run_lines(run: "Run", out: str, caveat: str | None = None) -> Iterator[str]:
    example, verdict = run.example, run.verdict
    yield "\n" + _entry("Claim", example.claim)
    for number, fact in enumerate(example.facts):
        yield _entry("" if number else "Facts", f"[{fact.document_id}] {fact.text}")
    yield _entry("Synthetic", " ".join(example.text.split()))
    yield _entry("Verdict", f"{verdict.verdict}: {verdict.reason}")
    yield "\n" + _entry("Index", f"{run.index.manifest.results['articles']:,} articles")
    yield from model_lines(run.model)
    yield from detector_lines(run.detector)
    yield _entry("Report", posixpath.join(out, "report.html"))
    if caveat:
        yield _entry("Note", caveat)
    index, model, detector = (
        shlex.quote(posixpath.join(out, name)) for name in ("index", "model", "detector")
    )
    claim = shlex.quote(" ".join(example.claim.split(". ")[0].split()[:20]))
    yield "\nTry next:"
    yield f"  fgray retrieve --index {index} --text {claim}"
    yield f"  fgray generate --model {model} --index {index} --text {claim} --out synthetic.jsonl"
    yield f"  fgray detect synthetic.jsonl --detector {detector} --model {model}"
    yield f"  fgray serve {shlex.quote(out)}"


def _entry(heading: str, text: str) -> str:
    width = min(Console().width, 110)
    return textwrap.fill(text, width, initial_indent=heading.ljust(_MARGIN), subsequent_indent=" " * _MARGIN)
