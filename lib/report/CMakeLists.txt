add_library(sandy_report STATIC
  claim.cc compare.cc compose.cc document.cc gather_basis.cc html.cc log.cc markdown.cc notebook.cc
  publish.cc record.cc report.cc session.cc session_basis.cc verify.cc wording.cc)
target_link_libraries(sandy_report PUBLIC sandy_client PRIVATE sandy_crypto)
