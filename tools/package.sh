#!/usr/bin/env bash
# Writes into build/dist an archive for each processor that is named, or for both, and one npm package that holds them.
#
# TALLY_X64_BUILD and TALLY_ARM64_BUILD name the build folders, from the top of the checkout. One that exists keeps its
# settings, and its objects are only linked again. TALLY_GLIBC is the oldest glibc that the archives must run on.
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/setup/common.sh"
shopt -s extglob inherit_errexit
export LC_ALL=C
umask 022

glibc=${TALLY_GLIBC:-2.35}
[[ $glibc =~ ^2\.[0-9]+$ ]] || die "TALLY_GLIBC is '$glibc', and must be a version such as 2.35"
declare -A machine_of=([x64]=x86_64 [arm64]=aarch64)
(($#)) || set -- x64 arm64
for processor; do
  [[ $processor == @(x64|arm64) ]] || die "usage: tools/package.sh [x64] [arm64]"
  [[ $processor == arm64 || $(uname -m) == x86_64 ]] || die "only an x86-64 machine builds for x64. Name arm64 alone."
done

# Links the programs. It sets `folder` to their build, and `sysroot` to where that found Debian's libraries.
link_programs() {
  local chosen=TALLY_${processor^^}_BUILD
  if [[ $machine == "$(uname -m)" ]]; then
    folder=${!chosen:-build} sysroot=
    configure "$folder" -DTALLY_PORTABLE=ON
  else
    folder=${!chosen:-build/arm64-release} sysroot=$PWD/build/toolchains/arm64
    install_arm64_packages
    CMAKE_TOOLCHAIN_FILE=$PWD/tools/cmake/arm64.cmake configure "$folder" -DTALLY_PORTABLE=ON
  fi
  build "$folder" portable
}

# needed_by FILE: the shared libraries that it names, apart from glibc's.
needed_by() {
  patchelf --print-needed "$1" | sed -E '/^(lib[cm]\.so|ld-linux)/d'
}

# bundle LIBRARY: copies it from Debian into lib/, and then all that it needs.
bundle() {
  local copy=$tree/lib/$1 needed
  [[ ! -f $copy ]] || return 0
  cp "$sysroot/usr/lib/$machine-linux-gnu/$1" "$copy"
  for needed in $(needed_by "$copy"); do
    bundle "$needed"
    # shellcheck disable=SC2016 # The loader expands it.
    patchelf --set-rpath '$ORIGIN' "$copy"
  done
}

# A process has one library of each name, so the system's libcurl would get these copies, which may be older than it
# needs, whenever libdw was loaded first. Under names of their own, only libdw finds them.
rename_compressors() {
  local file name
  for file in "$tree"/lib/lib@(z|zstd|lzma|bz2).so.*; do
    name=$(basename "$file")
    patchelf --replace-needed "$name" "tally-$name" "$tree"/lib/lib{dw,elf}.so.1
    patchelf --set-soname "tally-$name" "$file"
    mv "$file" "$tree/lib/tally-$name"
  done
}

# Fails if a file needs a later glibc than was promised. A version that is no number, such as GLIBC_ABI_DT_RELR, fails too.
check_glibc() {
  local file wanted too_new=
  for file in "$tree"/{bin,lib}/*; do
    for wanted in $(readelf --version-info --wide "$file" | sed -nE 's/.*Name: GLIBC_([^ ]+) .*/\1/p'); do
      [[ $wanted == [0-9]* ]] && dpkg --compare-versions "$wanted" le "$glibc" ||
        too_new+=$'\n'"  ${file#"$tree"/} needs GLIBC_$wanted"
    done
  done
  [[ -z $too_new ]] || die "the $processor archive would not run on glibc $glibc:$too_new
An archive for glibc 2.35 is made on Debian 12, for which a container will do, since the libraries of Debian 13 need a
later one. To accept that instead, set TALLY_GLIBC to the latest version above."
}

# source_of PACKAGE: the name and version of its source in Debian. An unpacked sysroot has them only in its changelogs.
source_of() {
  if [[ -z $sysroot ]]; then
    dpkg-query --show --showformat '${source:Package}=${source:Version}\n' "$1" | sort -u
  else
    zcat "$sysroot/usr/share/doc/$1"/changelog.Debian.gz | sed -nE '1s/ \((.*)\).*/=\1/p'
  fi
}

# credit WHAT HOW PACKAGE: copies the package's licence, and adds a row to the README.
credit() {
  local source
  source=$(source_of "$3")
  cp "$sysroot/usr/share/doc/$3/copyright" "$tree/licenses/${source%=*}.txt"
  printf '%-26s %-8s %s\n' "$1" "$2" "$source" >>"$tree/README.txt"
}

add_licences() {
  mkdir -p "$tree/licenses/common"
  sed "s/@VERSION@/$version/; s/@PROCESSOR@/$processor/; s/@GLIBC@/$glibc/" tools/package/README.txt >"$tree/README.txt"
  local name how package only file release
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  local -A package_of
  while read -r name how package only; do
    if [[ $how == shared ]]; then
      package_of[$name]=$package
    elif [[ -z $only || $only == "$machine" || $only == "$release" ]]; then
      credit "$name" "$how" "$package"
    fi
  done < <(grep '^[^#]' tools/package/libraries.txt)
  for file in "$tree"/lib/*; do
    name=$(basename "$file" | sed -E 's/^(tally-)?lib(.*)\.so.*/\2/')
    [[ -v package_of[$name] ]] || die "tools/package/libraries.txt has no shared row for $name, so its licence is unknown"
    credit "${file#"$tree"/}" shared "${package_of[$name]}"
  done
  # Debian's files leave out the long licences, and name them in this folder.
  grep -ohE '/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]' "$tree"/licenses/*.txt | sort -u |
    xargs cp --target-directory "$tree/licenses/common"
}

# Puts all that an archive holds into the folder `tree`.
lay_out() {
  mkdir "$tree"
  cp -r "$folder"/portable/{bin,lib} "$tree"
  local library
  # The programs load libdw on first use, so they do not name it.
  for library in $(needed_by "$tree/bin/tally") $(needed_by "$tree/bin/tally-server") libdw.so.1; do
    bundle "$library"
  done
  rename_compressors
  check_glibc
  add_licences
}

# pack FOLDER FILE: the same contents give the same bytes, which a lock file's checksum relies on. The date is npm's.
pack() {
  tar --create --directory "$stage" --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=u-w \
    --mtime=1985-10-26T08:15Z "$1" | gzip --no-name >"$stage/packed"
  mv "$stage/packed" "build/dist/$2"
  echo "Wrote build/dist/$2" >&2
}

install_packages patchelf
mkdir -p build/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/package"

for processor in $(printf '%s\n' "$@" | sort --unique --reverse); do
  machine=${machine_of[$processor]}
  link_programs
  version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$folder/CMakeCache.txt")
  name=tally-$version-linux-$processor
  tree=$stage/$name
  lay_out
  pack "$name" "$name.tar.gz"
  mv "$tree" "$stage/package/linux-$processor"
done

cp tools/npm/index.* "$stage/package"
sed "s/@VERSION@/$version/" tools/npm/package.json >"$stage/package/package.json"
for program in tally tally-server; do
  install -D tools/npm/launcher.sh "$stage/package/bin/$program"
done
pack package "tally-$version.tgz"
