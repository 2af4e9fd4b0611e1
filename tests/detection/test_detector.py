import numpy as np
import pyarrow as pa
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import GPT2LMHeadModel

import fgray
from fgray.detection.calibration import Calibration
from fgray.detection.detector import Detector
from fgray.detection.examples import matched_pairs
from fgray.detection.prose import Prose
from fgray.detection.scorers import TAILS, TailMass, fit_tail_scores, tail_scores
from fgray.generation.vocabulary import Vocabulary
from fgray.generation.weights import from_pretrained

GERMAN = (
    "Der Stadtrat hat am Montag beschlossen, die alte Bruecke im kommenden Jahr zu erneuern, weil sie in "
    "einem schlechten Zustand ist und immer mehr Lastwagen sie benutzen, was viele Anwohner seit Jahren aergert."
)


@pytest.fixture(scope="module")
def detect(tiny_run):
    detector = Detector(tiny_run.detector.folder)
    return lambda *texts: detector(pa.table({"id": ["x"] * len(texts), "text": pa.array(texts, pa.string())}))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "too short"),
        ("", "too short"),
        ("Hello", "too short"),
        ("lol the ferry is late AGAIN #commute", "too short"),
        ("2031 14.5 the 88.1 | " * 20, "not prose"),
        (GERMAN, "not English"),
    ],
)
def test_it_abstains_and_says_why(detect, sample, text, reason):
    abstained, neighbour = detect(text, sample[0]["article"])
    assert (abstained.verdict, abstained.score, abstained.p_value) == ("abstain", None, None)
    assert abstained.reason.startswith(reason)
    assert neighbour == detect(sample[0]["article"])[0]


def test_news_prose_gets_a_verdict(sample):
    assert [row["id"] for row in sample if Prose.of(row["article"]).unreadable()] == []


def test_look_alikes_invisible_characters_and_spacing_change_nothing(detect, sample):
    clean = sample[1]["article"]
    odd = (
        clean.replace("o", "\u043e").replace("t", "t\u200b").replace(" ", " \u00a0\n").replace("'", "\u2019")
    )
    assert detect(odd)[0].score == detect(clean)[0].score


def test_long_text_is_read_to_its_end(detect, sample):
    start = " ".join(row["article"] for row in sample[:8])
    assert len(start.split()) > 1024
    assert detect(f"{start} The levee held.")[0].score != detect(f"{start} The levee fell.")[0].score


def test_spans_are_offsets_into_the_users_text(tiny_run, sample):
    text = "\u200b  " + sample[0]["article"].replace(" ", "  ")
    (result,) = fgray.detect([text], tiny_run.detector.folder, fpr=0.99)
    assert result.spans
    for span in result.spans:
        assert text[span.start - 1].isspace()
        assert text[span.start : span.end] == text[span.start : span.end].strip()
        assert not text[span.end : span.end + 1].strip()


def test_a_place_in_the_prose_leads_back_to_the_original():
    original = "  \u200b The \ufb01rst\n\nferry\u2014late. "
    prose = Prose.of(original)
    assert prose.text == "The first ferry -- late."
    assert original[slice(*prose.origin(3, 9))] == "\ufb01rst"
    assert original[slice(*prose.origin(0, len(prose.text)))] == "The \ufb01rst\n\nferry\u2014late."


def test_a_rate_that_the_calibration_cannot_support_is_refused(tiny_run):
    with pytest.raises(fgray.FgrayError, match=r"16 human texts.*Ask for 0\.059 or more"):
        fgray.detect(["text"], tiny_run.detector.folder, fpr=0.01)


@pytest.mark.parametrize("tokens", [30, 200])
def test_short_and_long_texts_have_the_stated_false_positive_rate(tokens):
    stream = np.random.default_rng(0)
    calibration = Calibration.fit(list(stream.normal(size=(2000, 200))), window=200)
    flagged = [calibration.p_value(scores) <= 0.1 for scores in stream.normal(size=(4000, tokens))]
    assert np.mean(flagged) == pytest.approx(0.1, abs=0.02)


def test_tail_mass_equals_a_sort_of_gpt2s_distribution(tiny_recipe, tiny_gpt2):
    model, _ = from_pretrained(tiny_recipe.model, seed=0)
    module = TailMass(model.architecture, start=7).eval()
    module.load_state_dict({name: model.state_dict()[name] for name in module.state_dict()})
    text = [5, 900, 33, 1200]
    with torch.no_grad():
        p = GPT2LMHeadModel.from_pretrained(tiny_gpt2)(torch.tensor([[7, *text[:-1]]])).logits[0].softmax(-1)
    rising = p.sort()
    expected = rising.values.cumsum(-1)[rising.indices == torch.tensor(text)[:, None]]
    assert module.read([[1, 2], text])[1] == pytest.approx(expected.numpy(), abs=2e-3)


def test_a_texts_mean_tail_score_is_the_regressions_logit():
    stream, machine = np.random.default_rng(0), [False, True] * 20
    masses = [stream.uniform(0.05 * label, 1, 150) for label in machine]
    shares = [[np.mean(row <= tail) for tail in TAILS] for row in masses]
    expected = (
        make_pipeline(StandardScaler(), LogisticRegression()).fit(shares, machine).decision_function(shares)
    )
    bands = fit_tail_scores(masses, machine)
    assert [tail_scores(row, bands).mean() for row in masses] == pytest.approx(expected)


def test_the_classes_do_not_differ_in_length_or_layout(tiny_recipe, tiny_gpt2, sample):
    vocabulary, article = Vocabulary(tiny_gpt2 / "tokenizer.json", tiny_recipe.model), sample[1]["article"]
    machine = article[:600].replace(". ", ".\n").replace("'", "\u2019")
    (pair,) = matched_pairs([article], [machine], vocabulary).to_pylist()
    assert len(pair["human"]) > 100
    assert pair["human"] == pair["machine"]
