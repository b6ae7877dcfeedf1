"""What hosted providers send when a call goes wrong, each in its own shape, and the native routes that litellm uses."""

from aiohttp import web

from .provider import Provider

FIREWALL_PAGE = "<!DOCTYPE html><html><title>Blocked</title><body>This request was blocked.</body></html>"
BEDROCK_CLAUDE = "converse/us.anthropic.claude-sonnet-5-5"
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
TOKEN_LIMIT_LINK = "For details, see: https://dashscope.example/error-code#token-limit"


class HostedProvider(Provider):
    """Also answers on Azure's route, and on Anthropic's and Gemini's, where `reply` must return a whole response."""

    def _add_routes(self, router):
        super()._add_routes(router)
        router.add_post("/v1/model/{model}/converse", self._handle)  # Bedrock's
        router.add_post("/v1/messages", self._handle)
        router.add_post("/v1/models/{model}:generateContent", self._handle)
        router.add_post("/v1/openai/deployments/{model}/chat/completions", self._handle)

    def declare(self, name, transport):
        """The settings of a model of this provider, as litellm names it."""
        is_anthropic = name == "anthropic" and transport == "litellm"
        model = {"anthropic": "claude-sonnet-5-5", "gemini": "gemini-2.5-flash", "bedrock": BEDROCK_CLAUDE}.get(
            name, "m"
        )
        api_base = self.url.removesuffix("/v1") if is_anthropic else self.url
        return {"model": f"{name}/{model}", "api_base": api_base, "transport": transport}


def openai_error(status, message, code=None, kind=None, headers=None):
    """Also the shape of Azure and DashScope."""
    error = {"message": message, "type": kind or code, "param": None, "code": code}
    return web.json_response({"error": error}, status=status, headers=headers)


def anthropic_error(status, kind, message, **more):
    return web.json_response({"type": "error", "error": {"type": kind, "message": message, **more}}, status=status)


def gemini_error(code, status, message, details=(), *, in_list=False):
    """The OpenAI-compatible endpoint puts it in a list."""
    body = {"error": {"code": code, "message": message, "status": status} | ({"details": details} if details else {})}
    return web.json_response([body] if in_list else body, status=code)


def gemini_quota_error(quota_id, delay, **options):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota_id}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return gemini_error(429, "RESOURCE_EXHAUSTED", OVER_QUOTA, details, **options)


def firewall_page():
    return web.Response(status=403, text=FIREWALL_PAGE, content_type="text/html")


def anthropic_message(text, stop_reason="end_turn", **usage):
    message = {"id": "msg_0", "type": "message", "role": "assistant", "model": "claude-sonnet-5-5"}
    usage = {"input_tokens": 10, "output_tokens": 5} | usage
    content = [{"type": "text", "text": text}] if isinstance(text, str) else text
    return web.json_response(message | {"content": content, "stop_reason": stop_reason, "usage": usage})


def bedrock_message(text, stop_reason="end_turn"):
    output = {"message": {"role": "assistant", "content": [{"text": text}]}}
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
    return web.json_response({"output": output, "stopReason": stop_reason, "usage": usage})


def gemini_candidate(text, finish_reason="STOP", **usage):
    content = {"content": {"role": "model", "parts": [{"text": text}]}} if text else {}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15} | usage
    return web.json_response({"candidates": [content | {"finishReason": finish_reason}], "usageMetadata": usage})


def answer_in_kind(body, text="Fine."):
    """A whole answer, in the shape of the API that the request was written for."""
    if "contents" in body:
        return gemini_candidate(text)
    return anthropic_message(text) if body["model"].startswith("claude") else text
