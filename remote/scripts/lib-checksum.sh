# shellcheck shell=sh
# Precedes the scripts that note a file's SHA-256 in the operation's folder, so that nothing reads the file again in an outage.

# Every write changes the stamp.
stamp_of() {
  TZ=UTC0 stat -Lc '%d %i %s %z' "$1"
}

# note_checksum NAME FILE SHA256
note_checksum() {
  put "${step_dir:?}/../+$1.sha256" "$2
$3
$(stamp_of "$2")
"
}

# read_note NOTE: sets `noted_file` and `noted_sum`, and fails if that file has changed since.
read_note() {
  [ -e "$1" ] && { read -r noted_file && read -r noted_sum && read -r noted_stamp; } <"$1" &&
    [ -n "$noted_sum" ] && [ -e "$noted_file" ] && [ "$(stamp_of "$noted_file")" = "$noted_stamp" ]
}
