"""`check_metric`, which tests a metric against the plugin contract in one call.

It needs the `server` extra, but no running server and no installed entry point:

    def test_my_metric():
        check_metric(my_metric)
"""

from recgauge_plugin.testing.checks import check_metric

__all__ = ["check_metric"]
