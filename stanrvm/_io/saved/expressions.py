"""A formula's variables as syntax trees, so that a stored fit does not depend on the parser."""

import ast
from typing import Any

from ..._formula.expression import Expression

_BINARY: dict[str, type[ast.operator]] = {
    "+": ast.Add,
    "-": ast.Sub,
    "*": ast.Mult,
    "/": ast.Div,
    "^": ast.Pow,
    "%%": ast.Mod,
    "%/%": ast.FloorDiv,
    "%in%": ast.MatMult,
}
_UNARY: dict[str, type[ast.unaryop]] = {"plus": ast.UAdd, "minus": ast.USub, "!": ast.Not}
_LOGICAL: dict[str, type[ast.boolop]] = {"&": ast.And, "|": ast.Or}
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    "==": ast.Eq,
    "!=": ast.NotEq,
    "<": ast.Lt,
    "<=": ast.LtE,
    ">": ast.Gt,
    ">=": ast.GtE,
}
_SYMBOLS = {
    kind: symbol
    for table in (_BINARY, _UNARY, _LOGICAL, _COMPARISONS)
    for symbol, kind in table.items()
}


def write(expression: Expression) -> dict[str, Any]:
    return {
        "label": expression.label,
        "tree": _stored(expression.tree),
        "lazy": expression.is_lazy,
    }


def read(stored: dict[str, Any]) -> Expression:
    return Expression(stored["label"], _tree(stored["tree"]), stored.get("lazy", False))


def _stored(node: ast.expr) -> list[Any]:
    """What the node is, then its parts."""
    match node:
        case ast.Name(id=name):
            return ["column", name]
        case ast.Constant(value=value):
            return ["constant", value]
        case (
            ast.BinOp(left=left, op=op, right=right)
            | ast.Compare(left=left, ops=[op], comparators=[right])
        ):
            return [_SYMBOLS[type(op)], _stored(left), _stored(right)]
        case ast.UnaryOp(op=op, operand=operand):
            return [_SYMBOLS[type(op)], _stored(operand)]
        case ast.BoolOp(op=op, values=operands):
            return [_SYMBOLS[type(op)], *map(_stored, operands)]
        case ast.Attribute(value=owner, attr=name):
            return ["method", _stored(owner), name]
        case ast.Call(func=function, args=arguments, keywords=keywords):
            callee = (
                ["function", function.id]
                if isinstance(function, ast.Name)
                else _stored(function)
            )
            named = [[keyword.arg, _stored(keyword.value)] for keyword in keywords]
            return ["call", callee, list(map(_stored, arguments)), named]
    raise ValueError(f"no formula has a {type(node).__name__}")


def _tree(stored: list[Any]) -> ast.expr:
    match stored:
        case ["column" | "function", str(name)]:
            return ast.Name(name, ast.Load())
        case ["constant", value]:
            return ast.Constant(value)
        case ["method", owner, str(name)]:
            return ast.Attribute(_tree(owner), name, ast.Load())
        case ["call", callee, arguments, named]:
            keywords = [ast.keyword(name, _tree(value)) for name, value in named]
            return ast.Call(_tree(callee), list(map(_tree, arguments)), keywords)
        case [symbol, left, right] if symbol in _BINARY:
            return ast.BinOp(_tree(left), _BINARY[symbol](), _tree(right))
        case [symbol, left, right] if symbol in _COMPARISONS:
            return ast.Compare(_tree(left), [_COMPARISONS[symbol]()], [_tree(right)])
        case [symbol, operand] if symbol in _UNARY:
            return ast.UnaryOp(_UNARY[symbol](), _tree(operand))
        case [symbol, *operands] if symbol in _LOGICAL:
            return ast.BoolOp(_LOGICAL[symbol](), list(map(_tree, operands)))
    raise ValueError("an expression of an unknown kind")
