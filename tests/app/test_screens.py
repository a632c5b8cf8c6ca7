import os
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from driving import answer, press, screen_text, until
from helpers import AGENTS, POLE

import tuil_core
from tuil.app.main import TuilApp
from tuil.views.charts import reward_chart
from tuil_core.runs import Round


async def test_enter_trains_and_enter_again_steps_through():
    async with TuilApp().run_test() as pilot:
        screen = pilot.app.screen
        screen.form.fill(POLE | {"algo": "dagger"})
        await press(pilot, "enter")
        await until(pilot, lambda: screen.run)
        assert screen.run.tree == tuil_core.train(**POLE, algo="dagger").tree
        assert len(screen.rounds) == 2
        await press(pilot, "enter")
        await until(pilot, lambda: getattr(pilot.app.screen, "ready", False))
        await press(pilot, "n")
        assert pilot.app.screen.debugger.step == 1
        await press(pilot, "escape")
        assert "expert" in screen.chart.text


async def test_a_result_shows_the_labels_that_its_costs_changed():
    async with TuilApp().run_test(size=(140, 40)) as pilot:
        screen = pilot.app.screen
        screen.form.fill(POLE | {"algo": "aggrevate"})
        await press(pilot, "enter")
        await until(pilot, lambda: screen.run and "labels" in screen_text(pilot.app))
        assert f"{screen.run.result.changed_labels:.1%} changed" in screen_text(pilot.app)


async def test_the_form_marks_hides_and_copies():
    async with TuilApp().run_test() as pilot:
        fields = pilot.app.screen.form.fields
        assert (fields["budget"].display, fields["query_expert"].display) == (True, False)
        fields["algo"].value, fields["max_nodes"].value = "gail", "[/few]"
        await press(pilot, "enter")
        assert (fields["budget"].display, fields["query_expert"].display) == (False, True)
        assert (pilot.app.focused, pilot.app.screen.busy) == (fields["max_nodes"].control, False)
        assert "cannot be '[/few]'" in screen_text(pilot.app)
        await press(pilot, "ctrl+l", "enter", "ctrl+y")
        assert pilot.app.clipboard == "tuil train --env MountainCar-v0 --algo aggrevate --preset paper"


async def test_a_check_shows_what_it_found():
    async with TuilApp().run_test() as pilot:
        pilot.app.screen.form.fill(POLE)
        await press(pilot, "f5")
        await until(pilot, lambda: "steps a second" in screen_text(pilot.app))
        assert f"{tuil_core.check(**POLE).random_score.mean:.4g} ±" in screen_text(pilot.app)
        await press(pilot, "escape")
        await until(pilot, lambda: not pilot.app.screen.busy)
        assert tuil_core.list_runs() == []


async def test_a_crash_is_a_message_and_a_stop_keeps_the_tree():
    async with TuilApp().run_test() as pilot:
        screen = pilot.app.screen
        screen.form.fill(POLE | {"expert": f"{AGENTS}:dies"})
        await press(pilot, "enter")
        await until(pilot, lambda: not screen.busy)
        assert "exit code 9" in screen.result.text.replace("\n", " ").replace("  ", " ")
        screen.form.fill(POLE | {"algo": "dagger", "iterations": 9_999})
        await press(pilot, "ctrl+r")
        await until(pilot, lambda: screen.rounds)
        await press(pilot, "escape")
        await until(pilot, lambda: screen.run)
        assert screen.run.status == "interrupted"
        await press(pilot, "ctrl+r")
        await until(pilot, lambda: screen.rounds)
        process = screen.job.process
        await pilot.press("q")
    assert process.poll() is not None
    assert [run.status for run in tuil_core.list_runs()] == ["interrupted"] * 2


async def test_browsing_runs(pole_run, cliff_run, home):
    async with TuilApp().run_test() as pilot:
        await press(pilot, "f3")
        screen = pilot.app.screen
        assert "no runs yet" in screen.facts.text
        for run in (pole_run, cliff_run):
            shutil.copytree(run.path, home / "runs" / run.name)
        await press(pilot, "f2", "f3", "s")
        assert [run.name for run in screen.listed] == ["cliff", "pole"]
        await press(pilot, "g", "c", "j", "c")
        assert all(word in screen_text(pilot.app) for word in ("row ≤", "pole_ang", "Validation return"))
        await press(pilot, "escape", "slash", *"cartp", "enter", "r")
        await answer(pilot, "keeper")
        await until(pilot, lambda: [run.name for run in screen.listed] == ["keeper"])
        await press(pilot, "d", "escape")
        assert len(tuil_core.list_runs()) == 2
        await press(pilot, "d", "enter")
        assert [run.name for run in tuil_core.list_runs()] == ["cliff"]


async def test_a_comparison_fills_in_and_opens_a_tree():
    async with TuilApp().run_test() as pilot:
        await press(pilot, "f4")
        screen = pilot.app.screen
        screen.form.fill(POLE)
        screen.algos.value, screen.seeds.value = "bc,dagger", "2"
        await press(pilot, "enter")
        await until(pilot, lambda: screen.report and not screen.busy)
        assert (screen.table.row_count, screen.report.done) == (2, 4)
        await press(pilot, "ctrl+s")
        await answer(pilot, "table.md")
        assert "| dagger |" in Path("table.md").read_text("utf-8")
        await press(pilot, "j", "enter", "j", "enter")
        settings = pilot.app.screen.run.settings
        assert (settings.algo, settings.seed) == ("dagger", 1)


def test_the_chart_has_an_honest_scale(pole_run):
    def rows_used(*returns):
        rounds = [Round(1, "", pole_run.tree, 1, np.array(returns, dtype=float), None, 0, 0, 0)]
        lines = reward_chart(rounds, 500, 40, 10)
        assert lines[-2].plain.split() == ["nodes", "7"]
        return [row for row, line in enumerate(lines[:-2]) if line.plain[6:].strip()]

    assert rows_used(500, 500) == rows_used(499, 500) == [0]
    assert rows_used(*[500] * 99, 9) == [0, 7]


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_the_installed_command_in_a_real_terminal():
    import pty

    near, far = pty.openpty()
    command = shutil.which("tuil", path=Path(sys.executable).parent)
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"}
    process = subprocess.Popen([command], stdin=far, stdout=far, stderr=far, env=environment)

    def read_until(words):
        seen, deadline = b"", time.monotonic() + 150
        while words.encode() not in seen and process.poll() is None and time.monotonic() < deadline:
            seen += os.read(near, 2**16) if select.select([near], [], [], 0.1)[0] else b""
        return words.encode() in seen

    try:
        for words, keys in (
            ("Press Enter", b"\r"),
            ("agrees", b"\x1b"),
            ("Saved as", b"\r"),
            ("step 0 of", b"n"),
            ("step 1 of", b"q"),
        ):
            assert read_until(words), words
            os.write(near, keys)
        read_until("never shown")
        assert process.poll() == 0
    finally:
        process.kill()
        os.close(near)
        os.close(far)
