"""Offline work: data sets, bags, studies, benchmarks and reports."""
