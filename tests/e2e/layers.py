"""The architecture, as the #include lines and the linker have it."""
import collections
import functools
import graphlib
import re
import subprocess
import unittest

from harness import BUILD, SOURCE, main

# What each module may include, besides itself and base.
MAY_INCLUDE = {
    "base": "", "model": "", "os": "model", "ratio": "",
    "events": "model os ratio",
    "sample": "model os",
    "symbols": "model os",
    "unwind": "model symbols",
    "runtimes": "model os unwind",
    "wait": "model os",
    "resolve": "model os symbols unwind runtimes wait",
    "import": "model os ratio events symbols resolve",
    "store": "model",
    "estimate": "model ratio",
    "query": "model ratio estimate",
    "present": "model ratio query",
    "findings": "model wait estimate query",
    "export": "model query present findings",
    "ui": "model store query present findings",
    "run": "model os sample symbols resolve store query",
    "serve": "model store query export run",
    "selftest": "model os ratio events query run",
    "app": "model os ratio events sample symbols resolve store query present export run selftest"
           " serve findings ui import wait",
}
# The headers of each outside library, and the modules that may know it.
LIBRARY_HOME = {
    r"(ncursesw/)?(n?curses|term|panel|menu|form)\.h": "ui",
    r"perfmon/.*": "events",
    r"ini\.h": "events",
    r"elfutils/.*|libelf\.h|gelf\.h": "symbols",
    r"(libiberty/)?(demangle|libiberty)\.h": "symbols",
    r"lzma\.h": "symbols",
    r"Zydis/.*|capstone/.*": "symbols",
    r"zstd.*\.h": "store import symbols",
    r"zlib\.h": "base symbols",
    r"jansson\.h": "export",
    r"microhttpd\.h": "serve",
}


def product_files():
    """Every C file of the product, as (file, its module)."""
    for root in (SOURCE / "src", SOURCE / "include/samptop"):
        for path in sorted(root.rglob("*.[ch]")):
            yield path, path.relative_to(root).parts[0]


def includes():
    """Every #include in the product, as (file, its module, opening quote, header)."""
    for path, module in product_files():
        for quote, header in re.findall(r'^\s*#\s*include\s*([<"])([^>"]+)', path.read_text(),
                                        re.MULTILINE):
            yield path, module, quote, header


def unit_of(path):
    """A C file and its header are one unit, wherever in their module they lie."""
    parts = path.resolve().relative_to(SOURCE).parts
    return f"{parts[2] if parts[0] == 'include' else parts[1]}/{path.stem}"


def symbols(option):
    """The global symbols of the built objects that `option` of nm selects, as (unit, name)."""
    units = {str(BUILD / path.relative_to(SOURCE).with_suffix(".o")): unit_of(path)
             for path, _ in product_files() if path.suffix == ".c"}
    listing = subprocess.check_output(["nm", "-A", "-g", "-P", option, *units], text=True)
    return [(units[built], rest.split()[0])
            for built, _, rest in (line.rpartition(": ") for line in listing.splitlines())]


@functools.cache
def uses():
    """For each unit, the others whose functions or data it links to."""
    homes = {name: unit for unit, name in symbols("--defined-only")}
    graph = collections.defaultdict(set)
    for unit, name in symbols("--undefined-only"):
        graph[unit].add(homes.get(name, unit))
    return {unit: used - {unit} for unit, used in graph.items()}


def find_cycle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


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
            if re.fullmatch(pattern, header)
            and not any(path.is_relative_to(SOURCE / "src" / name) for name in home.split())])

    def test_no_files_call_each_other_in_a_cycle(self):
        graph = uses()
        self.assertIsNone(find_cycle(graph))
        # The graph has the calls: one call back up from the bottom would be found.
        self.assertIn("base/mem", find_cycle({**graph, "base/mem": {"app/main"}}))

    def test_no_headers_include_each_other_in_a_cycle(self):
        graph = collections.defaultdict(set)
        for path, _, quote, header in includes():
            folder = SOURCE / "include" if header.startswith("samptop/") else path.parent
            graph[path] |= {(folder / header).resolve()} if quote == '"' else set()
        self.assertIn(SOURCE / "include/samptop/model/names.h",
                      graph[SOURCE / "include/samptop/model/interval.h"])
        self.assertIsNone(find_cycle(graph))

    def test_modules_call_only_the_modules_below_them(self):
        self.assertEqual([], [
            f"{unit} uses {other}" for unit, used in uses().items() for other in used
            for module in [unit.split("/")[0]]
            if other.split("/")[0] not in ["base", module, *MAY_INCLUDE[module].split()]])

    def test_no_two_units_of_a_module_share_a_name(self):
        counts = collections.Counter((unit_of(path), path.suffix) for path, _ in product_files())
        self.assertEqual([], [name for name, count in counts.items() if count > 1])

    def test_each_tag_is_defined_once(self):
        places = collections.defaultdict(list)
        for folder in ("src", "include", "tests", "bench"):
            for path in (SOURCE / folder).rglob("*.[ch]"):
                for tag in re.findall(r"\b(?:struct|union|enum) (\w+) \{", path.read_text()):
                    places[tag].append(str(path.relative_to(SOURCE)))
        self.assertEqual(places["interval"], ["include/samptop/model/interval.h"])
        self.assertEqual({}, {tag: paths for tag, paths in places.items() if len(paths) > 1})


if __name__ == "__main__":
    main()
