#!/bin/sh
# Makes a variant in a temporary repository, overrides a value, upgrades, and asks who set what.
set -eu
PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin"
export GIT_PAGER=cat GIT_CONFIG_GLOBAL=/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

as() {
    git config user.name "$1"
    git config user.email "$1@example.com"
}

# Writes the app into a directory, with so many replicas and this image tag.
write_app() {
    mkdir -p "$1"
    cat >"$1/app.yaml" <<YAML
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: $2
  template:
    spec:
      containers:
        - name: app
          image: web:$3
YAML
    git add "$1"
}

git init -q -b main
git config color.ui "${COLOR:-auto}"
as platform
write_app base 2 1.0
git commit -qm 'Add the web app'
show git unit clone base prod

as shop
write_app prod 10 1.0
git commit -qm 'Scale for the sale'
printf '\n# shop commits 10 replicas to prod.\n'

as platform
write_app base 3 1.1
git commit -qm 'Release 1.1, with three replicas'
printf '# platform commits 3 replicas and the image web:1.1 to base.\n'

show git unit upgrade prod
show git config-blame prod
