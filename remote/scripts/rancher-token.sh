# shellcheck shell=sh
# Keeps the agent's connection file. With `text`, also replaces it and restarts the agent.

# The copy is named by its content, so that no attempt overwrites what another has kept.
kept=${path:?}.requorum-$(sha256sum <"$path" | cut -c 1-12)
if [ ! -e "$kept" ]; then
  cp -p "$path" "$kept.part"
  sync "$kept.part"
  mv "$kept.part" "$kept"
fi
[ -n "${text?}" ] || exit 0

# Like the installer, it lets a plan that is being applied finish. An agent that crashed leaves the file behind.
tries=0
while [ -e "${path%/*}/interlock/applyinator-active" ] && [ "$tries" -lt 240 ]; do
  tries=$((tries + 1))
  sleep 1
done
put "$path" "$text"
systemctl restart "${unit:?}.service"
