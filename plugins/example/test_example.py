from recgauge_example import double_hit_rate, watch_time

from recgauge_plugin.testing import check_metric


def test_double_hit_rate_keeps_the_contract():
    check_metric(double_hit_rate)


def test_watch_time_keeps_the_contract():
    check_metric(watch_time, options={"cap": 60}, columns={"test.minutes": [0, 5, 45, 200]})
