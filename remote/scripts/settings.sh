# shellcheck shell=sh
# Writes `text` to `drop_in`, in place of the `recovered` drop-ins of an earlier rebuild, and enables the unit.
# First it notes for an undo what the server had, and what it lacked.

keep_settings() {
  rm -rf "${kept_settings:?}.partial"
  mkdir -p "$kept_settings.partial"
  for file; do cp -a "$file" "$kept_settings.partial"; done
  [ "$(systemctl is-enabled "${unit:?}.service")" = enabled ] || touch "$kept_settings.partial/disabled"
  for name in token cred tls; do [ -e "${data_dir:?}/server/$name" ] || touch "$kept_settings.partial/no-$name"; done
  sync -f "$kept_settings.partial"
  mv -T "$kept_settings.partial" "$kept_settings"
  sync "${kept_settings%/*}"
}

[ -d "${kept_settings:?}" ] || with_items_of recovered keep_settings
with_items_of recovered rm -f
if [ -n "${drop_in?}" ]; then
  (umask 022 && mkdir -p "${drop_in%/*}")
  put "$drop_in" "${text:?}"
fi
systemctl enable "$unit.service"
sync
