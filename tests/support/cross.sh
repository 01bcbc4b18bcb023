# shellcheck shell=bash disable=SC2154
# Sourced after setup.sh: builds graft and the libraries that it needs for another platform.

# ensure_sources: unpacks Debian's source packages of those libraries in $GRAFT_CACHE/sources.
# apt gets lists of its own there, so that the machine's stay as they are.
ensure_sources() {
    local folder=$GRAFT_CACHE/sources work=$GRAFT_CACHE/sources.partial
    [[ ! -d $folder ]] || return 0
    install_packages dpkg-dev
    rm -rf "$work"
    mkdir -p "$work"/{lists/partial,parts}
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' | grep -E '/(debian|ubuntu|ubuntu-ports)/ ' | sort -u >"$work/sources.list"
    local apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work"
        -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/parts")
    quietly "${apt[@]}" update
    (cd "$work" && quietly "${apt[@]}" source protobuf-c jansson cmocka)
    mv "$work" "$folder"
}

# ensure_libraries PREFIX CMAKE_OPTION...: installs static protobuf-c, Jansson and cmocka there.
ensure_libraries() {
    local prefix=$1 work=$1.partial
    [[ ! -d $prefix ]] || return 0
    echo "Setting up $prefix" >&2
    ensure_sources
    rm -rf "$work"
    quietly cmake -S "$root/tests/support/libraries" -B "$work" "${@:2}" -DSOURCES="$GRAFT_CACHE/sources" \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O1 -DCMAKE_INSTALL_PREFIX="$work/prefix"
    build_quietly "$work" install
    mv "$work/prefix" "$prefix"
    rm -rf "$work"
}

# cross_build NAME [CMAKE_OPTION...]: builds everything in $build/NAME. The caller's array `toolchain` holds
# the CMake options that choose the compiler, which the libraries get too.
cross_build() {
    local prefix=$GRAFT_CACHE/cross/$1
    install_packages "${build_packages[@]}"
    ensure_libraries "$prefix" "${toolchain[@]}"
    configure_graft "$build/$1" "${toolchain[@]}" "${unoptimised[@]}" -DGRAFT_WERROR=ON \
        -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY "${@:2}"
    build_quietly "$build/$1"
}
