"""Runs in a pane, in raw mode, and answers each key with its number.

The key itself would not do: the same letter is in floods, escape sequences and repaints of earlier echoes.
"""

import os
import tty

TOKEN = b"@key%06d@"

if __name__ == "__main__":
    tty.setraw(0)
    count = 0
    os.write(1, TOKEN % count)
    while os.read(0, 1):
        count += 1
        os.write(1, b"\r" + TOKEN % count)
