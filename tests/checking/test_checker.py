import numpy as np
import pyarrow as pa
import pytest

import fgray
from fgray.checking.checker import Checker, evidence_retriever
from fgray.checking.premises import Article, Claim, premise

TRUE = "The Quenby ferry sank near Ostrel Point with 14 passengers aboard."
FALSE = "The Quenby ferry sank near Ostrel Point with 90 passengers aboard."
SAID = "With 14 passengers aboard, the Quenby ferry sank near Ostrel Point on Friday."
REPORT = (
    f"{SAID} Fishing boats reached the wreck within an hour and took everyone off alive. "
    "The harbour master blamed a rusted bow door, which inspectors had reported twice. "
    "Its owner has promised a new vessel by spring. Until then, islanders must drive round by the causeway, "
    "a journey that takes three hours when the tide allows it."
)
OTHER_EVENT = "A coach overturned outside Belmarrow on Sunday with 31 passengers aboard. Nobody was hurt."


@pytest.fixture(scope="module")
def index(sample, tmp_path_factory):
    articles = {row["id"]: row["article"] for row in sample[:60]} | {"ferry": REPORT, "coach": OTHER_EVENT}
    articles |= {f"copy {number}": f"{REPORT} Edition {number}." for number in range(8)}
    rows = pa.table({"id": list(articles), "text": list(articles.values())})
    return fgray.index(rows, tmp_path_factory.mktemp("index"), dense=False).folder


@pytest.fixture(scope="module")
def check(index):
    checker = Checker(evidence_retriever(index))

    def check(text, evidence=None):
        return checker(pa.table({"id": ["0"], "text": [text], "evidence": [evidence]}))[0]

    return check


@pytest.mark.parametrize("evidence", [None, REPORT], ids=["index", "given"])
def test_a_claim_is_supported_or_refuted_by_the_sentence_that_tells_of_it(check, evidence):
    true, false = check(TRUE, evidence), check(FALSE, evidence)
    assert (true.verdict, false.verdict) == ("supported", "refuted")
    assert true.support > 0.5 > false.support
    for (sentence,) in (true.sentences, false.sentences):
        assert sentence.evidence[0].text == SAID
        assert (sentence.evidence[0].document_id is None) == bool(evidence)


@pytest.mark.parametrize(
    ("claim", "evidence"),
    [
        (TRUE, OTHER_EVENT),
        ("The Tarnside ferry sank off Mull Head with 90 passengers aboard.", None),
        ("Nobody was hurt.", None),
    ],
)
def test_evidence_about_another_event_is_not_enough(check, claim, evidence):
    assert check(claim, evidence).verdict == "not_enough"


def test_a_denial_of_an_indexed_sentence_is_refuted(check):
    assert check("The harbour master did not blame a rusted bow door.").verdict == "refuted"


@pytest.mark.parametrize(
    ("claim", "new"),
    [
        ("In all, 2,977 people met Captain Ines Varga.", 0),
        ("In all, 2,753 people met Varga.", 1),
        ("In all, 2,977 people met Captain Ines Holm.", 1),
    ],
)
def test_a_number_must_be_there_whole_and_a_name_by_its_last_word(claim, new):
    vectors = np.ones((1, 4), np.int8)
    article = Article("a", ["Captain Ines Varga met 2,977 people."], vectors)
    assert premise(Claim(claim, vectors[0], {"peopl": 1}), article, 80).new_particulars == new


def test_a_text_is_never_its_own_evidence_but_a_quotation_has_its_source(check):
    for text in (REPORT, OTHER_EVENT):
        checked = check(text)
        assert {sentence.verdict for sentence in checked.sentences} == {"not_enough"}
    assert check(SAID).verdict == "supported"


def test_evidence_is_read_to_its_end(check, sample):
    hay = "\n".join(row["article"] for row in sample[:25])
    assert check(TRUE, f"{hay}\n{SAID}").verdict == "supported"


def test_one_refuted_claim_refutes_a_text_and_each_has_its_place(check):
    text = f"Was it safe?  The harbour master blamed a rusted door.\n{FALSE}"
    checked = check(text, REPORT)
    assert [checked.verdict, *(s.verdict for s in checked.sentences)] == ["refuted", "supported", "refuted"]
    assert [text[s.start : s.end] for s in checked.sentences] == [s.text for s in checked.sentences]


@pytest.mark.parametrize(("text", "evidence"), [("", REPORT), ("?!", None), (TRUE, "..."), ("It is.", None)])
def test_nothing_to_go_on_is_not_enough(check, text, evidence):
    checked = check(text, evidence)
    assert (checked.verdict, checked.support) == ("not_enough", 0)


def test_a_files_claims_are_checked_against_their_evidence_or_else_the_index(index, tmp_path):
    (tmp_path / "claims.csv").write_text(f'Claim;Evidence\n{TRUE};{OTHER_EVENT}\n{TRUE};\n{FALSE};"{SAID}"\n')
    results = fgray.check(tmp_path / "claims.csv", index, out=tmp_path / "out.parquet")
    assert [row.verdict for row in results] == ["not_enough", "supported", "refuted"]


def test_with_no_index_and_no_evidence_the_user_is_told():
    with pytest.raises(fgray.FgrayError, match="nothing to check against"):
        fgray.check([TRUE])


def test_a_judge_that_is_no_nli_model_is_refused(tiny_encoder):
    with pytest.raises(fgray.FgrayError, match="not an NLI model"):
        Checker(judge=str(tiny_encoder))
