"""A Griffe extension for the reference."""

import re

import griffe

_SHARED = re.compile(r"^(\w+(?:, \w+)+)(?: : (.*))?$", re.MULTILINE)


class SharedEntries(griffe.Extension):
    """Keeps `a, b, c` as one entry. Griffe would repeat it for each name, with the type and default of the first."""

    def on_object(self, *, obj, **_):
        if obj.docstring is None:
            return
        for names, stated in _SHARED.findall(obj.docstring.value):
            first, *others = names.split(", ")
            for section in obj.docstring.parsed:
                if isinstance(section, griffe.DocstringSectionParameters):
                    section.value = [entry for entry in section.value if entry.name not in others]
                    for entry in section.value:
                        if entry.name == first:
                            entry.name, entry.annotation, entry.default = names, stated or None, None
