"""Numbers as a physicist prints them."""

import math

from mvaflow.metrics.measurement import Measurement

_RESIDUE = 1e-12


def pdg_round(value: float, error: float) -> tuple[str, str, int]:
    """Value, error and their common power of ten, by the Particle Data Group's rule.

    Where the error's three leading digits are 100 to 354, two are kept; for 355 to 949, one; 950 to 999
    round up to 1000, of which two are kept. The value ends at the same place.
    """
    mantissa, _, power = f"{error:.2e}".partition("e")
    leading = round(float(mantissa) * 100)
    last_place = int(power) - (leading <= 354)
    if leading >= 950:
        error = 10.0 ** (int(power) + 1)
    magnitude = math.floor(math.log10(max(abs(value), error)))
    exponent = magnitude if magnitude < -4 or last_place > 3 else 0
    decimals = exponent - last_place

    def text(number: float) -> str:
        return f"{round(number / 10.0**exponent, decimals) + 0.0:.{max(decimals, 0)}f}"

    return text(value), text(error), exponent


def without_residue(number: float, scale: float) -> float:
    """0 for what floating-point arithmetic leaves of a difference between equal numbers of size `scale`."""
    return 0.0 if abs(number) < _RESIDUE * abs(scale) else number


def shown_shift(shift: Measurement, scale: float = 1.0) -> Measurement:
    """A difference between numbers of size `scale`, with its value and error `without_residue`."""
    return Measurement(without_residue(shift.value, scale), without_residue(shift.error, scale))


def format_number(value: float | None, digits: int = 4) -> str:
    """A count in full, any other number to `digits` significant digits."""
    if value is None or math.isnan(value):
        return "–"
    if isinstance(value, int) or 10**digits <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:z.{digits}g}"


def format_measurement(measured: Measurement | None, percent: bool = False) -> str:
    """'value ± error', or the value alone where the error is zero or unknown."""
    if measured is None or math.isnan(measured.value):
        return format_number(None)
    scale, unit = (100, "%") if percent else (1, "")
    if not measured.error > math.ulp(measured.value):
        return format_number(measured.value * scale, 6) + unit
    value, error, exponent = pdg_round(measured.value * scale, measured.error * scale)
    if exponent:
        return f"({value} ± {error})e{exponent}{unit}"
    return f"({value} ± {error}){unit}" if unit else f"{value} ± {error}"


def format_with_systematic(measured: Measurement, systematic: float, percent: bool = False) -> str:
    """'(value ± error stat ± systematic syst)', or `format_measurement` where the systematic is unknown.

    The value and its statistical error are rounded as they are without a systematic one, which gets as many
    decimal places.
    """
    if not math.isfinite(systematic + measured.value + measured.error):
        return format_measurement(measured, percent)
    scale, unit = (100, "%") if percent else (1, "")
    measured, systematic = measured.scaled(scale), scale * systematic
    if not measured.error > math.ulp(measured.value):
        return f"({format_number(measured.value, 6)} ± {format_number(systematic, 2)} syst){unit}"
    value, error, exponent = pdg_round(measured.value, measured.error)
    size = f"{systematic / 10.0**exponent:.{len(error.partition('.')[2])}f}"
    return f"({value} ± {error} stat ± {size} syst){f'e{exponent}' * bool(exponent)}{unit}"
