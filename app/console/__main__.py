"""The process that `console_beside` starts. It answers with one line, and lives until its standard input closes."""

import json
import os
import sys

from ...device import InputError
from ..terminal import say_json
from .server import Console

try:
    with Console(**json.loads(sys.argv[1])) as console:
        say_json({"address": console.address})
        sys.stdin.read()
        os._exit(0)  # without waiting for commands that a dead service will never answer
except InputError as error:
    say_json({"error": str(error)})
