"""Serves a result folder's report for review until it is stopped."""

import logging
import secrets
import signal
import webbrowser
from pathlib import Path

from waitress import create_server

from mmseg_shm.errors import InputError
from mmseg_shm.inspection.results.ledger import Ledger
from mmseg_shm.inspection.results.stored import StoredResults
from mmseg_shm.inspection.review.reviewed import Reviewed
from mmseg_shm.inspection.review.server import make_app
from mmseg_shm.inspection.review.session import Session


def serve_review(folder: Path, port: int, open_browser: bool) -> None:
    StoredResults(folder)  # Before the lock leaves a trace in a folder that is no inspection's.
    ledger, token = Ledger(folder), secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").disabled = True  # It remarks on every page with many pictures.
    with ledger.opened():
        session = Session(Reviewed(StoredResults(folder)), ledger)
        try:
            server = create_server(make_app(session, token), host="127.0.0.1", port=port)
        except (OSError, OverflowError) as error:
            raise InputError(f"Port {port} cannot be used: {error}. Leave out --port.") from error
        with session.keeping_files_current():
            address = f"http://127.0.0.1:{server.effective_port}/{token}/"
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            print(f"Review at {address}\nEvery change is saved at once. Press Ctrl+C to end.", flush=True)
            if open_browser:
                webbrowser.open(address)
            server.run()  # It returns on Ctrl+C.
    print(f"{folder / 'report.html'} and the spreadsheets beside it hold the decisions.")
