from hub.keeper.keeper import Keeper
from hub.wire import background
from hub.wire.home import Home

home = Home()
listener = background.become("keeper", home)
background.report_ready(home)
Keeper(home, listener).run()
