"""A classification study with `classes`, in place of signal and background."""
