"""A run's report: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from fgray.core.artefact import Artefact
from fgray.evaluation.articles import Evaluation
from fgray.evaluation.charts import loss_chart, roc_chart
from fgray.evaluation.intervals import Estimate

# Shu, Li, Ding and Liu (2021), Table 3.
PUBLISHED = {
    "FactGen, CNN/DailyMail": {"BLEU-4": 4.6, "richness": 16.6, "consistency": 0.76},
    "GPT-2 medium, CNN/DailyMail": {"BLEU-4": 1.65, "richness": 13.5, "consistency": 0.70},
    "FactGen, GossipCop": {"BLEU-4": 2.1, "richness": 14.5, "consistency": 0.80},
}


def report_page(
    model: Artefact, steps: Sequence[dict[str, Any]], evaluation: Evaluation, detector: Artefact
) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    environment.filters["figure"] = lambda value: f"{value:.{3 if abs(value) < 10 else 1}f}"
    results = detector.manifest.results
    curves = {"language": "The article's loss", "claim": "The claim reconstructor's loss"}
    return environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        model=model.manifest,
        curves={title: loss_chart(steps, name) for name, title in curves.items() if name in steps[0]},
        evaluation=evaluation,
        unmarked=any(metric.unmarked for metric in evaluation.metrics),
        published=PUBLISHED,
        detector=results,
        test={name: Estimate(**v) for name, v in results.get("test", {}).items() if isinstance(v, dict)},
        roc=roc_chart(results["roc"]) if "roc" in results else None,
    )
