"""Compare fusion methods on a data set: what to compare, the work, its summary and the page."""
