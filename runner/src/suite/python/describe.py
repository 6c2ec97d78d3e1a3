"""Finds the tests of evaluated configs, and describes them for the runner."""

import os
import resource
import sys

import flint_patterns
import flint_stand_in
from flint_channel import Refusal

RESOURCES = "AS CORE CPU DATA FSIZE MEMLOCK NOFILE NPROC RSS STACK".split()


def inheritance():
    """What this process would hand down to a test, apart from variables."""
    mask = os.umask(0)
    os.umask(mask)
    return mask, {name: resource.getrlimit(getattr(resource, "RLIMIT_" + name)) for name in RESOURCES}


def describe_inheritance(before):
    (old_mask, old_limits), (mask, limits) = before, inheritance()
    changed = []
    for name, limit in limits.items():
        if limit != old_limits[name]:
            soft, hard = (None if value == resource.RLIM_INFINITY else value for value in limit)
            changed.append({"resource": name, "soft": soft, "hard": hard})
    return {"umask": None if mask == old_mask else mask, "limits": changed}


def kind_of(test_format):
    """Who runs a format's tests. An override or a patched instance may do anything, so those are left to Python."""
    import lit.formats

    if "execute" in getattr(test_format, "__dict__", ()):
        return "python"
    if type(test_format) is lit.formats.ShTest:
        return "script"
    google = vars(lit.formats).get("GoogleTest")
    methods = "execute", "getTestsInDirectory", "get_num_tests", "prepareCmd"
    if google and isinstance(test_format, google):
        if all(getattr(type(test_format), name, None) is getattr(google, name, None) for name in methods):
            return "googletest"
    return "python"


def list_programs_only():
    """Makes the GoogleTest format yield one test for each program. The runner asks the programs, all at once."""
    import lit.formats
    import lit.Test

    list_shards = lit.formats.GoogleTest.getTestsInDirectory

    def list_programs(self, suite, parts, lit_config, config):
        if kind_of(self) != "googletest":
            yield from list_shards(self, suite, parts, lit_config, config)
            return
        prefixes = tuple(getattr(self, "test_prefixes", None) or [""])
        for subfolder in self.test_sub_dirs:
            folder = os.path.join(suite.getSourcePath(parts), subfolder)
            for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
                path = os.path.normpath(os.path.join(folder, name))
                is_named = name.endswith(tuple(self.test_suffixes)) and name.startswith(prefixes)
                if is_named and not name.startswith(".") and not os.path.isdir(path):
                    yield lit.Test.Test(suite, (*parts, subfolder, name), config, file_path=path)

    lit.formats.GoogleTest.getTestsInDirectory = list_programs


