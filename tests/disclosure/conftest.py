import html

import pytest

from segment.render import charts


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of a report's time. Each chart's words and values stand in for it."""
    monkeypatch.setattr(charts, "as_svg", lambda chart: html.escape(repr(chart)))
