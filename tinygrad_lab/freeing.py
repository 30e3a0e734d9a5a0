"""Free a long chain of nodes in a loop.

Freeing a node frees its inputs, which free theirs, and so on, one nested C call for each. Python in a
browser has a stack for only a few thousand. So every so often the chain passes through a queue.
"""

import collections
import itertools
import random
import threading

# True for one node in 64. At random, or a loop of the right length would make a path that misses them all.
should_defer = itertools.cycle(random.Random(0).choices([True, False], [1, 63], k=4099)).__next__

_waiting: collections.deque[list] = collections.deque()
_emptying = threading.Lock()


class Deferred(list):
    """A list whose items outlive it, until the outermost of the lists that are being freed drops them."""

    __slots__ = ()

    def __del__(self, waiting: collections.deque = _waiting, emptying: threading.Lock = _emptying) -> None:
        waiting.append(self[:])  # the two are arguments, because globals are gone when Python exits
        self.clear()
        if not emptying.locked():
            with emptying:
                while waiting:
                    waiting.pop()
