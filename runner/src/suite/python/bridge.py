"""Evaluates lit configs for Flint's runner, and lives until the run ends.

The runner talks over the socket that is our standard input. It asks once for a description of the tests. After that it
only asks for forks, which `flint_serve` describes.
"""

import atexit
import importlib.util
import os
import re
import runpy
import sys
import threading
import traceback

import flint_describe
import flint_serve
import flint_stand_in
from flint_channel import Channel, Refusal

CONFIG_FILE = re.compile(r"\.cfg(\.py)?$")


class Stop(SystemExit):
    """A call of `lit_config.fatal`, with its message. lit lets a SystemExit pass."""


class Built(BaseException):
    """Carries the LitConfig out of lit's `main`."""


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


def build_lit_config(request):
    """Lets lit's own `main` build its LitConfig, which differs in every release, and stops it before discovery."""
    def take_over(lit_config, *_):
        raise Built(lit_config)

    def watch_for_main(frame, event, _):
        # Only now has the script chosen its package, and made its parameters.
        if frame.f_code.co_name == "main" and frame.f_globals.get("__name__") == "lit.main":
            sys.settrace(None)
            sys.modules["lit.discovery"].find_tests_for_inputs = take_over

    script = request["llvm_lit"]
    sys.argv = ["lit", *request["flags"], "."]
    try:
        sys.settrace(watch_for_main)
        if script:
            runpy.run_path(script, run_name="__main__")
        else:
            importlib.import_module("lit.main").main()
    except Built as built:
        return built.args[0]
    finally:
        sys.settrace(None)
    raise Refusal(f"{script} does not call lit.main.main")


def allow_external_shell():
    """lit 23 refuses `ShTest(True)` in a config that does not also insist. We have no reason to."""
    shell = importlib.import_module("lit.formats").ShTest
    build = shell.__init__
    if "force_execute_external" not in build.__code__.co_varnames:
        return

    def build_and_allow(self, execute_external=False, *arguments, **named):
        build(self, False, *arguments, **named)
        self.execute_external = execute_external

    shell.__init__ = build_and_allow


def collect_remarks(lit_config, remarks):
    """The runner prints what configs say, because it knows how much the user wants to hear."""
    def write_message(kind, message):
        callers = [frame for frame in traceback.extract_stack() if CONFIG_FILE.search(frame.filename)]
        place = f"{callers[-1].filename}:{callers[-1].lineno}: " if callers else ""
        remarks.append([kind if kind in ("debug", "note", "warning") else "error", place, str(message)])

    def fatal(message):
        raise Stop(str(message))

    lit_config._write_message, lit_config.fatal = write_message, fatal


def evaluate(request, remarks):
    before = flint_describe.inheritance()
    has_real_lit = choose_lit(request["package"]) if not request["llvm_lit"] else True
    lit_config = build_lit_config(request) if has_real_lit else flint_stand_in.LitConfig(request)
    lit_config.update_tests = request["will_update"]
    vars(lit_config).setdefault("test_updaters", [])
    collect_remarks(lit_config, remarks)
    if has_real_lit:
        allow_external_shell()
        flint_describe.list_programs_only()
        # The runner enforces timeouts, so a config may set one without psutil.
        sys.modules["lit.util"].killProcessAndChildrenIsSupported = lambda: (True, "")

    hooks = atexit._ncallbacks()
    finder = flint_describe.Finder(lit_config)
    tests = [test for named in request["inputs"] for test in finder.find(*named)]
    if lit_config.numErrors:
        raise Refusal(f"the config reported {lit_config.numErrors} error(s)")
    if "LIT_PRESERVES_TMP" not in os.environ:
        for config in {test.config for test in tests}:
            config.environment.update(request["temporary"])
    description = flint_describe.describe(tests, finder, has_real_lit)
    del lit_config._write_message, lit_config.fatal
    is_needed = request["will_update"] or any(test["format"] == "python" for test in description["tests"])
    has_left_work = atexit._ncallbacks() > hooks or threading.active_count() > 1
    description["is_self_contained"] = not is_needed and not has_left_work
    description["inheritance"] = flint_describe.describe_inheritance(before)
    return description, tests, lit_config


def explain(error):
    """The message of an error, after the innermost place in a config that led to it."""
    # lit turns a config's exception into a call of fatal(), with the whole traceback as its message.
    while isinstance(error, Stop) and error.__context__ and "Traceback (most recent call last)" in str(error):
        error = error.__context__
    if isinstance(error, Refusal):
        return str(error)
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename, error.lineno))
    in_configs = [frame for frame in frames if CONFIG_FILE.search(frame[0] or "")]
    file, line = (in_configs or frames)[-1]
    if isinstance(error, SystemExit):
        return f"{file}:{line}: the config stopped the run" + (f": {error.code}" if isinstance(error.code, str) else "")
    return f"{file}:{line}: {type(error).__name__}: {error}"


def main():
    runner = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    request, remarks = runner.receive(), []
    # The runner has applied these already.
    for name in "OPTS FILTER FILTER_OUT NUM_SHARDS RUN_SHARD XFAIL XFAIL_NOT UNSUPPORTED UNSUPPORTED_NOT".split():
        os.environ.pop("LIT_" + name, None)
    try:
        description, tests, lit_config = evaluate(request, remarks)
    except (Exception, SystemExit) as error:
        runner.send({"remarks": remarks, "result": {"Err": explain(error)}})
        return
    runner.send({"remarks": remarks, "result": {"Ok": description}})
    flint_serve.serve(runner, tests, lit_config)


if __name__ == "__main__":
    main()
