"""The Simulate call, which reads no table and works in memory."""

import pyarrow as pa

from recgauge_server.calls.call import Call
from recgauge_server.simulation import experiment, feedback
from recgauge_server.simulation import simulate as simulation
from recgauge_server.simulation.options import SimulationOptions


def simulate(options: SimulationOptions, call: Call) -> simulation.Simulation:
    """Synthetic interactions, and the output of models of known quality."""
    return simulation.simulate(options, call.context)


def simulate_experiment(recipe: experiment.ExperimentRecipe, seed: int, call: Call) -> dict[str, pa.Table]:
    """A synthetic A/B test, with its true effect."""
    return experiment.simulate_experiment(recipe, seed, call.context)


def simulate_feedback(recipe: feedback.FeedbackRecipe, seed: int, call: Call) -> feedback.Feedback:
    """Synthetic clicks with position bias and self-selected ratings, with the truth that they hide."""
    return feedback.simulate_feedback(recipe, seed, call.context)
