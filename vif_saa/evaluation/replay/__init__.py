"""Replay a bag through the live pipeline and monitor, and report on it. Start at `run.replay`."""
