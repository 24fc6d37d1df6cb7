"""A harness: what one TOML file says about an agent, or about the shell."""

import json
import re
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import regex

from harnesses.places import is_personal

Allow = Literal["read", "edit", "all"]
CtrlCExits = Literal["never", "idle", "always"]
Continuer = Literal["roost", "itself", "person"]
HookMeaning = Literal[
    "started", "switched", "prompt", "working", "blocked", "retrying", "done", "interrupted", "error", "limited"
]
OutputFormat = Literal["claude", "codex", "copilot", "fast-agent", "gemini", "opencode", "pi", "qwen", "text"]
TranscriptFormat = Literal["claude", "codex", "copilot", "fast-agent", "gemini", "opencode", "pi", "qwen", "roost"]
Words = tuple[str, ...]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=600)]

PLACEHOLDERS = {
    "model": "model",
    "prompt": "prompt",
    "shelf": "shelf",
    "begin": "conversation",
    "resume": "conversation",
}


@lru_cache(512)
def compiled(pattern: str) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.MULTILINE)


def _check_pattern(key: str, pattern: str) -> None:
    try:
        compiled(pattern)
    except regex.error as error:
        raise ValueError(f"`{key}` is not a regular expression: {error}") from None


class _Strict(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Launch(_Strict, frozen=True):
    program: str
    program_variable: str | None = None  # If it is set, it names the program.
    arguments: Words = ()
    headless: Words | None = None  # In place of `arguments`: answer the prompt on standard input, and exit.
    # Words to add for each option, with its placeholder filled in. None: the option does not apply.
    model: Words | None = None
    yolo: Words | None = None
    yolo_spellings: Words = ()  # Patterns of other arguments that do as much. An option and its value are joined by =.
    prompt: Words | None = None
    shelf: Words | None = None  # Let it read the folder in which Roost puts files for it.
    begin: Words | None = None  # Begin a conversation under an id that Roost chose.
    resume: Words | None = None
    latest: Words | None = None  # Resume the folder's latest conversation.
    picks_conversation: Words = ()  # A person's own arguments that would clash with the three above.

    def __post_init__(self) -> None:
        if not self.program:
            raise ValueError("`program` is empty")
        for pattern in self.yolo_spellings:
            _check_pattern("yolo_spellings", pattern)
        for option, wanted in PLACEHOLDERS.items():
            words: Words | None = getattr(self, option)
            if words is not None and set(re.findall(r"\{(\w+)\}", " ".join(words))) != {wanted}:
                raise ValueError(f"`{option}` must hold {{{wanted}}}, and no other placeholder")


class Grant(_Strict, frozen=True):
    """What to add to a headless run."""

    in_settings: ClassVar[Words] = ("scripts",)

    arguments: Words = ()
    environment: dict[str, str] = {}  # A JSON object is merged into the person's own.
    settings: dict[str, Any] = {}  # Those of a run are merged, and stand as JSON wherever {settings} does.

    def _check(self, key: str, *known: str) -> set[str]:
        """The placeholders that a key holds."""
        try:
            found = set(re.findall(r"\{(\w+)\}", json.dumps(getattr(self, key))))
        except TypeError:
            raise ValueError(f"`{key}` holds a date or a time, which JSON lacks") from None
        if unknown := found - {*known}:
            raise ValueError(f"`{key}` cannot hold {{{min(unknown)}}}")
        return found

    def __post_init__(self) -> None:
        for key in ("arguments", "environment"):
            self._check(key, "settings", "scripts")
        self._check("settings", *self.in_settings)


class Level(Grant, frozen=True):
    may: str = ""  # Follows "It may", where the level's usual words would not be true.
    runs_commands: bool = False  # It does so even without patterns, as `may` tells.
    caveat: str = ""  # What the level does not hold back.
    voided_by: Words = ()  # Globs of files. While there is one, the agent ignores this level, and so it is refused.


class Commands(Grant, frozen=True):
    """How to let it run the commands that fit a pattern, and no others."""

    in_settings: ClassVar[Words] = ("scripts", "command")

    each: Words = ()  # Added for every pattern, as `settings` are, with {command} filled in.
    last: dict[str, Any] = {}  # Settings that come after every pattern's.
    misread: str = ""  # Matches a pattern that the agent would take for something else.
    besides: str = ""  # What else it may run once it has a shell.

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_pattern("misread", self.misread)
        self._check("last")
        if "command" not in self._check("each", "command") | self._check("settings", *self.in_settings):
            raise ValueError("`each` or `settings` must hold {command}")


class Denials(_Strict, frozen=True):
    """The person's own rules against things, which are handed back to an agent that is told to ignore its rules."""

    files: Words  # JSON. Each begins with ~, with $VARIABLE, or in the run's folder or one above it.
    keys: Words  # Dotted paths of lists. Each is added to the same place in `settings`.


class Headless(Grant, frozen=True):
    """Runs that nobody watches. Its own grant is for every level. One that is left out is refused, except `all`."""

    format: OutputFormat = "text"
    continues: bool = False  # `launch.resume` works here too.
    read: Level | None = None
    edit: Level | None = None
    all: Level | None = None  # In place of `launch.yolo`.
    commands: Commands | None = None
    denials: Denials | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.continues and self.format == "text":
            raise ValueError("`continues` needs a `format` that names the conversation")
        for name, level in (("read", self.read), ("edit", self.edit), ("all", self.all)):
            grants = [grant for grant in (self, level, self.commands if level and name != "all" else None) if grant]
            passed = any("{settings}" in str((grant.arguments, grant.environment)) for grant in grants)
            if (level or name == "all") and not passed and any(grant.settings for grant in grants):
                raise ValueError(f"`{name}` must pass its settings on, with {{settings}} in an argument or a variable")


class HookEvent(_Strict, frozen=True):
    when: dict[str, str | bool]  # Fields of the line, and what they must equal.
    means: HookMeaning | Literal["nothing"]
    text: str = "text"  # The field that holds the prompt, the answer or the reason.


class Hooks(_Strict, frozen=True):
    """How to have it append a line of JSON to the file in $ROOST_HOOKS for each thing that it does."""

    # Here and in `environment`, {scripts} is the folder of Roost's plugins. Here, {python} is Roost's own Python.
    arguments: Words = ()
    environment: dict[str, str] = {}  # A JSON object is merged into the person's own.
    conversation: str = "conversation"  # The fields that hold the conversation's id and its file.
    transcript: str = "transcript"
    events: tuple[HookEvent, ...] = ()  # The first that fits. With none, a line's `event` is its meaning.
    wrapping: str = ""  # Matches what the agent has put around a prompt by then.

    def __post_init__(self) -> None:
        _check_pattern("wrapping", self.wrapping)


class Instructions(_Strict, frozen=True):
    """How to add to its system prompt for one launch."""

    # {text} is the text, {quoted} the same as a TOML string, {file} a file that holds it, and {folder} that file's.
    arguments: Words = ()
    environment: dict[str, str] = {}  # A JSON object is merged into the person's own.
    separator: str = ""  # Between the person's value of a variable and this one, if it is a list.
    file: str = "instructions.md"
    # Where the person keeps instructions that these would displace. It is the first whose ~ or $VARIABLE is set.
    displaces: Words = ()
    displaced_key: str = ""  # If that is a TOML file.

    def __post_init__(self) -> None:
        found = set(re.findall(r"\{(\w+)\}", " ".join((*self.arguments, *self.environment.values()))))
        if not found or found - {"text", "quoted", "file", "folder"}:
            raise ValueError("it must hold {text}, {quoted}, {file} or {folder}, and no other placeholder")
        if not self.file or self.file.startswith("/") or ".." in self.file:
            raise ValueError("`file` must be a name within the folder")
        if not all(map(is_personal, self.displaces)):
            raise ValueError("each of `displaces` must begin with ~ or $VARIABLE")


class Rule(_Strict, frozen=True):
    state: Literal["idle", "working", "blocked", "limited", "error"]
    match: str  # Its group `detail`, if it has one, says more.
    detail: str = ""
    continued_by: Continuer = "roost"  # After a limit.

    def __post_init__(self) -> None:
        _check_pattern("match", self.match)


class StatusSources(_Strict, frozen=True):
    """What tells its state, beside OSC 7501, which always does."""

    hooks: bool = False  # They report the end of every turn, even an interrupted one.
    transcript: bool = False  # It does.
    marks: bool = False  # OSC 133
    title: tuple[Rule, ...] = ()
    screen: tuple[Rule, ...] = ()


class Guard(_Strict, frozen=True):
    """What to put around a prompt that the agent would take for something else."""

    match: str
    before: str = ""
    after: str = ""

    def __post_init__(self) -> None:
        _check_pattern("match", self.match)


class Input(_Strict, frozen=True):
    box: str | None = None  # Finds the input box on the screen. Its group `text` is what the box holds.
    margin: str = ""  # The box's frame, on each row of that text.
    hints: Words = ()  # What an empty box shows, unless that is dim.
    guards: tuple[Guard, ...] = ()
    settle: Seconds = 0  # From its first being ready until it really takes a paste.
    paste_gap: Seconds = 0.1  # From a paste until Enter is no longer taken for part of it.
    receipt_within: Seconds = 8
    late_receipt: bool = False  # A prompt is written down only when its turn ends.
    steer: str | None = None  # The key that hands a prompt over in mid-turn, if that is safe.
    clear: Words = ("C-u", "BSpace")  # Keys that empty the box, if pressed often enough.
    stash: Words | None = None  # Keys that put a draft aside until the next prompt has been submitted.
    stashed: str = ""  # On the screen while one is, and another would take its place.
    forgets: str = ""  # Matches a line that empties the conversation, if nothing else tells of that in time.

    def __post_init__(self) -> None:
        patterns = (
            ("box", self.box or ""),
            ("margin", self.margin),
            ("stashed", self.stashed),
            ("forgets", self.forgets),
        )
        for key, pattern in (*patterns, *(("hints", hint) for hint in self.hints)):
            _check_pattern(key, pattern)
        if self.box and "text" not in compiled(self.box).groupindex:
            raise ValueError("`box` needs a group (?P<text>...)")


class Environment(_Strict, frozen=True):
    """What the agent puts in the environment of the commands that it runs."""

    markers: tuple[str, ...] = ()  # Patterns of names that only it sets.
    imposed: dict[str, str] = {}  # Ordinary variables, which are its doing only if a marker is there too.


class Harness(_Strict, frozen=True):
    launch: Launch
    title: str = ""
    install: str = "install it, or check PATH"
    asks_first: bool = True  # If not, it runs commands unasked, and is shown and treated as yolo.
    ctrl_c_exits: CtrlCExits = "never"  # When one Ctrl+C would exit it, and so a console asks for two.
    models: tuple[str, ...] = ()  # Suggestions; any name is passed on.
    account: Words = ()  # Variables that tell one account from another. A usage limit holds up a whole account.
    records: Words = ()  # Folders that it fills with its conversations, inside the one that it works in.
    skills: Words = ()  # Folders of skills. Each begins with ~ or $VARIABLE, or else is in the project.
    transcript: TranscriptFormat | None = None
    environment: Environment = Environment()
    hooks: Hooks | None = None
    instructions: Instructions | None = None  # Without it, an identity is sent as a prompt.
    status: StatusSources = StatusSources()
    input: Input = Input()
    headless: Headless | None = None

    def __post_init__(self) -> None:
        if self.headless and self.launch.headless is None:
            raise ValueError("`headless` needs `launch.headless`, the words that select that mode")
        if self.headless and self.headless.continues and self.launch.resume is None:
            raise ValueError("`headless.continues` needs `launch.resume`")
