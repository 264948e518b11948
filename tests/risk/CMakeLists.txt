tapewarp_test(risk SOURCES risk_test.cpp LINKS tapewarp_harness)
