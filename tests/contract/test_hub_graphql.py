from graphql import is_input_object_type, is_specified_scalar_type

from bot.hub.graph import schema
from tests.contract.spec import github_schema


def statements(types):
    """All that the types say, one line a fact."""
    for kind in types:
        yield f"{kind.name} is a {type(kind).__name__}"
        yield from (f"{kind.name} implements {i.name}" for i in getattr(kind, "interfaces", ()))
        yield from (f"{kind.name} includes {member.name}" for member in getattr(kind, "types", ()))
        yield from (f"{kind.name} may be {value}" for value in getattr(kind, "values", ()))
        for name, field in getattr(kind, "fields", {}).items():
            yield f"{kind.name}.{name}: {field.type}"
            arguments = getattr(field, "args", {})
            yield from (f"{kind.name}.{name}({a}: {arg.type})" for a, arg in arguments.items())
            yield f"{kind.name}.{name} needs {needed(arguments)}"
        if is_input_object_type(kind):
            yield f"{kind.name} needs {needed(kind.fields)}"


def needed(inputs):
    return sorted(name for name, it in inputs.items() if str(it.type).endswith("!"))


def test_the_hubs_schema_is_a_subset_of_githubs():
    ours = [kind for kind in schema().type_map.values() if not is_specified_scalar_type(kind)]
    theirs = [github_schema().type_map[kind.name] for kind in ours]

    assert set(statements(ours)) - set(statements(theirs)) == set()
