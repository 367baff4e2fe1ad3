"""The figures of a study with `classes`, from the stored probabilities."""
