"""Where the shipped files are, in a checkout and in an installation alike."""

from pathlib import Path

MODELS = Path(__file__).parent / "models"
CONFIG = Path(__file__).parent / "config"
