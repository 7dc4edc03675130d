"""What holds for every decision, whatever the scores."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

ORDER = ["reject", "undecided", "ship"]
USERS = np.random.default_rng(0).choice(10**9, 100, replace=False)
SHIFTS = st.integers(-6, 6).map(lambda tenths: tenths / 10)


@st.composite
def questions(draw):
    """The options of a decision on `joy`, where more is better, and `wait`, where less is."""
    options = {"guardrails": {"wait": draw(st.sampled_from([0, 0.2, 0.5, "4%", "10%"]))}, "lower_is_better": "wait"}
    if draw(st.booleans()):
        options |= {"primary": "joy", "threshold": {"joy": draw(st.sampled_from([0.01, 0.3, "6%"]))}}
    return options


def tables(seed, gains):
    """A control and two candidates, with these gains on joy and on wait. A difference's standard error is 0.14."""
    random, systems = np.random.default_rng(seed), {}
    for name, (joy, wait) in zip(("control", "a", "b"), [(0, 0), *gains], strict=True):
        noise = random.normal(5, 1, (5, 100))
        others = {"x": noise[2], "y": noise[3] + len(name), "z": noise[4]}
        systems[name] = {"user": USERS, "joy": noise[0] + joy, "wait": noise[1] - wait, **others}
    return systems


def decision(gauge, is_experiment, systems, **options):
    if not is_experiment:
        return gauge.compare(scores=systems, **options).decision
    groups = {name: {**own, "user": USERS + 10**9 * at} for at, (name, own) in enumerate(systems.items())}
    return gauge.compare_experiment(groups, assignment="random", **options).decision


GAINS = st.lists(st.tuples(SHIFTS, SHIFTS), min_size=2, max_size=2)
BORDERLINE = {"guardrails": {"wait": 0.5}, "lower_is_better": "wait", "primary": "joy"}


@settings(max_examples=25)
@given(st.integers(0, 99), GAINS, questions(), st.booleans(), st.permutations("xyz"), st.integers(1, 3))
@example(0, [(0.4, 0), (0.3, 0)], BORDERLINE, False, ["x", "y", "z"], 3)
def test_a_descriptive_metric_never_changes_the_decision(gauge, seed, gains, options, is_experiment, others, count):
    systems = tables(seed, gains)
    alone = decision(gauge, is_experiment, systems, **options)
    assert decision(gauge, is_experiment, systems, **options, metrics=others[:count], all_pairs=count > 2) == alone


@settings(max_examples=40)
@given(st.integers(0, 99), GAINS, questions(), st.booleans(), st.tuples(SHIFTS.map(abs), SHIFTS.map(abs)))
def test_improving_a_candidate_never_worsens_its_action(gauge, seed, gains, options, is_experiment, step):
    improved = [tuple(np.add(gains[0], step)), gains[1]]
    before, after = (decision(gauge, is_experiment, tables(seed, each), **options) for each in (gains, improved))
    assert ORDER.index(after.candidates["a"].action) >= ORDER.index(before.candidates["a"].action)
