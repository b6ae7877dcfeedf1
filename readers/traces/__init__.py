"""Recorded episodes, from OpenTelemetry and Langfuse."""
