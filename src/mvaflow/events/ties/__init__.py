"""The rows that belong to one collision or are copies, and so must stay on one side of a split."""
