"""A seeded, procedural two-band encounter."""
