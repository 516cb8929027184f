# shellcheck shell=sh
# Makes the `folder` for snapshots, and reports the KiB that are free in it.

mkdir -p "${folder:?}"
df -Pk "$folder" | awk 'END { print $4 }'
