"""`AsyncClient` is `Client` for asyncio."""

import asyncio
import inspect
import threading

import pytest

import recgauge

TEST = {"user": [1, 2], "item": ["a", "b"]}
LISTS = {"user": [1, 2, 2], "item": ["a", "a", "b"]}


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_it_mirrors_every_public_method_with_the_same_arguments():
    assert public(recgauge.AsyncClient) == public(recgauge.Client)
    for name in public(recgauge.Client) - {"local"}:
        mirror = getattr(recgauge.AsyncClient, name)
        assert inspect.iscoroutinefunction(mirror), name
        assert inspect.signature(mirror) == inspect.signature(getattr(recgauge.Client, name)), name


def test_calls_run_together_and_raise_the_same_errors(server_address):
    async def main():
        async with recgauge.AsyncClient(server_address) as gauge:
            replies = await asyncio.gather(
                gauge.evaluate(test=await gauge.upload(TEST), recommendations=LISTS, metrics="mrr"),
                gauge.compare_experiment({"group": list("aabb"), "y": [1, 3, 5, 9]}, metrics="y", assignment="random"),
                gauge.plan_experiment(standard_deviation=2, difference=1),
                gauge.evaluate(metrics="mmr"),
                return_exceptions=True,
            )
        with pytest.raises(recgauge.Error, match="closed"):
            await gauge.list_metrics()
        return replies

    evaluation, comparison, plan, error = asyncio.run(main())
    assert (evaluation["mrr"].value, comparison.differences[0].value) == (0.75, 5)
    assert plan.users == 128  # Cohen's 64 a group for d = 0.5.
    assert (type(error), error.reason) == (recgauge.InvalidInput, "UNKNOWN_METRIC")


def test_the_loop_stays_free_during_a_call_and_cancelling_ends_it(server_address):
    started, may_end = threading.Event(), threading.Event()

    def model(train, users):
        started.set()
        may_end.wait(60)
        return LISTS

    async def main():
        async with recgauge.AsyncClient(server_address) as gauge:
            task = asyncio.create_task(gauge.cross_validate(model, LISTS, metrics="mrr", folds=2))
            assert await asyncio.to_thread(started.wait, 60)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            may_end.set()
            return await gauge.evaluate(test=TEST, recommendations=LISTS, metrics="mrr")

    assert asyncio.run(main())["mrr"].value == 0.75


def test_a_private_server_starts_at_the_first_call():
    async def main():
        gauge = recgauge.AsyncClient.local("--max-metrics=7")
        try:
            return await gauge.list_metrics()
        finally:
            await gauge.close()

    assert asyncio.run(main()).limits["max_metrics"] == 7


def test_a_client_that_was_closed_unused_starts_no_server():
    async def main():
        gauge = recgauge.AsyncClient.local()
        await gauge.close()
        await gauge.list_metrics()

    with pytest.raises(recgauge.Error, match="closed"):
        asyncio.run(main())
