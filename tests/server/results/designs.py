"""Both designs of comparison, from arrays of scores straight to a conclusion, for simulations that repeat it often."""

from types import SimpleNamespace

from recgauge_server.experiments.ranking import GroupRanking
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import analyse
from recgauge_server.offline.paired_tests import PairedTests
from recgauge_server.offline.ranking import PairedRanking
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.offline import OfflineOptions
from recgauge_server.results.conclusion import conclude
from recgauge_server.results.metric import MetricResult
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule
from tests.server.statistics.shapes import UNIT, user_values

METRIC = "ndcg"


def offline(scores, margin=None):
    """The conclusion on systems that have a score from 0 to 1 for each user, and each one's plain estimate."""
    samples = {str(number): user_values(own, UNIT) for number, own in enumerate(scores)}
    job = SimpleNamespace(options=SimpleNamespace(per_user=False))
    run = SimpleNamespace(runs={}, measured=samples, job=job)
    tests = PairedTests(run, _settings(margin), OfflineOptions(list(samples), "closed_form"))
    metric = SimpleNamespace(
        text=METRIC, registered=SimpleNamespace(declaration=SimpleNamespace(higher_is_better=True))
    )
    differences = [tests.difference(metric, ("0", "1"), samples, [])]
    estimates = {name: estimate(sample, 0.95) for name, sample in samples.items()}
    return _concluded(differences, estimates, PairedRanking(tests, samples), margin), estimates


def experiment(scores, margin=None):
    """The same for groups of different users."""
    observed = {str(number): Observed(own) for number, own in enumerate(scores)}
    analysis = analyse(Outcome(METRIC, METRIC), observed, StoppingRule(0.95))
    estimates = {name: analysis.estimate(name) for name in observed}
    return _concluded([analysis.difference("0", "1", True)], estimates, GroupRanking(analysis), margin), estimates


def _settings(margin):
    return CompareSettings(
        [METRIC], "0", False, "holm", {}, [], 0.95, {}, guardrails={METRIC: margin} if margin else {}
    )


def _concluded(differences, estimates, ranking, margin):
    definition = Outcome(METRIC, METRIC).definition(higher_is_better=True)
    results = {name: [MetricResult(METRIC, definition, own, None, [], [], None)] for name, own in estimates.items()}
    return conclude(differences, results, [("0", "1")], None if margin else (METRIC, ranking), _settings(margin), [])
