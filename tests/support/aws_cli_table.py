"""Prints the AWS CLI's own command table, as JSON, for the services that stdin lists by their IDs.

For each service ID, it gives the CLI's name for the service, the members that its model requires
for each operation, and each command with the operation that it calls and its options.
"""
import json
import sys
from typing import Any

from awscli.clidriver import ServiceCommand, ServiceOperation, create_clidriver


def describe(command: Any) -> dict[str, Any]:
    arguments = list(command.arg_table.values())
    modelled = isinstance(command, ServiceOperation)
    return {
        "operation": command._operation_model.name if modelled else None,
        "options": [one.cli_name for one in arguments],
        "required": [one.cli_name for one in arguments if one.required],
        "flags": [one.cli_name for one in arguments if one.cli_type_name == "boolean"],
    }


def required_members(operation: Any) -> list[str]:
    return list(operation.input_shape.required_members) if operation.input_shape else []


def main() -> None:
    wanted = json.load(sys.stdin)
    driver = create_clidriver()
    services = {}
    for name, service in driver._get_command_table().items():
        if not isinstance(service, ServiceCommand):
            continue
        model = service.service_model
        if model.service_id in wanted:
            commands = service._get_command_table()
            services[model.service_id] = {
                "name": name,
                "operations": {
                    key: required_members(model.operation_model(key))
                    for key in model.operation_names
                },
                "commands": {key: describe(command) for key, command in commands.items()},
            }
    table = {
        "version": driver.session.user_agent_version,
        "globals": [one.cli_name for one in driver._get_argument_table().values()],
        "services": services,
    }
    json.dump(table, sys.stdout)


main()
