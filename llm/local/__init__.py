"""Running a `local/` model on this machine with llama.cpp. Start from `serving`."""
