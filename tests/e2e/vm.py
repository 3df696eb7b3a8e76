"""Runs samptop on the emulated PMU of tests/pmu-vm: arm64, six counters and a CPI of exactly 2."""
import fcntl
import functools
import os
import re
import shlex
import subprocess
import unittest

from harness import BUILD, SOURCE

PMU_VM = SOURCE / "tests/pmu-vm"
FOLDER = BUILD / "vm"
SKIPPED = 77
END_MARK = "END-OF-SCRIPT"
# The source is copied, since a tree that is configured in place cannot serve a second build.
# The copy keeps the files' times, so only what changed is compiled again.
CROSS_BUILD = """
make -s -C .. distdir distdir=vm/source
mkdir -p build guest
cd build
[ -f Makefile ] || ../source/configure -q --host=aarch64-linux-gnu CFLAGS=-O1
make -s -j"$(nproc)" samptop workloads
cp -pu samptop ../guest
[ ! -d tests/workloads ] || cp -pu tests/workloads/* ../guest
"""


@functools.cache
def cross_build():
    """The folder with samptop and the workloads for arm64. Skips the test if there is no VM."""
    exports = subprocess.run([PMU_VM, "env"], capture_output=True, text=True)
    if exports.returncode:
        raise unittest.SkipTest(exports.stderr.strip())
    # Whatever the outer make was told, such as sanitizer flags, is not for this build.
    env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    FOLDER.mkdir(exist_ok=True)
    with open(FOLDER / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run(["bash", "-ec", exports.stdout + CROSS_BUILD], cwd=FOLDER, env=env,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"the arm64 build failed:\n{done.stdout}{done.stderr}")
    return FOLDER / "guest"


def run(script, status=0, cpu=None, cpus=1, two_pmus=False, kernel=None, timeout=600):
    """Boots the guest, runs a shell script in it as root, and returns the CompletedProcess.

    samptop, every workload and busybox are on the PATH. The current folder is writable, and
    nothing is copied back. The exit status is checked unless `status` is None. `cpu` is a QEMU
    model: libpfm4 knows the default and neoverse-n1, but not cortex-a76. Counts are right only
    with one CPU. See `tests/pmu-vm --help` for `two_pmus`, `kernel` and the guest's `as-user`.
    """
    argv = [PMU_VM, "run", "--cpus", str(cpus), "--timeout", str(timeout),
            *(["--two-pmus"] if two_pmus else []), *(["--kernel", kernel] if kernel else []),
            cross_build(), f'export PATH="$PWD:$PATH"\n{script}']
    done = subprocess.run(argv, env={**os.environ, **({"PMU_VM_CPU": cpu} if cpu else {})},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode == SKIPPED:
        raise unittest.SkipTest(done.stderr.strip())
    if status is not None and done.returncode != status:
        raise AssertionError(f"exit status {done.returncode}, not {status}, from\n{script}\n"
                             f"{done.stdout}{done.stderr}")
    return done


def run_each(scripts, **options):
    """Runs scripts one after another in a single boot, each in an empty folder of its own.

    Returns a CompletedProcess for each, with its status unchecked. `options` are those of run().
    """
    whole = run("".join(
        f"mkdir /tmp/{i} && cd /tmp/{i} && sh -ec {shlex.quote(script)}\n"
        f"echo {END_MARK} $?; echo {END_MARK} >&2\n" for i, script in enumerate(scripts)),
        **options)
    outputs = re.findall(rf"(?s)(.*?){END_MARK} (\d+)\n", whole.stdout)
    errors = whole.stderr.split(f"{END_MARK}\n")
    return [subprocess.CompletedProcess(script, int(outputs[i][1]), outputs[i][0], errors[i])
            for i, script in enumerate(scripts)]
