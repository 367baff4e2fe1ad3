"""One 64-bit number for each row of a matrix. Stored models hold them, so they must never change."""

import numpy as np
import xxhash

from mvaflow.arrays import FloatArray, IntArray
from mvaflow.events.columns import Column, is_text
from mvaflow.parallel import blocks


def hash_factors(n_words: int) -> IntArray:
    return np.array([xxhash.xxh3_64_intdigest(b"%d" % j) | 1 for j in range(n_words)], np.uint64)


def hash_rows(
    x: FloatArray, columns: IntArray | slice = slice(None), dtype: type | None = None, ignored_bits: int = 0
) -> IntArray:
    """Σ kⱼ·wⱼ mod 2⁶⁴, over a row's 32-bit words wⱼ once it is rounded to `dtype`, with fixed random kⱼ.

    −0 counts as 0, and all NaN as the same. Each word is divided by 2^`ignored_bits` and rounded.
    """
    n_words = x[:0, columns].shape[1] * np.dtype(dtype or x.dtype).itemsize // 4
    factors = hash_factors(n_words)
    hashes = np.empty(len(x), np.uint64)
    for rows in blocks(len(x), 2**12):
        with np.errstate(over="ignore", invalid="ignore"):
            values = np.add(x[rows, columns], 0.0, dtype=dtype, order="C")
        if (is_missing := np.isnan(values)).any():
            np.copyto(values, np.nan, where=is_missing)
        words = values.view(np.uint32)
        if ignored_bits:
            words += 2 ** (ignored_bits - 1)
            words >>= ignored_bits
        np.einsum("ij,j->i", words, factors, out=hashes[rows])
    return hashes


def hash_columns(columns: list[Column]) -> IntArray:
    """An event number gives the same hash whether a file holds it as an integer or as a real."""
    total = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        if is_text(values):
            words = np.array([xxhash.xxh3_64_intdigest(text.encode()) for text in values], np.uint64)
        elif values.dtype.kind == "f":
            reals = values.astype(float)
            whole = (reals == np.rint(reals)) & (abs(reals) < 2**63)
            words = np.where(whole, np.where(whole, reals, 0).astype(np.int64), reals.view(np.int64))
        else:
            words = values
        # The finaliser of SplitMix64, which makes neighbouring numbers unrelated.
        total = total + words.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        total = (total ^ (total >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        total = (total ^ (total >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        total ^= total >> np.uint64(31)
    return total
