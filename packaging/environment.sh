# Sourced by the scripts beside it, which set $root. Builds .venv and installs what that needs.

venv=$root/.venv
# The distribution's own Python, whose headers match the packages below.
python=/usr/bin/python3

# Borg, pyfuse3 and some modules of ours are compiled here; the rest is for Qt, mounts and opening files.
product_packages=(
    python3-venv python3-dev gcc libc6-dev pkg-config
    libssl-dev libacl1-dev liblz4-dev libzstd-dev libxxhash-dev libfuse3-dev fuse3
    libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon0 fonts-dejavu-core
    libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0
    libwayland-client0 libwayland-cursor0 xdg-utils par2 openssh-client rclone
)

# PyInstaller needs Python as a library, which comes with its headers.
build_packages=(binutils dpkg xz-utils gzip librsvg2-bin)

say() { printf '%s\n' "$@" >&2; }

fail() {
    say "$@"
    exit 2
}

has() { command -v "$1" >/dev/null; }

uses_apt() { has apt-get && has dpkg-query; }

# A package also counts when another provides it, as libglib2.0-0t64 does.
missing_packages() {
    local installed package
    installed=$(
        dpkg-query -W -f='${db:Status-Status} ${Package} ${Provides}\n' |
            sed -n 's/^installed //p' | tr ',\n' '  '
    )
    for package; do
        [[ " $installed " == *" $package "* ]] || printf '%s\n' "$package"
    done
}

install_packages() {
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID == 0)); then
        say "Installing system packages: ${missing[*]}"
    elif has sudo; then
        say "Installing system packages with sudo: ${missing[*]}"
        as_root=(sudo)
    else
        fail "System packages are missing. As root, run:" "  apt-get install ${missing[*]}"
    fi
    # One broken third-party source fails the update, though the install may well work.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" ||
        fail "The packages could not be installed. As root, run:" "  apt-get install ${missing[*]}"
}

can_compile() {
    has cc && has pkg-config && [[ -x $python ]] &&
        pkg-config --exists libcrypto libacl liblz4 libzstd libxxhash fuse3 &&
        [[ -e $("$python" -Ic 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
}

explain_other_distribution() {
    fail "Haypile installs system packages by itself only on Debian and Ubuntu." \
        "Install these, then run this again:" \
        "  Python 3.11 or later, with venv and its headers; a C compiler; pkg-config" \
        "  OpenSSL, libacl, lz4, zstd, xxHash and FUSE 3, each with its headers" \
        "  for the window: EGL, fontconfig, xkbcommon-x11 and xcb-util-cursor" \
        "On Fedora:" \
        "  dnf install python3-devel gcc pkgconf openssl-devel libacl-devel lz4-devel \\" \
        "    libzstd-devel xxhash-devel fuse3 fuse3-devel xcb-util-cursor libxkbcommon-x11" \
        "On Arch:" \
        "  pacman -S python gcc pkgconf openssl acl lz4 zstd xxhash fuse3 \\" \
        "    xcb-util-cursor libxkbcommon-x11"
}

check_python() {
    [[ ! -x $python ]] || "$python" -Ic 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Haypile needs Python 3.11 or later, and $python is $("$python" --version)." \
            "Debian 12 and Ubuntu 24.04 are recent enough."
}

# A virtual environment holds absolute paths, so it survives no move of itself or of Python.
venv_fits() {
    [[ -x $venv/bin/pip && -x $venv/bin/python ]] &&
        grep -qxF "executable = $interpreter" "$venv/pyvenv.cfg" &&
        grep -qxF "command = $python -m venv $venv" "$venv/pyvenv.cfg"
}

build_venv() {
    [[ -w $root ]] || fail "Haypile sets itself up in $venv, and you may not write there."
    cd "$root"
    if venv_fits; then
        say "Updating $venv."
    else
        say "Setting up $venv. This takes a few minutes, because Borg is compiled."
        rm -rf "$venv"
        "$python" -I -m venv "$venv" || fail "Python could not create $venv."
    fi
    "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-input \
        --constraint packaging/constraints.txt --editable "$1" ||
        fail "The Python packages could not be installed. Check the network, then try again."
    "$venv/bin/python" -I -m compileall -q app ui resources || fail "Haypile's source is damaged."
}

is_current() { [[ -x $venv/bin/haypile && -f $stamp && $(<"$stamp") == "$wanted" ]]; }

# prepare NAME REQUIREMENT [PACKAGE]... leaves standard input and output untouched.
prepare() {
    local stamp=$venv/.ready-$1 requirement=$2 packages=("${product_packages[@]}" "${@:3}")
    local interpreter built wanted
    interpreter=$(readlink -m "$python")
    built="$root $interpreter $requirement
$(<"$root/packaging/constraints.txt")
$(<"$root/pyproject.toml")
$(cat "$root"/resources/locale/*/LC_MESSAGES/*.po "$root"/app/{*,*/*}/*.p{xd,yx} | cksum)"
    wanted="${packages[*]} $built"
    is_current && return
    (
        flock 9
        is_current && exit
        check_python
        if uses_apt; then
            install_packages "${packages[@]}"
            check_python
        else
            can_compile || explain_other_distribution
        fi
        rm -f "$stamp"
        if ! stamp=$venv/.built wanted=$built is_current; then
            rm -f "$venv/.built"
            build_venv "$requirement"
            printf '%s' "$built" >"$venv/.built"
        fi
        printf '%s' "$wanted" >"$stamp"
    ) 9<"$root/packaging" </dev/null >&2
}
