add_library(sandyd_backends STATIC
  docker.cc guest_kernel.cc host_programs.cc jailed_sandbox.cc microvm.cc microvm_plan.cc
  microvm_sandbox.cc native.cc registry.cc sandbox_plan.cc)
target_link_libraries(sandyd_backends
  PUBLIC sandyd_image sandy_guest_proto sandy_policy
  PRIVATE sandy_crypto sandy_docker_proto sandy_other_ports sandy_vm_proto)
