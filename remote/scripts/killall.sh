# shellcheck shell=sh
# uses: lib-killall
require_stopped
kill_all
