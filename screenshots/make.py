"""Drive the real app, and save each screen here as SVG. Sizes such as 80x24 and a folder may be given instead."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

import tuil_core
from tuil.app.main import TuilApp
from tuil_core.base import files


async def tour(size, folder, suffix):
    app = TuilApp()

    async def settle(*keys, until=lambda: True):
        for key in keys:
            await pilot.press(key)
            while any(getattr(screen, "working", "") for screen in app.screen_stack):
                await pilot.pause(0.05)
        while not until():
            await pilot.pause(0.05)
        await pilot.pause(0.3)

    def shoot(name):
        picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)  # no font is fetched
        (folder / f"{name}{suffix}.svg").write_text(
            picture.replace("Fira Code", "Fira Code, DejaVu Sans Mono, Menlo"), "utf-8"
        )

    async with app.run_test(size=size) as pilot:
        form = app.screen
        form.form.fill({"env": "MountainCar-v0"})
        await settle("enter", until=lambda: form.run)
        shoot("train")
        await settle("enter", until=lambda: getattr(app.screen, "ready", False))
        await settle("colon", *"78", "enter", "j")
        shoot("step-through")
        await settle("p")
        shoot("frontier")
        await settle("escape", "v")
        app.screen.fields[0].value, app.screen.fields[3].value = (
            "when velocity > 0.04, the action is push_right",
            "-105",
        )
        await settle("enter", until=lambda: app.screen.verdicts)
        shoot("verify")
        await settle("f3")
        shoot("runs")
        await settle("c", "j", "c")
        shoot("side-by-side")
        await settle("f4")
        app.screen.algos.value, app.screen.seeds.value = "bc,dagger,viper,aggrevate", "3"
        app.screen.form.fill({"env": "CartPole-v1", "max_nodes": 5})
        await settle("enter", until=lambda: app.screen.report and not app.screen.busy)
        shoot("compare")


if __name__ == "__main__":
    (cache := files.cache_home()).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ["TUIL_HOME"] = home
        Path(home, "cache").symlink_to(cache, target_is_directory=True)
        for env, algo in (("CartPole-v1", "aggrevate"), ("CartPole-v1", "viper"), ("MountainCar-v0", "dagger")):
            tuil_core.train(env=env, algo=algo, preset="paper")
        *sizes, folder = sys.argv[1:] or ("160x44", Path(__file__).parent)
        for size in sizes:
            asyncio.run(tour(tuple(map(int, size.split("x"))), Path(folder), f"-{size}" * (len(sys.argv) > 1)))
