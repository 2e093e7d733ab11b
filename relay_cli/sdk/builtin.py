"""Tools that come with the SDK."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any, cast

_MOST_BITS = 4096
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def calculator(expression: str) -> int | float:
    """Work out an arithmetic expression of numbers, parentheses and + - * / // % **."""
    if len(expression) > 500:
        raise ValueError("the expression is too long")
    try:
        return _value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, RecursionError):
        raise ValueError("that is not an arithmetic expression") from None
    except OverflowError:
        raise ValueError("the result is too large") from None


def _value(node: ast.AST) -> int | float:
    result: Any
    match node:
        case ast.Constant(value) if type(value) in (int, float):
            result = value
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            first, second = _value(left), _value(right)
            if isinstance(sign, ast.Pow) and abs(first) > 1 and second * math.log2(abs(first)) > _MOST_BITS:
                raise OverflowError  # before the work is done, which could take for ever
            result = _OPERATORS[type(sign)](first, second)
        case _:
            raise ValueError("only numbers, parentheses and + - * / // % ** are allowed")
    if isinstance(result, complex):
        raise ValueError("the result is not a real number")
    if result.bit_length() > _MOST_BITS if isinstance(result, int) else not math.isfinite(result):
        raise OverflowError
    return cast(int | float, result)
