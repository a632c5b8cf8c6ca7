"""Open the latest run in the installed app, and take one step."""

import asyncio

from tuil.app.main import TuilApp
from tuil_core import load_run


async def main():
    app = TuilApp(load_run("latest"))
    async with app.run_test() as pilot:
        await app.workers.wait_for_complete()
        await pilot.press("n")
        assert app.screen.debugger.step == 1


asyncio.run(main())
