"""The architecture, as the #include lines have it."""
import re
import unittest

from harness import SOURCE, main

# What each module may include, besides itself and base.
MAY_INCLUDE = {
    "base": "", "model": "", "os": "model", "ratio": "",
    "events": "model os ratio",
    "sample": "model os",
    "symbols": "model os",
    "unwind": "model symbols",
    "resolve": "model os symbols unwind",
    "store": "model",
    "estimate": "model ratio",
    "query": "model ratio estimate",
    "present": "model ratio query",
    "export": "model query present",
    "ui": "model store query present",
    "run": "model os sample symbols resolve store query",
    "selftest": "model os ratio events query run",
    "app": "model os ratio events sample symbols resolve store query present export run selftest"
           " ui",
}
# The headers of each outside library, and the one module that may know it.
LIBRARY_HOME = {
    r"(ncursesw/)?(n?curses|term|panel|menu|form)\.h": "ui",
    r"perfmon/.*": "events",
    r"ini\.h": "events",
    r"elfutils/.*|libelf\.h|gelf\.h": "symbols",
    r"(libiberty/)?(demangle|libiberty)\.h": "symbols",
    r"lzma\.h": "symbols",
    r"zstd.*\.h": "store",
    r"zlib\.h": "base",
    r"jansson\.h": "export",
}


def includes():
    """Every #include in the product, as (file, its module, opening quote, header)."""
    for root in (SOURCE / "src", SOURCE / "include/samptop"):
        for path in sorted(root.rglob("*.[ch]")):
            for quote, header in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', path.read_text(),
                                            re.MULTILINE):
                yield path, path.relative_to(root).parts[0], quote, header


class Layers(unittest.TestCase):
    maxDiff = None

    def test_the_table_names_every_module(self):
        self.assertEqual({module for _, module, _, _ in includes()}, set(MAY_INCLUDE))

    def test_modules_include_only_the_modules_below_them(self):
        self.assertEqual([], [
            f"{path} includes {header}" for path, module, _, header in includes()
            if header.startswith("samptop/")
            and header.split("/")[1] not in ["base", module, *MAY_INCLUDE[module].split()]])

    def test_private_headers_stay_in_their_module(self):
        self.assertEqual([], [
            f"{path} includes {header}" for path, module, quote, header in includes()
            if quote == '"' and (path.parent / header).exists()
            and not (path.parent / header).resolve().is_relative_to(
                (SOURCE / "src" / module).resolve())])

    def test_each_outside_library_stays_in_one_module(self):
        self.assertEqual([], [
            f"{path} includes {header}" for path, _, _, header in includes()
            for pattern, home in LIBRARY_HOME.items()
            if re.fullmatch(pattern, header) and not path.is_relative_to(SOURCE / "src" / home)])


if __name__ == "__main__":
    main()
