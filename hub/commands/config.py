"""`roost config`."""

from typing import Annotated, Any

from actors import Refused
from hub.commands.call import Call, Reply, columns
from hub.commands.table import Arg, command
from hub.sessions.hub import Hub
from hub.settings.file import Settings
from hub.settings.setting import SETTINGS, Setting, find_setting, spell

SettingName = Annotated[str, Arg("a setting, such as console.theme", "SETTING", suggest=lambda: SETTINGS)]


def _describe(setting: Setting[Any], settings: Settings) -> dict[str, Any]:
    source = settings.sources.get(setting.name, "default")
    value = "(hidden)" if setting.secret and settings[setting] else settings[setting]
    facts = {"value": value, "source": source, "default": setting.default, "type": setting.kind}
    return {"name": setting.name, **facts, "help": setting.help}


@command("config list", "roost config list", for_agents=True, repeatable=True)
async def list_settings(call: Call) -> Reply:
    """List every setting and key binding, with its value and where that comes from."""
    described = [_describe(SETTINGS[name], call.settings) for name in sorted(SETTINGS)]
    rows = [(each["name"], spell(each["value"]), each["source"], each["help"]) for each in described]
    return Reply(
        described, f"{columns([('SETTING', 'VALUE', 'FROM', 'MEANING'), *rows])}\n\nFile: {call.services.settings.path}"
    )


@command("config get", "roost config get keys.prefix", for_agents=True, repeatable=True)
async def get(call: Call, setting: SettingName) -> Reply:
    """Print a setting's value."""
    if find_setting(setting).secret and call.from_agent:
        raise Refused(f"{setting} is a secret, which an agent may not read")
    value = call.settings[find_setting(setting)]
    return Reply(value, spell(value))


@command(
    "config set",
    "roost config set keys.prefix C-a",
    """roost config set keys.zoom '["prefix z", "M-z"]'""",
    repeatable=True,
)
async def set_value(call: Call, setting: SettingName, value: Annotated[str, Arg("its new value")]) -> Reply:
    """Change a setting in the file, whose comments are kept."""
    try:
        return await _write(call, find_setting(setting), find_setting(setting).accept(value))
    except ValueError as error:
        raise Refused(str(error)) from None


@command("config reset", "roost config reset keys.prefix", repeatable=True)
async def reset(call: Call, setting: SettingName) -> Reply:
    """Give a setting its default again."""
    return await _write(call, find_setting(setting), None)


async def _write(call: Call, setting: Setting[Any], value: object) -> Reply:
    await call.services.hub.ask(Hub.configure, setting, value)
    now = _describe(setting, call.services.settings.read(call.surroundings.env))
    overridden = f" ({setting.variable} overrides the file here)" if now["source"] == setting.variable else ""
    return Reply(now, f"{setting.name} = {spell(now['value'])}{overridden}")
