"""Gathers what the engine found into a run: its tables, its model and its summary."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from gputune.data import Dataset, case_mix, profile
from gputune.engine.scheduler import Tally
from gputune.engine.setup import BY_THRESHOLD, DEFAULT, Setup
from gputune.engine.study import FINAL, Entry, Refit
from gputune.engine.tuning import Tuned
from gputune.resampling import Outer
from gputune.results import provenance
from gputune.results.assessment import Assessor
from gputune.results.cautions import cautions
from gputune.results.folder import FORMAT
from gputune.results.importance import shares, stability
from gputune.results.model import Model
from gputune.results.predictions import Scored, joined, prediction_table
from gputune.results.run import Run
from gputune.results.trials import trial_table
from gputune.search.selection import loss_of

LINEAR = "linear"


def gather(setup: Setup, entries: Sequence[Entry], tally: Tally, intervals: bool) -> Run:
    """Without `intervals` there is no bootstrap and no linear baseline."""
    return _Gatherer(setup, entries).run(tally, intervals)


class _Gatherer:
    def __init__(self, setup: Setup, entries: Sequence[Entry]) -> None:
        self.setup, self.entries = setup, entries
        self.methods = [entry for entry in entries if not entry.baseline]
        self.baselines = [entry for entry in entries if entry.baseline]
        self.best = min(self.methods, key=lambda entry: loss_of(entry.refits[FINAL].tuned.winner))
        self.model = Model.of(self.best.refits[FINAL].reading.payload, setup.schema)
        self.sign = -1 if setup.metric.maximise else 1
        self.names = [column.name for column in setup.schema.columns]

    def run(self, tally: Tally, intervals: bool) -> Run:
        setup = self.setup
        baselines = [table for entry in self.baselines for table in self._internal(entry)]
        external = [table for entry in self.entries for table in self._external(entry)]
        named: dict[str, Any] = {entry.method.name: {} for entry in self.baselines}
        if intervals and (setup.plan.outer or setup.external):
            named[LINEAR] = self._add_linear(baselines, external)
        tables = {
            "predictions": joined([table for entry in self.methods for table in self._internal(entry)]),
            "trials": trial_table(self.methods, setup.plan, self.sign),
            "baselines": joined(baselines),
            "external": joined(external),
        }
        run = Run(self._summary(tally, named), self.model, tables, None)
        assessor = Assessor(run, None if intervals else 0, setup.options.seed, setup.placement.own_kind)
        self._assess(run.summary, assessor)
        if setup.command == "compare":
            run.summary["methods"] = self._compared(run.summary, assessor)
        return run

    def _threshold(self, refit: Refit) -> float | None:
        return self.setup.options.threshold or refit.tuned.winner.threshold

    def _scored(self, outer: Outer, refit: Refit) -> Scored:
        index = self.setup.plan.sets[outer.split.test]
        p: np.ndarray = np.frombuffer(refit.reading.payload, np.float32)
        p = p.reshape(len(index), -1) if self.setup.schema.task == "multiclass" else p
        return Scored(index, p, self._threshold(refit), outer.repeat, outer.fold)

    def _internal(self, entry: Entry) -> Iterator[pa.Table]:
        if parts := [self._scored(outer, entry.refits[i]) for i, outer in enumerate(self.setup.plan.outer)]:
            yield prediction_table(self.setup.data, parts, method=entry.method.name)

    def _external(self, entry: Entry) -> Iterator[pa.Table]:
        if not self.setup.external:
            return
        final = entry.refits[FINAL]
        model = self.model if entry is self.best else Model.of(final.reading.payload, self.setup.schema)
        for name, data in self.setup.external.items():
            scored = Scored(np.arange(len(data.y)), model.predict(data.x), self._threshold(final))
            yield prediction_table(data, [scored], method=entry.method.name, table=name)

    def _add_linear(self, baselines: list[pa.Table], external: list[pa.Table]) -> dict[str, Any]:
        from gputune.results.linear import linear_predictions, most_rows

        setup, threshold = self.setup, self.setup.options.threshold
        on_folds, on_external = linear_predictions(setup)
        parts = [
            Scored(setup.plan.sets[outer.split.test], p, threshold, outer.repeat, outer.fold)
            for outer, p in zip(setup.plan.outer, on_folds, strict=True)
        ]
        if parts:
            baselines.append(prediction_table(setup.data, parts, method=LINEAR))
        for name, p in on_external.items():
            scored = Scored(np.arange(len(p)), p, threshold)
            external.append(prediction_table(setup.external[name], [scored], method=LINEAR, table=name))
        return {"most_training_rows": most_rows(setup.data.schema)}

    def _choice(self, refit: Refit) -> dict[str, Any]:
        loss = refit.tuned.winner.loss
        return {
            "params": refit.params,
            "inner_score": None if loss is None else self.sign * loss,
            "threshold": self._threshold(refit),
            "edges": [asdict(edge) for edge in refit.tuned.edges],
        }

    def _outer(self, entry: Entry) -> list[dict[str, Any]]:
        data, found = self.setup.data, []
        for i, outer in enumerate(self.setup.plan.outer):
            scored = self._scored(outer, entry.refits[i])
            weight = None if data.weight is None else data.weight[scored.index]
            score = self.setup.metric.bind(data.y[scored.index], weight, scored.threshold)(scored.p)
            if (
                data.schema.task == "binary"
                and self.setup.metric.name in BY_THRESHOLD
                and not scored.threshold
            ):
                score = math.nan  # the metric would pick its own threshold, on the test rows
            found.append({
                "repeat": outer.repeat,
                "fold": outer.fold,
                **self._choice(entry.refits[i]),
                "score": score if math.isfinite(score) else None,
                "training": _size(data, self.setup.plan.sets[outer.split.train]),
                "test": _size(data, scored.index),
            })  # fmt: skip
        return found

    def _summary(self, tally: Tally, baselines: dict[str, Any]) -> dict[str, Any]:
        setup, best, plan = self.setup, self.best, self.setup.plan
        data, report = setup.data, setup.options.report
        refits = [(number, refit) for entry in self.methods for number, refit in entry.refits.items()]
        return {
            "format": FORMAT,
            "command": setup.command,
            "task": data.schema.task,
            "metric": setup.metric.name,
            "maximise": setup.metric.maximise,
            "method": best.method.name,
            "device": setup.placement.kind,
            "assessment": {},
            "outer": self._outer(best),
            "selected": self._choice(best.refits[FINAL]) | {"training": _size(data, plan.sets[plan.final])},
            "external": {},
            "baselines": baselines,
            "fits": {
                "requested": _requested([refit for _, refit in refits]),
                "requested_for_assessment": _requested(
                    [refit for number, refit in refits if number != FINAL]
                ),
                "trained": tally.trained,
                "restored": len(tally.restored),
                "failed": tally.failed,
            },
            "warnings": list(cautions(setup, best)),
            "importance": self._importance(),
            "data": {
                "name": data.name,
                "fingerprint": data.fingerprint,
                "target": data.schema.target,
                "event": data.schema.event,
                **_size(data, slice(None)),
                "groups": None if data.group is None else int(data.group.max()) + 1,
                "predictors": len(self.names),
                "notices": list(data.notices),
                "columns": profile(data) if report else [],
                "external": {
                    name: _size(table, slice(None)) | {"case_mix": case_mix(data, table) if report else []}
                    for name, table in setup.external.items()
                },
            },
            "plan": {
                "description": plan.description,
                "test_share": plan.test_share,
                "final_tuning": [_size(data, plan.sets[split.test]) for split in plan.inner],
            },
            "search": {"trials": len(best.refits[FINAL].tuned.scores), "in_flight": best.method.in_flight},
            "space": best.method.space.to_json(),
            "options": provenance.options_json(setup.options),
            "repeat": setup.typed or provenance.repeat_command(setup),
            "versions": provenance.versions(setup),
        }

    def _importance(self) -> dict[str, Any]:
        """Of the saved model; and of each method's model in `compare`, or of each outer model in `tune`."""
        if self.setup.command == "compare":
            across, refits = "methods", {entry.method.name: entry.refits[FINAL] for entry in self.methods}
        else:
            across = "folds"
            refits = {f"outer {i}": self.best.refits[i] for i in range(len(self.setup.plan.outer))}
        models = {name: shares(refit.reading.gain, self.names) for name, refit in refits.items()}
        agreement = stability(list(models.values()))
        return {
            "total_gain": shares(self.best.refits[FINAL].reading.gain, self.names),
            "across": across,
            "models": models,
            "stability": agreement and asdict(agreement),
        }

    def _assess(self, summary: dict[str, Any], assessor: Assessor) -> None:
        summary["assessment"], summary["external"] = assessor.internal(), assessor.external()
        summary["classes"], summary["subgroups"] = assessor.classes(), assessor.subgroups()
        summary["external_classes"] = {name: assessor.classes(name) for name in self.setup.external}
        summary["external_subgroups"] = {name: assessor.subgroups(name) for name in self.setup.external}
        for name, baseline in summary["baselines"].items():
            baseline["assessment"], baseline["external"] = assessor.internal(name), assessor.external(name)
            baseline["differences"] = assessor.differences(None, name)
            baseline["external_differences"] = {
                t: assessor.differences(None, name, t) for t in self.setup.external
            }
        for entry in self.baselines:
            inner_score = self._choice(entry.refits[FINAL])["inner_score"]
            summary["baselines"][entry.method.name]["inner_score"] = inner_score

    def _compared(self, summary: dict[str, Any], assessor: Assessor) -> dict[str, Any]:
        names, best = [entry.method.name for entry in self.methods], self.best.method.name
        versus = {"against_default": DEFAULT, "against_best": best}
        tests = {key: assessor.against(names, other) for key, other in versus.items()}
        outside = {
            t: {k: assessor.against(names, o, t) for k, o in versus.items()} for t in self.setup.external
        }
        compared = {}
        for name, entry in zip(names, self.methods, strict=True):
            scores = entry.refits[FINAL].tuned.scores
            searches = _searches(entry.refits.values())
            training = sum(s.seconds for tuned in searches for s in tuned.scores)
            training += sum(refit.reading.seconds for refit in entry.refits.values())
            thinking = sum(tuned.thinking for tuned in searches)
            lowest = accumulate((loss_of(s) if s.complete else math.inf for s in scores), min)
            compared[name] = {
                "trials": len(scores),
                "seconds": training + thinking,
                "training_seconds": training,
                "thinking_seconds": thinking,
                **self._choice(entry.refits[FINAL]),
                "test": summary["assessment"] if name == best else assessor.internal(name),
                "external": summary["external"] if name == best else assessor.external(name),
                **{key: found.get(name) for key, found in tests.items()},
                "external_tests": {
                    t: {k: found.get(name) for k, found in by.items()} for t, by in outside.items()
                },
                "scores": [None if s.loss is None else self.sign * s.loss for s in scores],
                "best_so_far": [self.sign * loss if math.isfinite(loss) else None for loss in lowest],
                "outer": self._outer(entry),
                "in_flight": entry.method.in_flight,
                "space": entry.method.space.to_json(),
            }
        return compared


def _searches(refits: Iterable[Refit]) -> list[Tuned]:
    """In a holdout, one search serves two refits."""
    return list({id(refit.tuned): refit.tuned for refit in refits}.values())


def _requested(refits: list[Refit]) -> int:
    return sum(tuned.requested for tuned in _searches(refits)) + len(refits)


def _size(data: Dataset, index: np.ndarray | slice) -> dict[str, int | None]:
    y = data.y[index]
    return {"rows": len(y), "events": int(np.count_nonzero(y)) if data.schema.task == "binary" else None}
