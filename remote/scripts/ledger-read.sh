# shellcheck shell=sh
# Prints the pages of an operation's record of objects, as NAME:PAGE, or `purged`.

ledger=${state_dir:?}/operations/${operation:?}/ledger
[ ! -e "$ledger-purged" ] || echo purged
cd "$ledger" 2>/dev/null || exit 0
find . -type f -name '*.page' -exec grep -H . {} +
