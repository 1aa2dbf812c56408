"""The `rmo` command, whose `--optimizers` and `--task` also take FILE.py:NAME."""

import signal
import sys

from rmo import _threads
from rmo._program import Program


def main() -> int:
    """Runs the process's command line, and gives its exit status."""
    # Finished work is on disk, so Ctrl-C may end the process at once, as it does cargo's binary.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _threads.prepare()
    program = Program(fresh=True)
    try:
        return program.host().run(sys.argv[1:])
    finally:
        program.close()


if __name__ == "__main__":
    sys.exit(main())
