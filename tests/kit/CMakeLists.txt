reeve_test(kit DEPENDS reeve::sdk)
reeve_use_test_kit(kit_test library)
