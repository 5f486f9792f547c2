"""Decision trees and segmentation on polars frames, with every algorithm a plugin.

The public names are listed in `__init__.pyi`, and each is loaded when it is first used. `segment.plugin` has more, for
those who write plugins.
"""

from pkgutil import extend_path

import lazy_loader

from segment.base import forks  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__path__ = extend_path(__path__, __name__)  # Twilio's client lives at segment.analytics
__version__ = "0.1.0"
