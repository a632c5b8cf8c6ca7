import re
from pathlib import Path

import pytest
from driving import answer, debugging, press, screen_text, until
from helpers import AWKWARD, BALANCER, ENVS, on, planted, walk
from logbook import pole

import tuil_core
from tuil.views.inspect import map_lines, node_lines, state_lines, timeline_lines
from tuil.views.scenes import has_scene, scene
from tuil_core.envs.builtin.catalog import SUGGESTED
from tuil_core.tree import Leaf


@pytest.fixture
def run():
    return planted("CartPole-v1", *BALANCER, max_steps=30, validation_episodes=5)


async def test_the_highlighted_path_is_the_engines_at_every_step(run):
    async with debugging(run) as (pilot, screen):
        for step, state in enumerate(run.episodes[0].observations):
            marks = [line.plain[0] for line in screen.viewer.lines if re.match(r".(pole|.* (yes|no) )", line.plain)]
            lit = [row.node for row, mark in zip(screen.viewer.rows, marks, strict=False) if mark == "▶"]
            assert (screen.debugger.step, lit) == (step, run.tree.path(state))
            assert run.tree.nodes[lit[-1]].action == walk(run.tree, state)
            await pilot.press("n")
        await press(pilot, "b")
        assert screen.debugger.step == 28
        assert all(word in screen_text(pilot.app) for word in ("≤ -0.31", "rad/s", "step 28 of 29", "Next", "Quit"))


async def test_playing_jumping_and_breakpoints(pole_run):
    async with debugging(pole_run) as (pilot, screen):
        debugger = screen.debugger
        await press(pilot, "d")
        assert debugger.disagreements[debugger.step]
        await press(pilot, "c")
        assert debugger.episode.actions[debugger.step] != debugger.episode.actions[debugger.step - 1]
        await press(pilot, "j", "f")
        assert 1 in screen.viewer.active
        await press(pilot, "colon")
        await answer(pilot, "9999")
        assert "not a whole number from 0 to" in screen_text(pilot.app)
        await answer(pilot, "17")
        assert debugger.step == 17
        await pilot.click("#timeline", offset=(1, 1))
        assert debugger.step == 0
        await press(pilot, "plus", "plus", "plus", "space")
        await until(pilot, lambda: not screen.playing)
        assert debugger.step == len(debugger.episode) - 1


async def test_folding_and_maximising(run):
    async with debugging(run) as (pilot, screen):
        for key, rows in (("enter", 1), ("n", 1), ("right", 5), ("down", 5), ("down", 5), ("left", 3), ("left", 3)):
            await press(pilot, key)
            assert len(screen.viewer.rows) == rows
        assert screen.viewer.cursor == 0
        await press(pilot, "m")
        assert screen.viewer.size.width == 78


async def test_what_if_moves_the_path_and_shows_both_returns(run):
    async with debugging(run) as (pilot, screen):
        await press(pilot, "w", "tab", "tab", "tab")
        pilot.app.focused.value = "-9"
        await pilot.pause()
        assert screen.viewer.active == [0, 1]
        await press(pilot, "enter")
        assert "Outside the training data" in screen.panes["why"].text
        await press(pilot, "a", "down", "down", "enter")
        assert screen.debugger.episode.actions[0] == 1
        assert f"{screen.debugger.episode.total:.2f} instead of 30.0" in screen_text(pilot.app)
        await press(pilot, "escape")
        assert screen.debugger.episode.total == 30


async def test_editing_undoing_and_saving(run):
    async with debugging(run) as (pilot, screen):
        await press(pilot, "x")
        assert len(screen.debugger.tree) == 1
        assert "edited: mean 30.0 → 9." in screen_text(pilot.app)
        await press(pilot, "q")
        assert "lose the edits" in screen_text(pilot.app)
        await press(pilot, "escape", "u", "t")
        await answer(pilot, "-0.25")
        await press(pilot, "j", "t", "down", "enter", "s")
        saved = tuil_core.load_run("latest")
        assert (saved.parent, saved.tree.nodes[:2]) == (run.name, (on(3, -0.25), Leaf(1)))
        assert tuil_core.load_run(run.name).tree.nodes == BALANCER


