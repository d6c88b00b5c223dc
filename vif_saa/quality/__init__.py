"""Metrics, segmenters, detectors and the label-free monitor."""
