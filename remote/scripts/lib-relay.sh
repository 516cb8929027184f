# shellcheck shell=sh disable=SC2016,SC2034

# Each program that a relay tries opens the connection as descriptor 3, and then becomes this.
pump='exec 4<&0; printf "\n--requorum--\n"; { cat; kill $$; } <&4 >&3 2>/dev/null & exec cat <&3'
