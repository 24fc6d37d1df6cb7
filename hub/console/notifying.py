"""Passing notices on to the person's terminal, which shows them on its own desktop, at the far end of SSH too."""

import secrets
from collections.abc import Mapping

from hub.console.console import Console
from hub.sessions.board import Event
from hub.settings.declared import NOTICES, TERMINAL_NOTICES
from hub.text import plain


async def pass_notices(console: Console) -> None:
    async for event in console.board.events():
        if event["event"] == "notice" and console.settings[NOTICES]:
            console.display.aside(sequence(event, console.settings[TERMINAL_NOTICES], console.call.surroundings.env))


def sequence(notice: Event, style: str, env: Mapping[str, str]) -> bytes:
    in_tmux = "TMUX" in env or env.get("TERM", "").startswith("tmux")
    if style == "auto":
        # Inside tmux there is no telling where the person is.
        told_already = notice["desktop"] and not (in_tmux or "SSH_CONNECTION" in env)
        style = "off" if told_already else _style_of(env)
    if style in ("off", "bell"):
        return b"\a" * (style == "bell")
    commands = _commands(style, plain(notice["title"]), plain(notice["body"].replace("\n", " · ")))
    codes = [f"\x1b]{command}\x1b\\" for command in commands]
    if in_tmux:  # It drops these unless allow-passthrough is on, but a bell always marks the window.
        codes = [*("\x1bPtmux;" + code.replace("\x1b", "\x1b\x1b") + "\x1b\\" for code in codes), "\a"]
    return "".join(codes).encode()


def _commands(style: str, title: str, body: str) -> list[str]:
    if style == "osc9":  # Text that began with a number would be taken for one of ConEmu's commands.
        return [": ".join(filter(None, ("9;Roost", title, body)))]
    if style == "osc99":
        key = secrets.token_hex(4)  # A notification takes the place of an earlier one with the same key.
        return [f"99;i={key}:d=0;{title}", f"99;i={key}:d=1:p=body;{body}"]
    return [";".join(part.replace(";", ",") for part in ("777", "notify", title, body or "Roost"))]


def _style_of(env: Mapping[str, str]) -> str:
    term, program = env.get("TERM", ""), env.get("TERM_PROGRAM")
    if "STY" in env or program in ("Apple_Terminal", "vscode") or term in ("linux", "alacritty"):
        return "bell"
    if term == "xterm-kitty" or "KITTY_WINDOW_ID" in env:
        return "osc99"
    if program == "iTerm.app" or env.get("LC_TERMINAL") == "iTerm2":
        return "osc9"
    return "bell" if "WT_SESSION" in env or "VTE_VERSION" in env else "osc777"
