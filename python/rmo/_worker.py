"""The other end of `rmo._workers`: it answers each request on standard input."""

import os
import pickle
import signal
import sys

from rmo import _threads
from rmo._program import Program


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever users' code prints or reads must stay out of the two pipes.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _threads.prepare()
    program = Program(data=pickle.load(requests), quiet=True)
    host = program.host()
    while requests.peek(1):
        request = pickle.load(requests)
        is_same = program.agrees_with(request)
        answer = (
            host.assess(request.task[0], request.optimizer[0], request.trial) if is_same else None
        )
        sys.stdout.flush()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
