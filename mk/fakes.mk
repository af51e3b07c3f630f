# The stand-in for Stado and Google: its SQL is compiled in.
$(BUILD)/embedded/fake_files.c: $(sort $(wildcard tests/fakes/*.sql))
$(BUILD)/libtests.a: $(BUILD)/obj/fake_files.o

$(BUILD)/echo-stand-in: $(call objects,tests/fakes/program/*.c tests/fakes/*.c) \
    $(BUILD)/obj/fake_files.o $(LIBRARY)
	@$(LINK)
