"""Python programs that know their own answer: `python_load.py KIND SECONDS`.

Each prints `ready` once it is at work, and at its end or on SIGINT the CPU time that it measured
for each function, as JSON.
"""
import asyncio
import collections
import concurrent.futures
import contextlib
import json
import mmap
import os
import signal
import sys
import threading
import time
import zlib

spent = collections.Counter()


def timed(function, *args):
    start = time.thread_time()
    function(*args)
    spent[function.__qualname__] += time.thread_time() - start


def half(count):
    for i in range(count * 5):  # half's loop
        i * i  # half's loop


class Shape:
    def third(self, count):
        table = {}
        for i in range(count):
            table[str(i)] = i
        table.clear()


def fünftel(count):
    for i in range(count * 2):
        i * i


def shares(end, count=4000):
    while time.monotonic() < end:
        timed(half, count)
        timed(Shape().third, count)
        timed(fünftel, count)


def nap():
    time.sleep(0.002)


def server(end):
    """Works for about half a millisecond, and sleeps for two."""
    start = time.thread_time()
    shares_of_one_request(10000)
    count = int(10000 * 0.0005 / (time.thread_time() - start))
    spent.clear()
    while time.monotonic() < end:
        shares_of_one_request(count)
        timed(nap)


def shares_of_one_request(count):
    timed(half, count)
    timed(Shape().third, count)
    timed(fünftel, count)


def count_steps(end):
    with open(sys.argv[3], "r+b") as file:
        counter = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
    while time.monotonic() < end:
        half(200)
        counter[0] += 1


def steps(end, depth=66):
    """Counts in the file that a third argument names. The stack is as deep as a web framework's,
    and goes by way of C now and then."""
    if not depth:
        count_steps(end)
    elif depth % 10:
        steps(end, depth - 1)
    else:
        list(map(steps, [end], [depth - 1]))


def squares(count):
    for i in range(count):
        for j in range(200):
            j * j
        yield i


def consume():
    sum(squares(100))


async def handler(end):
    while time.monotonic() < end:
        await inner()


async def inner():
    for i in range(20000):
        i * i
    await asyncio.sleep(0)


def squeeze(data=bytes(range(256)) * 64 + os.urandom(16384)):
    zlib.compress(data)


def touch():
    with mmap.mmap(-1, 1 << 21) as pages:
        for offset in range(0, len(pages), 4096):
            pages[offset] = 1


def generated(number):
    """Code that takes the place of the one before it, under another name."""
    parity = ("even", "odd")[number % 2]
    source = f"def made_{parity}():\n for i in range(40000): i * i\nmade_{parity}()"
    exec(compile(source, f"<{parity}>", "exec"), {})


def call_even():
    generated(0)


def call_odd():
    generated(1)


def kinds(end):
    """Generators, coroutines, an extension, page faults and generated code."""
    while time.monotonic() < end:
        consume()
        asyncio.run(handler(time.monotonic() + 0.002))
        squeeze()
        touch()
        call_even()
        call_odd()


def in_thread(end):
    while time.monotonic() < end:
        for i in range(10000):
            i * i


def in_child(end):
    in_thread(end)


def threads(end):
    """A forked worker, and three threads that want the GIL."""
    if not (child := os.fork()):
        in_child(end)
        os._exit(0)
    workers = [threading.Thread(target=in_thread, args=[end]) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    os.waitpid(child, 0)


def requests(end):
    """A thread for each request."""
    while time.monotonic() < end:
        worker = threading.Thread(target=shares_of_one_request, args=[3000])
        worker.start()
        worker.join()


def want(lock):
    lock.acquire()


def await_work(event):
    event.wait()


def blocked(end):
    """One thread sleeps with a lock that another wants, and two have nothing to do."""
    pool = concurrent.futures.ThreadPoolExecutor(1)
    pool.submit(nap)
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=want, args=[lock], daemon=True).start()
    threading.Thread(target=await_work, args=[threading.Event()], daemon=True).start()
    while time.monotonic() < end:
        nap()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print("ready", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        globals()[sys.argv[1]](time.monotonic() + float(sys.argv[2]))
    print(json.dumps(spent))
