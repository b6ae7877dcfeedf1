"""Posting a run's outcome to a webhook. The address is a secret, so no message here may hold it."""

import asyncio
import html
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..errors import InputError, RunStopped
from ..log import say
from ..masking import scrub
from ..schemas.base import Scale
from ..schemas.nightly import Notify
from ..schemas.yaml_file import YamlFile
from ..sharing import shared_error, shared_failed_check, shared_message
from ..warehouse.run import Run
from ..wording import dollars, excerpt, on_scale, printable, scored_count

_TIMEOUT_S = 10
_WAITS_S = (0, 0.5, 2)
_MOST_DETAIL = 3000
_MOST_SYSTEMS = 10
_COLUMNS = ["system", "score", "low", "high", "n_scored", "n_total", "n_failed"]
_ENDINGS = {
    "complete": "is complete.",
    "partial": "is partial.",
    "failed": "FAILED a check.",
    "stopped": "STOPPED early.",
    "crashed": "CRASHED.",
    "bad_input": "COULD NOT START.",
}


@dataclass
class Notice:
    """What the webhook will be told about a run. The code that starts the run sets `run`."""

    project: str
    name: str | None
    kind: str
    webhook_env: str | None
    run: Run | None = None

    def post(self, outcome: str, detail: str | None) -> None:
        """Nothing that goes wrong here may change how the run ended."""
        from anyio.from_thread import start_blocking_portal

        if not self.webhook_env:
            return
        try:
            url = read_address(self.webhook_env)
            body = self._describe(outcome, detail and scrub(detail, url))
            with start_blocking_portal() as portal:  # a notebook's thread already runs an event loop
                problem = portal.call(_send, url, body)
        except InputError as error:
            problem = str(error)
        except (Exception, KeyboardInterrupt) as error:
            problem = f"{type(error).__name__}."
        if problem:
            say(f"The outcome was not posted to the webhook in {self.webhook_env}: {problem}")

    def _describe(self, outcome: str, detail: str | None) -> dict[str, Any]:
        manifest = self.run and self.run.manifest
        leaderboard = []
        with suppress(Exception):  # the warehouse may be what failed
            if self.run:
                manifest = self.run.warehouse.find_run(self.run.run_id)
                leaderboard = self.run.rows("leaderboard")
        detail = detail and excerpt(detail, _MOST_DETAIL)
        is_drift = outcome == "failed" and self.run and self.run.status != "failed" and self.run.drift_alarm
        words = [
            f"Saiten, {self.project}: {self.kind} run",
            manifest.title if manifest else self.name,
            manifest and manifest.is_dated and f"for {manifest.date}",
            "raised this alarm." if is_drift else _ENDINGS[outcome],
        ]
        status = " ".join(word for word in words if word)
        lines = [detail, status] if is_drift else [status, detail]  # a phone shows only the start
        if self.run:
            lines += [_describe_system(row, self.run.scale_of()) for row in leaderboard[:_MOST_SYSTEMS]]
        if len(leaderboard) > _MOST_SYSTEMS:
            lines.append(f"And {len(leaderboard) - _MOST_SYSTEMS} more.")
        if manifest and manifest.cost_usd:
            lines.append(f"Cost: {dollars(manifest.cost_usd)}")
        return {
            "text": _as_plain_text("\n".join(filter(None, lines))),
            "mrkdwn": False,
            "outcome": outcome,
            "detail": detail,
            "project": self.project,
            "run_id": manifest and manifest.run_id,
            "name": self.name,
            "kind": self.kind,
            "date": manifest and manifest.date.isoformat(),
            "git_sha": manifest and manifest.git_sha,
            "cost_usd": manifest and manifest.cost_usd,
            "leaderboard": [{name: row[name] for name in _COLUMNS} for row in leaderboard],
        }


def prepare_notice(path: str | Path, name: str | None, kind: str, last_known_env: str | None = None) -> Notice:
    """Reads `notify` alone, so that a mistake elsewhere in the project file can still be posted."""
    config = Path(path).absolute()
    try:
        given = YamlFile(config, str(path), checks_keys=False).data.get("notify")
        webhook_env = None if given is None else Notify.model_validate(given).webhook_env
    except (InputError, ValueError):
        webhook_env = last_known_env
    return Notice(f"{config.parent.name}/{config.name}", name, kind, webhook_env)


@contextmanager
def notifying(notice: Notice) -> Iterator[None]:
    """Post how the block ended. Bad input is posted only for a scheduled run: in other runs the user sees the error."""
    try:
        yield
    except InputError as error:
        if notice.run or notice.kind == "scheduled":
            notice.post("stopped" if notice.run else "bad_input", shared_error(error))
        raise
    except (RunStopped, KeyboardInterrupt) as error:
        notice.post("stopped", shared_message(str(error) or "Interrupted."))
        raise
    except BaseException as error:
        notice.post("crashed", shared_error(error))
        raise
    run = notice.run
    if run:
        detail = "\n".join(filter(None, [shared_failed_check(run), run.drift_warning])) or None
        notice.post("failed" if run.failed_check else run.status, detail)


def read_address(variable: str) -> str:
    url = os.environ.get(variable, "").strip()
    if not url:
        raise InputError(f"{variable}, which `notify` names, is not set. Set it to the webhook's address.")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return url
    raise InputError(f"{variable}, which `notify` names, must hold an address that starts with https:// or http://.")


def _describe_system(row: dict[str, Any], scale: Scale) -> str:
    bounds = "" if row["low"] is None else f"{on_scale(scale, row['low'], row['high'])}; "
    return f"{' '.join(row['system'].split())}: {on_scale(scale, row['score'])} ({bounds}{scored_count(row, 'scored')})"


def _as_plain_text(text: str) -> str:
    """Slack reads <...> as a mention or a link. A zero-width space breaks those that it finds by itself."""
    broken = re.sub(r"[@#]|:(?=\S)|\.(?=[^\W\d])|\](?=\()", "\\g<0>\u200b", printable(text))
    return html.escape(broken, quote=False)


async def _send(url: str, body: dict[str, Any]) -> str | None:
    """Returns what went wrong. A post that timed out may have arrived, so it is not sent again."""
    import aiohttp

    problem = None
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_S), trust_env=True) as session:
        for wait_s in _WAITS_S:
            await asyncio.sleep(wait_s)
            try:
                async with session.post(url, json=body, allow_redirects=False) as response:
                    problem = f"it answered with HTTP {response.status}." if response.status >= 300 else None
                    if response.status < 500 and response.status != 429:
                        break
            except TimeoutError:
                return f"it did not answer in {_TIMEOUT_S} s."
            except aiohttp.ClientError as error:
                problem = f"it cannot be reached ({type(error).__name__})."
    return problem
