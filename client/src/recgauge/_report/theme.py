"""The colours that differ between the light and the dark theme."""

import re

from markupsafe import Markup

# By each colour of the light theme: its name in CSS, and the colour that takes its place in the dark.
_THEMED = {
    "#ffffff": ("paper", "#14181d"),
    "#1c2530": ("ink", "#e6eaee"),
    "#566270": ("soft", "#a5b0bc"),
    "#e4e8ec": ("grid", "#2f3740"),
    "#e9f1f8": ("band", "#213446"),
    "#0072b2": ("blue", "#4aa3e0"),
    "#56b4e9": ("sky", "#a8dcf7"),
    "#d55e00": ("rust", "#f0833a"),
    "#332288": ("indigo", "#9d8df1"),
    "#222222": ("black", "#d9d9d9"),
    "#17794a": ("green", "#55c58b"),
    "#c0362c": ("red", "#f58a80"),
    "#a86500": ("amber", "#e8b04a"),
}

LIGHT = Markup(" ".join(f"--{name}: {light};" for light, (name, _) in _THEMED.items()))
DARK = Markup(" ".join(f"--{name}: {dark};" for name, dark in _THEMED.values()))


def themed(style: str) -> str:
    """A colour, or a drawing's markup, with each colour that depends on the theme as a CSS variable."""
    return re.sub("|".join(_THEMED), lambda light: f"var(--{_THEMED[light[0]][0]})", style)
