"""Where the shipped files are, in a checkout and in an installation alike, and the cached ones."""

import os
from pathlib import Path

MODELS = Path(__file__).parent / "models"
CONFIG = Path(__file__).parent / "config"


def user_cache() -> Path:
    """Return the user's folder for what is built on this machine."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "vif_saa")
