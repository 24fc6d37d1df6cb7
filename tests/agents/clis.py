"""The agent CLIs under test, as data: where each comes from, how it is pointed at the mock, and what it shows."""

from dataclasses import dataclass
from string import Template


@dataclass(frozen=True)
class Cli:
    name: str  # The command, and Roost's harness for it.
    package: str
    version: str
    binary: str  # A glob under node_modules. The native binary needs neither install scripts nor Node.
    api: str  # The module of the mock that serves it.
    env: dict  # Here and in `files`, $url is the mock's address and $project the working folder.
    files: dict  # By path under the home folder. They switch off first-run dialogs, updates and telemetry.
    ready: str  # On screen once the input box is drawn.
    ask_first: tuple  # Arguments under which a shell call needs approval.
    approval: str  # On screen while the approval dialog is open.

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
    binary="@anthropic-ai/claude-code-linux-*/claude",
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
    binary="@openai/codex-linux-*/vendor/*/bin/codex",
    api="responses",
    env={"MOCK_API_KEY": "made-up"},
    files={".codex/config.toml": CODEX_CONFIG},
    ready="Ask Codex to do anything",
    ask_first=(),
    approval="Would you like to run the following command",
)

CLIS = {cli.name: cli for cli in (CLAUDE, CODEX)}
