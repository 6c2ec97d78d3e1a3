"""Evaluates lit configs for Flint's runner, and describes the tests that they define.

The runner talks over the socket that is our standard input: a 4-byte length, then JSON. Its first message asks for
a description. A second, if one comes, names the tests in formats that only Python lit can run.
"""

import contextlib
import importlib.util
import io
import json
import os
import re
import socket
import struct
import sys
import traceback

import flint_patterns
import flint_stand_in

# Python keeps a byte that is not UTF-8 as a lone surrogate, and the runner as a private-use character.
TO_RUNNER = {0xDC00 + byte: 0x10FF00 + byte for byte in range(128, 256)}
FROM_RUNNER = {ours: pythons for pythons, ours in TO_RUNNER.items()}
HERE = os.path.dirname(os.path.abspath(__file__))


class Runner:
    def __init__(self):
        self.stream = socket.socket(fileno=os.dup(0)).makefile("rwb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def receive(self):
        header = self.stream.read(4)
        if not header:
            os._exit(0)
        return json.loads(self.stream.read(struct.unpack("<I", header)[0]).decode().translate(FROM_RUNNER))

    def send(self, **message):
        sys.stdout.flush()
        sys.stderr.flush()
        data = json.dumps(message, ensure_ascii=False, default=os.fspath).translate(TO_RUNNER).encode(errors="replace")
        self.stream.write(struct.pack("<I", len(data)) + data)
        self.stream.flush()


class Refusal(Exception):
    """A fault with a complete message."""


def choose_lit(package):
    """Makes `import lit` give the project's package, or else our stand-in. Returns whether it is the real one."""
    if package:
        package = os.path.abspath(package)
        holders = [p for p in (package, os.path.dirname(package)) if os.path.isfile(os.path.join(p, "lit", "main.py"))]
        if not holders:
            raise Refusal(f"--lit-package: there is no Python package 'lit' in {package}")
        sys.path.insert(0, holders[0])
    spec = importlib.util.find_spec("lit")
    if spec and spec.origin and spec.submodule_search_locations:
        return True
    flint_stand_in.install()
    return False


def tests_of_program(suite, parts, *context):
    """A GoogleTest is named after its program and its place inside it. Such a name selects the whole program."""
    import lit.discovery

    program = next((parts[:n] for n in range(1, len(parts)) if os.path.isfile(suite.getSourcePath(parts[:n]))), None)
    if not program:
        return []
    tests = lit.discovery.getTestsInSuite(suite, program[:-1], *context)
    prefix = os.path.join(*program, "")
    return [test for test in tests if os.path.normpath(os.path.join(*test.path_in_suite)).startswith(prefix)]


def find_tests(inputs, lit_config):
    import lit.discovery

    suites, nested_suites, local_configs, tests = {}, {}, {}, []
    for config_file, path in inputs:
        if config_file not in suites:
            suites[config_file] = flint_stand_in.load_suite(config_file, lit_config)
        suite = suites[config_file]
        roots = [os.path.realpath(root) for root in (suite.source_root, suite.exec_root, os.path.dirname(config_file))]
        root = next((root for root in roots if os.path.commonpath([root, path]) == root), None)
        if root is None:
            raise Refusal(f"{path} is not in the suite of {config_file}, whose tests are in {suite.source_root}")
        parts = tuple(part for part in os.path.relpath(path, root).split(os.sep) if part != ".")
        found = list(lit.discovery.getTestsInSuite(suite, parts, lit_config, nested_suites, local_configs))
        found = found or tests_of_program(suite, parts, lit_config, nested_suites, local_configs)
        if not found and not os.path.isdir(path) and not os.path.isdir(suite.getSourcePath(parts)):
            raise Refusal(f"{path}: no such test")
        tests += found
    if lit_config.numErrors:
        raise Refusal(f"the config reported {lit_config.numErrors} error(s)")
    return tests


def is_native(test):
    """A subclass or a patched instance of ShTest may do anything, so only the exact class is ours to run."""
    import lit.formats

    test_format = test.config.test_format
    return type(test_format) is lit.formats.ShTest and "execute" not in vars(test_format)


def describe_config(config, lit_config, native):
    shell = vars(config.test_format) if native else {}
    substitutions = [*shell.get("extra_substitutions", ()), *config.substitutions] if native else []
    # The limit moved from lit_config to config in lit 23.
    timeout = getattr(config, "maxIndividualTestTime", 0) or getattr(lit_config, "_maxIndividualTestTime", 0)
    return {
        "external_shell": bool(shell.get("execute_external")),
        "features": sorted(map(str, config.available_features)),
        "limit_to_features": sorted(config.limit_to_features),
        "target_triple": getattr(config, "target_triple", None),
        "substitutions": [flint_patterns.describe(key, value) for key, value in substitutions],
        "recursion_limit": config.recursiveExpansionLimit,
        "preamble": list(shell.get("preamble_commands", ())),
        "environment": {name: value for name, value in config.environment.items() if value is not None},
        "pipefail": bool(config.pipefail),
        "retries": getattr(config, "test_retry_attempts", None),
        "timeout": timeout or 0,
        "unsupported": bool(config.unsupported),
    }


def describe(tests, lit_config, has_real_lit):
    suites, configs, described = {}, {}, []
    for number, test in enumerate(tests):
        native = is_native(test)
        if not native and not has_real_lit:
            kind = type(test.config.test_format).__name__
            raise Refusal(f"the test format {kind} of '{test.suite.name}' {flint_stand_in.ADVICE}")
        group = test.config.parallelism_group if native else None
        described.append({
            "suite": suites.setdefault(test.suite, len(suites)),
            "config": configs.setdefault((test.config, native), len(configs)),
            "path": "/".join(test.path_in_suite),
            "source": os.path.abspath(test.getFilePath()),
            "group": group(test) if callable(group) else group,
            "foreign": None if native else number,
        })
    return {
        "suites": [
            {
                "name": str(suite.name),
                "config_file": getattr(suite, "flint_config_file", None),
                "source_root": os.path.abspath(suite.source_root),
                "exec_root": os.path.abspath(suite.exec_root),
            }
            for suite in suites
        ],
        "configs": [describe_config(config, lit_config, native) for config, native in configs],
        "tests": described,
        "groups": {name: size for name, size in lit_config.parallelism_groups.items() if size},
    }


def serve_with_lit(runner, request):
    """Lets lit's own `main` build its LitConfig, which differs in every release, and takes over its discovery."""
    import lit.discovery
    import lit.main
    import lit.Test
    import lit.util

    report = os.path.join(HERE, "foreign.json")
    loaded = {}

    def discover(lit_config, *_):
        if loaded:
            vars(lit_config).update(vars(loaded["lit_config"]))
            return loaded["selected"]
        # We enforce the timeouts of native tests, so a config may set one without psutil.
        supported = lit.util.killProcessAndChildrenIsSupported
        lit.util.killProcessAndChildrenIsSupported = lambda: (True, "")
        loaded.update(lit_config=lit_config, tests=find_tests(request["inputs"], lit_config))
        lit.util.killProcessAndChildrenIsSupported = supported
        raise StopIteration

    arguments = [f"--param={parameter}" for parameter in request["parameters"]]
    arguments += [f"--path={folder}" for folder in request["path"]]
    arguments += [f"--config-prefix={request['prefix']}"]
    arguments += [] if request["gtest_sharding"] else ["--no-gtest-sharding"]
    lit.discovery.find_tests_for_inputs = discover
    lit.main.record_test_times = lambda *_: None
    sys.argv = ["lit", *arguments, "."]
    with contextlib.suppress(StopIteration):
        lit.main.main()
    runner.send(value=describe(loaded["tests"], loaded["lit_config"], True))

    order = runner.receive()
    loaded["selected"] = [loaded["tests"][number] for number in order["tests"]]
    if request["timeout"] and lit.util.killProcessAndChildrenIsSupported()[0]:
        arguments.append(f"--timeout={max(1, round(request['timeout']))}")
    elif request["timeout"]:
        print("lit: warning: without psutil, --timeout does not hold for tests that Python lit runs", file=sys.stderr)
    sys.argv = ["lit", *arguments, *order["flags"], "-o", report, "."]
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        lit.main.main()
    if not os.path.exists(report):
        raise Refusal("Python lit stopped without results")
    passing = {code.name for code in lit.Test.ResultCode.all_codes() if not code.isFailure}
    with open(report) as file:
        results = json.load(file)["tests"]
    runner.send(value=[
        {**result, "is_failure": result["code"] not in passing, "elapsed": result.get("elapsed") or 0,
         "output": result.get("output") or ""}
        for result in results
    ])


def explain(error):
    """The message of an error, after the innermost place in a config that led to it."""
    # lit turns a config's exception into a call of fatal(), and so into SystemExit.
    while isinstance(error, SystemExit) and error.__context__:
        error = error.__context__
    if isinstance(error, Refusal):
        return str(error)
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename, error.lineno))
    in_configs = [frame for frame in frames if re.search(r"\.cfg(\.py)?$", frame[0] or "")]
    file, line = (in_configs or frames)[-1]
    what = "the config stopped the run" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    return f"{file}:{line}: {what}"


def main():
    runner = Runner()
    request = runner.receive()
    # The runner has applied these already.
    for name in ("OPTS", "FILTER", "FILTER_OUT", "NUM_SHARDS", "RUN_SHARD", "XFAIL", "XFAIL_NOT"):
        os.environ.pop("LIT_" + name, None)
    try:
        if choose_lit(request["package"]):
            serve_with_lit(runner, request)
        else:
            lit_config = flint_stand_in.LitConfig(request)
            runner.send(value=describe(find_tests(request["inputs"], lit_config), lit_config, False))
    except (Exception, SystemExit) as error:
        runner.send(error=explain(error))


if __name__ == "__main__":
    main()
