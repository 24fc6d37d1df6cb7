"""The agent CLIs under test, as data: where each comes from, how it is pointed at the mock, and what it shows."""

import json
from dataclasses import dataclass, field
from string import Template


@dataclass(frozen=True)
class Cli:
    name: str  # The command, and Roost's harness for it.
    package: str
    version: str
    binary: str  # A glob under its folder in the cache. No install scripts are run, so it names the program itself.
    api: str  # The module of the mock that serves it.
    env: dict  # Here and in `files`, $url is the mock's address and $project the working folder.
    files: dict  # By path under the home folder. They switch off first-run dialogs, updates and telemetry.
    ready: str  # On screen once the input box is drawn.
    ask_first: tuple = ()  # Arguments under which a shell call needs approval.
    approval: str | None = None  # On screen while the approval dialog is open.
    ask_env: dict = field(default_factory=dict)  # Variables under which a shell call needs approval.
    shell_files: dict = field(default_factory=dict)  # Files in the project without which it has no shell.
    reports_state: bool = False  # By OSC 7501. Without it, only the screen tells what the CLI is doing.
    absolute_paths: bool = False  # Its file tools take no others.
    provider: str = ""  # What it wants before the name of one of the mock's models.
    python: str | None = None  # The versions that it runs on, if it comes from PyPI and not from npm.

    def set_up(self, home, project, url):
        """Write the CLI's configuration, and return the variables that it needs."""

        def fill(text):
            return Template(text).substitute(url=url, project=project)

        for name, text in self.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(fill(text))
        return {name: fill(value) for name, value in self.env.items()}


CLAUDE = Cli(
    name="claude",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    binary="node_modules/@anthropic-ai/claude-code-linux-*/claude",
    api="messages",
    env={
        "ANTHROPIC_BASE_URL": "$url",
        # ANTHROPIC_API_KEY would raise a dialog that asks whether to use it.
        "ANTHROPIC_AUTH_TOKEN": "made-up",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    },
    files={
        ".claude.json": '{"hasCompletedOnboarding": true, "projects": {"$project": {"hasTrustDialogAccepted": true}}}',
    },
    ready="Claude Code v",
    ask_first=("--permission-mode", "manual"),
    approval="Do you want to proceed",
    reports_state=True,
)

CODEX_CONFIG = """\
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
features.daemon_updates = false
analytics.enabled = false
projects."$project".trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "$url/v1"
wire_api = "responses"
env_key = "MOCK_API_KEY"
"""

CODEX = Cli(
    name="codex",
    package="@openai/codex",
    version="0.177.4",
    binary="node_modules/@openai/codex-linux-*/vendor/*/bin/codex",
    api="responses",
    env={"MOCK_API_KEY": "made-up"},
    files={".codex/config.toml": CODEX_CONFIG},
    ready="Ask Codex to do anything",
    approval="Would you like to run the following command",
    reports_state=True,
)

# Two models each, so that a test can tell the one that it chose from the default.
OPENCODE_CONFIG = {
    "model": "mock/mock-model",
    "autoupdate": False,
    "share": "disabled",
    "provider": {
        "mock": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "$url/v1", "apiKey": "made-up"},
            "models": {"mock-model": {}, "chosen-model": {}},
        }
    },
}

OPENCODE = Cli(
    name="opencode",
    package="opencode-ai",
    version="1.19.5",
    binary="node_modules/opencode-linux-*/bin/opencode",
    api="chat",
    env={"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"},
    files={".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG)},
    ready="Ask anything",
    ask_env={"OPENCODE_PERMISSION": '{"bash": "ask"}'},
    approval="Permission required",
    provider="mock/",
)

PI_PROVIDER = {
    "baseUrl": "$url/v1",
    "api": "openai-completions",
    "apiKey": "made-up",
    "models": [{"id": "mock-model"}, {"id": "chosen-model"}],
}

PI = Cli(
    name="pi",
    package="@mariozechner/pi-coding-agent",
    version="0.73.1",
    binary="node_modules/.bin/pi",
    api="chat",
    env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
    files={
        ".pi/agent/models.json": json.dumps({"providers": {"mock": PI_PROVIDER}}),
        ".pi/agent/settings.json": '{"defaultProvider": "mock", "defaultModel": "mock-model"}',
    },
    ready="%/128k",
    provider="mock/",
)

GEMINI_SETTINGS = {
    # Left to choose, it first asks a model which model to use.
    "model": {"name": "mock-model"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}

GEMINI = Cli(
    name="gemini",
    package="@google/gemini-cli",
    version="0.72.0",
    binary="node_modules/.bin/gemini",
    api="gemini",
    env={"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": "$url"},
    files={
        ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
        ".gemini/trustedFolders.json": '{"$project": "TRUST_FOLDER"}',
    },
    ready="Type your message",
    approval="Allow execution of",
)

FAST_AGENT = Cli(
    name="fast-agent",
    package="fast-agent-mcp",
    version="0.10.48",
    python=">=3.12,<3.16",
    binary="bin/fast-agent",
    api="chat",
    env={"GENERIC_BASE_URL": "$url/v1", "GENERIC_API_KEY": "made-up", "FAST_AGENT_MODEL": "generic.mock-model"},
    files={},
    ready="❯",
    shell_files={".agents/skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets.\n---\nSay hello.\n"},
    provider="generic.",
)

CLIS = {cli.name: cli for cli in (CLAUDE, CODEX, OPENCODE, PI, GEMINI, FAST_AGENT)}

COPILOT = Cli(
    name="copilot",
    package="@github/copilot",
    version="1.0.102",
    binary="node_modules/@github/copilot-linux-*/copilot",
    api="chat",
    env={
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": "$url/v1",
        "COPILOT_PROVIDER_API_KEY": "made-up",
        "COPILOT_MODEL": "mock-model",
    },
    files={".copilot/config.json": '{"trustedFolders": ["$project"]}'},
    ready="Interactive ·",
    approval="Do you want to run this command",
    absolute_paths=True,
)

QWEN_SETTINGS = {
    # Left to itself, it asks a model whether a command needs approval.
    "tools": {"approvalMode": "default"},
    # Each would be one more request after every turn, and a suggestion looks like a draft.
    "memory": {"enableManagedAutoMemory": False},
    "ui": {"enableFollowupSuggestions": False},
    "security": {"auth": {"selectedType": "openai"}},
    "general": {"enableAutoUpdate": False},
    "privacy": {"usageStatisticsEnabled": False},
}

QWEN = Cli(
    name="qwen",
    package="@qwen-code/qwen-code",
    version="0.24.4",
    binary="node_modules/.bin/qwen",
    api="chat",
    env={},
    # In a file, since other CLIs heed these variables too.
    files={
        ".qwen/.env": "OPENAI_BASE_URL=$url/v1\nOPENAI_API_KEY=made-up\nOPENAI_MODEL=mock-model\n",
        ".qwen/settings.json": json.dumps(QWEN_SETTINGS),
    },
    ready="Type your message",
    approval="Allow execution of",
    absolute_paths=True,
)

# These two are not in `CLIS`, because some of the tests that run for each of those do not hold for them.
EVERY_CLI = CLIS | {cli.name: cli for cli in (COPILOT, QWEN)}
