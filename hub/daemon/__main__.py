import sys

from hub.wire import background
from hub.wire.home import Home

# Before the slow imports, so that a daemon that loses the race to start costs next to nothing.
home = Home()
listener = background.become("daemon", home)
if not home.stopped:
    from hub.daemon.process import main

    sys.exit(main(home, listener))
