import sys

from hub.runner.run import main

main(sys.argv[1])
