"""The fusion metrics, grouped by the intermediate work that they share."""
