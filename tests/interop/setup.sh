# shellcheck shell=bash disable=SC2154
# Sourced by the scripts of this folder, after tests/support/setup.sh.

# choose_runtimes WORD: sets `runtimes` to the one that the word names, or else to both and fails.
choose_runtimes() {
    runtimes=(tf onnx)
    [[ $1 == tf || $1 == onnx ]] && runtimes=("$1")
}

# prepare_runtimes: sets up their environments, and exports the paths of the programs under test.
prepare_runtimes() {
    local runtime
    for runtime in "${runtimes[@]}"; do
        ensure_environment "$runtime"
    done
    find_or_build_command
    if [[ -z ${GRAFT_SELECT_RANDOMLY:-} ]]; then
        configure_graft "$build" >/dev/null
        build_quietly "$build" interop_select_randomly
        export GRAFT_SELECT_RANDOMLY=$build/tests/interop_select_randomly
    fi
}
