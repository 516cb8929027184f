# shellcheck shell=sh
# The command can exit 0 though it failed, and fail though the server goes on, so only its words are reported.

with env export_all
with argv timeout "${seconds:?}" </dev/null 2>&1 | tail -c 8000
