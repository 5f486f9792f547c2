"""Which outcome a verb's roles and target call for, and how a model remembers it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from datetime import timedelta
from typing import Any, cast

import msgspec

from segment.base.arrays import Floats
from segment.base.errors import SegmentError
from segment.base.notes import Note
from segment.base.wording import listed, quoted
from segment.columns.column import Column
from segment.columns.grids import MOST_POINTS, grid_of
from segment.columns.roles import Roles
from segment.columns.sample import Sample
from segment.outcomes.response import Response, Setup
from segment.outcomes.totals import Totals
from segment.registry.catalog import current
from segment.registry.configured import Configured, reconfigure, settings_for
from segment.registry.contracts import Outcome, Requirement, Role
from segment.registry.settings import declared

_DEFAULTS = ("classes", "amounts")  # installing another outcome must not change what a plain target means


class OutcomeRecord(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    plugin: str
    settings: dict[str, Any]
    setup: Setup

    @property
    def target(self) -> Column:
        return self.setup.columns["target"]

    def method(self) -> Configured[Outcome]:
        return reconfigure(Outcome, self.name, self.settings, self.plugin)

    def requirements(self, columns: Mapping[str, Column]) -> Sequence[Requirement]:
        return _requirements(self.method(), columns)

    def settled(self, response: Response, leaves: Totals) -> "OutcomeRecord":
        return msgspec.structs.replace(self, settings=self.settings | response.settled(leaves))

    def response(self) -> Response:
        method = self.method()
        if not isinstance(response := method(self.setup), Response):
            raise method.fault("must make a segment.plugin.Response")
        response.name = self.name
        return response


def _requirements(outcome: Configured[Outcome], columns: Mapping[str, Column]) -> Sequence[Requirement]:
    requires = outcome.method.requires
    return outcome.guarded(requires, columns) if requires else ()


def rooted(response: Response, root: Totals) -> Response:
    response = copy(response)
    response.root = root
    return response


def weight_notes(setup: Setup) -> list[str]:
    tests = "allow for the design effect" if setup.survey else "ignore the design effect, so they are too confident"
    return [
        f"Estimates and shares are weighted, and counts of cases are not. Tests and intervals {tests}."
    ] * setup.weighted


def installed() -> list[Outcome]:
    return [cast(Outcome, entry.method) for entry in current().entries("outcome")]


def roles_of(outcomes: Iterable[Outcome]) -> dict[str, Role]:
    return {role.name: role for outcome in outcomes for role in outcome.roles}


def _in_days(value: Any) -> Any:
    return value / timedelta(days=1) if isinstance(value, timedelta) else value


class OutcomeKeywords:
    """Those of a verb's keywords that belong to outcomes. They are taken out before the target's level is known."""

    def __init__(self, given: dict[str, Any], for_tree: bool) -> None:
        every, name = installed(), given.pop("outcome", None)
        known = {key for each in every for key in declared(each.settings) if for_tree or key not in each.for_trees_only}
        self.names = [*roles_of(every), *sorted(known)]
        self.columns = {role: given.pop(role) for role in roles_of(every) if role in given}
        self.settings = {key: _in_days(given.pop(key)) for key in known if key in given}
        wanted = (
            every if every and name is None else [cast(Outcome, current().find("outcome", name or "classes").method)]
        )
        self.candidates = [each for each in wanted if roles_of([each]).keys() == self.columns.keys()]
        if not self.candidates:
            needs = (
                f"{each.name} takes {listed(f'{r.name}=' for r in each.roles) or 'only a target'}" for each in wanted
            )
            stated = listed(f"{role}=" for role in self.columns) or "only a target"
            raise SegmentError(f"No outcome takes {stated}. Give the roles of one: {'; '.join(needs)}.")
        self.roles = roles_of(self.candidates)

    @property
    def others(self) -> dict[Role, str]:
        return {self.roles[role]: column for role, column in self.columns.items()}

    def requirements(self, columns: Mapping[str, Column]) -> Sequence[Requirement]:
        return _requirements(self._configured(columns["target"]), columns) if "target" in columns else ()

    def choose(
        self,
        sample: Sample,
        event: int | None,
        roles: Roles,
        distinct: Callable[[str, int], Floats] | None = None,
        for_tree: bool = False,
    ) -> tuple[OutcomeRecord, list[str]]:
        """`distinct` is the source's. With the outcome come any notes."""
        target, chosen = sample.target, self._configured(sample.target)
        if chosen.method.needs_event and roles.event is None:
            raise SegmentError(
                f"Say which value of {target.name!r} is the event, with event= (--event). It has "
                f"{quoted(target.categories)}."
            )
        columns = {"target": target} | {role: feature.column for role, feature in sample.others.items()}
        gridded = {role.name: columns[role.name].name for role in chosen.method.roles if role.gridded}
        values = {role: distinct(name, MOST_POINTS) for role, name in gridded.items() if distinct}
        notes = [
            f"{gridded[role]} has over {MOST_POINTS:,} distinct values, so they were rounded up to three digits."
            for role in values
            if len(values[role]) > MOST_POINTS
        ]
        grids, assumed = {role: grid_of(found) for role, found in values.items()}, for_tree and roles.event is None
        setup = Setup(columns, event, sample.weight is not None, roles.survey, assumed, grids)
        return OutcomeRecord(chosen.method.name, chosen.plugin, chosen.values(), setup), notes

    def _configured(self, target: Column) -> Configured[Outcome]:
        given = dict(self.settings)
        fitting = [each.name for each in self.candidates if target.level in each.targets]
        if not fitting:
            levels = listed(dict.fromkeys(level for each in self.candidates for level in each.targets), "or")
            raise SegmentError(
                f"This outcome takes a {levels} target, and {target.name!r} is {target.level}. Declare another level "
                "for it, or choose another column."
            )
        name, *others = [name for name in fitting if name in _DEFAULTS] or fitting
        if others:
            raise SegmentError(f"The outcomes {listed(fitting)} all fit. Choose one with outcome= (--outcome).")
        chosen = settings_for(Outcome, name, given)
        for key in given:
            owners = [each for each in installed() if key in declared(each.settings)]
            if lacking := [role for role in roles_of(owners) if role not in self.columns]:
                raise SegmentError(f"{key}= needs {lacking[0]}= (--{lacking[0]}). Add that, or leave {key}= out.")
            names = listed(each.name for each in owners)
            raise SegmentError(f"{key}= applies to {names}, but {target.name!r} is taken as {name}. Leave it out.")
        return chosen


def cautions_of(response: Response, tables: Callable[[], Mapping[str, Floats]]) -> list[Note]:
    """The tables can cost a pass over the rows, so they are made only for an outcome that looks at them."""
    if type(response).cautions is Response.cautions:
        return []
    return [Note(text, "outcome", severity="caution") for text in response.cautions(tables())]
