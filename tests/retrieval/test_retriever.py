import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fgray.core.errors import FgrayError
from fgray.pipelines.indexing import index
from fgray.retrieval.retriever import Retriever
from fgray.retrieval.vectors import unit_length

OWN = [
    "A storm tore the roof off the fish market in Port Vell on Sunday night.",
    "Traders arrived at dawn to find their stalls under a foot of seawater.",
    "The mayor, Ida Korsh, promised that the building would be repaired before the herring season.",
    "Engineers blamed bolts that had not been replaced since the hall was built.",
    "Until then, the catch will be sold from tents in the station car park.",
]
CLAIM = "Storm tears the roof off Port Vell's fish market"
SHARED = "Forecasters expect another storm to reach the fish market this week."
PLACES = [
    "Arn",
    "Brill",
    "Cawdle",
    "Dunmere",
    "Esk",
    "Farrow",
    "Gault",
    "Hythe",
    "Ister",
    "Jarl",
    "Kemp",
    "Lorne",
]
COPIES = {
    "own": " ".join(OWN),
    "edited": " ".join(OWN).replace("Sunday night", "Monday").replace("promised", "said"),
    "cut": " ".join(OWN[:3]),
    **{f"wire-{n}": f"{' '.join(OWN)} Reporter {n} contributed." for n in range(15)},
}
OTHERS = {
    place: f"A storm flooded {place}. {SHARED} Shops in {place} lost {n + 2} days of trade. "
    f"Schools in {place} stayed open."
    for n, place in enumerate(PLACES)
}
ARTICLES = (
    COPIES | OTHERS | {"zoo": "Two otters were born at the zoo. Keepers named them both.", "scrap": "Quince."}
)
every_method = pytest.mark.parametrize("method", ["tfidf", "bm25", "dense"])


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    corpus = pa.table(
        {
            "id": list(ARTICLES),
            "text": list(ARTICLES.values()),
            "source": [
                None if id == "Lorne" else "Gazette" if id in PLACES[:3] else "Wire" for id in ARTICLES
            ],
            "date": [date(2020, 1, 1 + PLACES.index(id)) if id in PLACES else None for id in ARTICLES],
        }
    )
    index(corpus, folder / "dense")
    index(corpus.select(["id", "text"]), folder / "lexical", dense=False)
    return folder


def ask(folder, claim=CLAIM, text=None, **settings):
    return Retriever(folder, **settings)(pa.table({"id": ["own"], "claim": [claim], "text": [text]}))[0]


def ids(result):
    return [document.id for document in result.documents]


@every_method
@pytest.mark.parametrize(
    "text", [OWN, OWN[1:], OWN[:2], [" ".join(OWN).upper()]], ids=["whole", "headless", "cut", "capitals"]
)
def test_claim_never_retrieves_its_own_article_and_still_gets_ten(indexes, method, text):
    result = ask(indexes / "dense", text=" ".join(text), method=method)
    assert len(result.documents) == 10
    assert set(ids(result)) <= set(OTHERS)


@every_method
def test_exclusion_goes_by_content_and_not_by_id(indexes, method):
    result = ask(indexes / "dense", text=ARTICLES["zoo"], method=method, documents=18)
    assert set(ids(result)) == set(COPIES)
    nearest = {(fact.text, fact.document_id) for fact in result.facts[:2]}  # all but tied
    assert nearest == {(OWN[0], "cut"), (OWN[0].replace("Sunday night", "Monday"), "edited")}


def test_articles_that_share_one_sentence_are_not_copies(indexes):
    text = f"{OWN[2]} {ARTICLES['zoo']} She has run the town for nine years, and will stand again in May."
    assert set(ids(ask(indexes / "dense", "Ida Korsh", text, documents=20))) == set(COPIES)


