#!/bin/sh
# Runs cargo with the user's home folder while that has every crate unpacked, and otherwise with the lane's own.
# shellcheck disable=SC2086,SC2154
# @SETTINGS@
case " $* " in
  *" metadata "* | *" fetch "* | *" vendor "* | *" install "* | *" --manifest-path"*) exec "$cargo" "$@" ;;
  *" --target "* | *" --target="*) wanted="--all-features --target all" ;;
  *"-features"* | *" -F"* | *" nextest "*) wanted="--all-features" ;;
  *) wanted="" ;;
esac
if [ "${CARGO_HOME-}" = "$own_home" ] && [ ! -e "$has_switched" ]; then
  if mkdir -p "$users_home/registry/src/.writable" 2>/dev/null; then
    # Nothing keeps this job from editing the user's crates, so it must not be tested with them.
    rmdir "$users_home/registry/src/.writable"
  elif problem=$(CARGO_HOME=$users_home "$cargo" tree --frozen --workspace --depth 0 $wanted 2>&1 </dev/null); then
    CARGO_HOME=$users_home
  else
    case $problem in *"could not find \`Cargo.toml\`"*) ;; *) : >"$has_switched" ;; esac
  fi
fi
exec "$cargo" "$@"
