"""A small stand-in for the Python package `lit`, for machines without it.

It has what simple configs use: `config`, `lit_config`, `lit.formats.ShTest` and `lit.util`. Anything else is an error
that says what to install.
"""

import copy
import importlib.abc
import os
import platform
import shutil
import subprocess
import sys
import types

ADVICE = "needs the Python package 'lit': run `pip install lit`, or name its folder with --lit-package"


class ShTest:
    def __init__(self, execute_external=False, extra_substitutions=(), preamble_commands=(), force_execute_external=False):
        self.execute_external = execute_external or force_execute_external
        self.extra_substitutions = list(extra_substitutions)
        self.preamble_commands = list(preamble_commands)


class SubstituteCaptures:
    def __init__(self, substitution):
        self.substitution = substitution

    def __str__(self):
        return self.substitution


class LitConfig:
    def __init__(self, request):
        self.params = dict(parameter.partition("=")[::2] for parameter in request["parameters"])
        self.path = request["path"]
        self.config_prefix = request["prefix"]
        self.environment = request["environment"]
        self.maxIndividualTestTimeIsSupported = True, ""
        self.parallelism_groups = {}
        self.valgrindArgs = []
        self.numErrors = self.numWarnings = self.maxIndividualTestTime = 0
        self.debug = self.quiet = self.isWindows = self.noExecute = False
        self.per_test_coverage = False
        self.useValgrind, self.valgrindLeakCheck = "--vg" in request["flags"], "--vg-leak" in request["flags"]

    @property
    def _maxIndividualTestTime(self):
        return self.maxIndividualTestTime

    def __getattr__(self, name):
        raise AttributeError(f"lit_config.{name} {ADVICE}")

    def load_config(self, config, path):
        config.load_from_path(path, self)
        return config

    def getBashPath(self):
        return which("bash", os.pathsep.join([*self.path, os.environ.get("PATH", "")])) or ""

    def _write_message(self, kind, message):
        print(f"lit: {kind}: {message}", file=sys.stderr)

    def note(self, message):
        self._write_message("note", message)

    def warning(self, message):
        self.numWarnings += 1
        self._write_message("warning", message)

    def error(self, message):
        self.numErrors += 1
        self._write_message("error", message)

    def fatal(self, message):
        self._write_message("fatal", message)
        sys.exit(2)


class TestingConfig:
    @classmethod
    def fromdefaults(cls, lit_config):
        config = cls()
        config.name = "<unnamed>"
        config.environment = dict(lit_config.environment)
        config.environment["PATH"] = os.pathsep.join([*lit_config.path, os.environ.get("PATH", "")])
        config.suffixes, config.excludes, config.available_features, config.limit_to_features = set(), set(), set(), set()
        config.substitutions = []
        config.parent = config.test_format = config.test_source_root = config.test_exec_root = None
        config.parallelism_group = config.recursiveExpansionLimit = None
        config.unsupported = config.is_early = config.standalone_tests = False
        config.pipefail = True
        return config

    @property
    def root(self):
        return self.parent.root if self.parent else self

    def load_from_path(self, path, lit_config):
        with open(path, "rb") as file:
            code = compile(file.read(), os.fspath(path), "exec")
        exec(code, {"config": self, "lit_config": lit_config, "__file__": os.fspath(path), "os": os, "sys": sys})
        self.suffixes, self.excludes = set(self.suffixes), set(self.excludes)


class TestSuite:
    def __init__(self, name, source_root, exec_root, config):
        self.name, self.source_root, self.exec_root, self.config = name, source_root, exec_root, config

    def getSourcePath(self, parts):
        return os.path.join(self.source_root, *parts)

    def getExecPath(self, parts):
        return os.path.join(self.exec_root, *parts)


class Result:
    def __init__(self, code, output=""):
        self.code, self.output = code, output


class Test:
    def __init__(self, suite, path_in_suite, config):
        self.suite, self.path_in_suite, self.config = suite, path_in_suite, config

    def getSourcePath(self):
        return self.suite.getSourcePath(self.path_in_suite)

    getFilePath = getSourcePath


def load_suite(config_file, lit_config):
    """Works on the real package as well as on this one."""
    import lit.Test
    import lit.TestingConfig

    config = lit.TestingConfig.TestingConfig.fromdefaults(lit_config)
    config.load_from_path(config_file, lit_config)
    folder = os.path.dirname(config_file)
    roots = [os.fspath(root or folder) for root in (config.test_source_root, config.test_exec_root)]
    suite = lit.Test.TestSuite(config.name, *roots, config)
    suite.flint_config_file = config_file
    return suite


