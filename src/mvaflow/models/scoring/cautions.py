"""What a user is told about events whose outputs may mislead."""

import logging


def too_good(model: str, n_training: int) -> str:
    return (
        f"{n_training:,} of the events trained {model}, so its outputs for them are too good. Train with "
        "'split: {folds: 5}', and each event gets a model that never saw it."
    )


def unseen_values(feature: str, count: int) -> str:
    return f"{count:,} of the events have a value of {feature} that training never saw. It has no effect."


def warn(message: str) -> None:
    # A program may want just these scores, to show overtraining. So this neither raises nor uses
    # `warnings`, which a filter can turn into errors.
    logging.getLogger("mvaflow").warning(message)


def warn_too_good(model: str, n_training: int) -> None:
    warn(too_good(model, n_training))
