#!/bin/sh
# Installs a tarball into an empty folder as docs/operating.md says, and uses it from there: check-install.sh [GIT_URL]
# Without a URL it packs this checkout.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export npm_config_prefix="$folder/prefix" npm_config_prefer_offline=true npm_config_loglevel=error
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
PATH=$folder/prefix/bin:$PATH

npm pack "${1:-$checkout}"
npm install --global ./requorum-*.tgz

installed=$(npm root --global)/requorum
[ "$(command -v requorum)" = "$folder/prefix/bin/requorum" ]
[ ! -L "$installed" ]
[ "requorum-$(requorum --version).tgz" = "$(echo requorum-*.tgz)" ]
ls "$installed/npm-shrinkwrap.json" "$installed/runbooks/cluster.schema.json" "$installed/runbooks/runbook.schema.json"
[ -x "$installed/remote/scripts/local-askpass.sh" ]

# The example's types come from the installed declarations, which must also refuse a mistake.
mkdir node_modules
ln -s "$installed" node_modules/requorum
cp "$installed/examples/restore.js" restore.mts
printf '%s\n' '// @ts-expect-error' "await requorum.send(id, 'aprove', { by });" >>restore.mts
node "$checkout/node_modules/typescript/bin/tsc" --noEmit --strict --skipLibCheck --module nodenext \
  --types node --typeRoots "$checkout/node_modules/@types" restore.mts
node --input-type=module --eval "import { Requorum } from 'requorum'; new Requorum();"

requorum demo
