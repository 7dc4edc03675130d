"""Finds an installed NumPy that another of the server's packages cannot work with, before either is imported.

pip leaves such a pair behind when a later install replaces one of the two.
"""

import contextlib
import re
from importlib import metadata

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from recgauge_server.serving.settings import CannotStart

_FIRST_ARROW_FOR_NUMPY_2 = 26  # Its metadata does not say so, which is why pyproject.toml has a ceiling.
_NUMPY_REQUIREMENT = re.compile(r"numpy *\(?([<>=!~][^;()]*)\)?")


def check_numpy() -> None:
    """Raises CannotStart, with the command that cures it, if pyarrow, SciPy or numba refuses the installed NumPy."""
    with contextlib.suppress(metadata.PackageNotFoundError):  # Without metadata there is nothing to judge by.
        numpy = Version(metadata.version("numpy"))
        for name in ("pyarrow", "scipy", "numba"):
            package = metadata.distribution(name)
            if not _numpy_range(name, package).contains(numpy, prereleases=True):
                raise CannotStart(
                    f"The installed {name} {package.version} does not work with the installed NumPy {numpy}, "
                    f"so run: pip install {_cure(name, numpy)}"
                )


def _numpy_range(name: str, package: metadata.Distribution) -> SpecifierSet:
    if name == "pyarrow" and Version(package.version).major >= _FIRST_ARROW_FOR_NUMPY_2:
        return SpecifierSet(">=2")
    matches = map(_NUMPY_REQUIREMENT.fullmatch, package.requires or ())
    return SpecifierSet(",".join(match[1] for match in matches if match))


def _cure(name: str, numpy: Version) -> str:
    """What to give pip. NumPy 1 is kept, since another package is most likely holding it there."""
    if name == "pyarrow":
        return f"'pyarrow<{_FIRST_ARROW_FOR_NUMPY_2}'"
    return f"{name} 'numpy<2'" if numpy.major < 2 else name