def config_file_in(folder, lit_config, *kinds):
    names = (f"{lit_config.config_prefix}{kind}.cfg{extension}" for kind in kinds for extension in (".py", ""))
    return next((path for path in (os.path.join(folder, name) for name in names) if os.path.isfile(path)), None)


def local_config(suite, parts, lit_config, cache):
    if (suite, parts) not in cache:
        config = local_config(suite, parts[:-1], lit_config, cache) if parts else suite.config
        file = config_file_in(suite.getSourcePath(parts), lit_config, ".local")
        if file:
            config = copy.deepcopy(config)
            config.load_from_path(file, lit_config)
        cache[suite, parts] = config
    return cache[suite, parts]


def tests_in_suite(suite, parts, lit_config, suites, local_configs):
    path = suite.getSourcePath(parts)
    if not os.path.isdir(path):
        if os.path.exists(path):
            yield Test(suite, parts, local_config(suite, parts[:-1], lit_config, local_configs))
        return
    config = local_config(suite, parts, lit_config, local_configs)
    for name in [] if config.standalone_tests else sorted(os.listdir(path)):
        entry = os.path.join(path, name)
        if name.startswith(".") or name == "Output" or name in config.excludes:
            continue
        if not os.path.isdir(entry):
            if os.path.splitext(name)[1] in config.suffixes:
                yield Test(suite, (*parts, name), config)
            continue
        if os.path.commonpath([os.path.realpath(entry), os.path.realpath(path)]) == os.path.realpath(entry):
            lit_config.warning(f"{entry} is a link to a folder above it")
            continue
        places = (suite.getExecPath((*parts, name)), entry)
        nested = next(filter(None, (config_file_in(place, lit_config, ".site", "") for place in places)), None)
        if not nested:
            yield from tests_in_suite(suite, (*parts, name), lit_config, suites, local_configs)
        elif nested not in suites and nested != suite.flint_config_file:
            suites[nested] = load_suite(nested, lit_config)
            yield from tests_in_suite(suites[nested], (), lit_config, suites, local_configs)


def which(command, paths=None):
    return shutil.which(command, path=paths)


def which_tools(tools, paths):
    return next((folder for folder in paths.split(os.pathsep) if has_tools(folder, tools)), None)


def has_tools(folder, tools):
    return all(os.path.exists(os.path.join(folder, tool)) for tool in tools)


def pythonize_bool(value):
    if not isinstance(value, str):
        return bool(value)
    if value.lower() not in ("1", "true", "on", "yes", "", "0", "false", "off", "no"):
        raise ValueError(f'"{value}" is not a valid boolean')
    return value.lower() in ("1", "true", "on", "yes")


def execute_command(command, cwd=None, env=None, input=None, timeout=0):
    done = subprocess.run(command, cwd=cwd, env=env, input=input or "", timeout=timeout or None, capture_output=True, text=True)
    return done.stdout, done.stderr, done.returncode


def use_platform_sdk_on_darwin(config, lit_config):
    if platform.system() == "Darwin":
        config.environment["SDKROOT"] = execute_command(["xcrun", "--show-sdk-path"])[0].strip()


MODULES = {
    "formats": {"ShTest": ShTest},
    "TestingConfig": {"TestingConfig": TestingConfig, "SubstituteCaptures": SubstituteCaptures},
    "Test": {"Test": Test, "TestSuite": TestSuite, "Result": Result, "FAIL": "FAIL"},
    "discovery": {"getTestsInSuite": tests_in_suite},
    "util": {
        "which": which, "whichTools": which_tools, "checkToolsPath": has_tools, "pythonize_bool": pythonize_bool,
        "executeCommand": execute_command, "usePlatformSdkOnDarwin": use_platform_sdk_on_darwin,
        "usable_core_count": os.cpu_count, "abs_path_preserve_drive": os.path.realpath,
        "make_word_regex": lambda word: rf"\b{word}\b",
    },
}


class Module(types.ModuleType):
    def __getattr__(self, name):
        # The import system probes for special names, and copes only with an AttributeError.
        raise (AttributeError if name.startswith("__") else ImportError)(f"{self.__name__}.{name} {ADVICE}")


class MissingModules(importlib.abc.MetaPathFinder):
    def find_spec(self, name, path, target=None):
        if name.startswith("lit."):
            raise ImportError(f"{name} {ADVICE}")


def install():
    package = sys.modules["lit"] = Module("lit")
    package.__path__ = []
    for name, members in MODULES.items():
        module = sys.modules["lit." + name] = Module("lit." + name)
        vars(module).update(members, __path__=[])
        setattr(package, name, module)
    sys.meta_path.insert(0, MissingModules())