async def test_episodes_rounds_and_the_frontier(cliff_run):
    async with debugging(cliff_run) as (pilot, screen):
        await press(pilot, "e", "up", "enter")
        await answer(pilot, "42")
        assert screen.debugger.episode.seed == 42
        await press(pilot, "left_square_bracket")
        assert screen.debugger.tree == cliff_run.rounds[cliff_run.result.round - 2].tree
        await press(pilot, "p", "g", "enter")
        assert len(screen.debugger.tree) == cliff_run.frontier[0].nodes < 5


async def test_exporting_asks_before_it_replaces(run):
    Path("policy.py").write_text("mine")
    async with debugging(run) as (pilot, _):
        await press(pilot, "o", "enter", "enter")
        assert Path("policy.py").read_text() == "mine"
        await press(pilot, "enter")
    assert Path("policy.py").read_text() == tuil_core.export_tree(run)


async def test_a_counterexample_opens_in_step_through(run):
    async with debugging(run) as (pilot, screen):
        await press(pilot, "v")
        await answer(pilot, "if pole_angle > 0.1 then push_right")
        await until(pilot, lambda: "refuted" in screen_text(pilot.app))
        await press(pilot, "ctrl+o")
        assert (screen.debugger.state[2] > 0.1, screen.debugger.action) == (True, 0)


async def test_odd_names_no_colour_and_every_size(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    odd = planted("CartPole-v1", *BALANCER, max_steps=9, feature_names=AWKWARD[5:9], action_names=("[b]", "[/]"))
    async with debugging(odd) as (pilot, screen):
        assert "[/red]" in screen_text(pilot.app)
        for size in ((200, 50), (30, 9), (80, 24)):
            await pilot.resize_terminal(*size)
            await press(pilot, *"2345", "X", "n")
            if rows := screen.state.size.height:
                assert screen.state.show_vertical_scrollbar == (len(screen.state.lines) > rows)
            assert sum(pane.display for pane in screen.panes.values()) == (5 if size[0] == 200 else 1)
        await press(pilot, "w", "escape", "question_mark")
        assert "Take one step" in screen_text(pilot.app)
        await press(pilot, "escape", "ctrl+t", "ctrl+p", *"last", "enter")
        await until(pilot, lambda: screen.debugger.step == 8)
        assert not pilot.app.current_theme.dark


async def test_an_environments_own_rendering_is_shown():
    async with debugging(planted(f"{ENVS}:Corridor", Leaf(7))) as (pilot, screen):
        await until(pilot, lambda: "@" in screen.scene.text)


@pytest.mark.parametrize("env", SUGGESTED)
def test_each_known_environment_has_a_scene_that_moves_and_views_that_fit(env):
    continuous = "Continuous" in env or "Pendulum" in env
    leaves = (Leaf((1.0,)), Leaf((-1.0,))) if continuous else (Leaf(1), Leaf(0))
    debugger = tuil_core.Debugger(run := planted(env, on(0, 0), *leaves, max_steps=12, validation_episodes=2))
    states = run.sample.observations
    assert has_scene(run.schema)
    for width, height in ((28, 7), (60, 15)):
        pictures = {
            tuple(line.plain for line in scene(run.schema, state, leaves[0].action, width, height))
            for state in states[::9]
        }
        assert len(pictures) > 1
        assert all(len(lines) <= height and max(map(len, lines)) <= width for lines in pictures)
        views = (
            map_lines(debugger, (0, 1), width, height),
            node_lines(debugger, 0, width, height)[3:],
            timeline_lines(debugger, width),
        )
        assert all(line.cell_len <= width for lines in views for line in lines[: height - 5])
        assert len(state_lines(debugger, 48, height)) > len(run.schema.features)


async def test_a_tree_from_a_table_is_scored_in_an_environment():
    run = tuil_core.train(demos=pole())
    async with debugging(run, size=(120, 40)) as (pilot, _):
        await press(pilot, "r", "5", "tab")
        await answer(pilot, "CartPole-v1")
        await until(pilot, lambda: "over 5 episodes" in screen_text(pilot.app))
        assert f"return {tuil_core.evaluate(run, 5, env='CartPole-v1').mean:.1f}" in screen_text(pilot.app)
