#!/bin/sh
# Prints the C source of the table in embedded.h. Each argument is NAME=PATH.
set -eu

echo '#include "remote/system/embedded.h"'
number=0
for file; do
    number=$((number + 1))
    printf '__asm__(".pushsection .rodata; start%d: .incbin \\"%s\\"; end%d: .popsection");\n' \
        "$number" "${file#*=}" "$number"
    printf 'extern const char start%d[] __attribute__((visibility("hidden")));\n' "$number"
    printf 'extern const char end%d[] __attribute__((visibility("hidden")));\n' "$number"
done
echo 'const struct embedded embedded_files[] = {'
number=0
for file; do
    number=$((number + 1))
    printf '    {"%s", start%d, end%d},\n' "${file%%=*}" "$number" "$number"
done
echo '    {0},'
echo '};'
