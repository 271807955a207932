# make [all] | demo | test | test-gpu | bench | soak | fuzz | manual | picture | install | uninstall |
# dist | deb | portable | test-portable | clean, each optionally after `deps`.
VERSION = 0.1.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3

GOALS = all demo test test-gpu bench soak fuzz manual picture tutorial install uninstall dist deb portable test-portable

ifneq ($(filter deps deps-cross,$(MAKECMDGOALS)),)
# What is installed decides what is built, so the other goals run in a second make.
.PHONY: $(MAKECMDGOALS)
deps:
	@.ci/packages $(MAKECMDGOALS)
deps-cross: $(filter deps,$(MAKECMDGOALS))
	@.ci/packages cross
$(filter-out deps deps-cross,$(MAKECMDGOALS)): $(filter deps deps-cross,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory $@
else

.PHONY: $(GOALS) clean test-programs
.DELETE_ON_ERROR:
.SECONDARY:

COMMON_FLAGS = -std=c11 -D_GNU_SOURCE -I. -Wall -Wextra $(WERROR)
LIBRARIES = ncursesw libssh2 libcurl libcjson zlib
SANITIZE_FLAGS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
CONSOLE_FLAGS = $(COMMON_FLAGS) -DRANKTOP_VERSION='"$(VERSION)"' $(SANITIZE_FLAGS) \
	$(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags-only-I $(LIBRARIES)))
CONSOLE_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -pthread -lm

# The folder that .ci/portable has filled. These flags reach only the console.
ifdef PORTABLE
OLD_SYSTEM = --sysroot=$(PORTABLE)/sysroot -B$(PORTABLE)/sysroot/usr/lib64
CONSOLE_FLAGS = $(COMMON_FLAGS) -DRANKTOP_VERSION='"$(VERSION)"' $(OLD_SYSTEM) \
	-isystem $(PORTABLE)/include -include remote/system/portable.h -fstack-protector-strong
CONSOLE_LIBS = $(OLD_SYSTEM) -L$(PORTABLE)/sysroot/usr/lib64 -L$(PORTABLE)/sysroot/lib64 -s \
	-Wl,--gc-sections,--wrap=curl_easy_init,-z,relro,-z,now \
	$(patsubst %,$(PORTABLE)/lib/lib%.a,ncursesw ssh2 curl cjson ssl crypto z) -ldl -pthread -lm
endif

# What runs on a node must load on glibc 2.17, whatever flags the console is built with.
NODE_FLAGS = $(COMMON_FLAGS) -include probes/common/old_glibc.h -U_FORTIFY_SOURCE -s \
	-ffunction-sections -Wl,--gc-sections
