# shellcheck shell=sh
# Lists the last two files of a write-ahead log, oldest first, each after its size and how much of it to read. The rest
# is unused zeros.

find -H "${folder:?}" -maxdepth 1 -name '*.wal' | sort | tail -n 2 | while read -r file; do
  size=$(stat -c %s "$file")
  mib=$((size / 1048576))
  while [ "$mib" -gt 0 ] && [ -z "$(dd if="$file" bs=1M skip="$mib" count=1 status=none | tr -d '\0' | head -c 1 | base64)" ]; do
    mib=$((mib - 1))
  done
  # One more, since the log may be growing, and a record may end in zeros.
  echo "$size $(((mib + 2) * 1048576)) $file"
done
