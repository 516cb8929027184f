# shellcheck shell=sh
# Writes or removes what notes-read.sh reports, so that it outlives the run.
#   files: each as OPERATION/STEP/NAME
#   text: their content. Without one they are removed.

write_all() {
  for file; do
    if [ -n "${text?}" ]; then put "$file" "$text"; else rm -f "$file"; fi
  done
}

lock_state
owns_claim || answer held
cd "${state_dir:?}/operations" || exit
with_items_of files write_all
answer recorded
