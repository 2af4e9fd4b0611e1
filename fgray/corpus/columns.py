"""From a user's columns to the fields that fgray reads."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from fgray.core.errors import FgrayError
from fgray.core.progress import log
from fgray.corpus.options import ReadOptions, Role

# In order of preference, without case, spaces or punctuation.
USUAL_NAMES = {
    "id": ["id", "articleid", "docid", "documentid", "claimid", "newsid", "uid", "uuid"],
    "text": ["text", "article", "body", "content", "articletext", "articlebody", "fulltext", "maintext",
             "story", "document"],
    "claim": ["claim", "claims", "highlights", "highlight", "statement"],
    "title": ["title", "headline", "summary"],
    "source": ["source", "outlet", "publisher", "publication", "sourcedomain", "domain", "site"],
    "date": ["date", "published", "publishdate", "publisheddate", "publishedat", "publicationdate",
             "datepublished", "datepublish", "pubdate", "timestamp"],
    "split": ["split"],
    "label": ["label", "labels", "stance", "class", "generated", "isgenerated", "ismachine",
              "isai", "machine", "synthetic", "factuality", "factualreporting", "rating"],
    "generator": ["generator", "model", "llm"],
    "group": ["group", "groupid", "sourceid"],
    "attack": ["attack"],
    "task": ["task"],
    "leaning": ["leaning", "politicalleaning", "bias", "politicalbias", "mbfcbias"],
    "evidence": ["evidence", "evidences"],
}  # fmt: skip
TAGS = ["label", "generator", "group", "attack", "task", "leaning"]
_ONLY_FOR = dict.fromkeys(TAGS, "labelled") | {"evidence": "checked"}
FIELDS = pa.schema([(name, pa.string()) for name in USUAL_NAMES])
LISTED_FILE = re.compile(r"json.?file.?path", re.I)  # the column by which CheckThat!'s tables are known
MAX_CELL = 16 * 2**20  # bytes
_SURROGATE = re.compile("[\ud800-\udfff]")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def known_columns(names: Iterable[str], options: ReadOptions, among: Iterable[str] = USUAL_NAMES) -> int:
    """How many of the fields these names would supply. It tells a header from the lines around it."""
    plain = {_plain(name) for name in names} - {""}
    given = _given(options)
    return sum(not plain.isdisjoint([*USUAL_NAMES[field], _plain(given[field] or "")]) for field in among)


def _given(options: ReadOptions) -> dict[str, str | None]:
    return {field: getattr(options, f"{field}_column", None) for field in USUAL_NAMES}


def find_columns(names: Sequence[str], role: Role, options: ReadOptions, where: str) -> dict[str, str]:
    """The column that holds each field, for the fields that are present."""
    listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
    given = _given(options)
    taken = {_plain(name) for name in given.values() if name}
    found = {}
    for field, name in given.items():
        if name == "" or _ONLY_FOR.get(field, role) != role:
            continue
        for wanted in [_plain(name)] if name else [n for n in USUAL_NAMES[field] if n not in taken]:
            alike = [n for n in names if n == name] or [n for n in names if _plain(n) == wanted]
            if len(alike) > 1:
                raise FgrayError(f"{where} has the columns {alike[0]!r} and {alike[1]!r}. Rename one.")
            if alike:
                found[field] = alike[0]
                break
        if name and field not in found:
            raise FgrayError(f"{where} has no column {name!r}. Its columns are: {listed}.")
    if role == "checked":
        # A claim that comes with its evidence, or that the user named, is what is checked, and not its article.
        claim_first = options.claim_column or ("evidence" in found and not options.text_column)
        order = ["claim", "text", "title"] if claim_first else ["text", "claim", "title"]
        if present := [found.pop(field) for field in order if field in found]:
            found["text"] = present[0]
        if len(present) > 1:
            log.info(f"Checking the column {present[0]!r} of {where}. --text-column names another.")
    needed = "claim" if role == "claims" else "text"
    if len(names) == 1 and found.keys() & {"text", "claim", "title"}:
        return {needed: names[0]}
    if not found.keys() & ({"claim", "title", "text"} if role == "claims" else {"text"}):
        raise FgrayError(
            f"{where} has no {needed} column. Its columns are: {listed}. Name one with --{needed}-column."
        )
    if role == "claims" and not found.keys() & {"claim", "title"}:
        log.info(f"{where} has no claim column, so a claim is the first sentence of {found['text']!r}.")
    return found


def strings(values: Sequence[Any], column: str, where: str) -> pa.Array:
    """Python values as text. A list, such as highlights or paragraphs, gives a line for each item."""

    def written(value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, list):
            return "\n".join(filter(None, map(written, value)))
        if isinstance(value, dict):
            if "name" in value:  # as news APIs give a source
                return written(value["name"])
            raise FgrayError(f"{where}: the column {column!r} holds objects, not text. Name another column.")
        if isinstance(value, float):  # pandas stores whole numbers with gaps as floats
            return None if value != value else str(value).removesuffix(".0")
        return str(value)

    texts = [written(value) for value in values]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # half an emoji, from a cut JSON string
        return pa.array([text and _SURROGATE.sub("\ufffd", text) for text in texts], pa.string())


def fields(table: pa.Table, columns: dict[str, str], where: str) -> pa.Table:
    """The table with the schema FIELDS."""

    def text(name: str | None) -> pa.ChunkedArray | pa.Array:
        if name is None:
            return pa.nulls(len(table), pa.string())
        column = table[name]
        if column.type == pa.string():
            return column
        if pa.types.is_timestamp(column.type):
            column = column.cast(pa.date32())
        if pa.types.is_nested(column.type) or pa.types.is_floating(column.type):
            return strings(column.to_pylist(), name, where)
        try:
            return column.cast(pa.string())
        except pa.ArrowException:
            raise FgrayError(f"{where}: the column {name!r} is not UTF-8 text. Name another.") from None

    return pa.table([text(columns.get(field)) for field in FIELDS.names], schema=FIELDS)
