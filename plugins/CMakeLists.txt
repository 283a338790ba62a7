# The sample applications. Each lands in build/plugins/NAME, ready to deploy.

add_custom_target(samples)
foreach(sample hello workload reports orders progress conduit)
  # The deployable folder must hold nothing but the application, so the objects go elsewhere.
  set(application ${CMAKE_CURRENT_BINARY_DIR}/${sample})
  add_subdirectory(${sample} objects/${sample})
endforeach()
add_dependencies(samples hello workload ledger web orders progress conduit)
