"""A classification with a `parameter`: each signal point is evaluated as a study of its own."""
