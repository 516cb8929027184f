# shellcheck shell=sh
# Makes the `folder` for snapshots, and reports the KiB that are free in it.
# Uploads that were never placed, whose paths begin with `parts`, first give up their room.

mkdir -p "${folder:?}"
rm -f "${parts:?}"*.part
df -Pk "$folder" | awk 'END { print $4 }'
