#!/bin/sh
# Fails where a binary that runs on the nodes needs a symbol from after glibc 2.17.
set -eu

symbols=$(readelf --wide --dyn-syms "$1")
newer=$(echo "$symbols" | grep -oE '[[:alnum:]_]+@+GLIBC_2\.(1[89]|[2-9][0-9])[0-9.]*' || true)
if [ -n "$newer" ]; then
    echo "$1 would not load on glibc 2.17. It needs:" >&2
    echo "$newer" >&2
    exit 1
fi
