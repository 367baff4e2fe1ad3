import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvaflow.metrics.measurement import Measurement
from mvaflow.report.blocks import plain_text, spans
from mvaflow.report.rounding import format_measurement, shown_shift
from mvaflow.studies.shared.phrases import generated_sentence, lead_sentence, stored_note
from mvaflow.wording import ticked


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        (
            {"a": (3.5, 1)},
            "over a is significant: on the same events, the difference is 3.5 ± 1.0, or 3.5 standard",
        ),
        ({"a": (2.5, 1)}, "over a is marginal"),
        ({"a": (1.9, 1)}, "over a is not significant"),
        ({"second": (1, 0.1), "third": (2, 1.5)}, "closest rival, third, is not significant"),
        ({"a": (1, 1), "b": (9, 1), "c": (2, 1.5)}, "over a and c is not significant"),
        ({"twin": (0, 0), "b": (9, 1)}, "no lead over twin"),
        ({"a": (1, 0), "unranked": (math.nan, math.nan)}, "over a is significant"),
    ],
)
def test_the_lead_is_judged_against_the_closest_rival(gaps, expected):
    assert expected in plain_text(lead_sentence({name: Measurement(*gap) for name, gap in gaps.items()}))


def test_a_model_without_rivals_has_no_lead():
    assert lead_sentence({}) == ""


def test_generated_events_say_so():
    assert generated_sentence([None, None]) == ""
    assert plain_text(generated_sentence(["arc", "arc"])).startswith(
        " The samples are examples that mvaflow generated (generate: arc)"
    )
    assert generated_sentence(["arc", None]).startswith(" Some of the samples")


@given(st.text("a` +", min_size=1).filter(lambda name: name == name.strip()))
def test_a_name_in_a_stored_note_is_set_in_code_type_whole(name):
    shown = spans(stored_note(f"{ticked(name)} and {ticked(name)}."))
    assert shown == [(name, True), (" and ", False), (name, True), (".", False)]


@pytest.mark.parametrize(
    ("shift", "scale", "text"),
    [((1e-17, 3e-18), 1, "0"), ((-4e-11, 0), 1e5, "0"), ((2e-15, 1e-15), 1e-12, "(2.0 ± 1.0)e-15")],
)
def test_a_shift_that_only_rounding_gives_is_zero(shift, scale, text):
    assert format_measurement(shown_shift(Measurement(*shift), scale)) == text
