# shellcheck shell=bash disable=SC2154
# Sourced by the scripts of this folder, after tests/support/setup.sh.

# choose_runtimes WORD: sets `runtimes` to the one that the word names, or else to all and fails.
choose_runtimes() {
    runtimes=(tf onnx onnx-newest)
    [[ " ${runtimes[*]} " == *" $1 "* ]] && runtimes=("$1")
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
    if [[ -z ${GRAFT_READ_MODEL:-} ]]; then
        configure_graft "$build" >/dev/null
        build_quietly "$build" interop_read_model
        export GRAFT_READ_MODEL=$build/tests/interop_read_model
    fi
}
