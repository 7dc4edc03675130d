from scripts.metric_reference import PAGE, render


def test_the_metric_reference_is_current(gauge):
    assert PAGE.read_text(encoding="utf-8") == render(gauge.list_metrics()), "Run `make docs`"
