"""The process that carries out one run, as a child of the keeper, and so needs no daemon to finish it.

It reads `order.json` in the run's folder and leaves `result.json`, `log` and `diff` there. Until the command has
started it imports little beyond the standard library, because a run should start at once.
"""

ORDER, RESULT, LOG, DIFF, PATHS = "order.json", "result.json", "log", "diff", "paths"
