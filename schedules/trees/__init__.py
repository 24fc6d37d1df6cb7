"""Watching a file or a tree, and being told of each burst of real changes.

Events are only `hints`. The `scanner` looks at each hinted path that the `selection` wants, and the `ledger` holds how
that differs from the `snapshot`. So saves of every style, moves, lost events and downtime are all the same case.

Not noticed: writes by another machine or through a hard link outside the tree, and what lies behind a link inside it.
"""

from schedules.trees.model import Burst, Kind, Watched
from schedules.trees.watch import watch_tree

__all__ = ["Burst", "Kind", "Watched", "watch_tree"]
