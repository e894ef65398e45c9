"""Running the service until it is stopped."""

import logging
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from ipaddress import ip_address

import uvicorn

from commintent_spark.engine.progress import log as product_log
from commintent_spark.errors import UserError
from commintent_spark.service.app import log_failure, make_app
from commintent_spark.service.served_model import ServedModel, log

_SECONDS_BETWEEN_LOOKS = 1
# Rewriting a large model takes seconds, so opt-outs that come close together share it.
_SECONDS_BETWEEN_ERASURES = 60
# Each kernel gives up the GIL. While a model loads on another thread, winning it back would take 5 ms each time.
_SWITCH_SECONDS = 0.0002


def serve(model: ServedModel, token: str, host: str, port: int) -> None:
    server = uvicorn.Server(uvicorn.Config(make_app(model, token), access_log=False, log_level="warning"))
    stopped = threading.Event()
    keeper = threading.Thread(target=_keep_up, args=(model, stopped))
    with closing(model), _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            log.warning("Other machines can reach this, and nothing is encrypted. Put a TLS proxy in front of it.")
        log.info("Serving on http://%s:%d", f"[{address}]" if ":" in address else address, port)
        # The model's own warnings quote what it was given.
        product_log.addFilter(_nothing)
        sys.setswitchinterval(_SWITCH_SECONDS)
        keeper.start()
        try:
            # Uvicorn finishes the open requests on a signal, and then raises it again.
            with suppress(KeyboardInterrupt):
                server.run([listener])
        finally:
            stopped.set()
            keeper.join()
            product_log.removeFilter(_nothing)


def _nothing(_: logging.LogRecord) -> bool:
    return False


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error.strerror}). Name another --host or --port.") from None
    # asyncio does this only for sockets of its own making. Each answer would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _keep_up(model: ServedModel, stopped: threading.Event) -> None:
    last_erasure, is_last = time.monotonic(), False
    while not is_last:
        is_last = stopped.wait(_SECONDS_BETWEEN_LOOKS)
        try:
            if is_last or time.monotonic() - last_erasure > _SECONDS_BETWEEN_ERASURES:
                last_erasure = time.monotonic()
                model.erase()
            model.take_up()
        except (UserError, OSError) as error:
            log.warning("Going on with the model as it was. %s", error)
        except Exception as error:
            log_failure(error)
