"""The checker as it is called: texts in, and for each of their claims a verdict with its evidence."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import islice

import pyarrow as pa

from fgray.checking.claims import Sentence, claims_of
from fgray.checking.evidence import GivenEvidence, IndexedEvidence, Leads
from fgray.checking.judge import NOTHING, Finding, Judge
from fgray.checking.options import DEFAULT_JUDGE
from fgray.core.records import Checked, CheckedSentence, Evidence, Support
from fgray.retrieval.encoder import load_encoder
from fgray.retrieval.options import DEFAULT_ENCODER
from fgray.retrieval.retriever import Retriever

# BM25 finds a single sentence's article more often than tf-idf does.
evidence_retriever = partial(Retriever, method="bm25", documents=5)


class Checker:
    def __init__(self, retriever: Retriever | None = None, judge: str = DEFAULT_JUDGE) -> None:
        self._judge, self._indexed = Judge(judge), retriever and IndexedEvidence(retriever)

    @cached_property
    def _given(self) -> GivenEvidence:
        return GivenEvidence(load_encoder(DEFAULT_ENCODER))

    def __call__(self, rows: pa.Table) -> list[Checked]:
        """For rows with an `id` and a `text`. One with `evidence` is checked against that, and others in the index."""
        ids, texts = rows["id"].to_pylist(), rows["text"].to_pylist()
        given = rows["evidence"].to_pylist() if "evidence" in rows.column_names else [None] * len(rows)
        claims = list(map(claims_of, texts))
        leads = list(map(self._leads, claims, texts, given))
        findings = iter(self._judge([claim for its in leads for claim in its]))
        return [
            _checked(id, text, its, list(islice(findings, len(its))) if found else [NOTHING] * len(its))
            for id, text, its, found in zip(ids, texts, claims, leads, strict=True)
        ]

    def _leads(self, claims: Sequence[Sentence], text: str, evidence: str | None) -> Leads:
        if claims and evidence:
            return self._given([claim.text for claim in claims], evidence)
        return self._indexed([claim.text for claim in claims], text) if claims and self._indexed else []


def _checked(id: str, text: str, claims: Sequence[Sentence], findings: Sequence[Finding]) -> Checked:
    verdicts = {finding.verdict for finding in findings}
    verdict: Support = (
        "refuted" if "refuted" in verdicts else "supported" if verdicts == {"supported"} else "not_enough"
    )
    mean = sum(finding.support for finding in findings) / max(1, len(findings))
    sentences = [
        CheckedSentence(
            text=text[start:end],
            start=start,
            end=end,
            verdict=its_verdict,
            support=support,
            evidence=[Evidence(text=each, document_id=premise.article.id) for each in premise.sentences]
            if premise
            else [],
        )
        for (start, end, _), (its_verdict, support, premise) in zip(claims, findings, strict=True)
    ]
    return Checked(id=id, verdict=verdict, support=mean, sentences=sentences)
