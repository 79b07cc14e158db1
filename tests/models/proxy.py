"""A loopback proxy for a service's three ports, whose connections can fall silent as those on Wi-Fi do."""

import selectors
import socket
import threading
from contextlib import ExitStack, suppress


class Proxy:
    """`cut` silences the open connections for good. While `stalled` is set, nothing passes but nothing is lost."""

    def __init__(self, port):
        self.stalled = threading.Event()
        self.silenced = []  # the service's ends of the connections that were cut
        self._target, self._other, self._lock, self._closed = port, {}, threading.Lock(), threading.Event()
        self._selector, self._sockets = selectors.DefaultSelector(), ExitStack()
        while not self._listen():
            pass
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def cut(self):
        with self._lock:
            for line in self._other:
                self._selector.unregister(line)
                if line.getsockname()[1] not in range(self.port, self.port + 3):
                    self.silenced.append(line)
            self._other.clear()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        self._sockets.close()
        self._selector.close()

    def _listen(self):
        with ExitStack() as stack, suppress(OSError, OverflowError):
            listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0)))]
            self.port = listeners[0].getsockname()[1]
            listeners += [stack.enter_context(socket.create_server(("127.0.0.1", self.port + n))) for n in (1, 2)]
            for offset, listener in enumerate(listeners):
                self._selector.register(listener, selectors.EVENT_READ, offset)
            self._sockets.push(stack.pop_all())
            return True
        return False

    def _run(self):
        while not self._closed.wait(0.002):
            with self._lock:
                for key, _ in [] if self.stalled.is_set() else self._selector.select(0):
                    self._forward(key.fileobj) if key.data is None else self._accept(key.fileobj, key.data)

    def _accept(self, listener, offset):
        near = self._sockets.enter_context(listener.accept()[0])
        try:
            far = self._sockets.enter_context(socket.create_connection(("127.0.0.1", self._target + offset)))
        except OSError:
            near.close()
            return
        self._other |= {near: far, far: near}
        for line in (near, far):
            self._selector.register(line, selectors.EVENT_READ)

    def _forward(self, line):
        if line not in self._other:
            return
        with suppress(OSError):
            if data := line.recv(1 << 20):
                self._other[line].sendall(data)
                return
        for each in (line, self._other[line]):
            self._selector.unregister(each)
            del self._other[each]
            each.close()
