#!/usr/bin/env bash
# Installs wiggum. Run it from a checkout, or pipe it to bash with WIGGUM_SOURCE set.
# It is all one block, so a download that is cut off runs nothing.
{
    set -euo pipefail

    # Where a piped script fetches wiggum from. Empty until the project has a public address.
    DEFAULT_SOURCE=""

    MARK="# Written by wiggum's install.sh."
    GENERATED="# Written by completions/generate.py."
    SKILLS=("$HOME/.claude/skills/wiggum/SKILL.md" "$HOME/.agents/skills/wiggum/SKILL.md")
    prefix=${WIGGUM_PREFIX:-/usr/local}
    [[ $prefix == /* ]] || prefix=$PWD/$prefix
    lib=$prefix/lib/wiggum
    BASH_FILE=$prefix/share/bash-completion/completions/wiggum
    ZSH_FILE=$prefix/share/zsh/site-functions/_wiggum
    FISH_FILE=$prefix/share/fish/vendor_completions.d/wiggum.fish

    usage() {
        cat <<'END'
usage: install.sh [--uninstall | --bundle FILE]

  --uninstall     remove what was installed, and none of your data
  --bundle FILE   install nothing; build one executable file that holds all of wiggum

  WIGGUM_PREFIX   where to install; default: /usr/local
  WIGGUM_SOURCE   a git URL, or an archive's URL or path; default: this checkout
  WIGGUM_REF      the branch, tag or commit to take from a git source
  WIGGUM_PYTHON   the Python to run on; default: the first of 3.9 or later on PATH
END
    }

    fail() {
        echo "Error: $*" >&2
        exit 1
    }

    find_python() {
        local name names=(python3 python3.{20..9} python)
        [[ -z ${WIGGUM_PYTHON:-} ]] || names=("$WIGGUM_PYTHON")
        for name in "${names[@]}"; do
            # A virtualenv may be deleted, so take the Python that it was made from.
            python=$("$name" -c 'import sys
assert sys.version_info >= (3, 9)
print(sys._base_executable)' 2>/dev/null </dev/null) && return
        done
        fail "wiggum needs Python 3.9 or later, and none was found. Install one, or set WIGGUM_PYTHON."
    }

    unpack() {
        local archive=$1
        [[ -z ${WIGGUM_REF:-} ]] || fail "an archive holds one version. Unset WIGGUM_REF, or give a git URL."
        if [[ $archive == *://* ]]; then
            "$python" -c 'import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])' \
                "$archive" "$work/archive" 2>"$work/error" || fail "cannot download $1: $(tail -n 1 "$work/error")"
            archive=$work/archive
        fi
        mkdir "$work/source"
        case ${1%%\?*} in
        *.zip) "$python" -m zipfile -e "$archive" "$work/source" ;;
        *) tar -xf "$archive" -C "$work/source" ;;
        esac 2>/dev/null || fail "cannot unpack $1. Check that it is there, and whole."
    }

    clone() {
        git clone --quiet -- "$1" "$work/source" </dev/null || fail "cannot clone $1."
        local ref=${WIGGUM_REF:-HEAD} commit
        commit=$(git -C "$work/source" rev-parse --quiet --verify "origin/$ref^{commit}" ||
            git -C "$work/source" rev-parse --quiet --verify "$ref^{commit}") || fail "$1 has no '$ref'."
        git -C "$work/source" checkout --quiet --detach "$commit"
    }

    # Sets `source` to a folder that holds wiggum.py.
    find_source() {
        local from=${WIGGUM_SOURCE:-} folder
        if [[ -z $from && -f $script && -f $(dirname "$script")/wiggum.py ]]; then
            from=$(dirname "$script")
        fi
        from=${from:-$DEFAULT_SOURCE}
        [[ -n $from ]] || fail "set WIGGUM_SOURCE to wiggum's git URL, or to an archive's URL or path."
        if [[ -f $from/wiggum.py && -z ${WIGGUM_REF:-} ]]; then
            source=$from
            return
        fi
        case ${from%%\?*} in
        *.zip | *.tar | *.tgz | *.tar.*) unpack "$from" ;;
        *) clone "$from" ;;
        esac
        for folder in "$work/source" "$work/source"/*; do
            [[ -f $folder/wiggum.py ]] && source=$folder && return
        done
        fail "$from does not hold wiggum."
    }

    stage() {
        mkdir "$work/release"
        (cd "$source" && cp -R "$@" "$work/release")
        find "$work/release" -name __pycache__ -prune -exec rm -rf {} +
        chmod -R a+rX "$work/release"
    }

    bundle() {
        stage wiggum LICENSE
        cp "$work/release/wiggum/__main__.py" "$work/release"
        # The same Python starts sooner with this bytecode. Any other ignores it.
        "$python" -m compileall -q -b -d wiggum --invalidation-mode unchecked-hash "$work/release/wiggum"
        "$python" -m zipapp "$work/release" --compress --python "/usr/bin/env python3" --output "$work/bundle"
        chmod 755 "$work/bundle"
        [[ ! -d $1 ]] || fail "$1 is a directory. Name a file."
        grep -qsF wiggum/cli.py "$1" || keep "$1" "$1.before-$(date -u +%Y%m%d%H%M%S)-$$"
        put "$work/bundle" "$1"
        echo "Built $1. It runs wherever there is Python 3.9 or later."
    }

    use_sudo_if_needed() {
        local folder
        for folder in "$lib" "$prefix/bin" "${BASH_FILE%/*}" "${ZSH_FILE%/*}" "${FISH_FILE%/*}"; do
            while [[ ! -e $folder ]]; do folder=$(dirname "$folder"); done
            [[ -w $folder ]] && continue
            command -v sudo >/dev/null || fail "$folder is not writable. Try: WIGGUM_PREFIX=\$HOME/.local"
            echo "$folder is not writable, so this uses sudo."
            sudo=sudo
            return
        done
    }

    # put FILE TARGET: by rename, so that nothing ever reads half a file.
    put() {
        $sudo mkdir -p "$(dirname "$2")"
        $sudo cp "$1" "$2.new.$$"
        $sudo mv -f "$2.new.$$" "$2"
    }

    is_ours() { grep -qsxF "$MARK" "$1"; }

    # keep FILE COPY: before FILE is replaced. A link is kept as a link.
    keep() {
        [[ -e $1 || -L $1 ]] || return 0
        $sudo mkdir -p "$(dirname "$2")"
        $sudo cp -pRP "$1" "$2"
        echo "What $1 held before is kept as $2"
    }

    # put_completions NAME TARGET. A shell would load a copy that lay beside them.
    put_completions() {
        grep -qsF "$GENERATED" "$2" || keep "$2" "$lib/before-${release##*/}/$1"
        put "$source/completions/$1" "$2"
    }

    # Whether a skill file is as some installed release wrote it.
    is_unedited() {
        local template
        for template in "$lib"/release-*/wiggum/templates/skill.md; do
            cmp -s "$template" "$1" && return
        done
        return 1
    }

    # launcher NAME [COMMAND]. It names its Python in full, since cron's PATH is bare.
    launcher() {
        "$python" - "$MARK" "$python" "$release/wiggum.py" "${2:-}" >"$work/$1" <<'END'
import shlex, sys
mark, python, script, command = sys.argv[1:]
print(f'#!/bin/sh\n{mark}\npython={shlex.quote(python)}\n[ -x "$python" ] || python=python3')
print(f'exec "$python" {shlex.quote(script)} {command} "$@"')
END
        chmod 755 "$work/$1"
        put "$work/$1" "$prefix/bin/$1"
    }

    install() {
        local old=("$lib"/release-*) skill other
        release=$lib/release-$(date -u +%Y%m%d%H%M%S)-$$
        stage wiggum.py wiggum examples LICENSE README.md
        use_sudo_if_needed
        $sudo mkdir -p "$lib"
        $sudo cp -R "$work/release" "$release"
        $sudo "$python" -m compileall -q "$release/wiggum"
        is_ours "$prefix/bin/wiggum" || keep "$prefix/bin/wiggum" "$prefix/bin/wiggum.before-${release##*/}"
        launcher wiggum
        other=$(command -v ralph || true)
        [[ ! -e $prefix/bin/ralph && ! -L $prefix/bin/ralph ]] || other=$prefix/bin/ralph
        if [[ -z $other ]] || is_ours "$other"; then
            launcher ralph ralph
        else
            echo "$other is another program, so it was left alone. Use: wiggum ralph"
        fi
        put_completions wiggum.bash "$BASH_FILE"
        put_completions _wiggum "$ZSH_FILE"
        put_completions wiggum.fish "$FISH_FILE"
        for skill in "${SKILLS[@]}"; do
            is_unedited "$skill" || sudo="" keep "$skill" "$skill.before-${release##*/}"
            sudo="" put "$release/wiggum/templates/skill.md" "$skill"
        done
        [[ -e $HOME/.wiggumrc || -L $HOME/.wiggumrc ]] || cp "$release/examples/.wiggumrc" "$HOME/.wiggumrc"
        # A run loads all that it needs as it starts. One earlier release stays, for a run that is starting now.
        $sudo rm -rf "${old[@]:0:${#old[@]}-1}" "$lib/none"
        echo "Installed $("$prefix/bin/wiggum" --version) as $prefix/bin/wiggum"
        [[ :$PATH: == *":$prefix/bin:"* ]] || echo "Add $prefix/bin to your PATH."
    }

    uninstall() {
        local file
        use_sudo_if_needed
        for file in "${SKILLS[@]}"; do
            if is_unedited "$file"; then
                rm "$file"
                rmdir "$(dirname "$file")" 2>/dev/null || true
            fi
        done
        for file in "$prefix/bin/wiggum" "$prefix/bin/ralph"; do
            if is_ours "$file"; then $sudo rm "$file"; fi
        done
        $sudo rm -rf "$lib"/release-* "$BASH_FILE" "$ZSH_FILE" "$FISH_FILE"
        $sudo rmdir "$lib" 2>/dev/null || true
        echo "Removed wiggum from $prefix. Your plans, ~/.wiggumrc and ~/.wiggum stay."
    }

    script=${BASH_SOURCE[0]:-} sudo=""
    umask 022
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    case "$#:${1:-}" in
    0:)
        find_python
        find_source
        install
        ;;
    2:--bundle)
        find_python
        find_source
        bundle "$2"
        ;;
    1:--uninstall) uninstall ;;
    1:-h | 1:--help) usage ;;
    *) fail "expected no argument, --uninstall or --bundle FILE. See: install.sh --help" ;;
    esac
    exit
}
