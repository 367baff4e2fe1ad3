"""Seeds that depend on what a piece of work is, never on when or where it runs."""

from hashlib import blake2b


def derive_seed(seed: int, *identity: str | int) -> int:
    """An independent 32-bit seed for the work that `identity` names."""
    text = "\0".join(str(part) for part in (seed, *identity))
    return int.from_bytes(blake2b(text.encode(), digest_size=4).digest(), "big")