class Finder:
    def __init__(self, lit_config):
        self.lit_config = lit_config
        self.suites, self.nested_suites, self.local_configs = {}, {}, {}
        # By test of a whole program: the paths inside it that were asked for. "" is all of them.
        self.wanted = {}

    def suite(self, config_file, site_config):
        """The suite of a config. One in a source tree often works only through the site config of a build."""
        if config_file not in self.suites:
            mapped = self.lit_config.params.get("config_map") or {}
            real = os.path.realpath(config_file)
            file = next((site for source, site in mapped.items() if os.path.realpath(source) == real), config_file)
            try:
                self.lit_config._write_message("debug", f"reading {file}")
                self.suites[config_file] = flint_stand_in.load_suite(file, self.lit_config)
            except (Exception, SystemExit):
                if file != config_file or not site_config:
                    raise
                self.suites[config_file] = self.suite(site_config, None)
                self.lit_config.note(f"{config_file} does not load alone; using {site_config}, which ran it last")
        return self.suites[config_file]

    def below(self, suite, parts):
        import lit.discovery

        return list(lit.discovery.getTestsInSuite(suite, parts, self.lit_config, self.nested_suites, self.local_configs))

    def inside_program(self, suite, parts):
        """The program that `parts` names, or leads into. Its subfolder may stand between it and its config."""
        ends = range(1, len(parts) + 1)
        end = next((end for end in ends if os.path.isfile(suite.getSourcePath(parts[:end]))), None)
        if end is None:
            return []
        program = os.path.normpath(suite.getSourcePath(parts[:end]))
        for start in range(end - 1, max(end - 3, -1), -1):
            found = [test for test in self.below(suite, parts[:start]) if os.path.normpath(test.getFilePath()) == program]
            if found:
                self.wanted.update({test: "/".join(parts[end:]) for test in found})
                return found
        return []

    def at(self, suite, parts):
        found = self.below(suite, parts)
        is_program = len(found) == 1 and kind_of(found[0].config.test_format) == "googletest"
        if not found or is_program and os.path.isfile(suite.getSourcePath(parts)):
            return self.inside_program(suite, parts)
        return found

    def find(self, config_file, path, site_config):
        suite = self.suite(config_file, site_config)
        readings = []
        for folder in os.path.dirname(config_file), suite.source_root, suite.exec_root:
            root = os.path.realpath(folder)
            if os.path.commonpath([root, path]) == root:
                readings.append(tuple(part for part in os.path.relpath(path, root).split(os.sep) if part != "."))
        if not readings:
            raise Refusal(f"{path} is not in the suite of {config_file}, whose tests are in {suite.source_root}")
        for parts in dict.fromkeys(readings):
            found = self.at(suite, parts)
            if found:
                return found
        if not os.path.isdir(path) and not any(os.path.isdir(suite.getSourcePath(parts)) for parts in readings):
            raise Refusal(f"{path}: no such test")
        self.lit_config.warning(f"{path} holds no tests")
        return []


def updaters(lit_config):
    """The config's own. The runner mends golden files itself."""
    return [updater for updater in vars(lit_config).get("test_updaters", ()) if updater.__module__ != "lit.DiffUpdater"]


def describe_config(config, lit_config, kind):
    shell = vars(config.test_format) if kind == "script" else {}
    substitutions = [*shell.get("extra_substitutions", ()), *config.substitutions] if kind == "script" else []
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
        # A Python format makes its own further attempts.
        "retries": None if kind == "python" else getattr(config, "test_retry_attempts", None),
        "timeout": timeout or 0,
        "cache": None if getattr(config, "flint_cache", None) is None else bool(config.flint_cache),
        "remote": bool(getattr(config, "flint_remote", True)),
        "remote_inputs": [os.path.abspath(path) for path in getattr(config, "flint_remote_inputs", ())],
        "unsupported": bool(config.unsupported),
    }


def describe_format(test, kind, finder):
    if kind != "googletest":
        return kind
    under = getattr(test.config.test_format, "run_under", None) or []
    prefix = under.split() if isinstance(under, str) else list(under)
    prefix += [sys.executable] if test.getFilePath().endswith(".py") else []
    may_split = bool(getattr(finder.lit_config, "gtest_sharding", True))
    return {kind: {"prefix": prefix, "may_split": may_split, "wanted": finder.wanted.get(test, "")}}


def describe(tests, finder, has_real_lit):
    lit_config, suites, configs, described, kinds = finder.lit_config, {}, {}, [], {}
    for test in tests:
        if test.config not in kinds:
            kinds[test.config] = kind_of(test.config.test_format)
        kind = kinds[test.config]
        if kind == "python" and not has_real_lit:
            name = type(test.config.test_format).__name__
            raise Refusal(f"the test format {name} of '{test.suite.name}' {flint_stand_in.ADVICE}")
        group = test.config.parallelism_group
        described.append({
            "suite": suites.setdefault(test.suite, len(suites)),
            "config": configs.setdefault(test.config, len(configs)),
            "path": "/".join(test.path_in_suite),
            "source": os.path.abspath(test.getFilePath()),
            "group": group(test) if callable(group) else group,
            "format": describe_format(test, kind, finder),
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
        "configs": [describe_config(config, lit_config, kinds[config]) for config in configs],
        "tests": described,
        "groups": {name: size for name, size in lit_config.parallelism_groups.items() if size},
        "per_test_coverage": bool(getattr(lit_config, "per_test_coverage", False)),
        "has_updaters": bool(updaters(lit_config)),
    }
