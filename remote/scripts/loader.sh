# shellcheck shell=sh disable=SC2034
# The only shell that appears on a command line. It reads NAME=VALUE lines up to a blank one, then runs `script`,
# which is sent last so that a cut connection runs nothing. Its lines are joined into one, so each ends in a separator.
# The mark comes first: until it is seen, whatever is sent may be read by sudo as a password.
printf "\n--requorum--\n";
escape=$(printf "\134");
while IFS= read -r line && [ -n "$line" ]; do
  value="${line#*=}.";
  case $value in *"$escape"*) value=$(printf "%b" "$value") ;; esac;
  eval "${line%%=*}=\${value%.}";
done;
[ -n "${end_mark-}" ] || { eval "${script:?}"; exit; };
printf "\n--requorum--\n" >&2;
# The status is read afterwards, since `set -e` does nothing inside a condition.
([ "${has_input:?}" = true ] || exec </dev/null; eval "${script:?}");
status=$?;
[ "$status" -eq 0 ] || exit "$status";
# A sudo that logs output drops what a slow reader has not taken when its command exits. So wait until the caller hangs up.
printf "%s" "$end_mark";
read -r line || :
