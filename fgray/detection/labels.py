"""Reading from a labelled file whether a machine wrote each text."""

import pyarrow as pa

from fgray.core.errors import FgrayError

_HUMAN = {"human", "humanwritten", "humangenerated", "humanauthored"}
_MACHINE = {"machine", "machinewritten", "machinegenerated", "ai", "aiwritten", "aigenerated", "llm"}
_MACHINE |= {"llmgenerated", "generated", "synthetic", "model"}


def _plain(label: str) -> str:
    return "".join(filter(str.isalnum, label.casefold().removesuffix(".0")))


def without_machine(table: pa.Table) -> pa.Table:
    """The rows that no label calls machine-written."""
    kept = [_plain(label or "") not in _MACHINE for label in table["label"].to_pylist()]
    return table.filter(pa.array(kept, pa.bool_()))


def with_machine(table: pa.Table, machine_label: str | None) -> pa.Table:
    """The rows, with a `machine` column. A row without a label is told by its generator: human or any other."""
    flags = []
    for id, label, generator in zip(
        *(table[n].to_pylist() for n in ("id", "label", "generator")), strict=True
    ):
        if label is None and generator is None:
            raise FgrayError(
                f"Row {id} has no label. Label each row human or machine, and name the column with --label-column."
            )
        if label is None:
            flags.append(_plain(generator) not in _HUMAN)
        elif machine_label is not None:
            flags.append(_plain(label) == _plain(machine_label))
        elif _plain(label) in _HUMAN | _MACHINE:
            flags.append(_plain(label) in _MACHINE)
        else:  # sets differ on whether 1 is the machine, and "fake" news is often a person's
            raise FgrayError(
                f"Row {id} has the label {label[:40]!r}, which does not say who wrote it. "
                "Use human and machine, or name the label of machine text with --machine-label."
            )
    return table.append_column("machine", pa.array(flags, pa.bool_()))
