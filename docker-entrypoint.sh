#!/bin/sh
# Run chainrule as the owner of the course folder, so that what it writes is theirs.
set -eu
if [ "$(id -u)" != 0 ]; then
    echo "Start this container without --user. It takes on the owner of the course folder by itself." >&2
    exit 1
fi
# What it takes to enter /private, and to run students' code as another user. That code gets none of them.
powers=+dac_override,+chown,+fowner,+setuid,+setgid,+kill
exec setpriv --reuid="$(stat -c %u .)" --regid="$(stat -c %g .)" --clear-groups \
    --securebits=+no_setuid_fixup --inh-caps="$powers" --ambient-caps="$powers" chainrule "$@"
