"""Planning and judging online experiments."""

from recgauge._calls.basic import BasicCalls


class ExperimentCalls(BasicCalls):
    pass
