"""Reading the person's terminal, and sending each event where it belongs."""

import math
import os
import time

import trio

from hub.console import running
from hub.console.console import TYPING_PAUSE, Console
from hub.console.display import ASK_COLOURS, SCHEME_CHANGED, with_answer
from hub.console.pointer import Pointer
from hub.settings.declared import ESCAPE_TIME
from hub.terminal.decoder import LARGEST_PASTE, Answer, Decoder, Event, Focus, Paste, Text
from hub.terminal.encode import encode_key, encode_paste, encode_text
from hub.terminal.io import keyboards
from hub.terminal.keys import CTRL, Key, Mouse
from hub.ui.dialog import ENTER

REST_OF_SEQUENCE = 2.0
COPY_REFLEX = 3.0
SECOND_INTERRUPT = 1.0
COMMAND_PATIENCE = 1.0  # Keys wait this long for a command, and then go on without it.
SCREEN_PATIENCE = 5.0  # And this long for a session that is being restored.
READ = 1 << 14
PRINTABLE = bytes(range(0x20, 0x7F))
INTERRUPT = Key("c", CTRL)


class Keyboard:
    def __init__(self, console: Console) -> None:
        self._console, self._decoder, self._pointer = console, Decoder(), Pointer(console)
        self._typed, self._held_at = False, -math.inf

    async def run(self) -> None:
        console, fd = self._console, self._console.display.fd
        with keyboards.of(fd):
            while True:
                data = await self._read(fd)
                # Most input is a letter for the pane, and the person is waiting for its echo.
                if data and not data.strip(PRINTABLE) and not self._decoder.waiting and console.type_at_once(data):
                    continue
                for event in self._decoder.feed(data) if data else self._decoder.flush():
                    while rest := await self._dispatch(event):
                        event = rest
                        await trio.lowlevel.checkpoint()
                if data == b"":  # The terminal has gone.
                    console.tasks.cancel_scope.cancel()
                    return
                if self._typed and console.pane:
                    self._typed = False
                    console.pane.terminal.catch_echo()

    async def _read(self, fd: int) -> bytes | None:
        """None if the rest of a sequence did not come in time."""
        while True:
            if self._decoder.waiting:
                patience = self._console.settings[ESCAPE_TIME] / 1000 if self._decoder.unsure else REST_OF_SEQUENCE
                with trio.move_on_after(patience):
                    await trio.lowlevel.wait_readable(fd)
            else:
                await trio.lowlevel.wait_readable(fd)
            if (given_back := self._console.display.given_back) is not None:
                await given_back.wait()
                continue
            try:
                return os.read(fd, READ)
            except BlockingIOError:
                if self._decoder.waiting:
                    return None
            except OSError:
                return b""

    async def _dispatch(self, event: Event) -> Event | None:
        """Returns what is left of the event."""
        console = self._console
        if not console.takes_keys.is_set():
            with trio.move_on_after(COMMAND_PATIENCE):
                await console.takes_keys.wait()
            console.takes_keys.set()
        if not isinstance(event, Answer) and event != Focus(gained=False):
            console.used_at = time.monotonic()
        console.catch_up()
        if console.awaits_screen and isinstance(event, Key | Text | Paste):
            with trio.move_on_after(SCREEN_PATIENCE):
                while console.awaits_screen:
                    await console.board.next_change.wait()
                    console.catch_up()
        match event:
            case Text(text) if not console.dialog and console.place == "pane":
                self._to_pane(event)
            case Text(text):
                self._press(Key(text[0]))
                return Text(text[1:]) if text[1:] else None  # That key may have changed where the rest goes.
            case Key():
                self._press(event)
            case Paste():
                self._paste(event)
            case Mouse():
                await self._pointer.handle(event)
            case Focus(gained):
                console.window_focused = gained
                console.changed()
            case Answer(data) if SCHEME_CHANGED.fullmatch(data):
                console.display.aside(ASK_COLOURS)
            case Answer(data):
                console.learn_colours(with_answer(console.colours, data))
        return None

    def _press(self, key: Key) -> None:
        console, place = self._console, self._console.place
        if place == "sidebar" and time.monotonic() < console.deaf_until and (key.types_text or key == ENTER):
            # It was meant for the session that just ended. Here it would run commands, or open another session.
            console.deaf_until = time.monotonic() + TYPING_PAUSE
            console.say("That session has ended, so what you typed went nowhere")
            return
        console.deaf_until = -math.inf
        if console.note or console.prefixed or console.dialog:
            console.note, console.prefixed = None, False
            console.changed()
        if dialog := console.dialog:
            name, anywhere = console.keymap.command(dialog.place, key), console.keymap.command("", key)
            if name and (name != anywhere or name == "detach" or (name == "palette" and dialog.place)):
                running.start(console, name)
            else:
                console.in_dialog(lambda dialog: dialog.press(key))
        elif key == console.keymap.prefix and place != "prefix":
            console.prefixed = True
            console.changed()
        elif name := console.keymap.command(place, key):
            running.start(console, name)
        elif key == INTERRUPT and place == "pane":
            self._interrupt()
        elif console.place == "pane" and (place == "pane" or key == console.keymap.prefix):
            self._to_pane(key)

    def _interrupt(self) -> None:
        """Ctrl+C is also the reflex for copying, and some agents exit on a single one."""
        console, now, entry = self._console, time.monotonic(), self._console.view.entry
        if now - console.copied_at < COPY_REFLEX:
            console.copied_at = -math.inf
            console.say(f"Already copied. Press {INTERRUPT} again to interrupt.")
        elif entry and entry.would_exit_on_ctrl_c and now - self._held_at > SECOND_INTERRUPT:
            self._held_at = now
            console.say(f"That may exit {entry.name}. Press {INTERRUPT} again within a second to send it.")
        else:
            self._held_at = -math.inf
            self._to_pane(INTERRUPT)

    def _paste(self, paste: Paste) -> None:
        console = self._console
        if (data := paste.data) is None:
            console.say(f"That paste is over {LARGEST_PASTE >> 20} MiB and was not sent; use a file", error=True)
        elif console.dialog:
            console.in_dialog(lambda dialog: dialog.paste(data.decode(errors="replace")))
            console.changed()
        elif console.view.in_sidebar or console.view.on_jobs:
            console.say("Open a session before you paste", error=True)
        else:
            self._to_pane(paste)

    def _to_pane(self, event: Key | Text | Paste) -> None:
        if not (pane := self._console.pane):
            self._console.say("Not sent: this session's screen is not back yet", error=True)
            return
        if not pane.live:
            pane.go_live()
            self._console.changed()
        match event:
            case Text(text):
                data = encode_text(pane.emulator, text)
            case Key():
                data = encode_key(pane.emulator, event)
            case Paste(pasted):
                data = encode_paste(pane.emulator, pasted or b"")
        self._console.send(pane, data)
        self._typed = True
