"""What a model needs to know of its table. It is saved as schema.json, which every later version reads."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from gputune.errors import InputError
from gputune.options import Task

Kind: TypeAlias = Literal["number", "category", "date"]
Label: TypeAlias = str | bool | int | float

FORMAT = 1


@dataclass(frozen=True)
class Column:
    """A predictor. In the matrix a category is its index in `levels`, and a date is days since 1970."""

    name: str
    kind: Kind = "number"
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Schema:
    target: str
    task: Task
    columns: tuple[Column, ...] = ()
    labels: tuple[Label, ...] = ()  # in class order; when binary, (non-event, event)
    rest: tuple[Label, ...] = ()  # the labels pooled as the non-event, when one stands against the rest
    na: tuple[str, ...] = ()

    @property
    def event(self) -> Label | None:
        return self.labels[1] if self.task == "binary" else None

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "target": self.target,
            "task": self.task,
            "labels": list(self.labels),
            "event": self.event,
            "rest": list(self.rest),
            "na": list(self.na),
            "columns": [{"name": c.name, "kind": c.kind, "levels": list(c.levels)} for c in self.columns],
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        if saved["format"] > FORMAT:
            raise InputError("This run's schema.json was written by a newer gputune. Upgrade to read it.")
        columns = tuple(Column(c["name"], c["kind"], tuple(c["levels"])) for c in saved["columns"])
        labels, rest, na = (tuple(saved[key]) for key in ("labels", "rest", "na"))
        return cls(saved["target"], saved["task"], columns, labels, rest, na)
