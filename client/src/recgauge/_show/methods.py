"""The names of statistical methods and the symbols of formulas, in words."""

LIST_SYMBOLS = (
    "For one user, k is the cut-off, n the list's length after the cut, R the number of relevant items, H the "
    "hits among them and r a rank from 1."
)

_JACKKNIFE = "the jackknife, which leaves out one user at a time"
_METHODS = {
    "padded_beta": "a beta interval, made cautious for rare hits",
    "clustered_beta": "a beta interval over whole users or clusters",
    "padded_t": "a paired t-test, made cautious for few differing users",
    "clustered_t": "a paired t-test over whole users or clusters",
    "paired_t": "the textbook paired t-test",
    "jackknife": _JACKKNIFE,
    "jackknife_log": f"{_JACKKNIFE}, on a log scale",
    "jackknife_logit": f"{_JACKKNIFE}, on a logit scale",
    "jackknife_atanh": f"{_JACKKNIFE}, on Fisher's scale",
    "padded_jackknife": f"{_JACKKNIFE}, made cautious for heavy weights",
    "randomisation": "random swaps of the systems within users",
    "randomisation_exact": "every swap of the systems within users",
    "randomisation_first_order": "random swaps of the systems within users, approximated",
    "nadeau_bengio": "a t-test over folds, with Nadeau and Bengio's correction for their overlap",
    "welch": "Welch's t-test",
    "guarded_welch": "Welch's t-test, made cautious for skewed outcomes",
    "order_statistics": "the outcomes that rank next to the quantile",
    "woodruff": "Woodruff's bounds on a quantile, over whole users or clusters",
    "mann_whitney": "the Mann-Whitney test of ranks",
    "mid_p": "the mid-p binomial interval for a share",
    "corrected_fisher": "Fisher's interval for a correlation, corrected for noise",
    "meta_regression": "a line through past experiments, allowing for their scatter about it",
    "normal": "the normal interval of the standard error that was given",
    "best_of_several": "an interval that allows for having picked the highest score",
}
_ADJUSTMENTS = {
    "holm": "They are adjusted for the number of comparisons by Holm's method.",
    "benjamini_hochberg": "They are adjusted for the number of comparisons by Benjamini and Hochberg's method.",
    "none": "They are not adjusted for the number of comparisons.",
}


def in_words(method: str) -> str:
    """What a test or a kind of interval is. A method that only a later server has keeps its name."""
    if method.endswith("_with_runs"):
        return f"{in_words(method.removesuffix('_with_runs'))}, with the variation between training runs"
    if method.startswith("always_valid_"):
        return f"{in_words(method.removeprefix('always_valid_'))}, in a form that holds at every look"
    return _METHODS.get(method, method)


def adjustment_in_words(adjustment: str) -> str:
    """A sentence that says how p-values were adjusted."""
    return _ADJUSTMENTS.get(adjustment, f"They are adjusted by {adjustment}.")
