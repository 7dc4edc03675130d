"""The Simulate call, between its messages and the engine."""

from recgauge.v1.simulate_pb2 import SimulatedModel, SimulateRequest, SimulateResponse
from recgauge_server.simulation import simulate as engine
from recgauge_server.transport.call import Call

_NOTICE = "These data are synthetic. They serve to debug an evaluation, and describe no real user or recommender."


def simulate(request: SimulateRequest, call: Call) -> SimulateResponse:
    asked = engine.SimulationOptions(**{field.name: value for field, value in request.ListFields()})
    simulation = engine.simulate(asked, call.limits, call.checkpoint)
    tables = {name: call.reply_table(table) for name, table in simulation.tables.items()}
    models = [
        SimulatedModel(
            name=name, quality=asked.models[name], **{kind: call.reply_table(table) for kind, table in output.items()}
        )
        for name, output in simulation.models.items()
    ]
    return SimulateResponse(notice=_NOTICE, models=models, **tables)
