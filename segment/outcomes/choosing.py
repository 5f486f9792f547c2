"""Which outcome a verb's roles and target call for, and how a model remembers it."""

from collections.abc import Iterable
from copy import copy
from typing import Any, cast

import msgspec

from segment.base.errors import SegmentError
from segment.base.wording import listed
from segment.columns.column import Column
from segment.columns.sample import Sample
from segment.outcomes.response import Response, Setup
from segment.outcomes.totals import Totals
from segment.registry.catalog import current
from segment.registry.configured import reconfigure, settings_for
from segment.registry.contracts import Outcome, Role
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

    def response(self) -> Response:
        method = reconfigure(Outcome, self.name, self.settings, self.plugin)
        if not isinstance(response := method(self.setup), Response):
            raise method.fault("must make a segment.plugin.Response")
        response.name = self.name
        return response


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


class OutcomeKeywords:
    """Those of a verb's keywords that belong to outcomes. They are taken out before the target's level is known."""

    def __init__(self, given: dict[str, Any], for_tree: bool) -> None:
        every, name = installed(), given.pop("outcome", None)
        known = {key for each in every for key in declared(each.settings) if for_tree or key not in each.for_trees_only}
        self.names = [*roles_of(every), *sorted(known)]
        self.columns = {role: given.pop(role) for role in roles_of(every) if role in given}
        self.settings = {key: given.pop(key) for key in known if key in given}
        wanted = (
            every if every and name is None else [cast(Outcome, current().find("outcome", name or "classes").method)]
        )
        self.candidates = [each for each in wanted if roles_of([each]).keys() == self.columns.keys()]
        if not self.candidates:
            needs = (
                f"{each.name} takes {listed(f'{r.name}=' for r in each.roles) or 'only a target'}" for each in wanted
            )
            raise SegmentError(f"No outcome takes just the roles that were given: {'; '.join(needs)}.")
        self.roles = roles_of(self.candidates)

    @property
    def others(self) -> dict[Role, str]:
        return {self.roles[role]: column for role, column in self.columns.items()}

    def choose(self, sample: Sample, event: int | None, survey: bool, assumed: bool = False) -> OutcomeRecord:
        target, given = sample.target, dict(self.settings)
        columns = {"target": target} | {role: feature.column for role, feature in sample.others.items()}
        setup = Setup(columns, event, sample.weight is not None, survey, assumed)
        fitting = [each.name for each in self.candidates if target.level in each.targets]
        if not fitting:
            levels = listed(dict.fromkeys(level for each in self.candidates for level in each.targets), "or")
            raise SegmentError(
                f"This outcome takes a {levels} target, and {target.name!r} is {target.level}. Declare it so."
            )
        name, *others = [name for name in fitting if name in _DEFAULTS] or fitting
        if others:
            raise SegmentError(f"The outcomes {listed(fitting)} all fit. Choose one with outcome= (--outcome).")
        chosen = settings_for(Outcome, name, given)
        for key in given:
            owners = listed(each.name for each in installed() if key in declared(each.settings))
            raise SegmentError(f"{key}= applies to {owners}, but {target.name!r} is taken as {name}. Leave it out.")
        return OutcomeRecord(name, chosen.plugin, chosen.values(), setup)
