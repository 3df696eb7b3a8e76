"""Python programs that are slow for a known cause: `slow_python.py NAME`."""
import json
import os
import socket
import sys
import threading
import time
from typing import Callable


def start(body: Callable[[], None], count: int = 1) -> list[threading.Thread]:
    threads = [threading.Thread(target=body, daemon=True) for _ in range(count)]
    for thread in threads:
        thread.start()
    return threads


def find_duplicates(seconds: float = 0.8) -> None:
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        seen: list[int] = []
        for number in range(1000):
            if number not in seen:
                seen.append(number)


def load_settings() -> None:
    text = json.dumps([{"key": number} for number in range(1000)])
    while time.thread_time() < 0.8:
        json.loads(text)


def gil() -> None:
    for thread in start(lambda: find_duplicates(0.25), 4):
        thread.join()


def contended() -> None:
    lock = threading.Lock()

    def update_stock() -> None:
        for _ in range(5):
            with lock:
                time.sleep(0.05)

    for thread in start(update_stock, 4):
        thread.join()


def ask_server(peer: socket.socket) -> None:
    peer.sendall(b"?")
    peer.recv(1)


def replies() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    if not os.fork():
        peer = listener.accept()[0]
        while peer.recv(1):
            time.sleep(0.06)
            peer.sendall(b"!")
        return
    with socket.create_connection(listener.getsockname(), timeout=60) as peer:
        for _ in range(15):
            ask_server(peer)


def idle() -> None:
    never = threading.Event()
    start(never.wait, 3)
    start(socket.create_server(("127.0.0.1", 0)).accept)
    time.sleep(1.5)


{"hot": find_duplicates, "library": load_settings, "gil": gil, "contended": contended,
 "replies": replies, "idle": idle}[sys.argv[1]]()
