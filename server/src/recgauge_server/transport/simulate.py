"""The Simulate call's request as plain types, and its result as a reply."""

from recgauge.v1.simulate_pb2 import (
    SimulatedExperiment,
    SimulatedFeedback,
    SimulatedModel,
    SimulatedPolicy,
    SimulatedPredictor,
    SimulateRequest,
    SimulateResponse,
)
from recgauge_server.calls import simulate as calls
from recgauge_server.calls.call import Call
from recgauge_server.errors import refuse
from recgauge_server.simulation.experiment import ExperimentRecipe
from recgauge_server.simulation.feedback import FeedbackRecipe
from recgauge_server.simulation.options import SimulationOptions
from recgauge_server.transport.options import options_from
from recgauge_server.transport.tables import ReplyTables

_NOTICE = "These data are synthetic. They serve to debug an evaluation, and describe no real user or recommender."


def simulate(request: SimulateRequest, call: Call) -> SimulateResponse:
    if request.HasField("experiment"):
        return _experiment(request, call)
    if request.HasField("feedback"):
        return _feedback(request, call)
    options = options_from(SimulationOptions, request)
    simulation = calls.simulate(options, call)
    tables = ReplyTables(call.store)
    data = {name: tables.message(table) for name, table in simulation.tables.items()}
    models = []
    for name, outputs in simulation.models.items():
        messages = {kind: tables.message(table) for kind, table in outputs.items()}
        models.append(SimulatedModel(name=name, quality=options.models[name], **messages))
    return SimulateResponse(notice=_NOTICE, models=models, experiment=None, feedback=None, **data)


def _experiment(request: SimulateRequest, call: Call) -> SimulateResponse:
    _check_alone("experiment", request)
    made = calls.simulate_experiment(options_from(ExperimentRecipe, request.experiment), request.seed, call)
    tables = ReplyTables(call.store)
    messages = {name: tables.message(table) for name, table in made.items()}
    return SimulateResponse(notice=_NOTICE, experiment=SimulatedExperiment(**messages))


def _feedback(request: SimulateRequest, call: Call) -> SimulateResponse:
    _check_alone("feedback", request)
    made = calls.simulate_feedback(options_from(FeedbackRecipe, request.feedback), request.seed, call)
    send = ReplyTables(call.store).message
    messages = {name: send(table) for name, table in made.tables.items()}
    policies = [
        SimulatedPolicy(name=name, recommendations=send(lists), probabilities=send(made.clicks.policies[name]))
        for name, lists in made.clicks.recommendations.items()
    ]
    predictors = [
        SimulatedPredictor(name=name, predictions=send(table)) for name, table in made.ratings.predictions.items()
    ]
    feedback = SimulatedFeedback(policies=policies, predictors=predictors, **messages)
    return SimulateResponse(notice=_NOTICE, feedback=feedback)


def _check_alone(recipe: str, request: SimulateRequest) -> None:
    if others := [field.name for field, _ in request.ListFields() if field.name not in (recipe, "seed")]:
        refuse(f"With {recipe}, set only the seed beside it. Leave out {', '.join(others)}.")
