"""The manual's examples, as written and in one folder, on made-up files and with a shrunken `cpu` recipe."""

import glob
import random
import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from fgray.cli.main import main
from fgray.core.progress import log
from fgray.corpus.sentences import sentence_spans
from fgray.pipelines import recipe

ROOT = Path(__file__).parents[2]
ELSEWHERE = ("clusters.md", "benchmarks.md")  # they need a cloud, or real data
PAGES = ["README.md", *re.findall(r"^\| \[.*?\]\((docs/.*?)\)", (ROOT / "README.md").read_text(), re.M)]


def examples(page):
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S):
        if language == "python":
            yield block
        else:  # the tests of serving start the server
            yield from (line for line in block.splitlines() if re.match("fgray (?!serve|demo)", line))


def write_files(sample, gushing):
    stream = random.Random(0)
    sentences = [row["article"][a:b] for row in sample for a, b in sentence_spans(row["article"])]
    sentences = [sentence for sentence in sentences if 15 < len(sentence.split()) < 30]

    def table(count, **columns):
        rows = [stream.sample(sentences, 5) for _ in range(count)]
        cycled = {name: [values[n % len(values)] for n in range(count)] for name, values in columns.items()}
        return pd.DataFrame(
            {"title": [r[0] for r in rows], "text": [" ".join(r[1:]) for r in rows], **cycled}
        )

    news = table(720, date=["2031-01-09"], split=["train", *["validation"] * 3])
    for folder, rows in {"news": news, "our-articles": table(120)}.items():
        Path(folder).mkdir()
        rows.to_parquet(f"{folder}/all.parquet")
    table(40).to_json("blogs.jsonl", orient="records", lines=True)
    for name in ("articles", "texts"):
        table(2, source=["a.example"]).to_csv(f"{name}.csv", index=False)
    table(2)[["title"]].set_axis(["Statement"], axis=1).to_csv("claims.csv", index=False)
    table(2).set_axis(["summary", "article"], axis=1).to_parquet("summaries.parquet")
    labelled = table(80, label=["human", "machine"])
    labelled.loc[labelled.label == "machine", "text"] += f" {gushing}"
    labelled.to_parquet("labelled.parquet")
    labelled.to_csv("labelled.csv", index=False)
    table(90, stance=["agree", "disagree", "discuss"]).to_parquet("fnc1.parquet")
    for name in ("outlets", "held-out"):
        sources = [f"{name}{number}.example" for number in range(12)]
        table(24, source=sources, label=["low", "mixed", "high"]).to_csv(f"{name}.csv", index=False)


@pytest.fixture(scope="module")
def folder(shared_ray, sample, gushing, tiny_recipe, tiny_gpt2, tiny_encoder, tmp_path_factory):
    changes = {
        "index.dense": False,
        "detector.factgen": {"human_articles": 500, "calibration_articles": 250},
        "detector.curvature.pretrained": str(tiny_gpt2),
        "detector.blend": {"human_articles": 40},
        "stance": {"pretrained": str(tiny_encoder), "tokens": 24},
    }
    folder, small = tmp_path_factory.mktemp("manual"), recipe.load_recipe(tiny_recipe, changes)
    (folder / "cpu.yaml").write_text(yaml.safe_dump(small.model_dump(mode="json")))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setitem(recipe._BUILT_IN, "cpu", folder / "cpu.yaml")
        for setting in ("handlers", "propagate", "level"):
            patch.setattr(log, setting, getattr(log, setting))
        write_files(sample, gushing)
        yield folder


@pytest.mark.parametrize(
    "example", [each for page in PAGES if not page.endswith(ELSEWHERE) for each in examples(page)]
)
def test_the_example_runs_after_those_before_it(folder, example, monkeypatch):
    if not example.startswith("fgray "):
        exec(example, {})
        return
    words = shlex.split(example, comments=True)
    expanded = [path for word in words for path in (glob.glob(word) if "*" in word else [word])]  # noqa: PTH207
    monkeypatch.setattr(sys, "argv", expanded)
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 0
    assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()
