"""Which friend belongs to which file. The order of two lists proves nothing, so only the names decide."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from operator import and_
from pathlib import PurePath

from mvaflow.remote.files import path_part

Words = tuple[str, ...]


def pair_by_name(files: Sequence[str], friends: Sequence[str]) -> dict[str, str]:
    """Raises a ValueError unless one rule turns the name of every file into that of its friend."""
    friends = list(dict.fromkeys(friends))
    if len(files) == len(friends) == 1:
        return {files[0]: friends[0]}
    if len(friends) < len(files):
        lacking = _without_friend(files, friends)
        raise ValueError(
            f"there are {len(files):,} files but {len(friends):,} friends, and each file needs its own"
            + (f": {lacking} has none" if lacking else "")
        )
    found: list[list[str]] = []
    # The more of a file's folders are in its friend's name, the surer the match.
    for depth in range(max(len(PurePath(path_part(file)).parts) for file in files), 0, -1):
        own = [_words(file, depth) for file in files]
        if found := _with_additions(own, friends, None) or _with_additions(own, friends, 1):
            break
    found = found or _by_differences(files, friends)
    if len(found) > 1:
        file, one, other = next(
            names for names in zip(files, *found[:2], strict=True) if names[1] != names[2]
        )
        problem = f"both {one} and {other} could be the friend of {file}"
    elif not found:
        file = _without_friend(files, friends) or f"{files[0]} and the others"
        problem = f"the names do not say which friend ({friends[0]}, ...) goes with {file}"
    else:
        return dict(zip(files, found[0], strict=True))
    raise ValueError(
        f"{problem}. A config can pair them, with friends: {{files: {{a.root: its_friend.root, ...}}}}"
    )


def _without_friend(files: Sequence[str], friends: Sequence[str]) -> str | None:
    """For messages: the first file whose name is in no friend's, if those of others are."""
    parts = {
        words[start:stop]
        for words in (_words(friend, 1) for friend in friends)
        for start, stop in combinations(range(len(words) + 1), 2)
    }
    lacking = [file for file in files if _words(file, 1) not in parts]
    return lacking[0] if 0 < len(lacking) < len(files) else None


def _words(name: str, depth: int | None) -> Words:
    """The words and numbers in the last `depth` parts of a path, without its ending."""
    path = PurePath(re.sub(r"(\.[A-Za-z]\w*)?(\.gz|\.bz2|\.xz)?$", "", path_part(name), count=1))
    text = "/".join(path.parts[-depth:] if depth else path.parts)
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", text))


def _with_additions(own: list[Words], friends: Sequence[str], depth: int | None) -> list[list[str]]:
    """The ways to get each friend by putting the same words around its file's: tt_1 and sf/tt_1_new.

    There may be friends to spare, but they must have those words too. Else tt would get tt_ext_new.
    """
    by_words: dict[Words, list[str]] = {}
    for friend in friends:
        by_words.setdefault(_words(friend, depth), []).append(friend)
    first = own[0]
    additions = {
        (words[:i], words[i + len(first) :])
        for words in by_words
        for i in range(len(words) - len(first) + 1)
        if words[i : i + len(first)] == first
    }
    found = []
    for before, after in sorted(additions) if len(set(own)) == len(own) else ():
        if all(w[: len(before)] == before and w[len(w) - len(after) :] == after for w in by_words):
            matches = [by_words.get(before + words + after, []) for words in own]
            if all(matches):
                found += [[match[0] for match in matches], [match[-1] for match in matches]]
    return [list(way) for way in dict.fromkeys(map(tuple, found))]


def _by_differences(files: Sequence[str], friends: Sequence[str]) -> list[list[str]]:
    """The files differ from each other just as the friends do: nano_1, nano_2 and sf_1, sf_2."""
    ours, theirs = _differences(files), dict(zip(_differences(friends), friends, strict=True))
    is_one_to_one = len(files) == len(friends) == len(theirs) and set(ours) == theirs.keys()
    return [[theirs[words] for words in ours]] if is_one_to_one else []


def _differences(names: Sequence[str]) -> list[Words]:
    """What is left of each name without the words that all have."""
    listed = [list(_words(name, None)) for name in names]
    for word in reduce(and_, map(Counter, listed)).elements():
        for words in listed:
            words.remove(word)
    return list(map(tuple, listed))
