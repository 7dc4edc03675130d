"""Display strings with no more digits than the interval supports. Decisions never use these."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

# Enough digits for any double written out in full.
_EXACT = Context(prec=700)


@dataclass(frozen=True)
class Rounded:
    """A value and its interval, as text. `interval` is empty if there is none."""

    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} {self.interval}" if self.interval else self.value


def display(value: float | None, low: float | None, high: float | None, reason: str = "") -> str:
    """The rounded value and interval, with the reason why either is absent."""
    text = rounded(value, low, high)
    if value is None:
        return f"{text}: {reason}"
    return f"{text} (no interval: {reason})" if reason and not text.interval else str(text)


def rounded(value: float | None, low: float | None, high: float | None) -> Rounded:
    """The value and interval, rounded to the digits that the interval supports. The interval is rounded outward."""
    if value is None:
        return Rounded("undefined")
    if low is None or high is None or low == high:
        return Rounded(significant(value, 3))
    centre, lower, upper = _decimal(value), _decimal(low), _decimal(high)
    half = (upper - lower) / 2
    # After the Particle Data Group: two digits of the half-width if it starts with 100 to 354, else one.
    keeps_two_digits = half.scaleb(2 - half.adjusted()) < 355
    place = half.adjusted() - 1 if keeps_two_digits else half.adjusted()
    while True:
        down, up = _round(lower, place, ROUND_FLOOR), _round(upper, place, ROUND_CEILING)
        if (down > 0) == (lower > 0) and (up < 0) == (upper < 0):
            return Rounded(_text(_round(centre, place, ROUND_HALF_EVEN)), f"[{_text(down)}, {_text(up)}]")
        # Rounding outward reached zero, which the interval excludes. With few users a bound can be 1e-30,
        # and that is shown by its own first digit, as is a value so small that it would round past that bound.
        place -= 1
        if place < half.adjusted() - 6:
            place = half.adjusted() - 1
            down = _round(lower, min(place, lower.adjusted()), ROUND_FLOOR)
            up = _round(upper, min(place, upper.adjusted()), ROUND_CEILING)
            middle = _round(centre, min(place, centre.adjusted()), ROUND_HALF_EVEN)
            return Rounded(_text(middle), f"[{_text(down)}, {_text(up)}]")


def significant(value: float, digits: int) -> str:
    """The value as text, with this many significant digits."""
    number = Context(prec=digits, rounding=ROUND_HALF_EVEN).plus(_decimal(value))
    return _text(_round(number, number.adjusted() - digits + 1, ROUND_HALF_EVEN)) if number else "0"


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value)))


def _round(number: Decimal, place: int, rounding: str) -> Decimal:
    """The number, rounded to a multiple of 10 to the power `place`."""
    return number.quantize(Decimal(1).scaleb(place), rounding, _EXACT)


def _text(number: Decimal) -> str:
    """The number in plain digits, or with an exponent if it is very small or very large."""
    if not number:
        return f"{abs(number):f}" if -12 < number.adjusted() <= 0 else "0"
    return f"{number:f}" if -9 < number.adjusted() < 15 else f"{number:e}"
