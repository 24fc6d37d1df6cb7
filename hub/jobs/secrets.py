"""The secrets that a session or a run could have printed, as far as their environments tell."""

import os
from contextlib import suppress

import trio

from actors import Refused
from hub.jobs.office import Office
from hub.masking import secrets_in
from hub.sessions.environment import read_env_file
from hub.sessions.keeper_link import KeeperLink


async def known_secrets(office: Office) -> set[str]:
    programs, jobs = await office.services.keeper.ask(KeeperLink.programs), [*office.jobs.values()]
    envs = [dict(os.environ), *(program.env for program in programs.values())]
    envs += [dict(await office.environment(record.id)) for record in jobs]

    def gather() -> set[str]:
        for path in {record.job.env_file for record in jobs}:
            with suppress(Refused):  # Then no run has read it either.
                envs.append(read_env_file(path))
        return {value for env in envs for value in secrets_in(env)}

    return await trio.to_thread.run_sync(gather)
