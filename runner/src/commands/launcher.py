# Stands in for the llvm-lit named below, and hands over to Flint. `lit init --launcher` wrote this.
#
# Flint reads the original on every run, so a new config map or package in it needs no new launcher.
import os
import sys

here = os.path.realpath(__file__)
original = os.path.normpath(os.path.join(os.path.dirname(here), os.fsdecode(@ORIGINAL@)))
flint = os.fsdecode(@FLINT@)
first_line = @FIRST_LINE@

try:
    with open(original, "rb") as file:
        line = file.readline().rstrip()
    # The Python that runs this would have run the original, unless the original has been given another since.
    named = [word for word in os.fsdecode(line[2:]).split() if "python" in os.path.basename(word)]
    python = (line != first_line and named and named[0]) or sys.executable
    os.execv(flint, [flint, "@LAUNCHED@", sys.argv[0], original, python, *sys.argv[1:]])
except OSError as error:
    print(f"{sys.argv[0]}: error: {error.filename or flint}: {error.strerror}; run `lit init --launcher` again", file=sys.stderr)
    sys.exit(2)
