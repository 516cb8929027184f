#!/bin/sh
# Runs on the worker, as SSH_ASKPASS. It answers for a key and nothing else, so no server can be sent the passphrase.
case $1 in
  'Enter passphrase for '*) printf '%s\n' "$REQUORUM_PASSPHRASE" ;;
  *) exit 1 ;;
esac
