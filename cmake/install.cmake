install(TARGETS tapewarp)
