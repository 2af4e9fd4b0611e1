import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fgray
from fgray.detection.detector import Detector
from fgray.detection.stored import BUILT_IN, StoredDetector


@pytest.fixture(scope="module")
def detect():
    detector = Detector()
    return lambda *texts: detector(pa.table({"id": ["x"] * len(texts), "text": pa.array(texts, pa.string())}))


def test_the_built_in_detector_needs_no_training(gushing, sample):
    machine, other = fgray.detect([gushing, sample[0]["article"]])
    assert (machine.verdict, other.verdict) == ("machine", "human")
    assert machine.p_value <= 0.01 < other.p_value
    assert [(span.start, span.end) for span in machine.spans] == [(0, len(gushing))]
    assert other.spans == []


def test_the_built_in_detector_is_small_and_holds_only_numbers():
    files = [path for path in BUILT_IN.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 2_000_000
    assert all(np.load(path).dtype.kind == "f" for path in files if path.name != "manifest.json")


def test_the_built_in_detector_imports_neither_torch_nor_ray(detect, gushing):
    script = f"import sys, fgray; fgray.detect([{gushing!r}]); print({{'torch', 'ray'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_it_seldom_accuses_real_news(detect, real_data):
    articles = pq.read_table(next((real_data / "cnn").glob("validation*")))["article"][:100].to_pylist()
    verdicts = [result.verdict for result in detect(*(article[:1200] for article in articles))]
    assert verdicts.count("human") >= 95


@pytest.mark.parametrize("text", [None, "", "Hello", "\u200b" * 500])
def test_it_abstains_and_says_why(detect, sample, text):
    abstained, neighbour = detect(text, sample[0]["article"])
    assert (abstained.verdict, abstained.score, abstained.p_value) == ("abstain", None, None)
    assert abstained.reason.startswith("too short")
    assert detect(text) == [abstained]
    assert neighbour == detect(sample[0]["article"])[0]


def test_look_alikes_invisible_characters_and_layout_change_nothing(detect, gushing):
    odd = (
        gushing.replace("o", "\u043e")
        .replace("t", "t\u200b")
        .replace(" ", " \u00a0\n")
        .replace("'", "\u2019")
    )
    assert detect(f"Here is the article:\n\n**{odd}**")[0].score == detect(gushing)[0].score


def test_long_text_is_read_to_its_end(detect, sample):
    start = " ".join(row["article"] for row in sample[:8])
    assert len(start.split()) > 1024
    assert detect(f"{start} The levee held.")[0].score != detect(f"{start} The levee fell.")[0].score


def test_a_window_past_the_encoders_limit_is_read_to_its_end(detect, sample):
    start = " ".join(sample[0]["article"].split()[:60]) + " " + "qzx" * 1000
    assert detect(f"{start} testament.")[0].score != detect(f"{start} levee.")[0].score


def test_a_machine_passage_in_a_long_text_is_shown_where_the_user_wrote_it(detect, sample, gushing):
    before, after = ("\n\n".join(row["article"] for row in sample[at : at + 4]) for at in (0, 4))
    before = "\u200b**" + before.replace(" ", "  ") + "**\r\n"
    text = f"{before}{gushing} {gushing}\r\n{after}"
    (result,) = detect(text)
    assert result.verdict == "human"
    assert "part of it" in result.reason
    covered = {at for span in result.spans for at in range(span.start, span.end)}
    assert len(covered & set(range(len(before), len(text) - len(after)))) > 0.7 * len(covered) > 400
    assert all(text[span.start].isupper() and text[span.end - 1] in '."' for span in result.spans)


def test_a_run_flags_other_generators_too(tiny_run, gushing):
    stored = StoredDetector(tiny_run.detector.folder)
    assert [member.kind for member in stored.members] == ["factgen", "blend"]
    (joined,), (alone,) = fgray.detect([gushing], tiny_run.detector.folder), fgray.detect([gushing])
    assert joined.verdict == "machine"
    assert joined.p_value == pytest.approx(2 * alone.p_value)  # the two share the rate


@pytest.mark.parametrize("fpr", [0, 1, -0.1, float("nan"), 1e-5])
def test_a_rate_that_cannot_hold_is_refused(fpr):
    with pytest.raises(fgray.FgrayError, match="false-positive rate"):
        fgray.detect(["text"], fpr=fpr)
