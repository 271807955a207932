# The tests and benchmarks. `make test ONLY=ssh` runs the files with that word in their name.
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
BENCHMARKS = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

# The probe's parts are built again with the console's flags, so that sanitizers see them too.
TESTED_OBJECTS = $(filter-out %/tui/main.o,$(CONSOLE_OBJECTS)) \
	$(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard tests/support/*.c) \
	$(filter-out %/main.c %/old_start.c,$(wildcard probes/node/*.c)))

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

test-programs: all $(UNIT_TESTS) $(BENCHMARKS)

test bench: export RANKTOP_BUILD = $(abspath $(BUILD))
test bench: export PYTHONDONTWRITEBYTECODE = 1

test: test-programs
	@$(PYTHON) -m tests.run $(ONLY)

bench: test-programs
	@$(PYTHON) -m tests.bench.table $(ONLY)

-include $(wildcard $(BUILD)/objects/tests/*/*.d $(BUILD)/objects/probes/node/*.d)
