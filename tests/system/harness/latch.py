"""The socket at which the tests' modules report and wait."""

import socket
import threading
from collections import namedtuple

from .waiting import PATIENCE

Event = namedtuple("Event", "label work_manager")


class Latch:
    def __init__(self, path):
        self.path = str(path)
        self.events = []  # all that has been told or held, in order
        self.most_held = 0
        self._held = []
        self._open = False
        self._changed = threading.Condition()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self.path)
        self._listener.listen(4096)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                return
            with connection.makefile(errors="replace") as lines:
                verb, *event = lines.readline().rstrip("\n").split("\t")
            with self._changed:
                if len(event) == 2:  # else the server was killed in the middle
                    self.events.append(Event(*event))
                if verb == "hold" and len(event) == 2 and not self._open:
                    self._held.append((event[0], connection))
                    self.most_held = max(self.most_held, len(self._held))
                else:
                    connection.close()
                self._changed.notify_all()

    def _wait(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, PATIENCE), f"held: {self.held()}; last events: {self.events[-20:]}"

    def labels(self, prefix=""):
        with self._changed:
            return [event.label for event in self.events if event.label.startswith(prefix)]

    def held(self):
        with self._changed:
            return [label for label, _ in self._held]

    def wait_held(self, count):
        """Waits until at least so many are held, and returns their labels."""
        self._wait(lambda: len(self._held) >= count)
        return self.held()

    def wait_for(self, label, count=1):
        """Waits until so many events have a label that starts so."""
        self._wait(lambda: len(self.labels(label)) >= count)

    def release(self, label=None, order="go"):
        """Lets go the longest-held one that has this label, waiting for it if need be."""
        self._wait(lambda: any(label in (None, held) for held in self.held()))
        with self._changed:
            entry = next(entry for entry in self._held if label in (None, entry[0]))
            self._held.remove(entry)
        with entry[1] as connection:
            connection.sendall(order.encode())

    def release_all(self):
        with self._changed:
            while self._held:
                self._held.pop()[1].close()

    def open(self):
        """Lets everything go, and holds nothing from now on."""
        with self._changed:
            self._open = True
            self.release_all()

    def shut(self):
        self._open = False

    def close(self):
        self.open()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
