"""The `amdc` command."""

import signal
import sys

from amdc import _native


def main() -> int:
    # Python's handler would act only once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(["amdc", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
