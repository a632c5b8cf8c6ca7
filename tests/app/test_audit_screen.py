"""The audit in the app."""

from driving import answer, debugging, press, screen_text, until
from helpers import FIXTURES, on, planted

from tuil_core.tree import Leaf


async def test_a_finding_opens_in_the_agents_own_episode(tmp_path):
    tree = on(0, -0.2), Leaf(1), on(0, 0.2), on(1, 0), Leaf(3), Leaf(2), Leaf(0)
    file = FIXTURES / "planted.py"
    run = planted(f"{file}:Docking", *tree, expert=f"{file}:locally_wrong", feature_names="[/red],y,noise")
    async with debugging(run) as (pilot, _):
        await press(pilot, "A")
        screen = pilot.app.screen
        await until(pilot, lambda: screen.audit and not screen.busy)
        await press(pilot, "3", "1")
        assert "The agent acts wrongly" in screen_text(pilot.app)
        await press(pilot, "3")
        assert "agent loses" in screen_text(pilot.app) and "< [/red] ≤" in screen_text(pilot.app)
        await press(pilot, "enter")
        await until(pilot, lambda: "the agent's own" in screen_text(pilot.app))
        assert "Not the agent's reason" in screen_text(pilot.app) and "forced" not in screen_text(pilot.app)
        await press(pilot, "escape", "o")
        await answer(pilot, "page.html")
        assert "acts wrongly" in (tmp_path / "page.html").read_text("utf-8")
