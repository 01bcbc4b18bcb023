# shellcheck shell=bash
# Sourced by the project's scripts: installs what is missing and builds graft.
#   GRAFT_BUILD  the build folder (default: build, in the checkout)
#   GRAFT_CACHE  where environments and benchmark inputs are kept (default: ~/.cache/graft)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -m "${GRAFT_BUILD:-$root/build}")
GRAFT_CACHE=$(realpath -m "${GRAFT_CACHE:-$HOME/.cache/graft}")
export GRAFT_CACHE
build_packages=(build-essential cmake pkg-config libprotobuf-c-dev protobuf-c-compiler libprotobuf-dev
    libxxhash-dev libjansson-dev)
# CMake options for a build that is not about speed or size. It compiles several times faster.
unoptimised=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-O0 -DCMAKE_CXX_FLAGS_DEBUG=-O0 --no-warn-unused-cli)

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || fail "$output"$'\n'"$* failed"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# run_checks [NAME...]: calls check_NAME for each name, or for each one in the script's all_checks.
run_checks() {
    local name
    # shellcheck disable=SC2154
    (($#)) || set -- "${all_checks[@]}"
    for name; do
        declare -F "check_$name" >/dev/null || fail "there is no check '$name'; choose from: ${all_checks[*]}"
    done
    for name; do
        echo "== $name (at $SECONDS s)"
        "check_$name"
    done
}

# run_ctest FOLDER [CTEST_OPTION...]
run_ctest() {
    # Without cmocka only the examples are built, and they would pass alone.
    [[ $(ctest --test-dir "$1" --show-only "${@:2}") == *_test$'\n'* ]] || fail "$1 has no unit tests"
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# real_test needs locales with other decimal points, and would skip on most machines.
run_ctest_with_locales() {
    local name locales=$build/locales
    install_packages locales
    mkdir -p "$locales"
    for name in de_DE ps_AF; do
        [[ -d $locales/$name.UTF-8 ]] || localedef --inputfile="$name" --charmap=UTF-8 "$locales/$name.UTF-8"
    done
    LOCPATH=$locales:/usr/lib/locale run_ctest "$@"
}

# install_packages NAME...: installs the Debian packages that are not there yet.
install_packages() {
    local name missing=() apt=(as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu, so assuming the equivalents of these are installed: $*" >&2
        return
    fi
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "sudo is not available; as root, run: apt-get install ${missing[*]}"
    fi
    echo "Installing ${missing[*]}" >&2
    "${apt[@]}" update
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# configure_graft FOLDER [CMAKE_OPTION...]
configure_graft() {
    install_packages "${build_packages[@]}"
    cmake -S "$root" -B "$1" --log-level=WARNING -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"
}

# build_command: builds the command alone and exports its path as GRAFT.
build_command() {
    configure_graft "$build" >&2
    cmake --build "$build" --parallel "$(nproc)" --target graft_cli >&2
    export GRAFT=$build/graft
}

# find_or_build_command: the same, unless GRAFT names a binary already.
find_or_build_command() {
    if [[ -z ${GRAFT:-} ]]; then
        build_command
    else
        [[ -f $GRAFT && (-x $GRAFT || -n ${GRAFT_LAUNCHER:-}) ]] || fail "GRAFT is '$GRAFT', which is not a program"
        GRAFT=$(realpath "$GRAFT")
    fi
}

# ensure_newest NAME PACKAGE...: keeps a virtual environment at PyPI's newest onnx, onnxruntime and these.
ensure_newest() {
    local prefix=$GRAFT_CACHE/$1
    ensure_environment onnx
    [[ -x $prefix/bin/pip ]] || "$GRAFT_CACHE/onnx/bin/python" -m venv "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check --upgrade onnx onnxruntime "${@:2}" >&2
}

# ensure_environment NAME: creates or completes that environment in the cache.
ensure_environment() {
    local prefix=$GRAFT_CACHE/$1 specs spec name version complete=true action=create installer
    case $1 in
    tf) specs=(python=3.11 tensorflow-cpu=2.19.1 pytest pytest-xdist) ;;
    onnx)
        specs=(python=3.12 onnx=1.21.0 'onnxruntime=1.24.2=*cpu*' 'onnxruntime-cpp=1.24.2=*cpu*' huggingface_hub
            pytest pytest-xdist)
        ;;
    onnx-newest)
        ensure_newest "$1" openvino huggingface_hub pytest pytest-xdist
        return
        ;;
    simplifiers)
        ensure_newest "$1" onnxsim onnxslim onnxscript
        return
        ;;
    pretrained) specs=(python=3.12 pytorch-cpu=2.13 'torchvision=0.28=cpu*' timm transformers=5.17 scikit-image pip) ;;
    solver) specs=(python=3.12 onnx=1.21.0 'onnxruntime=1.24.2=*cpu*' scipy) ;;
    cli) specs=(python=3.12 onnx=1.21.0 pytest pytest-xdist) ;; # onnx only writes and reads files.
    python) specs=(python=3.10 onnx mypy pytest pytest-xdist) ;; # The oldest that the module supports.
    protobuf-c) specs=(protobuf-c=1.5) ;;
    lint) specs=(python=3.11 ruff=0.16 mypy=2.3 shellcheck=0.11) ;;
    *) fail "there is no environment named '$1'" ;;
    esac
    for spec in "${specs[@]}"; do
        IFS='=' read -r name version _ <<<"$spec"
        compgen -G "$prefix/conda-meta/$name-${version:-[0-9]}*.json" >/dev/null || complete=false
    done
    if $complete; then
        return
    fi
    installer=$(command -v micromamba || command -v mamba || command -v conda) ||
        fail "the '$1' environment comes from conda-forge: put micromamba, mamba or conda on PATH"
    [[ ! -d $prefix/conda-meta ]] || action=install
    echo "Setting up $prefix" >&2
    "$installer" "$action" --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "${specs[@]}" >&2
}

# build_quietly FOLDER [TARGET...]: shows the build's output only if it fails.
build_quietly() {
    local targets=("${@:2}")
    quietly cmake --build "$1" --parallel "$(nproc)" --target "${targets[@]:-all}"
}

# build_shared [TARGET...]: builds the shared libraries, or those targets, in $build/clang.
# One build serves two checks, so it also is the one that uses clang.
build_shared() {
    install_packages clang libcmocka-dev
    configure_graft "$build/clang" -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DGRAFT_WERROR=ON \
        -DBUILD_SHARED_LIBS=ON "${unoptimised[@]}" >/dev/null
    build_quietly "$build/clang" "$@"
}

# build_static [TARGET...]: builds the archives, and those targets.
build_static() {
    configure_graft "$build" >/dev/null
    build_quietly "$build" graft_core graft_graft "$@"
}

# use_python_module: builds the module and the command. Every Python that starts after this can
# import it, such as the onnx environment's, which has numpy, onnx and onnxruntime.
use_python_module() {
    ensure_environment onnx
    configure_graft "$build" -DGRAFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$GRAFT_CACHE/onnx/bin/python" >/dev/null
    build_quietly "$build" graft_python graft_cli
    export PYTHONPATH=$build/python GRAFT=$build/graft
}
