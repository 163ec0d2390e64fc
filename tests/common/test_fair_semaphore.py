import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.common.fair_semaphore import AgentGroup, FairSemaphore


@pytest.mark.parametrize(
    ("members", "holder"),
    [(["few"], "few"), (["many", "few"], "few"), (["many"], None)],
    ids=["alone", "joined", "left"],
)
def test_a_free_place_goes_to_whoever_holds_the_fewest(members, holder):
    async def run():
        semaphore, group, served = FairSemaphore(4), AgentGroup("few"), []

        async def hold(who):
            async with semaphore.take(who) as name:
                served.append(name if who is group else None)
                await asyncio.Future()

        tasks = [asyncio.create_task(hold(who)) for who in ("other", "many", "many", "few", "many", group)]
        await asyncio.sleep(0)
        group.become(members)
        tasks[0].cancel()
        await asyncio.wait(tasks[:1])
        await asyncio.sleep(0)
        assert served[4:] == [holder]

    asyncio.run(run())


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3), st.none() | st.integers(0, 8)), max_size=20))
@pytest.mark.slow
def test_it_keeps_its_bounds_and_leaks_nothing_under_cancellation(jobs):
    async def run():
        semaphore, inside = FairSemaphore(3, share=2), []

        async def pause(steps):
            for _ in range(steps):
                await asyncio.sleep(0)

        async def work(agent, steps):
            async with semaphore.take(agent):
                inside.append(agent)
                try:
                    assert len(inside) <= 3
                    assert inside.count(agent) <= 2
                    await pause(steps)
                finally:
                    inside.remove(agent)

        async def job(agent, steps, cancel_after):
            task = asyncio.create_task(work(agent, steps))
            if cancel_after is not None:
                await pause(cancel_after)
                task.cancel()
            await asyncio.wait([task])
            assert task.cancelled() or task.result() is None

        await asyncio.wait_for(asyncio.gather(*(job(*each) for each in jobs)), 30)
        assert semaphore.idle

    asyncio.run(run())


def test_small_requests_do_not_starve_a_large_one():
    async def run():
        semaphore, served = FairSemaphore(10), []

        async def hold(agent, permits):
            async with semaphore.take(agent, permits):
                served.append(permits)
                await asyncio.sleep(0)

        await asyncio.gather(hold("a", 4), hold("b", 99), hold("a", 3), hold("a", 2))
        assert served == [4, 99, 3, 2]
        assert semaphore.idle

    asyncio.run(run())
