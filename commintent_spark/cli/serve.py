"""``serve``. It starts no Spark."""

import os
from argparse import Namespace
from importlib.util import find_spec

from commintent_spark.cli.shared import settings_of
from commintent_spark.errors import UserError

_TOKEN, _SHORTEST_TOKEN = "COMMINTENT_TOKEN", 16


def serve(args: Namespace) -> None:
    settings, token = settings_of(args), os.environ.get(_TOKEN, "").strip()
    if not all(map(find_spec, ("fastapi", "fastapi_offline", "uvicorn"))):
        raise UserError("serve needs an extra. Install it with: pip install 'commintent[serve]'")
    if len(token) < _SHORTEST_TOKEN or not token.isascii():
        raise UserError(
            f"serve needs a secret of at least {_SHORTEST_TOKEN} ASCII characters in {_TOKEN}, for callers to send. "
            f"Make one with: export {_TOKEN}=$(openssl rand -hex 24)"
        )
    from commintent_spark.service import server
    from commintent_spark.service.served_model import ServedModel

    server.serve(ServedModel(args.model, settings), token, args.host, args.port)
