# The guides that agents read. guides.cc includes them as a table of string literals.
set(rows "")

# Serves the FROM files, joined, at sandy://PATH for each AT path.
function(embed_guide description)
  cmake_parse_arguments(PARSE_ARGV 1 guide "" "" "FROM;AT")
  set(text "")
  foreach(file ${guide_FROM})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} part)
    string(APPEND text "${part}")
  endforeach()
  foreach(path ${guide_AT})
    string(APPEND rows "{\"sandy://${path}\", \"${description}\", R\"guide(${text})guide\"},\n")
  endforeach()
  set(rows "${rows}" PARENT_SCOPE)
endfunction()

macro(embed_for_both_skills file description)
  embed_guide("${description}" FROM ${file} AT skills/mcp/${file} skills/cli/${file})
endmacro()

macro(embed_research file description)
  embed_guide("${description}" FROM research/${file} AT skills/research/${file})
endmacro()

embed_guide("Start here: the tools, the protocols and triage"
  FROM skill/mcp.md skill/protocols.md AT skills/mcp/SKILL.md)
embed_guide("Start here from a shell: sandyctl, the protocols and triage"
  FROM skill/cli.md skill/protocols.md AT skills/cli/SKILL.md)

embed_for_both_skills(resources/shell-guide.md "Commands and Python, with evidence")
embed_for_both_skills(resources/scripting-guide.md "TypeScript: packages, paging, evidence and errors")
embed_for_both_skills(resources/examples.md "How to use the examples")
embed_for_both_skills(resources/examples/ec2_describe.ts "Example: an EC2 inventory")
embed_for_both_skills(resources/examples/ecs_services.ts "Example: ECS services short of tasks")

embed_research(modes/firefight.md "How to work on an incident")
embed_research(modes/audit.md "How to work on an inventory, or on cost or compliance")
embed_research(modes/architect.md "How to work on a design")
foreach(service ec2 ecs s3 iam cloudwatch cost-explorer kubernetes prometheus loki)
  embed_research(services/${service}.md "Traps and snippets for ${service}")
endforeach()

foreach(check baseline connect)
  embed_guide("The script of the ${check} health check"
    FROM ${PROJECT_SOURCE_DIR}/client/runs/checks/${check}.ts AT checks/${check}.ts)
endforeach()
embed_guide("The packages that the image is built from, with their versions"
  FROM ${PROJECT_SOURCE_DIR}/guest/packages/package.json AT bootstrap/package.json)

file(CONFIGURE OUTPUT guides.inc CONTENT "@rows@" @ONLY)

add_library(sandy_guides STATIC guides.cc skill.cc)
target_include_directories(sandy_guides PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sandy_guides PUBLIC sandy_base PRIVATE sandy_crypto)

# The two skills, as `sandyctl skill install` writes them. They are installed with the rest of share/.
set(skills ${SANDY_SHARE_DIR}/skills)
add_custom_command(
  OUTPUT ${skills}/sandy/SKILL.md ${skills}/sandy-cli/SKILL.md
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${skills}
  COMMAND sandyctl skill install ${skills} > /dev/null
  COMMAND sandyctl skill install ${skills} --cli > /dev/null
  DEPENDS sandyctl)
add_custom_target(sandy_skills ALL DEPENDS ${skills}/sandy/SKILL.md)
