"""Driving the app in tests."""

import time
from contextlib import asynccontextmanager

from tuil.app.main import TuilApp


async def until(pilot, condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, screen_text(pilot.app)
        await pilot.pause(0.02)


async def press(pilot, *keys):
    """Press each key, and wait for the work that it starts."""
    for key in keys:
        await pilot.press(key)
        await until(pilot, lambda: not any(getattr(screen, "working", "") for screen in pilot.app.screen_stack))
    await pilot.pause()


async def answer(pilot, text):
    """Type into the focused field, and press Enter."""
    pilot.app.focused.value = text
    await press(pilot, "enter")


@asynccontextmanager
async def debugging(run, size=(80, 24), **episode):
    async with TuilApp(run, **episode).run_test(size=size, notifications=True) as pilot:
        await until(pilot, lambda: getattr(pilot.app.screen, "ready", False) and not pilot.app.screen.working)
        await pilot.pause()
        yield pilot, pilot.app.screen


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())
