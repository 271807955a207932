# The tests and benchmarks. `make test ONLY=ssh` runs the files with that word in their name,
# and ONLY=-ssh all but that file.
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
BENCHMARKS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

# The probe's parts are built again with the console's flags, so that sanitizers see them too.
TESTED_OBJECTS = $(filter-out %/tui/main.o,$(CONSOLE_OBJECTS)) \
	$(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard tests/support/*.c) \
	$(filter-out %/main.c %/old_start.c,$(wildcard probes/node/*.c probes/node/*/*.c)))

$(BUILD)/tested.a: $(TESTED_OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/objects/tests/%.o $(BUILD)/tested.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE_FLAGS) $(LDFLAGS) -o $@ $^ $(CONSOLE_LIBS) -lcmocka

# Through the shared library, as a job calls it.
$(BUILD)/tests/bench/wait_cost: tests/bench/wait_cost.c $(BUILD)/libranktop.so
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -O2 -o $@ $< -L$(BUILD) -Wl,-rpath,$(abspath $(BUILD)) -lranktop

$(BUILD)/standins/libnvidia-ml.so.1: tests/standins/nvml.c
$(BUILD)/standins/libdcmi.so: tests/standins/dcmi.c
STANDINS = $(addprefix $(BUILD)/standins/,libnvidia-ml.so.1 libdcmi.so)
$(STANDINS): tests/standins/faults.h
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -O2 -shared -fPIC -o $@ $(filter %.c,$^)

test-programs: all $(STANDINS) $(UNIT_TESTS) $(BENCHMARKS)

test test-gpu bench soak manual picture tutorial: export RANKTOP_BUILD = $(abspath $(BUILD))
test test-gpu bench soak manual picture tutorial: export PYTHONDONTWRITEBYTECODE = 1

test: test-programs
	@$(PYTHON) -m tests.run $(ONLY)

test-gpu: all
	@$(PYTHON) -m tests.gpu.suite

# Its libraries take minutes to build, so it is no part of `make test`.
test-portable: all portable
	@RANKTOP_BUILD=$(abspath $(BUILD)) OLD_ROOT=$(abspath $(PORTABLE_LIBRARIES))/sysroot \
		$(PYTHON) -B -m unittest tests.portable

manual: all
	@$(PYTHON) -m tests.manual_lists

SECONDS_EACH ?= 300
FUZZERS = $(addprefix fuzz-,$(or $(ONLY),$(notdir $(wildcard tests/fixtures/fuzz/*))))
# Older clang counts NULL + 0, the end of an empty array, as a pointer overflow. gcc keeps that check.
fuzz:
	@$(MAKE) --no-print-directory -k BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g' \
		SANITIZE='address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow' $(FUZZERS)

$(BUILD)/fuzzer: $(BUILD)/objects/tests/fuzz/entry.o $(BUILD)/tested.a
	$(CC) $(SANITIZE_FLAGS) -fsanitize=fuzzer -o $@ $^ $(CONSOLE_LIBS)

fuzz-%: $(BUILD)/fuzzer
	@mkdir -p $(BUILD)/inputs/$*
	@PARSER=$* $< -max_total_time=$(SECONDS_EACH) -timeout=20 -max_len=8192 -artifact_prefix=$(BUILD)/$*- \
		$(BUILD)/inputs/$* tests/fixtures/fuzz/$* 2> $(BUILD)/$*.log; \
		status=$$?; echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"; exit $$status

tutorial: all
	@$(PYTHON) -m tests.tutorial
	@$(PYTHON) -m tests.manual_lists

picture: all
	@$(PYTHON) -m tests.picture man/screen.svg

soak: all
	@$(PYTHON) -m tests.bench.soak $(MINUTES)

bench: test-programs
	@$(PYTHON) -m tests.bench.table $(ONLY)

-include $(wildcard $(BUILD)/objects/tests/*/*.d $(BUILD)/objects/probes/node/*.d \
	$(BUILD)/objects/probes/node/*/*.d)
