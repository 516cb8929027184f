# shellcheck shell=sh disable=SC2034
# The only shell that appears on a command line. It reads variables up to a blank line, then runs `script`, which is
# sent last so that a cut connection runs nothing. Its lines are joined into one, so each ends in a separator.
# A variable is NAME=VALUE on one line, or "NAME BYTES" with its value on the lines below, which dd reads much faster.
# The mark comes first: until it is seen, whatever is sent may be read by sudo as a password.
printf "\n--requorum--\n";
LC_ALL=C;
while IFS= read -r line && [ -n "$line" ]; do
  case $line in
    *=*) eval "${line%%=*}=\${line#*=}" ;;
    *) value=$(dd "bs=$((${line#* } + 1))" count=1 iflag=fullblock status=none; echo .);
      [ "${#value}" -eq $((${line#* } + 2)) ] || exit 1;
      eval "${line% *}=\${value%??}" ;;
  esac;
done;
[ -n "${end_mark-}" ] || { eval "${script:?}"; exit; };
printf "\n--requorum--\n" >&2;
# The status is read afterwards, since `set -e` does nothing inside a condition.
([ "${has_input:?}" = true ] || exec </dev/null; eval "${script:?}");
status=$?;
[ "$status" -eq 0 ] || exit "$status";
printf "%s" "$end_mark";
# A new loader, which has none of these variables, waits for the next script.
[ -z "${next_loader-}" ] || exec /bin/sh -c "$next_loader";
# A sudo that logs output drops what a slow reader has not taken when its command exits. So wait until the caller hangs up.
read -r line || :
