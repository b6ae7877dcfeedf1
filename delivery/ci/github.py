"""The one comment that a project keeps on a pull request, from inside GitHub Actions."""

import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...log import say
from ...masking import scrub
from ...retry_base import read_retry_base
from ...wording import printable
from ..markdown import escape, escape_with_causes

if TYPE_CHECKING:
    import httpx

_MOST_COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters, however it counts them
_MOST_SUMMARY_BYTES = 1_000_000
_ACTIONS_LOGIN = "github-actions[bot]"
_ATTEMPTS = 3
_TIMEOUT_S = 30


@dataclass(frozen=True)
class PullRequest:
    """The pull request that started this workflow, and the project that is evaluated in it."""

    number: int
    base_sha: str
    head_sha: str
    repository: str
    project: str  # the project file's path in the repository
    token: str = field(repr=False)

    @property
    def marker(self) -> str:
        return f"<!-- saiten {hashlib.sha256(os.fsencode(self.project)).hexdigest()[:16]} -->"


def find_pull_request(config: Path) -> PullRequest:
    """From the variables that GitHub Actions sets, and GITHUB_TOKEN."""
    try:
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
        number = int(event["number"])
        base_sha = event["base"]["sha"]
        head_sha = event["head"]["sha"]
        repository = os.environ["GITHUB_REPOSITORY"]
    except (KeyError, OSError, TypeError, ValueError):
        raise InputError(
            "There is no pull request to comment on. This works in a GitHub Actions workflow that a pull request "
            "started.\nWrite one with: saiten init --ci github"
        ) from None
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(
            "A comment needs GITHUB_TOKEN, which is not set, or is not a token.\n"
            'Give the step: env: {GITHUB_TOKEN: "${{ github.token }}"}'
        )
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    project = Path(os.path.relpath(config.resolve(), workspace)).as_posix()
    return PullRequest(number, base_sha, head_sha, repository, project, token)


def post_comment(pull: PullRequest, markdown: str, footer: str = "") -> None:
    """Write the project's comment, or rewrite it. A failure is only printed, so that it never hides a verdict."""
    import httpx

    body = f"{pull.marker}\n{_describe(pull)}\n\n{_fit(markdown, _MOST_COMMENT_BYTES, footer)}"
    problem = ""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _upsert(pull, body)  # searches again, since a request that got no answer may have made the comment
            return
        except httpx.HTTPStatusError as error:
            problem = _describe_refusal(error.response)
            if not (error.response.is_server_error or error.response.status_code == 429):
                break
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError, AttributeError) as error:
            problem = f"GitHub gave no answer that could be read ({error})."
        if attempt < _ATTEMPTS:
            time.sleep(read_retry_base() * 2**attempt)
    say(printable(scrub(f"The comment was not posted: {problem}", pull.token)))


def _describe_refusal(response: "httpx.Response") -> str:
    detail = response.reason_phrase
    with suppress(ValueError, LookupError, TypeError):
        detail = response.json()["message"]
    hint = "\nA fork's token cannot comment. Any other needs `pull-requests: write`."
    return f"GitHub answered {response.status_code} ({detail}).{hint if response.status_code == 403 else ''}"


def post_outcome(pull: PullRequest, markdown: str, footer: str = "") -> None:
    """As the comment, and on the job's summary page, which a fork can write too."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary:
        with suppress(OSError), Path(summary).open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{_fit(markdown, _MOST_SUMMARY_BYTES, footer)}\n")
    post_comment(pull, markdown, footer)


@contextmanager
def posting_errors(pull: PullRequest | None, footer: str = "") -> Iterator[None]:
    """If the block fails, say so in the comment, which would otherwise still show an earlier verdict."""
    try:
        yield
    except Exception as error:
        if pull:
            cause = str(error) if isinstance(error, InputError) else "Saiten itself failed."
            opening = "## Saiten gate: not compared\n\nThere is no verdict. The log has more."
            post_outcome(pull, f"{opening}\n\n{escape_with_causes(cause)}", footer)
        raise


def _describe(pull: PullRequest) -> str:
    line = f"Project {escape(pull.project)} at {pull.head_sha}"
    run_id = os.environ.get("GITHUB_RUN_ID")
    if run_id:
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        return f"{line} ([log and report]({server}/{pull.repository}/actions/runs/{run_id}))"
    return line


def _fit(markdown: str, most_bytes: int, footer: str) -> str:
    """Cut at the end of a line. The footer is never cut."""
    footer = footer and f"\n\n{footer}"
    room = most_bytes - len(footer.encode(errors="replace"))
    data = markdown.encode(errors="replace")
    text = data[:room].decode(errors="ignore")
    if len(data) > room:
        text = (text.rpartition("\n")[0] or text) + "\n\nThe rest is too long for GitHub. It is in the report."
    return text + footer


def _upsert(pull: PullRequest, body: str) -> None:
    """No redirect is followed, so the token goes to GitHub alone."""
    import httpx

    issues = f"repos/{pull.repository}/issues"
    with httpx.Client(
        base_url=os.environ.get("GITHUB_API_URL", "https://api.github.com"),
        headers={"Authorization": f"Bearer {pull.token}", "Accept": "application/vnd.github+json"},
        timeout=_TIMEOUT_S,
    ) as github:
        comment_id = _find_comment(github, f"{issues}/{pull.number}/comments", pull.marker)
        if comment_id:
            github.patch(f"{issues}/comments/{comment_id}", json={"body": body}).raise_for_status()
        else:
            github.post(f"{issues}/{pull.number}/comments", json={"body": body}).raise_for_status()


def _find_comment(github: "httpx.Client", comments: str, marker: str) -> int | None:
    user = github.get("user")  # a workflow's own token is not allowed to ask whose it is
    login = _ACTIONS_LOGIN if user.status_code == 403 else user.raise_for_status().json()["login"]
    for page in itertools.count(1):  # by number, so that the token goes to no address that a reply names
        response = github.get(comments, params={"per_page": 100, "page": page}).raise_for_status()
        for comment in response.json():
            # Anyone can paste the marker, and an account that was deleted has no login.
            is_ours = (comment["user"] or {}).get("login") == login
            if is_ours and (comment["body"] or "").startswith(marker):
                return comment["id"]
        if "next" not in response.links:
            break
    return None
