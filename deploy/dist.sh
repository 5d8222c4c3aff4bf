#!/usr/bin/env bash
# Builds a release into dist/: an archive for each target, a .deb for each Linux one, and checksums.
# Usage: deploy/dist.sh OS/ARCH...    VERSION overrides the version that Go records.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
umask 022

go=${GO:-go}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

build() { # OS ARCH FOLDER
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 "$go" build -buildvcs=auto -trimpath -pgo=cmd/tickd/tickd.pgo -ldflags "-s -w -X main.version=${VERSION:-}" -o "$3/" ./cmd/tickd
}

# The licences of what is built into the program ask to travel with it.
list_licences() { # OS/ARCH...
	local target module folder
	for target in "$@"; do
		CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} "$go" list -deps \
			-f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/tickd
	done | sort -u | cat - <(echo "Go $("$go" env GOROOT)"; echo "lightweight-charts internal/admin/dashboard/assets/lightweight-charts") | while read -r module folder; do
		printf '\n==== %s ====\n\n' "$module"
		find -H "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
	done
}

add_documents() { # FOLDER
	mkdir -p "$1"/{deploy,clients/js,clients/python/tickd}
	cp -R README.md LICENSE "$stage/THIRD_PARTY_LICENSES" config.toml docs examples "$1"
	cp -R clients/js/{tickd.js,types,package.json,LICENSE} "$1/clients/js"
	cp clients/python/{strategy.py,pyproject.toml,LICENSE} "$1/clients/python"
	cp clients/python/tickd/{*.py,py.typed} "$1/clients/python/tickd"
	cp -R deploy/prometheus deploy/grafana "$1/deploy"
}

make_deb() { # ARCH PROGRAM
	local root=$stage/deb-$1
	install -D -m 755 "$2" "$root/usr/bin/tickd"
	install -D -m 644 config.toml "$root/etc/tickd/config.toml"
	install -D -m 600 deploy/debian/environment "$root/etc/tickd/environment"
	install -D -m 644 deploy/debian/tickd.service "$root/usr/lib/systemd/system/tickd.service"
	install -D -m 644 LICENSE "$root/usr/share/doc/tickd/copyright"
	add_documents "$root/usr/share/doc/tickd"
	"$native" completion bash | install -D -m 644 /dev/stdin "$root/usr/share/bash-completion/completions/tickd"
	"$native" completion zsh | install -D -m 644 /dev/stdin "$root/usr/share/zsh/vendor-completions/_tickd"
	"$native" completion fish | install -D -m 644 /dev/stdin "$root/usr/share/fish/vendor_completions.d/tickd.fish"

	install -D -m 755 -t "$root/DEBIAN" deploy/debian/{postinst,prerm,postrm}
	printf '/etc/tickd/%s\n' config.toml environment >"$root/DEBIAN/conffiles"
	(cd "$root" && find usr -type f -exec md5sum {} +) >"$root/DEBIAN/md5sums"
	# To dpkg, it is a tilde that makes 1.2.0~rc1 older than 1.2.0.
	sed -e "s/@VERSION@/$(tr - '~' <<<"$version")/" -e "s/@ARCH@/$1/" -e "s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
		deploy/debian/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/tickd_${version}_$1.deb" >/dev/null
}

# This machine's own build tells the version and writes the completions.
build "$("$go" env GOHOSTOS)" "$("$go" env GOHOSTARCH)" "$stage"
native=$stage/tickd
read -r _ version _ < <("$native" version)
version=${version#v}
if [[ ! $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]]; then
	echo "the version is $version; give one that starts with a digit, as in: make dist VERSION=1.2.3" >&2
	exit 2
fi

list_licences "$@" >"$stage/THIRD_PARTY_LICENSES"
rm -rf dist
mkdir dist
for target in "$@"; do
	os=${target%/*} arch=${target#*/}
	name=tickd_${version}_${os}_$arch
	echo "building $name"
	build "$os" "$arch" "$stage/$name"
	add_documents "$stage/$name"
	tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
	if [[ $os != linux ]]; then
		continue
	elif command -v dpkg-deb >/dev/null; then
		make_deb "$arch" "$stage/$name/tickd"
	else
		echo "no .deb for $arch, since dpkg-deb is not installed" >&2
	fi
done
(cd dist && shasum -a 256 tickd_* >SHA256SUMS)
