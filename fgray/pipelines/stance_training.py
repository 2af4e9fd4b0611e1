"""Fine-tuning the stance model that measures consistency."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.metrics import f1_score

from fgray.classifier.model import Classifier
from fgray.classifier.task import ClassifierTask
from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished
from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.reader import Input, ReadOptions, open_corpus
from fgray.corpus.splits import split_by_content
from fgray.evaluation.settings import StanceSettings
from fgray.evaluation.stance import AGREE, KIND, stances
from fgray.pipelines.fitting import Job, fit
from fgray.pipelines.recipe import RecipeName, load_recipe
from fgray.pipelines.runtime import shared_scratch

_VALIDATION = 1000  # pairs, at most


def train_stance(
    pairs: Input,
    out: Folder,
    *,
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """Train on rows of a claim, an article and its stance, as in FNC-1, and test on the test split if there is one."""
    recipe = load_recipe(recipe, settings)
    used = recipe.stage("seed", "loop", "stance")
    with open_corpus(pairs, "labelled", options, scratch=shared_scratch(out, KIND)) as corpus:
        inputs = {"pairs": corpus.fingerprint}
        work = fingerprint(inputs, used)
        if done := finished(out, KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this stance model")
            return done
        rows = corpus.read()
    for column, option in (("claim", "--claim-column"), ("label", "--label-column")):
        if rows[column].null_count:
            raise FgrayError(
                f"{rows[column].null_count:,} rows have no {column}. Mend them, or name {option}."
            )
    rows = rows.drop_columns("label").append_column("label", pc.utf8_lower(rows["label"]))
    is_test = pc.equal(rows["split"], "test").fill_null(False)
    training, test = rows.filter(pc.invert(is_test)), rows.filter(is_test)
    labels = sorted(pc.unique(training["label"]).to_pylist())
    if AGREE not in labels or len(labels) < 2:
        raise FgrayError(
            f"The training rows need the label {AGREE} and another. They have: {', '.join(labels[:10])}."
        )
    examples = _examples(training, labels, recipe.stance, recipe.seed)
    with building(out, KIND, work) as build:
        task = ClassifierTask.prepared(
            examples, labels, recipe.stance, recipe.seed, build.scratch, build.part, balanced=False
        )
        fit(
            Job(task, recipe.loop, recipe.seed, build.part, build.scratch),
            "Training the stance model",
            workers,
        )
        results: dict[str, Any] = {"training_pairs": len(examples) - pc.sum(examples["validation"]).as_py()}
        if len(test):
            classifier, truth = Classifier(str(build.part), recipe.stance.tokens), test["label"].to_numpy()
            found = stances(classifier, test["claim"].to_pylist(), test["text"].to_pylist()).astype(object)
            scores = {
                "accuracy": np.mean(found == truth),
                "macro_f1": f1_score(truth, found, average="macro"),
            }
            results["test"] = {"pairs": len(test)} | {name: float(score) for name, score in scores.items()}
        pretrained = {"encoder": recipe.stance.pretrained}
        return build.commit(settings=used, inputs=inputs, pretrained=pretrained, results=results)


def _examples(rows: pa.Table, labels: list[str], settings: StanceSettings, seed: int) -> pa.Table:
    """Validation takes whole articles, since each comes with many claims."""
    rows = rows.take(np.random.default_rng(seed).permutation(len(rows)))
    numbers = pc.index_in(rows["label"], pa.array(labels)).to_numpy()
    held_out = np.array([split_by_content(text) == "test" for text in rows["text"].to_pylist()])
    if held_out.all() or not held_out.any():
        raise FgrayError("There are too few different articles to train on. Give more.")
    chosen = [
        np.flatnonzero(~held_out & (numbers == n))[: settings.pairs_a_label] for n in range(len(labels))
    ]
    table = pa.table({"text": rows["text"], "pair": rows["claim"], "label": numbers, "validation": held_out})
    return table.take(np.concatenate([*chosen, np.flatnonzero(held_out)[:_VALIDATION]]))
