"""Prints buffer and QoS templates where there is no sonic-cfggen.

The arguments are two folders to include from, and then the templates. The variables are JSON on standard input.
"""

import json
import os
import sys

try:
    import jinja2
except ImportError:
    sys.exit(3)


def sort_ports(names: list[str]) -> None:
    names.sort(key=lambda name: int("0" + "".join(filter(str.isdigit, name))))


def main() -> None:
    templates = sys.argv[3:]
    folders = [*sys.argv[1:3], os.path.dirname(templates[0])]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(folders), trim_blocks=True)
    environment.filters["sort_by_port_index"] = sort_ports
    environment.globals["template_exists"] = lambda name: any(os.path.isfile(os.path.join(folder, name)) for folder in folders)
    variables = json.load(sys.stdin)
    for template in templates:
        print(environment.get_template(os.path.basename(template)).render(variables))


main()
