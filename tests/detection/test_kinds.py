import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import AutoModel, AutoTokenizer, GPT2LMHeadModel

from fgray.classifier.ngrams import ngram_features
from fgray.core.pretrained import pretrained_folder
from fgray.detection.examples import Example
from fgray.detection.kinds.curvature import Curvature
from fgray.detection.kinds.decoder import TAILS, TailMass, fit_tail_scores, tail_scores
from fgray.detection.kinds.heads import fit_heads
from fgray.detection.kinds.linear import Blend
from fgray.generation.weights import from_pretrained


def test_ngrams_tell_words_and_their_order_but_not_names_or_numbers():
    first, renamed, reordered, reworded = ngram_features(
        [
            "Vashby said the levee failed in 2029.",
            "Quill said the levee failed in 1987.",
            "The levee failed in 2029, Vashby said.",
            "Vashby said the levee broke in 2029.",
        ]
    ).toarray()
    assert (first == renamed).all()
    assert (first != reordered).any()
    assert (first != reworded).any()


def test_the_stored_heads_keep_their_meaning():
    """A detector's weights are by column, so the hashing must never change under them."""
    columns = ngram_features(["It fell."]).indices
    assert (len(columns), columns.sum()) == (14, 1127278)


def test_the_blends_states_are_the_encoders_own(tiny_recipe, sample):
    settings, texts = tiny_recipe.detector.blend, [row["article"][:500] for row in sample[:4]]
    folder = pretrained_folder(settings.pretrained)
    encoder, tokenizer = AutoModel.from_pretrained(folder).eval(), AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        outputs = [
            encoder(**tokenizer(text, return_tensors="pt"), output_hidden_states=True) for text in texts
        ]
    ours = Blend.features(settings)["states"](texts)

    def agreement(layer):
        theirs = np.stack([output.hidden_states[layer][0].mean(0) for output in outputs])
        return np.corrcoef((ours - ours.mean(0)).ravel(), (theirs - theirs.mean(0)).ravel())[0, 1]

    assert max(range(7), key=agreement) == settings.layers
    assert agreement(settings.layers) > 0.9  # in what tells the texts apart; int8 blurs the rest


def test_generators_that_pull_opposite_ways_get_a_head_each():
    stream, shifts = np.random.default_rng(0), {None: (0, 0), "chat": (6, 0), "base": (-2, 2)}
    names = [name for name in shifts for _ in range(300)]
    passages = [Example("", name is not None, str(row), name) for row, name in enumerate(names)]
    seen, unseen = stream.normal(size=(2, 900, 2)) + [shifts[name] for name in names]
    (weights,), biases = fit_heads([seen], passages, seed=0)
    scores = np.logaddexp.reduce(unseen @ weights + biases, axis=1)
    assert len(biases) == 2
    assert roc_auc_score([0] * 300 + [1] * 300, scores[:600]) > 0.99
    assert roc_auc_score([0] * 300 + [1] * 300, np.r_[scores[:300], scores[600:]]) > 0.9


def test_curvature_equals_fast_detectgpts_sampled_statistic(tiny_recipe, tiny_gpt2, sample):
    text = sample[0]["article"][:300]
    ids = AutoTokenizer.from_pretrained(tiny_gpt2)(text, return_tensors="pt").input_ids[0]
    with torch.no_grad():
        model = torch.distributions.Categorical(
            logits=GPT2LMHeadModel.from_pretrained(tiny_gpt2)(ids[None]).logits[0, :-1]
        )
    torch.manual_seed(0)
    samples = model.log_prob(model.sample((5000,))).sum(-1)
    expected = (model.log_prob(ids[1:]).sum() - samples.mean()) / samples.std()
    settings = tiny_recipe.detector.curvature.model_copy(update={"pretrained": str(tiny_gpt2)})
    assert Curvature(tiny_gpt2, settings)([text])[0] == pytest.approx(expected.item(), rel=0.04)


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
