"""Does for the runner what only Python can: runs a test in a config's own format, or calls its updaters.

The process that evaluated the configs only forks. Each copy serves one of the runner's workers, and is killed to end a test.
"""

import copy
import os
import traceback

import flint_channel
import flint_describe


def describe_result(result):
    metrics = {name: value.todata() for name, value in result.metrics.items()}
    return {"code": result.code.name, "output": str(result.output or ""), "elapsed": result.elapsed, "metrics": metrics}


def execute(test, lit_config, request):
    import lit.Test

    # A format notes the directives in the test, and the runner may ask for it again.
    test = copy.copy(test)
    vars(test).update({name: list(value) for name, value in vars(test).items() if isinstance(value, list)})
    test.exclude_xfail = request["exclude_xfail"]
    if request["assume_supported"]:
        test.unsupported_not = True
    result = test.config.test_format.execute(test, lit_config)
    if not isinstance(result, lit.Test.Result):
        result = lit.Test.Result(*result)
    parts = [{"name": f"{test.getFullName()}:{name}", **describe_result(part)} for name, part in result.microResults.items()]
    return {
        **describe_result(result),
        "is_failure": result.code.isFailure,
        "is_expected_to_fail": test.isExpectedToFail(),
        "micro_results": parts,
    }


def update(test, lit_config, request):
    import lit.Test

    result = lit.Test.Result(lit.Test.FAIL, request["transcript"])
    said = [updater(result, test, request["commands"]) for updater in flint_describe.updaters(lit_config)]
    return {"code": "PASS", "output": "".join(f"{text}\n" for text in said if text)}


def serve_one_worker(channel, tests, lit_config):
    os.setpgid(0, 0)
    channel.send(os.getpid())
    while True:
        request = channel.receive()
        action = update if "transcript" in request else execute
        try:
            reply = action(tests[request["number"]], lit_config, request)
        except (Exception, SystemExit):
            reply = {"code": "UNRESOLVED", "output": "The config's Python code failed:\n" + traceback.format_exc()}
        channel.send(reply)


def serve(runner, tests, lit_config):
    """Returns when the run has ended."""
    while True:
        channel = runner.receive_channel()
        if not channel:
            return
        flint_channel.flush()
        if os.fork() == 0:
            try:
                runner.socket.close()
                serve_one_worker(channel, tests, lit_config)
            finally:
                os._exit(0)  # The config's exit hooks belong to the process that registered them.
        channel.socket.close()
