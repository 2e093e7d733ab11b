"""Execute a query against GitHub's published schema, with its paging rules and its cost in points."""

from base64 import b64decode, b64encode
from functools import cache, lru_cache
from pathlib import Path

import graphql
from graphql import FieldNode, FragmentDefinitionNode, FragmentSpreadNode, GraphQLError, get_named_type

from tests.rig.github import nodes
from tests.rig.github.nodes import GraphRefusal

SCHEMA = Path(__file__).parents[1] / "programs/node_modules/@octokit/graphql-schema/schema.graphql"
NODE_LIMIT = 500_000


@cache
def schema():
    return graphql.build_schema(SCHEMA.read_text(), assume_valid=True, no_location=True)


def answer(hub, request):
    body = request.body or {}
    variables = body.get("variables") or {}
    try:
        if not hub.allowance("graphql").remaining:
            raise GraphRefusal("RATE_LIMITED", "API rate limit exceeded for user ID 1.")
        document = _parse(body.get("query", ""))
        cost, node_count = _measure(document, variables)
    except GraphQLError as error:
        return {"errors": [error.formatted]}
    except GraphRefusal as refusal:
        return {"errors": [{"type": refusal.kind, "message": str(refusal)}]}
    hub.charge(request, "graphql", cost)
    root = nodes.root(hub, cost, node_count)
    result = graphql.execute_sync(schema(), document, root, hub, variables, field_resolver=_resolve)
    errors = []
    for error in result.errors or []:
        cause = error.original_error
        errors.append({**error.formatted, **({"type": cause.kind} if isinstance(cause, GraphRefusal) else {})})
        if error.path and not isinstance(cause, GraphRefusal):
            hub.note_crash(cause or error)
    return {"data": result.data, **({"errors": errors} if errors else {})}


@lru_cache(64)
def _parse(query):
    document = graphql.parse(query)
    for error in graphql.validate(schema(), document):
        raise error
    return document


def _is_connection(kind):
    return get_named_type(kind).name.endswith("Connection")


def _resolve(source, info, **arguments):
    if info.context.faults.for_field(info.path.as_list()):
        raise GraphRefusal("SERVICE_UNAVAILABLE", "Something went wrong while executing your query.")
    if info.field_name not in source:  # a null would pass for a fact
        raise NotImplementedError(f"add {info.parent_type.name}.{info.field_name} to nodes.py")
    value = source[info.field_name]
    paging = {name: arguments.pop(name, None) for name in ("first", "last", "after", "before")}
    if callable(value):
        value = value(**arguments)
    if not _is_connection(info.return_type):
        return value
    extras = value if isinstance(value, dict) else {"nodes": value}  # some connections have fields of their own
    return extras | _page(list(extras["nodes"]), **paging)


def _page(items, first, last, after, before):
    def cursor(index):
        return b64encode(str(index).encode()).decode()

    start = int(b64decode(after)) + 1 if after else 0
    end = int(b64decode(before)) if before else len(items)
    if first is not None:
        end = min(end, start + first)
    if last is not None:
        start = max(start, end - last)
    return {
        "totalCount": len(items),
        "nodes": items[start:end],
        "edges": [{"cursor": cursor(index), "node": items[index]} for index in range(start, end)],
        "pageInfo": {
            "hasNextPage": end < len(items),
            "hasPreviousPage": start > 0,
            "startCursor": cursor(start) if start < end else None,
            "endCursor": cursor(end - 1) if start < end else None,
        },
    }


def _measure(document, variables):
    """The points and the nodes of a query, both taken as if every page were full."""
    fragments = {d.name.value: d for d in document.definitions if isinstance(d, FragmentDefinitionNode)}
    operation = graphql.get_operation_ast(document)
    if operation is None:
        raise GraphQLError("An operation name is required")
    defaults = {
        definition.variable.name.value: graphql.value_from_ast_untyped(definition.default_value)
        for definition in operation.variable_definitions or ()
        if definition.default_value
    }

    def fields(selections, parent):
        for node in selections.selections:
            if isinstance(node, FieldNode):
                yield node, parent
            else:
                part = fragments[node.name.value] if isinstance(node, FragmentSpreadNode) else node
                condition = part.type_condition
                yield from fields(part.selection_set, schema().type_map[condition.name.value] if condition else parent)

    def connections(selections, owner, parents):
        """For each connection, how many times it could be fetched, and its page size."""
        for node, parent in fields(selections, owner):
            if not node.selection_set or node.name.value.startswith("__"):
                continue
            kind, size = get_named_type(parent.fields[node.name.value].type), 1
            if _is_connection(kind):
                listed = any(child.name.value in ("nodes", "edges") for child, _ in fields(node.selection_set, kind))
                size = _page_size(node, defaults | variables, listed)
                yield parents, size
            yield from connections(node.selection_set, kind, parents * size)

    found = list(connections(operation.selection_set, schema().get_root_type(operation.operation), 1))
    node_count = sum(fetches * size for fetches, size in found)
    if node_count > NODE_LIMIT:
        message = f"This query requests up to {node_count:,} possible nodes which exceeds the limit of {NODE_LIMIT:,}."
        raise GraphRefusal("MAX_NODE_LIMIT_EXCEEDED", message)
    return max(1, round(sum(fetches for fetches, _ in found) / 100)), node_count


def _page_size(node, variables, listed):
    name = node.name.value
    bounds = [argument.value for argument in node.arguments or () if argument.name.value in ("first", "last")]
    sizes = [size for bound in bounds if isinstance(size := graphql.value_from_ast_untyped(bound, variables), int)]
    if len(sizes) > 1 or (listed and not sizes):
        message = f"You must provide a `first` or `last` value to properly paginate the `{name}` connection."
        raise GraphRefusal("MISSING_PAGINATION_BOUNDARIES", message)
    if sizes and sizes[0] > 100:
        message = f"Requesting {sizes[0]} records on the `{name}` connection exceeds the limit of 100 records."
        raise GraphRefusal("EXCESSIVE_PAGINATION", message)
    return sizes[0] if sizes else 0