def test_facts_are_the_nearest_distinct_sentences_of_the_documents(indexes, encoder):
    result = ask(indexes / "dense", text=COPIES["own"])
    sentences = sorted({f"{part.rstrip('.')}." for id in ids(result) for part in ARTICLES[id].split(". ")})
    scores = unit_length(encoder(sentences)) @ unit_length(encoder([CLAIM]))[0]
    assert [fact.text for fact in result.facts] == [sentences[at] for at in np.argsort(-scores)[:5]]
    assert [fact.score for fact in result.facts] == pytest.approx(np.sort(scores)[::-1][:5], abs=1e-5)
    assert (result.facts[0].text, result.facts[0].document_id) == (SHARED, min(ids(result)))


def test_stored_and_on_demand_vectors_give_the_same_facts(indexes):
    for claim in (CLAIM, "Otters born", "Schools stay open in Esk"):
        assert ask(indexes / "lexical", claim) == ask(indexes / "dense", claim)


@every_method
@pytest.mark.parametrize("claim", ["the of and", "xylophones", "", None])
def test_claim_of_stop_words_or_unknown_words_gets_nothing(indexes, method, claim):
    result = ask(indexes / "dense", claim, method=method)
    assert (result.documents, result.facts) == ([], [])


@pytest.mark.parametrize("kind", ["dense", "lexical"])
def test_fewer_candidates_give_fewer_hits(indexes, kind):
    otters, quince = ask(indexes / kind, "otters", documents=10**9), ask(indexes / kind, "quince")
    assert (ids(otters), len(otters.facts)) == (["zoo"], 2)
    assert (ids(quince), quince.facts) == (["scrap"], [])


@every_method
@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"sources": ["gazette"]}, PLACES[:3]),
        ({"not_sources": ["Wire"]}, [*PLACES[:3], "Lorne"]),
        ({"before": date(2020, 1, 3)}, PLACES[:2]),
        ({"after": "2020-01-02", "sources": "Gazette"}, PLACES[2:3]),
        ({"before": date(2019, 1, 1)}, []),
    ],
)
def test_filters_apply_before_the_top_k(indexes, method, filters, expected):
    assert sorted(ids(ask(indexes / "dense", method=method, documents=4, **filters))) == expected


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("lexical", {"method": "dense"}, "has no vectors. Add them with: fgray index --append"),
        ("lexical", {"before": date(2020, 1, 1)}, "no dates to filter by"),
        ("lexical", {"sources": ["Wire"]}, "no sources to filter by"),
        ("dense", {"sources": ["Gazete"]}, "no source 'Gazete'. Some that it has: Wire, Gazette"),
        ("dense", {"before": "last week"}, "is not a day"),
        ("dense", {"method": "magic"}, "Choose from tfidf, bm25, dense"),
        ("dense", {"documents": 0}, "at least 1 document"),
        ("absent", {}, "There is no index"),
    ],
)
def test_mistake_gets_its_cause_and_mend(indexes, kind, settings, message):
    with pytest.raises(FgrayError, match=message):
        Retriever(indexes / kind, **settings)


@pytest.mark.skipif(sys.platform != "linux", reason="counts open files in /proc")
def test_open_index_holds_no_file_open(indexes):
    before = set(Path("/proc/self/fd").iterdir())
    retriever = Retriever(indexes / "dense")
    assert len(list(Path("/proc/self/fd").iterdir())) <= len(before)
    assert len(retriever.index.articles) == len(ARTICLES)


def test_index_can_be_moved_and_a_partial_copy_is_reported(indexes, tmp_path):
    moved = shutil.copytree(indexes / "dense", tmp_path / "moved")
    assert ask(moved) == ask(indexes / "dense")
    entries = next(moved.rglob("entries.npy"))
    entries.write_bytes(entries.read_bytes()[:200])
    with pytest.raises(FgrayError, match="missing or damaged"):
        Retriever(moved)


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="a GPU is used through torch")
def test_one_claim_on_a_dense_index_imports_nothing_heavy(indexes):
    script = f"""
import sys
from fgray.pipelines.retrieving import retrieve
print(retrieve(["otters"], {str(indexes / "dense")!r})[0].facts[0].text)
print([name for name in ("torch", "ray", "spacy", "faiss", "sklearn") if name in sys.modules])
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["Two otters were born at the zoo.", "[]"]
