"""The designs `experiment` and `plan` of Compare, between their messages and the engine."""

from recgauge.v1 import compare_pb2, experiment_pb2
from recgauge_server.comparison.differences import Comparison, Question
from recgauge_server.transport.call import Call


def compare(design: experiment_pb2.Experiment, question: Question, call: Call) -> Comparison:
    raise NotImplementedError


def plan(design: experiment_pb2.ExperimentPlan, question: Question, call: Call) -> compare_pb2.CompareResponse:
    raise NotImplementedError
