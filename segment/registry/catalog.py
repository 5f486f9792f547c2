"""The registry: which methods there are, and which plugin gave each."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

import pluggy
import polars as pl

from segment.base.errors import SegmentError, SegmentWarning, unknown
from segment.base.wording import quoted
from segment.registry.contracts import Method
from segment.registry.kinds import HOOKS, KINDS, PROJECT, SPECS


class Entry(NamedTuple):
    method: Method
    plugin: str


class Registry:
    """The methods that verbs can find. A new one is empty; a test can build its own and make it current with `using`.

    Attributes
    ----------
    broken : dict
        The error of each plugin that failed to load.

    Examples
    --------
    >>> sg.Registry.installed().find("splitter", "cart").plugin
    'cart'
    """

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], list[Entry]] = {}
        self.broken: dict[str, str] = {}

    @classmethod
    def installed(cls) -> "Registry":
        """The plugins that are installed. A broken one is reported, and the rest load."""
        registry = cls()
        for point in sorted(entry_points(group=PROJECT), key=lambda point: point.name):
            try:
                for method in offered(point.load()):
                    registry._entries.setdefault((method.kind, method.name), []).append(Entry(method, point.name))
            except (Exception, SystemExit) as error:
                registry.broken[point.name] = f"{type(error).__name__}: {error}"
                warnings.warn(registry._breakage(point.name), SegmentWarning, stacklevel=2)
        return registry

    def register(self, plugin: object, name: str = "local", replace: bool = False) -> None:
        """Add a method, or every method that a module's or an object's hooks offer."""
        methods = offered(plugin)
        if not methods:
            raise SegmentError(f"{plugin!r} offers no method. Pass a method, or a module with segment_* hooks.")
        for method in methods:
            taken = self._entries.get((method.kind, method.name))
            if taken and not replace:
                raise SegmentError(
                    f"The plugin {taken[0].plugin!r} already has a {method.kind} named {method.name!r}. "
                    "Choose another name, or pass replace=True."
                )
        self._entries |= {(method.kind, method.name): [Entry(method, name)] for method in methods}

    def entries(self, kind: str | None = None) -> list[Entry]:
        """Every method with its plugin, or those of one kind."""
        return [entry for key, found in self._entries.items() for entry in found if kind in (None, key[0])]

    def find(self, kind: str, name: str) -> Entry:
        found = self._entries.get((kind, name)) or self._entries.get((kind, str(name).lower().replace("-", "_")))
        if not found:
            error = unknown(kind, name, sorted(entry.method.name for entry in self.entries(kind)))
            raise SegmentError(" ".join([str(error), *map(self._breakage, self.broken)]))
        if len(found) > 1:
            plugins = quoted(entry.plugin for entry in found)
            raise SegmentError(f"The plugins {plugins} each have a {kind} named {name!r}. Uninstall one of them.")
        return found[0]

    def _breakage(self, plugin: str) -> str:
        return f"The plugin {plugin!r} could not be loaded ({self.broken[plugin]}). Mend or uninstall it."


def offered(plugin: object) -> list[Method]:
    if isinstance(plugin, Method):
        return [plugin]
    manager = pluggy.PluginManager(PROJECT)  # one each, so that a failure cannot take another plugin with it
    manager.add_hookspecs(SPECS)  # type: ignore[arg-type]
    manager.register(plugin)
    manager.check_pending()
    methods = []
    for kind, contract in KINDS.items():
        for offer in getattr(manager.hook, HOOKS[kind])():
            for method in offer:
                if not isinstance(method, contract):
                    raise SegmentError(f"{HOOKS[kind]} must return a list of segment.{contract.__name__}.")
                methods.append(method)
    return methods


_chosen: ContextVar[Registry | None] = ContextVar("registry", default=None)
_installed = cache(Registry.installed)


def current() -> Registry:
    return _chosen.get() or _installed()


@contextmanager
def using(registry: Registry) -> Iterator[Registry]:
    """Make a registry current within a `with` block.

    Parameters
    ----------
    registry : Registry
        Where verbs find methods, and `register` adds them.

    Examples
    --------
    >>> with sg.using(sg.Registry()):
    ...     sg.methods().height
    0
    """
    token = _chosen.set(registry)
    try:
        yield registry
    finally:
        _chosen.reset(token)


def register(plugin: object, name: str = "local", replace: bool = False) -> None:
    """Add a method, or a module with hooks, without packaging it.

    Parameters
    ----------
    plugin : method, module or object
        A method such as a `Splitter`, or anything with `segment_*` hooks.
    name : str, default "local"
        The plugin's name.
    replace : bool, default False
        Replace a method of the same kind and name, so that a notebook cell can run again.

    Examples
    --------
    >>> sg.register(sg.Splitter("never", lambda table, settings: None))
    >>> "never" in sg.methods()["name"]
    True
    """
    current().register(plugin, name, replace)


def find(kind: str, name: str) -> Method:
    """A registered method. This is how one plugin reaches another.

    Parameters
    ----------
    kind, name : str
        As `methods` lists them.

    Examples
    --------
    >>> sg.find("splitter", "cart").input
    'rows'
    """
    return current().find(kind, name).method


def methods() -> pl.DataFrame:
    """Every registered method, and every plugin that failed to load.

    Examples
    --------
    >>> sg.methods().columns
    ['kind', 'name', 'plugin', 'summary']
    """
    registry = current()
    rows = [(method.kind, method.name, plugin, method.summary) for method, plugin in registry.entries()]
    rows.sort(key=lambda row: (list(KINDS).index(row[0]), row[1]))
    rows += [("broken", plugin, plugin, problem) for plugin, problem in registry.broken.items()]
    return pl.DataFrame(rows, dict.fromkeys(["kind", "name", "plugin", "summary"], pl.String), orient="row")
