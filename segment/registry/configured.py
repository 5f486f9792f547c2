"""A method together with its checked settings and the methods that it uses."""

import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import msgspec
import numpy as np

from segment.base.arrays import Ints
from segment.base.errors import SegmentError, unknown
from segment.base.wording import listed
from segment.registry.association import Association
from segment.registry.catalog import current
from segment.registry.contracts import Merger, Method
from segment.registry.inputs import CountTables, Level
from segment.registry.settings import Settings, checked, declared

Kind = TypeVar("Kind", bound=Method, covariant=True)


@dataclass(frozen=True)
class Configured(Generic[Kind]):
    """A method with its checked settings. Calling it calls the method's function; a failure names the plugin.

    Attributes
    ----------
    method, plugin, settings
        The method, its plugin's name, and its `Settings`.
    parts : dict of Configured
        The methods that it uses, by kind.

    Examples
    --------
    >>> plugin.configure(sg.Splitter, "chaid", {}).parts["merger"].method.name
    'kass'
    """

    method: Kind
    plugin: str
    settings: Settings
    parts: dict[str, "Configured[Method]"]

    def __call__(self, *inputs: Any) -> Any:
        return self.guarded(self.method.function, *inputs, **self.parts)

    def guarded(self, function: Callable[..., Any], *inputs: Any, **parts: Any) -> Any:
        """Call one of the method's functions with its settings. If it fails, the error names the plugin."""
        try:
            return function(*inputs, self.settings, **parts)
        except (SegmentError, MemoryError):
            raise
        except Exception as error:
            raise self.fault(f"failed with {located(error)}") from error

    def fault(self, problem: str) -> SegmentError:
        """An error that names the method and its plugin."""
        return SegmentError(f"The {self.method.kind} {self.method.name!r} of the plugin {self.plugin!r} {problem}.")

    def values(self) -> dict[str, Any]:
        """Every setting in force, in the form that is saved."""
        own: dict[str, Any] = msgspec.to_builtins(self.settings)
        return own | {name: value for part in self.parts.values() for name, value in part.values().items()}

    def check_target(self, name: str, level: Level, outcome: str) -> None:
        """Refuse a target or an outcome that the method cannot take."""

        def takes(method: Method) -> bool:
            return level in method.targets and outcome in (method.outcomes or [outcome])

        if not takes(method := self.method):
            able = listed((entry.method.name for entry in current().entries(method.kind) if takes(entry.method)), "or")
            levels = listed(method.targets, "or")
            problem = f"takes a {levels} target, and {name!r} is {level}. Declare another level for it, or use"
            problem = f"does not take the outcome {outcome!r}. Use" if level in method.targets else problem
            raise SegmentError(f"The {method.kind} {method.name!r} {problem} {able}.")
        for part in self.parts.values():
            part.check_target(name, level, outcome)


def located(error: Exception) -> str:
    """An exception caught around a plugin's function, with the last line of the plugin's own that it passed."""
    frames = list(traceback.walk_tb(error.__traceback__))[1:]
    packages = [str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames]
    own = [(frame, line) for (frame, line), package in zip(frames, packages, strict=True) if package == packages[0]]
    place = f" ({own[-1][0].f_code.co_filename}, line {own[-1][1]})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def settings_for(kind: type[Kind], name: str, given: dict[str, Any]) -> Configured[Kind]:
    """A method, with its settings taken out of a verb's keywords."""
    names = _configure(kind.kind, name, given).values()
    return configure(kind, name, {key: given.pop(key) for key in names if key in given})


def configure(kind: type[Kind], name: str, given: Mapping[str, Any], also: Collection[str] = ()) -> Configured[Kind]:
    """Find a method and check the settings given.

    Parameters
    ----------
    kind : type
        Such as `Splitter`.
    name : str
        The method's name.
    given : mapping
        Settings, for it and the methods that it uses.
    also : collection of str
        The verb's own keywords, which no setting may share. The error message lists them too.

    Examples
    --------
    >>> plugin.configure(sg.Merger, "kass", {"alpha_merge": 0.01}).settings.alpha_merge
    0.01
    """
    configured = _configure(kind.kind, name, given)
    valid = configured.values()
    for setting in valid.keys() & also:
        raise configured.fault(f"has a setting named {setting!r}, which the verb takes for itself; rename it")
    for setting in given:
        if setting not in valid:
            raise unknown("setting", setting, [*valid, *also], f" for {configured.method.name}")
    return cast(Configured[Kind], configured)


def reconfigure(kind: type[Kind], name: str, settings: Mapping[str, Any], plugin: str) -> Configured[Kind]:
    """A saved model's method."""
    if not any(entry.method.name == name for entry in current().entries(kind.kind)):
        remedy = "Add it again with `segment.register`" if plugin == "local" else "Install it"
        raise SegmentError(f"This needs the plugin {plugin!r}, for the {kind.kind} {name!r}. {remedy}.")
    return configure(kind, name, settings)


def _configure(kind: str, name: str, given: Mapping[str, Any]) -> Configured[Method]:
    method, plugin = current().find(kind, name)
    settings = checked(method.settings, {key: given[key] for key in declared(method.settings) if key in given})
    parts = {part: _configure(part, getattr(settings, part), given) for part in method.uses}
    return Configured(method, plugin, settings, parts)


def merge_categories(merger: Configured[Merger], tables: CountTables, test: Association) -> Ints:
    """Run a merger of either form. Each category gets the position of the first category in its group.

    Parameters
    ----------
    merger : Configured
        The merger.
    tables : CountTables
        Without floating categories. The result has shape (tables, categories).
    test : Association
        Handed to the merger.

    Examples
    --------
    >>> sg.register(sg.Merger("ends", lambda table, test, settings: [7, 3, 7]))
    >>> no = np.array([False])
    >>> tables = sg.CountTables(np.ones((1, 3, 2)), np.array([3]), no, no, sg.Task("nominal", 2))
    >>> groups = sg.merge_categories(plugin.configure(sg.Merger, "ends", {}), tables, test=None)
    >>> (groups == groups[0, 0]).tolist()
    [[True, False, True]]
    """
    height = tables.cells.shape[1]
    groups = np.tile(np.arange(height), (len(tables), 1))
    if merger.method.batch:
        groups = np.where(groups < tables.size[:, None], merger(tables, test), height + groups)
    else:
        for row, table in zip(groups, tables, strict=True):
            if len(table.cells) > 1:
                found = np.asarray(merger(table, test))
                if found.shape != (len(table.cells),):
                    raise merger.fault(f"must return a group for each of {len(table.cells)} categories")
                row[: len(found)] = np.unique(found, return_inverse=True)[1]
    first, every = np.full(2 * groups.size, height), 2 * height * np.arange(len(tables))[:, None]
    np.minimum.at(first, (every + groups).ravel(), np.tile(np.arange(height), len(tables)))
    leaders: Ints = first[every + groups]
    if (np.diff(leaders[tables.ordered], axis=1) < 0).any():
        raise merger.fault("grouped ordered categories that are not neighbours")
    return leaders
