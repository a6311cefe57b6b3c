#!/usr/bin/env bash
# Usage: gather-programs.sh FOLDER PROGRAM...
# Fills FOLDER with a root file system that holds these programs of this Debian system, what they load, and nothing else.
set -euo pipefail
shopt -s nullglob

root=$1
shift
PATH=$PATH:/usr/sbin
gathered=()

# A copy has no file capabilities, with which ping would not start in a container that drops them all.
gather() {
  for file; do
    [ -e "$root$file" ] && continue
    cp --dereference --parents "$file" "$root"
    gathered+=("$file")
  done
}

mkdir -p "$root/usr/local/bin"
for name; do
  link=$(command -v "$name") || { echo "$name is not installed" >&2; exit 1; }
  program=$(realpath "$link")
  gather "$program"
  # The iptables commands are one program, which goes by the name that it was called with.
  [ -e "$root/usr/local/bin/$name" ] || ln -sr "$root$program" "$root/usr/local/bin/$name"
done

# iptables and nft load a library for each kind of match that they print, and ldd does not list those.
extensions=(/usr/lib/*/xtables/*.so)
mapfile -t libraries < <(ldd "${gathered[@]}" "${extensions[@]}" | grep -oP '/\S+(?= \(0x)' | xargs realpath --no-symlinks | sort -u)
gather "${extensions[@]}" "${libraries[@]}"

# The names of protocols and routing tables, and how glibc finds libraries and hosts.
for file in /etc/{protocols,services,ethertypes,iproute2,ld.so.cache,nsswitch.conf,os-release} /usr/share/iproute2; do
  if [ -e "$file" ]; then cp --recursive --dereference --parents "$file" "$root"; fi
done

# Scanners find the packages and their versions in status.d. Each package's copyright notice goes with its files.
mkdir -p "$root/var/lib/dpkg/status.d"
owners=$(realpath "${gathered[@]}" | xargs dpkg-query --search 2>/dev/null || true)
grep -oP '^[a-z0-9.+-]+(?=:)' <<<"$owners" | sort -u | while read -r package; do
  dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
  if [ -e "/usr/share/doc/$package/copyright" ]; then gather "/usr/share/doc/$package/copyright"; fi
done
if [ -e /usr/local/LICENSE ]; then install -D /usr/local/LICENSE "$root/usr/share/doc/node/copyright"; fi
