# shellcheck shell=sh
# uses: lib-keep

put_back_overrides
