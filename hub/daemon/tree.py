"""The supervision tree. Each child needs those before it, so one that crashes restarts those after it.

No restart touches a program: sessions come back from their recordings, and clients reconnect.
"""

import errno
import itertools
import logging
from functools import partial
from pathlib import Path

import trio

from actors import Actor, Child, Ref, Restart, Serve, Strategy, Supervisor
from hub.channel import Channel
from hub.cli.front import Front
from hub.context.shelves import Shelves
from hub.jobs.foreman import Foreman
from hub.jobs.office import Office
from hub.notices.herald import Herald
from hub.notices.web import sessions_secrets
from hub.outbox.outbox import Outbox
from hub.outbox.post import Post
from hub.outbox.staff import Staff
from hub.sessions.hub import Hub
from hub.sessions.keeper_link import KeeperLink
from hub.sessions.services import Services
from hub.store.store import Store
from hub.worktrees.caretaker import Caretaker
from hub.worktrees.clashes import Lookout

log = logging.getLogger(__name__)


def tree(services: Services, listener: trio.socket.SocketType) -> Supervisor:
    def pool(ref: Ref[Supervisor]) -> Child:
        return Child(ref, partial(Supervisor, ref, strategy=Strategy.POOL))

    post, mail = Post(services), Ref[Supervisor]("mail")
    # The staff knows which children the two pools should have, so none of these may restart without the others.
    mail_tree = partial(
        Supervisor,
        mail,
        Child(post.outbox, partial(Outbox, post)),
        pool(post.couriers),
        pool(post.schedules),
        Child(Ref("staff"), partial(Staff, post)),
        strategy=Strategy.ONE_FOR_ALL,
    )
    office, jobs = Office(post), Ref[Supervisor]("jobs")
    jobs_tree = partial(
        Supervisor,
        jobs,
        Child(office.foreman, partial(Foreman, office)),
        pool(office.runs),
        pool(office.triggers),
        strategy=Strategy.ONE_FOR_ALL,
    )
    return Supervisor(
        services.root,
        Child(services.store, partial(Store, Path(services.home.path("roost.db")))),
        Child(services.keeper, partial(KeeperLink, services.home, {}, {})),
        Child(services.hub, partial(Hub, services)),
        Child(Ref("sweeper"), lambda: services.sweeper),
        Child(Ref("files"), lambda: services.files),
        Child(Ref("alarms"), lambda: services.alarms),
        pool(services.sessions),
        Child(
            Ref("notices"),
            partial(Herald, services.board, services.settings, partial(sessions_secrets, services.keeper)),
        ),
        Child(Ref("clashes"), partial(Lookout, services)),
        Child(Ref("worktrees"), partial(Caretaker, services)),
        Child(mail, mail_tree),
        Child(jobs, jobs_tree),
        Child(Ref("shelves"), partial(Shelves, post)),
        pool(services.fronts),
        Child(Ref("door"), partial(Door, office, listener)),
        strategy=Strategy.REST_FOR_ONE,
    )


class Door(Actor):
    """Lets clients in, once every session has its actor."""

    _numbers = itertools.count(1)

    def __init__(self, office: Office, listener: trio.socket.SocketType) -> None:
        self._office, self._services, self._listener = office, office.services, listener

    async def run(self, serve: Serve) -> None:
        await self._services.hub.ask(Hub.recover, timeout=120)
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._accept)
            await serve()

    async def _accept(self) -> None:
        while True:
            try:
                connection, _ = await self._listener.accept()
            except OSError as error:
                if error.errno not in (errno.EMFILE, errno.ENFILE, errno.ECONNABORTED):
                    raise
                log.warning("a client has to wait: %s", error)
                await trio.sleep(1)
                continue
            ref = Ref[Front](f"client {next(self._numbers)}")
            front = partial(Front, self._office, ref, Channel(connection))
            await self._services.fronts.tell(Supervisor.add, Child(ref, front, Restart.TEMPORARY))