# Old glibc keeps dlopen in libdl, and lets a library use threads only if libpthread came first.
LIBDL = -Wl,--no-as-needed -l:libdl.so.2
NODE_HEADERS = $(wildcard probes/*/*.h probes/*/*/*.h)
PROBE_SOURCES = $(wildcard probes/node/*.c probes/node/*/*.c probes/common/*.c)
WRITER_SOURCES = $(addprefix probes/job/,writer.c operations.c folder.c) \
	$(addprefix probes/common/,identity.c process.c text.c)

NATIVE := $(shell uname -m)
FOREIGN := $(filter-out $(NATIVE),x86_64 aarch64)
CROSS_CC ?= $(FOREIGN)-linux-gnu-gcc
ARCHITECTURES := $(NATIVE) $(if $(shell command -v $(CROSS_CC)),$(FOREIGN))

CONSOLE_SOURCES = $(sort $(shell find tui remote analysis probes/common -name '[!.]*.c' \
	$(if $(PORTABLE),,! -name portable.c)) $(WRITER_SOURCES))
CONSOLE_OBJECTS = $(CONSOLE_SOURCES:%.c=$(BUILD)/objects/%.o) $(BUILD)/objects/embedded.o

# What `ranktop run` unpacks, laid out as it will be.
PYTHON_SOURCES = $(wildcard probes/job/python/*.py $(addprefix probes/job/python/ranktop/,*.py py.typed))
JOB_FILES = $(addprefix $(BUILD)/job/,libranktop-mpi.so libranktop-nccl.so python/ranktop/writer.so) \
	$(PYTHON_SOURCES:probes/%=$(BUILD)/%)

# NAME=PATH
EMBEDDED = $(foreach a,$(ARCHITECTURES),probe/$(a)=$(BUILD)/probe-$(a)) \
	$(foreach f,$(JOB_FILES),$(f:$(BUILD)/%=%)=$(f)) \
	$(foreach t,$(wildcard themes/*.theme),theme/$(basename $(notdir $(t)))=$(t))

all: $(BUILD)/ranktop $(BUILD)/libranktop.so $(BUILD)/libranktop.a

$(BUILD)/ranktop: $(CONSOLE_OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(CONSOLE_LIBS)
	$(if $(filter $(FOREIGN),$(ARCHITECTURES)),,@echo "note: there is no $(CROSS_CC), so this \
	ranktop cannot watch $(FOREIGN) nodes. 'make deps-cross all' adds that.")

$(BUILD)/objects/%.o: %.c | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(CC) $(CONSOLE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/objects/analysis/rules/method/baseline.o: CONSOLE_FLAGS += -ftree-vectorize -fno-trapping-math

$(BUILD)/libraries-found:
	@pkg-config --exists $(LIBRARIES) || \
		{ echo "ranktop needs pkg-config and $(LIBRARIES): run 'make deps'" >&2; exit 1; }
	@echo '#include <infiniband/verbs.h>' | $(CC) -E - > /dev/null 2>&1 || \
		{ echo "ranktop needs rdma-core's header infiniband/verbs.h: run 'make deps'" >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

# The table is rewritten only when the list changes, as it does once a cross compiler is there.
$(BUILD)/embedded.c: FORCE
	@mkdir -p $(@D)
	@remote/system/embed.sh $(EMBEDDED) | cmp -s - $@ || remote/system/embed.sh $(EMBEDDED) > $@
.PHONY: FORCE

$(BUILD)/objects/embedded.o: $(BUILD)/embedded.c $(foreach e,$(EMBEDDED),$(lastword $(subst =, ,$(e))))
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -c -o $@ $<

$(BUILD)/probe-%: $(PROBE_SOURCES) $(NODE_HEADERS) | $(BUILD)/libraries-found
	@mkdir -p $(@D)
	$(if $(filter $*,$(NATIVE)),$(CC),$(CROSS_CC)) $(NODE_FLAGS) -Os \
		-Wl,--wrap=__libc_start_main -o $@ $(PROBE_SOURCES) $(LIBDL) -l:libpthread.so.0
	@probes/check-glibc.sh $@

define shared_library
@mkdir -p $(@D)
$(CC) $(NODE_FLAGS) -O2 -shared -fPIC -Wl,-Bsymbolic -o $@ $(filter %.c,$^) $(1)
@probes/check-glibc.sh $@
endef

$(BUILD)/libranktop.so: $(WRITER_SOURCES) $(NODE_HEADERS)
	$(call shared_library,-fvisibility=hidden -Xlinker -soname=libranktop.so.0)
	@ln -sf libranktop.so $@.0

# A hook must not export the C API: a job that links libranktop keeps its own.
HOOK_FLAGS = -fvisibility=hidden -DWRITER_IS_PRIVATE

$(BUILD)/job/libranktop-mpi.so: $(wildcard probes/job/mpi/*.c) $(WRITER_SOURCES) $(NODE_HEADERS)
	$(call shared_library,$(HOOK_FLAGS) $(LIBDL))

$(BUILD)/job/libranktop-nccl.so: $(wildcard probes/job/nccl/*.c) $(WRITER_SOURCES) $(NODE_HEADERS)
	$(call shared_library,$(HOOK_FLAGS))

$(BUILD)/job/python/ranktop/writer.so: $(WRITER_SOURCES) $(NODE_HEADERS)
	$(call shared_library)

$(BUILD)/job/python/%: probes/job/python/%
	@install -D -m 644 $< $@

# One object, so that the names inside the library cannot clash with a job's own.
$(BUILD)/libranktop.a: $(WRITER_SOURCES) $(NODE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -O2 -fPIC -fvisibility=hidden -nostdlib -r -o $(@:.a=.o) $(WRITER_SOURCES)
	objcopy --localize-hidden $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

# The demo is meant to find its slow rank, and a finding is exit status 1.
demo: all
	@$(BUILD)/ranktop demo || test $$? -eq 1

ROOT = $(DESTDIR)$(PREFIX)
install: all
	install -D -m 755 $(BUILD)/ranktop "$(ROOT)/bin/ranktop"
	install -D -m 644 probes/job/ranktop.h "$(ROOT)/include/ranktop.h"
	install -D -m 755 $(BUILD)/libranktop.so "$(ROOT)/lib/libranktop.so.0"
	ln -sf libranktop.so.0 "$(ROOT)/lib/libranktop.so"
	install -m 644 $(BUILD)/libranktop.a "$(ROOT)/lib/libranktop.a"
	install -D -m 644 -t "$(ROOT)/lib/ranktop/python/ranktop" \
		$(filter $(BUILD)/job/python/ranktop/%,$(JOB_FILES))
	for machine in $(ARCHITECTURES); do \
		install -D -m 755 $(BUILD)/probe-$$machine "$(ROOT)/libexec/ranktop/probe-$$machine" || exit; \
	done
	install -d "$(ROOT)/lib/pkgconfig"
	sed 's|@PREFIX@|$(abspath $(PREFIX))|; s|@VERSION@|$(VERSION)|' probes/job/ranktop.pc.in \
		> "$(ROOT)/lib/pkgconfig/ranktop.pc"
	install -D -m 644 -t "$(ROOT)/share/doc/ranktop/examples" man/examples/*
	install -m 644 LICENSE "$(ROOT)/share/doc/ranktop/copyright"
	install -d "$(ROOT)/share/bash-completion/completions"
	XDG_CONFIG_HOME=/nonexistent $(BUILD)/ranktop --completion \
		> "$(ROOT)/share/bash-completion/completions/ranktop"
	for page in man/*.[1-9]; do \
		install -D -m 644 $$page "$(ROOT)/share/man/man$${page##*.}/$${page#man/}" || exit; \
	done

uninstall:
	cd "$(ROOT)" && rm -rf bin/ranktop include/ranktop.h lib/libranktop.* lib/ranktop libexec/ranktop \
		lib/pkgconfig/ranktop.pc share/man/man?/ranktop[.-]* share/doc/ranktop \
		share/bash-completion/completions/ranktop

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=ranktop-$(VERSION)/ -o $(BUILD)/ranktop-$(VERSION).tar.gz HEAD

PACKAGE = $(abspath $(BUILD))/package
deb: all
	rm -rf $(PACKAGE)
	umask 022 && $(MAKE) --no-print-directory -s -o all install PREFIX=/usr DESTDIR=$(PACKAGE)
	.ci/debian $(PACKAGE) $(VERSION) $(BUILD)

PORTABLE_LIBRARIES ?= $(BUILD)/portable/libraries
PORTABLE_NAME = ranktop-$(VERSION)-linux-$(NATIVE)
portable:
	+.ci/portable $(PORTABLE_LIBRARIES)
	$(MAKE) --no-print-directory BUILD=$(BUILD)/portable PORTABLE=$(abspath $(PORTABLE_LIBRARIES)) \
		$(BUILD)/portable/ranktop
	probes/check-glibc.sh $(BUILD)/portable/ranktop
	cat LICENSE $(PORTABLE_LIBRARIES)/licences > $(BUILD)/portable/LICENSES
	tar -czf $(BUILD)/$(PORTABLE_NAME).tar.gz --owner=0 --group=0 -C $(BUILD)/portable ranktop LICENSES

clean:
	rm -rf $(BUILD)

-include tests/rules.mk
-include $(CONSOLE_OBJECTS:.o=.d)
endif
