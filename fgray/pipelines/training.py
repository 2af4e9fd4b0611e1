"""Training FactGen: choose the articles, fetch their facts, run the schedule, and measure the result."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from safetensors.torch import save_file

from fgray.core.artefact import Artefact, Folder, building, fingerprint, finished, open_artefact, replacing
from fgray.core.errors import FgrayError
from fgray.core.hardware import for_inference
from fgray.core.progress import log, track
from fgray.core.storage import load_table, save_table
from fgray.corpus.reader import Corpus, Input, ReadOptions, open_corpus
from fgray.corpus.selection import PAIRS, all_pairs, held_out_pairs, some_pairs
from fgray.evaluation.likelihood import claim_gain
from fgray.generation import stored
from fgray.generation.model import FactGen
from fgray.generation.task import GeneratorTask
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.watermark import write_key
from fgray.generation.weights import from_pretrained, loaded
from fgray.pipelines.fitting import Job, fit
from fgray.pipelines.recipe import Recipe, RecipeName, load_recipe
from fgray.pipelines.retrieving import retrieve
from fgray.pipelines.runtime import ray_session, shared_scratch


def train(
    corpus: Input | Corpus,
    index: Folder,
    out: Folder,
    *,
    recipe: RecipeName = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    options: ReadOptions = ReadOptions(),  # noqa: B008
) -> Artefact:
    """Train FactGen on a corpus's training split. An interrupted call resumes, and a finished one is skipped."""
    indexed = open_artefact(index, "index")
    recipe = load_recipe(recipe, settings)
    used = recipe.stage("seed", "model", "training", "loop", "sampling")
    with open_corpus(corpus, "articles", options, scratch=shared_scratch(out, stored.KIND)) as opened:
        corpus = opened.with_hash_splits()
        training = corpus.split("train")
        inputs = {"corpus": corpus.fingerprint, "index": indexed.manifest.fingerprint}
        work = fingerprint(inputs, used)
        if done := finished(out, stored.KIND, work, overwrite=overwrite):
            log.info(f"{out} already holds this model")
            return done
        with building(out, stored.KIND, work) as build:
            scratch = build.scratch
            task = prepared_task(training, recipe, build.part, scratch)
            steps = sum(phase.steps for phase in task.phases)
            log.info(f"Training for {steps:,} steps on {task.articles:,} articles of the training split")
            with ray_session():
                if not task.facts.exists():
                    _fetch_facts(task, index, scratch)
                job = Job(task, recipe.loop, recipe.seed, build.part, scratch)
                losses = fit(job, "Training FactGen", workers)
            write_key(build.part / stored.KEY)
            results = {
                "articles": task.articles,
                "steps": {phase.name: phase.steps for phase in task.phases},
                "tokens": round(sum(step["tokens"] for step in losses)),
                "seconds": round(sum(step["seconds"] for step in losses), 1),
                "validation": _validate(task, corpus),
            }
            return build.commit(
                settings=used | {"architecture": task.architecture.model_dump()},
                inputs=inputs,
                pretrained={"decoder": recipe.model.pretrained},
                results=results,
            )


def prepared_task(training: Corpus, recipe: Recipe, folder: Path, scratch: Path) -> GeneratorTask:
    """Write what the workers read: the pairs, the tokenizer and the weights at step 0."""
    pairs, start = scratch / "pairs.arrow", scratch / "start.safetensors"
    needed = recipe.training.articles_needed
    with pa.ipc.new_file(str(pairs), PAIRS) as file:
        for table in all_pairs(training) if needed is None else [some_pairs(training, needed, recipe.seed)]:
            file.write(table)
    digests = load_table(pairs)["digest"].to_numpy()
    if not len(digests):
        raise FgrayError(
            "No training row has both a claim and an article. Name --claim-column or --text-column."
        )
    np.save(folder / stored.TRAINED_ON, digests)
    model, tokenizer = from_pretrained(recipe.model, recipe.seed)
    tokenizer.save(str(folder / stored.TOKENIZER))
    save_file(model.state_dict(), start)
    return GeneratorTask(
        model.architecture,
        recipe.training,
        recipe.seed,
        len(digests),
        folder,
        start,
        pairs,
        scratch / "facts.arrow",
    )


def _fetch_facts(task: GeneratorTask, index: Folder, scratch: Path) -> None:
    """Only for the rows that are drawn with facts. Each brings its article, and so never retrieves it."""
    phases = [phase for phase in task.phases if phase.name in task.schedule.phases_with_facts]
    rows = sorted({row for phase in phases for row in task.rows(phase, 0, phase.steps)})
    if not rows:
        return
    claims = load_table(task.pairs).select(["claim", "text"])
    found = retrieve(
        claims if len(rows) == len(claims) else claims.take(rows), index, out=scratch / "facts.jsonl"
    )
    facts = pa.array(([fact.text for fact in row.facts] for row in found), pa.list_(pa.large_string()))
    with replacing(task.facts) as path:
        save_table(path, pa.table({"row": rows, "facts": facts}))


def _validate(task: GeneratorTask, corpus: Corpus) -> dict[str, Any] | None:
    """Loss and claim gain at step 0, after training, and after training with the encoder cut off."""
    wanted, trained_on = task.schedule.validation_articles, np.load(task.folder / stored.TRAINED_ON)
    pairs = held_out_pairs(corpus, ["validation"], wanted, task.seed, trained_on)
    if len(pairs) < 2:
        return None
    vocabulary = Vocabulary(task.folder / stored.TOKENIZER, task.architecture)
    trained = task.folder / stored.WEIGHTS
    weights = {"step_0": task.start, "trained": trained}
    weights |= {"new_maps_zeroed": trained} if task.architecture.encoder else {}
    results: dict[str, Any] = {"articles": len(pairs)}
    with track("Measuring claim gain", len(weights)) as update:
        for done, (name, path) in enumerate(weights.items(), 1):
            model = for_inference(loaded(partial(FactGen, task.architecture), path))
            if name == "new_maps_zeroed":
                model.zero_new_maps()
            gain = claim_gain(model, vocabulary, pairs["claim"].to_pylist(), pairs["text"].to_pylist())
            results[name] = gain.model_dump()
            update(done)
    return results
