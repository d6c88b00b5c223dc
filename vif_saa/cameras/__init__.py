"""Decoding, thermal gain, pairing and registration."""
